"""A read transaction with its snapshot: everything that one search may look at."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from plait.errors import Damaged
from plait.filters.binding import bind
from plait.filters.columns import Columns
from plait.filters.evaluate import Evaluator
from plait.filters.expression import Filter
from plait.native.bits import count_bits, set_bits, to_flags
from plait.native.memory import References
from plait.native.topk import DOC_BITS, DOC_MASK, ids_at
from plait.storage.connections import FAILURES, Connection, Pool, translated
from plait.storage.segment import LiveSegment
from plait.storage.snapshot import Snapshot
from plait.storage.stacks import Vectors, unstacked
from plait.storage.tables import Tables
from plait.storage.vector_files import read_stacks
from plait.values import Object

ROWS_AT_A_TIME = 128


def in_chunks(rows: np.ndarray) -> Iterator[list[int]]:
    return (rows[at : at + ROWS_AT_A_TIME].tolist() for at in range(0, len(rows), ROWS_AT_A_TIME))


class Reader:
    """Use it in a `with` block, which ends the transaction."""

    __slots__ = ("_pool", "_tables", "connection", "snapshot")

    def __init__(self, pool: Pool, tables: Tables, connection: Connection, snapshot: Snapshot) -> None:
        self._pool, self._tables, self.connection, self.snapshot = pool, tables, connection, snapshot

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._pool.give_back(self.connection)

    def allowed(self, where: Filter | None) -> References:
        """For each segment, a bitmap of the live documents that pass, or None if all its documents do."""
        return self.snapshot.live if where is None else self.passing(bind(where, self.snapshot.schema))

    def passing(self, bound: Filter) -> References:
        return References([self._passing(live, bound) for live in self.snapshot.segments])

    def count(self, allowed: References) -> int:
        pairs = zip(self.snapshot.segments, allowed.items, strict=True)
        return sum(live.count if bitmap is None else count_bits(bitmap) for live, bitmap in pairs)

    def rows(self, allowed: References) -> np.ndarray:
        """In the order in which they were written."""
        return np.concatenate(
            [np.empty(0, np.int64), *map(LiveSegment.rows, self.snapshot.segments, allowed.items, strict=True)]
        )

    def rows_at(self, addresses: Sequence[int]) -> list[int]:
        segments = self.snapshot.segments
        located = [(segments[address >> DOC_BITS].segment, address & DOC_MASK) for address in addresses]
        return [segment.span.first_row + segment.rows.item(doc) for segment, doc in located]

    def ids(self, allowed: References) -> list[str]:
        found: list[str] = []
        for number, (live, bits) in enumerate(zip(self.snapshot.segments, allowed.items, strict=True)):
            docs = np.arange(live.segment.doc_count) if bits is None else set_bits(bits)
            found += ids_at(self.snapshot.ids, number << DOC_BITS | docs)
        return found

    def objects(self, rows: list[int]) -> list[Object]:
        assert self.connection.in_transaction  # or else they could be of another commit
        try:
            found = self._tables.objects_at(self.connection, rows)
        except FAILURES as error:  # here and not on exit, where it could be an embedder's own error
            raise translated(error, self._pool.path) from error
        if found is None:
            raise Damaged(f"the index of {self._tables.name!r} disagrees with its objects; run `plait check`")
        return found

    def vectors(self, rows: Sequence[int]) -> list[Vectors]:
        found: dict[int, Vectors] = {}
        for live in self.snapshot.segments:
            span, file = live.segment.span, live.segment.vectors
            if file and (held := [row for row in rows if span.first_row <= row <= span.last_row]):
                stacks = read_stacks(file, np.array(held) - span.first_row)
                found.update(zip(held, unstacked(stacks, len(held)), strict=True))
        return [found.get(row, {}) for row in rows]

    def columns(self, live: LiveSegment) -> Columns:
        segment = live.segment
        return Columns(segment.index["columns"], segment.doc_count, segment.terms, partial(self._read_docs, live))

    def _passing(self, live: LiveSegment, where: Filter) -> np.ndarray:
        segment = live.segment
        bitmap = segment.recall_filter(where, live.deleted_count)
        if bitmap is None:
            bitmap = Evaluator(self.columns(live)).passing(where)
            segment.remember_filter(where, live.deleted_count, bitmap)
        return bitmap if live.live is None else bitmap & live.live

    def _read_docs(self, live: LiveSegment, docs: np.ndarray) -> Iterator[tuple[int, Object]]:
        if live.live is not None:
            docs = docs[to_flags(live.live)[docs]]
        rows = live.segment.rows[docs] + live.segment.span.first_row
        order = np.argsort(rows)
        return zip(docs[order].tolist(), chain.from_iterable(map(self.objects, in_chunks(rows[order]))), strict=True)
