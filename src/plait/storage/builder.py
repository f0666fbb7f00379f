"""Build a segment's arrays from objects. Adds, merges and repairs all go through here."""

import os
import shutil
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from plait.analysis import analyzer_of
from plait.analysis.analyzer import Analyzer
from plait.filters.builder import ColumnsBuilder, id_column
from plait.keyword.builder import KeywordBuilder
from plait.keyword.layout import BLOCK_SIZE
from plait.native.topk import MAX_DOCS
from plait.schema import Field, Schema, Text
from plait.storage.container import ALIGNMENT, Tree
from plait.storage.stacks import Stack
from plait.storage.vector_builder import SpaceBuilder
from plait.values import Object, Pile

MEMORY_BUDGET = 1500 * 2**20
BYTES_PER_DOC = 160  # its id, row, lengths and places in the sorts
BATCH_OBJECTS, BATCH_BYTES = 4096, 2**20  # the most that should be added at a time

Start = Callable[..., Callable[[], Any]]  # from a function and its arguments, to what gives its result


class SegmentBuilder:
    """The first space's vectors go to `sink`. Any others wait in spare files, and follow them at the end."""

    def __init__(self, schema: Schema, sink: BinaryIO, spare_file: Callable[[], BinaryIO]) -> None:
        self._schema, self._sink, self._spare_file = schema, sink, spare_file
        self._spaces: dict[str, SpaceBuilder] = {}
        self._keywords: dict[Analyzer, KeywordBuilder] = {}
        self._columns = ColumnsBuilder()
        self._ids = Pile[str]()
        self._rows, self._id_size = array("q"), 0

    @property
    def doc_count(self) -> int:
        return len(self._rows)

    @property
    def vector_count(self) -> int:
        return sum(space.count for space in self._spaces.values())

    @property
    def load(self) -> float:
        """The share of its capacity that is used. At one, no more should be added."""
        memory = self._columns.memory + sum(builder.memory for builder in self._keywords.values())
        memory += BYTES_PER_DOC * self.doc_count + 3 * self._id_size + sum(s.memory for s in self._spaces.values())
        return max(memory / MEMORY_BUDGET, self.doc_count / (MAX_DOCS - BATCH_OBJECTS))

    def add(
        self,
        fields: Mapping[str, Field],
        rows: Sequence[int],
        objects: list[Object],
        stacks: Mapping[str, Stack],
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
        self._ids.extend(ids)
        self._id_size += sum(map(len, ids))
        self._rows.extend(rows)
        for name, (docs, values) in by_field.items():
            self._columns.add(name, field := fields[name], docs, values)
            if isinstance(field, Text):
                analyzer = analyzer_of(field)
                if analyzer not in self._keywords:
                    self._keywords[analyzer] = KeywordBuilder(analyzer)
                self._keywords[analyzer].add(name, docs, values, field.positions)
        for name, stack in stacks.items():
            if stack.places:
                if name not in self._spaces:
                    file = self._spare_file() if self._spaces else self._sink
                    self._spaces[name] = SpaceBuilder(self._schema.vectors[name].distance, file)
                self._spaces[name].add(first, stack)

    def finish(self, block_size: int = BLOCK_SIZE) -> tuple[Tree, dict[str, Tree]]:
        """The index, and what the vector file says of each space."""
        index, spaces = self.begin_finishing(partial, block_size)
        return index(), spaces

    def begin_finishing(self, start: Start, block_size: int = BLOCK_SIZE) -> tuple[Callable[[], Tree], dict[str, Tree]]:
        """As `finish`, but `start` may do the fields in another thread, so the index has to be asked for."""
        order = self._by_length()
        renumbered = np.empty(self.doc_count, np.int32)
        renumbered[order] = np.arange(self.doc_count)

        rows = np.frombuffer(self._rows, np.int64)
        fields = start(self._finish_fields, renumbered, block_size)
        index: Tree = {"rows": rows[order], "docs_by_row": renumbered.astype(np.int64), "vector": {}}
        spaces = {}
        for name, space in self._spaces.items():
            index["vector"][name], described = space.finish(renumbered, rows)
            spaces[name] = {**described, "offset": self._place(space.file)}
        return lambda: index | fields(), spaces

    def _finish_fields(self, renumbered: np.ndarray, block_size: int) -> Tree:
        keywords = {
            analyzer.name: builder.finish(renumbered, self._schema.b, block_size)
            for analyzer, builder in self._keywords.items()
        }
        ids = id_column(self._ids.as_list(), renumbered)
        return {"keyword": keywords, "columns": {**self._columns.finish(renumbered), "id": {"string": ids}}}

    def _by_length(self) -> np.ndarray:
        """Like lengths put like impacts in one block, which tightens its bound. The fullest fields come first."""
        fields = [(builder, name) for builder in self._keywords.values() for name in builder.totals]
        fields.sort(key=lambda pair: pair[0].totals[pair[1]])
        arrival = np.arange(self.doc_count)
        return np.lexsort([builder.lengths(name, arrival) for builder, name in fields[-2:]] or [arrival])

    def _place(self, file: BinaryIO) -> int:
        if file is self._sink:
            return 0
        self._sink.write(bytes(-self._sink.seek(0, os.SEEK_END) % ALIGNMENT))
        offset = self._sink.tell()
        file.seek(0)
        shutil.copyfileobj(file, self._sink)
        return offset
