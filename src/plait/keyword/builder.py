"""Build the index of one analyzer's fields, from text that arrives in batches."""

from array import array
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from plait.analysis.analyzer import BREAK, Analyzer
from plait.keyword.dictionary import build_dictionary
from plait.keyword.encoder import FIELD_BITS, encode_postings
from plait.keyword.layout import BLOCK_SIZE, length_norm
from plait.keyword.pieces import PieceTable
from plait.keyword.structs import field_lengths
from plait.native.jit import kernel
from plait.native.memory import Int32s, Int64s, Struct, padded
from plait.values import leaves

LONGEST_REMEMBERED, PIECES_REMEMBERED = 16, 2**15


@cache
def _recent_analyses(analyzer: Analyzer) -> Callable[[str], list[str]]:
    """Small writes are indexed again and again as their segments merge, mostly with the same words."""
    return lru_cache(PIECES_REMEMBERED)(analyzer.terms)


class Text(Struct):
    """Everything that was added. A *value* is one field of one document."""

    pieces: Int32s
    value_starts: Int64s
    value_labels: Int32s  # the occurrence that each of a value's terms becomes
    value_order: Int64s  # by label
    value_count: int
    piece_starts: Int64s
    piece_terms: Int32s


@kernel
def invert(text: Text, next_place: Int64s, occurrences: Int32s, write: bool) -> None:
    """One pass of a counting sort by term: count each term's occurrences, or write them."""
    for i in range(text.value_count):
        value = text.value_order[i]
        label = text.value_labels[value]
        for at in range(text.value_starts[value], text.value_starts[value + 1]):
            piece = text.pieces[at]
            for j in range(text.piece_starts[piece], text.piece_starts[piece + 1]):
                term = text.piece_terms[j]
                if write:
                    occurrences[next_place[term]] = label
                next_place[term] += 1


class KeywordBuilder:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._table = PieceTable(analyzer.byte_map)
        self._terms: dict[str, int] = {}
        self._piece_starts, self._piece_terms = array("q", [0]), array("i")
        self._pieces, self._value_starts = array("i"), array("q", [0])
        self._batches: list[tuple[str, np.ndarray, np.ndarray]] = []  # field, documents, their lengths
        self._occurrences = self._text_size = 0

    @property
    def memory(self) -> int:
        """Roughly the bytes that `finish` will need."""
        streams = 4 * (len(self._pieces) + len(self._piece_terms)) + 6 * self._occurrences
        return streams + 160 * len(self._terms) + 48 * self._table.count + 3 * self._text_size

    def add(self, field: str, docs: list[int], values: list[Any]) -> None:
        """Add a string, or a list of them, for each document."""
        gap = bytes([BREAK])
        texts = [v.encode() if isinstance(v, str) else gap.join(map(str.encode, leaves(v))) for v in values]
        pieces, ends, fresh = self._table.cut(texts)
        self._analyze(fresh)

        starts = np.frombuffer(self._piece_starts, np.int64)
        terms_so_far = np.zeros(len(pieces) + 1, np.int64)
        np.cumsum(starts[1:][pieces] - starts[pieces], out=terms_so_far[1:])
        lengths = terms_so_far[ends]
        lengths[1:] -= lengths[:-1].copy()
        self._occurrences += int(terms_so_far[-1])
        self._batches.append((field, np.array(docs, np.int32), lengths.astype(np.int32)))
        self._value_starts.frombytes((ends + len(self._pieces)).tobytes())
        self._pieces.frombytes(pieces.tobytes())

    def _analyze(self, pieces: list[str]) -> None:
        numbers, analyze, recent = self._terms, self._analyzer.terms, _recent_analyses(self._analyzer)
        piece_terms, piece_starts = self._piece_terms, self._piece_starts
        for piece in pieces:
            for term in recent(piece) if len(piece) <= LONGEST_REMEMBERED else analyze(piece):
                piece_terms.append(numbers.setdefault(term, len(numbers)))
            piece_starts.append(len(piece_terms))
        self._text_size += sum(map(len, pieces))

    def add_lengths(self, totals: np.ndarray) -> None:
        """Add each document's number of terms to `totals`."""
        for _, docs, lengths in self._batches:
            totals[docs] += lengths

    def finish(self, renumbered: np.ndarray, b: float, block_size: int = BLOCK_SIZE) -> dict[str, Any]:
        """The index, as `KeywordIndex` reads it. Document i of `add` becomes `renumbered[i]`."""
        # Sorted fields pool their impacts in the same order in every segment.
        names = sorted({field for field, _, _ in self._batches})
        fields = [self._describe(name, renumbered, b) for name in names]
        terms = sorted(self._terms)
        occurrences, term_starts = self._invert(terms, names, renumbered)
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
        }

    def _describe(self, name: str, renumbered: np.ndarray, b: float) -> dict[str, Any]:
        lengths = np.zeros(len(renumbered), np.int32)
        for field, docs, values in self._batches:
            if field == name:
                lengths[renumbered[docs]] = values
        total, filled = int(lengths.sum()), int(np.count_nonzero(lengths))
        base, slope = length_norm(b, total / max(filled, 1))
        narrow = padded(lengths.astype(np.min_scalar_type(lengths.max())), 3)
        return {"name": name, "lengths": narrow, "total": total, "filled": filled, "base": base, "slope": slope}

    def _invert(self, terms: list[str], names: list[str], renumbered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranks = np.empty(len(terms), np.int32)
        ranks[list(map(self._terms.__getitem__, terms))] = np.arange(len(terms))
        numbers = {name: number for number, name in enumerate(names)}
        labels = np.concatenate([renumbered[docs] << FIELD_BITS | numbers[field] for field, docs, _ in self._batches])
        text = Text(
            pieces=self._pieces,
            value_starts=self._value_starts,
            value_labels=labels.astype(np.int32),
            value_order=np.argsort(labels),
            value_count=len(labels),
            piece_starts=self._piece_starts,
            piece_terms=ranks[np.frombuffer(self._piece_terms, np.int32)],
        )
        starts, occurrences = np.zeros(len(terms) + 1, np.int64), np.empty(self._occurrences, np.int32)
        invert(text, starts[1:], occurrences, False)
        np.cumsum(starts, out=starts)
        invert(text, starts.copy(), occurrences, True)
        self._pieces = array("i")
        return occurrences, starts
