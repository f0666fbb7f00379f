"""Build a segment's arrays from objects. Adds, merges and repairs all go through here."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from plait.analysis import get_analyzer
from plait.analysis.analyzer import Analyzer
from plait.filters.columns import ColumnsBuilder, id_column
from plait.keyword.builder import MAX_DOCS, KeywordBuilder
from plait.schema import Field, Schema, Text
from plait.storage.container import Tree
from plait.values import Object
from plait.vector.builder import SMALLEST_INDEXED, build_lists
from plait.vector.exact import describe
from plait.vector.structs import METRICS

MEMORY_BUDGET = 1500 * 2**20
BYTES_PER_DOC = 160  # its id, row, lengths and places in the sorts
BATCH_OBJECTS, BATCH_BYTES = 4096, 2**20  # the most that should be added at a time


class SegmentBuilder:
    """Vectors go straight to `sink`, which the builder also reads back. Everything else stays in memory."""

    def __init__(self, schema: Schema, sink: BinaryIO) -> None:
        self._schema, self._sink = schema, sink
        self._keywords: dict[Analyzer, KeywordBuilder] = {}
        self._columns = ColumnsBuilder()
        self._ids: list[str] = []
        self._rows, self._vector_docs = array("q"), array("q")
        self._described: list[tuple[np.ndarray, np.ndarray]] = []
        self._width = self._id_size = 0

    @property
    def doc_count(self) -> int:
        return len(self._ids)

    @property
    def vector_count(self) -> int:
        return len(self._vector_docs)

    @property
    def load(self) -> float:
        """The share of its capacity that is used. At one, no more should be added."""
        memory = self._columns.memory + sum(builder.memory for builder in self._keywords.values())
        memory += BYTES_PER_DOC * self.doc_count + 3 * self._id_size + self.vector_count * (self._width // 2 + 100)
        return max(memory / MEMORY_BUDGET, self.doc_count / (MAX_DOCS - BATCH_OBJECTS))

    def add(
        self,
        fields: Mapping[str, Field],
        rows: Sequence[int],
        objects: list[Object],
        with_vector: Sequence[int],
        matrix: np.ndarray,
    ) -> None:
        """`rows` ascend, and count from the segment's first."""
        first = self.doc_count
        by_field: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for doc, data in enumerate(objects, first):
            for name, value in data.items():
                if value is not None:
                    docs, values = by_field[name]
                    docs.append(doc)
                    values.append(value)
        ids = by_field.pop("id")[1]
        self._ids += ids
        self._id_size += sum(map(len, ids))
        self._rows.extend(rows)
        for name, (docs, values) in by_field.items():
            self._columns.add(name, field := fields[name], docs, values)
            if isinstance(field, Text):
                analyzer = get_analyzer(field.analyzer, field.language)
                if analyzer not in self._keywords:
                    self._keywords[analyzer] = KeywordBuilder(analyzer)
                self._keywords[analyzer].add(name, docs, values)
        if len(matrix):
            self._sink.write(matrix.data)
            self._width = matrix.shape[1]
            self._described.append(describe(matrix))
            self._vector_docs.extend([first + at for at in with_vector])

    def finish(self) -> tuple[Tree, Tree | None]:
        """The index, and the tree that completes the vector file."""
        # Numbering documents by length puts like impacts in the same block, which tightens its bound.
        lengths = np.zeros(self.doc_count, np.int64)
        for builder in self._keywords.values():
            builder.add_lengths(lengths)
        order = np.argsort(lengths, kind="stable")
        renumbered = np.empty(self.doc_count, np.int32)
        renumbered[order] = np.arange(self.doc_count)

        rows = np.frombuffer(self._rows, np.int64)
        index: Tree = {
            "rows": rows[order],
            "docs_by_row": renumbered.astype(np.int64),
            "columns": {**self._columns.finish(renumbered), "id": {"string": id_column(self._ids, renumbered)}},
            "keyword": {a.name: builder.finish(renumbered, self._schema.b) for a, builder in self._keywords.items()},
        }
        if not self._vector_docs:
            return index, None
        arrived = np.frombuffer(self._vector_docs, np.int64)
        checksums, norms = map(np.concatenate, zip(*self._described, strict=True))
        docs, numbers = renumbered[arrived], np.full(self.doc_count, -1, np.int32)
        numbers[docs] = np.arange(len(docs))
        metric, large = METRICS[self._schema.distance], len(docs) >= SMALLEST_INDEXED
        lists = build_lists(self._read_vectors, norms, docs, metric) if large else None
        index["vector"] = {"docs": docs, "numbers": numbers, "lengths": norms, "lists": lists}
        return index, {"width": self._width, "rows": rows[arrived], "checksums": checksums}

    def _read_vectors(self, which: np.ndarray | slice) -> np.ndarray:
        if isinstance(which, slice):
            runs = [(which.start, min(which.stop, self.vector_count) - which.start)]
        else:
            runs = [(number, 1) for number in which.tolist()]
        matrix, done = np.empty((sum(count for _, count in runs), self._width), np.float32), 0
        for start, count in runs:
            self._sink.seek(start * matrix.strides[0])
            self._sink.readinto(matrix[done : done + count].data)  # type: ignore[attr-defined]
            done += count
        return matrix
