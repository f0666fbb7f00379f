"""Build the index of one analyzer's fields, from text that arrives in batches."""

from array import array
from collections import Counter
from typing import Any

import numpy as np

from plait.analysis.analyzer import PIECES_REMEMBERED, Analyzer
from plait.keyword.dictionary import build_dictionary
from plait.keyword.encoder import FIELD_BITS, OVERRUN, encode_postings
from plait.keyword.inverting import Text, count_occurrences, invert, measure_values, write_sequences
from plait.keyword.layout import BLOCK_SIZE, length_norm
from plait.keyword.lengths import field_lengths, pack_lengths
from plait.keyword.packing import LONGEST_VARINT
from plait.keyword.pieces import PieceTable
from plait.native.memory import padded
from plait.values import leaves


class KeywordBuilder:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._table = PieceTable(analyzer.byte_map)
        self._terms: dict[str, int] = {}
        self._piece_starts, self._piece_terms = array("q", [0]), array("i")
        self._piece_spans, self._piece_lengths = array("i"), array("i")
        self._pieces, self._value_starts = array("i"), array("q", [0])
        self._batches: list[tuple[str, np.ndarray, np.ndarray]] = []  # field, each value's document, its length
        self._with_positions = set[str]()
        self._occurrences = self._text_size = 0
        self.totals = Counter[str]()  # of each field's lengths

    @property
    def memory(self) -> int:
        """Roughly the bytes that `finish` will need."""
        streams = 4 * (len(self._pieces) + len(self._piece_terms)) + 24 * len(self._value_starts)
        per_occurrence = 8 if self._with_positions else 6
        return (
            streams
            + per_occurrence * self._occurrences
            + 160 * len(self._terms)
            + 56 * self._table.count
            + 3 * self._text_size
        )

    def add(self, field: str, docs: list[int], values: list[Any], positions: bool = False) -> None:
        """Add a string, or a list of them, for each document."""
        if set(map(type, values)) != {str}:
            pairs = [
                (doc, leaf) for doc, value in zip(docs, values, strict=True) for leaf in list(leaves(value)) or [""]
            ]
            docs, values = [doc for doc, _ in pairs], [leaf for _, leaf in pairs]
        pieces, ends, fresh = self._table.cut(list(map(str.encode, values)))
        self._analyze(fresh)

        lengths, table = np.empty(len(ends), np.int32), (self._piece_lengths, self._piece_starts)
        self._occurrences += measure_values(pieces, ends, len(ends), *table, lengths)
        self._batches.append((field, np.array(docs, np.int32), lengths))
        self.totals[field] += int(lengths.sum())
        self._value_starts.frombytes((ends + len(self._pieces)).tobytes())
        self._pieces.frombytes(pieces.data.cast("B"))
        if positions:
            self._with_positions.add(field)

    def _analyze(self, pieces: list[str]) -> None:
        numbers, piece_terms = self._terms, self._piece_terms
        # So many new words would only push each other out of the analyzer's memory.
        analyze = self._analyzer.indexed_piece if len(numbers) < PIECES_REMEMBERED else self._analyzer.indexed
        for terms, in_sequence, length in map(analyze, pieces):
            for term in terms:
                piece_terms.append(numbers.setdefault(term, len(numbers)))
            self._piece_starts.append(len(piece_terms))
            self._piece_spans.append(in_sequence)
            self._piece_lengths.append(length)
        self._text_size += sum(map(len, pieces))

    def lengths(self, name: str, numbers: np.ndarray) -> np.ndarray:
        """In one field. That of document i of `add` is at `numbers[i]`."""
        lengths = np.zeros(len(numbers), np.int32)
        for field, docs, values in self._batches:
            if field == name:
                np.add.at(lengths, numbers[docs], values)
        return lengths

    def finish(self, renumbered: np.ndarray, b: float, block_size: int = BLOCK_SIZE) -> dict[str, Any]:
        """The index, as `KeywordIndex` reads it. Document i of `add` becomes `renumbered[i]`."""
        # Sorted fields pool their impacts in the same order in every segment.
        names = sorted(self.totals)
        fields = [self._describe(name, self.lengths(name, renumbered), b) for name in names]
        terms = sorted(self._terms)
        text = self._text(terms, names, renumbered)
        occurrences, term_starts = self._invert(text, len(terms))
        positions = self._positions(text, names, np.diff(term_starts), len(renumbered))
        self._pieces = array("i")
        del text
        structs = [field_lengths(field) for field in fields]
        postings, list_starts, counters = encode_postings(
            occurrences, term_starts, structs, len(renumbered), block_size
        )
        return {
            "version": self._analyzer.version,
            "block_size": block_size,
            "fields": fields,
            "dictionary": build_dictionary(terms, list_starts),
            "postings": postings,
            "counters": counters,
            "positions": positions,
        }

    def _describe(self, name: str, lengths: np.ndarray, b: float) -> dict[str, Any]:
        total, filled = int(lengths.sum()), int(np.count_nonzero(lengths))
        base, slope = length_norm(b, total / max(filled, 1))
        return {"name": name, **pack_lengths(lengths), "total": total, "filled": filled, "base": base, "slope": slope}

    def _text(self, terms: list[str], names: list[str], renumbered: np.ndarray) -> Text:
        ranks = np.empty(len(terms), np.int32)
        ranks[list(map(self._terms.__getitem__, terms))] = np.arange(len(terms))
        numbers = {name: number for number, name in enumerate(names)}
        labels = np.concatenate([renumbered[docs] << FIELD_BITS | numbers[field] for field, docs, _ in self._batches])
        return Text(
            pieces=self._pieces,
            value_starts=self._value_starts,
            value_labels=labels.astype(np.int32),
            value_order=np.argsort(labels, kind="stable"),
            value_count=len(labels),
            piece_starts=self._piece_starts,
            piece_terms=ranks[np.frombuffer(self._piece_terms, np.int32)],
            piece_spans=self._piece_spans,
        )

    def _invert(self, text: Text, term_count: int) -> tuple[np.ndarray, np.ndarray]:
        starts, occurrences = np.zeros(term_count + 1, np.int64), np.empty(self._occurrences, np.int32)
        count_occurrences(text, np.zeros(self._table.count, np.int32), self._table.count, starts[1:])
        np.cumsum(starts, out=starts)
        invert(text, starts.copy(), occurrences)
        return occurrences, starts

    def _positions(self, text: Text, names: list[str], counts: np.ndarray, doc_count: int) -> dict[str, Any]:
        """The terms' codes, and by field the rest of its `Sequences`."""
        if not self._with_positions:
            return {"fields": {}}
        codes, fields = np.empty(len(counts), np.int32), {}
        codes[np.argsort(-counts, kind="stable")] = np.arange(1, len(counts) + 1)
        out = np.empty(LONGEST_VARINT * self._occurrences + len(self._value_starts), np.uint8)
        for number, name in enumerate(names):
            if name in self._with_positions:
                starts = np.ones(doc_count + 1, np.int32)
                write_sequences(text, number, codes, out, starts[1:])
                np.maximum.accumulate(starts, out=starts)
                fields[name] = {"text": padded(out[: starts[-1]], OVERRUN), "starts": starts}
        return {"codes": codes, "fields": fields}
