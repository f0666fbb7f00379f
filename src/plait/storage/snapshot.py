"""One commit of a collection, as searchable segments, and the step from one such snapshot to the next."""

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from plait.errors import Damaged
from plait.native.memory import References
from plait.storage.connections import Connection
from plait.storage.container import Outdated
from plait.storage.segment import LiveSegment, Segment
from plait.storage.sources import build_in_memory
from plait.storage.tables import ROW_SUM_MODULUS, Span, State, Tables
from plait.storage.vector_files import VectorFile, open_vectors

SMALL_TAIL = 4  # an in-memory segment this small is always rebuilt with the rows that follow it

log = logging.getLogger("plait")


Lengths = tuple[int, int]  # of a field: the terms in it, and the live objects that have any


def summed_lengths(parts: Iterable[Mapping[str, Lengths]]) -> dict[str, Lengths]:
    sums: dict[str, Lengths] = {}
    for part in parts:
        for name, (total, filled) in part.items():
            before = sums.get(name, (0, 0))
            sums[name] = before[0] + total, before[1] + filled
    return sums


class Replaced(Exception):
    """A merge removed files of the commit that was being opened. Its successor is there to be read."""


class Snapshot:
    def __init__(self, state: State, segments: list[LiveSegment]) -> None:
        self.state, self.segments = state, segments
        self.version, self.schema, self.count = state.version, state.schema, state.objects
        self.doc_count = sum(live.segment.doc_count for live in segments) or 1  # the deleted ones too
        self.vector_counts = {
            name: sum(live.vector_counts.get(name, 0) for live in segments) for name in state.schema.vectors
        }
        self.has_vectors = any(self.vector_counts.values())
        self.derived: dict[Any, Any] = {}  # for searches to keep what they work out from it
        self.derived_from_schema: dict[Any, Any] = {}  # and what later snapshots can use too

    @cached_property
    def ids(self) -> References:
        return References([live.segment.ids for live in self.segments])

    @cached_property
    def live(self) -> References:
        return References([live.live for live in self.segments])

    @cached_property
    def lengths(self) -> dict[str, Lengths]:
        return summed_lengths(live.lengths for live in self.segments)


class Loader:
    """Makes a collection's snapshots, keeping from each what the next can use."""

    def __init__(
        self, tables: Tables, folder: Path, is_listed: Callable[[str], bool], repair: Callable[[Span], None]
    ) -> None:
        self._tables, self._folder, self._is_listed, self._repair = tables, folder, is_listed, repair
        self.vector_files: dict[Span, VectorFile] = {}

    def load(self, connection: Connection, previous: Snapshot | None) -> Snapshot:
        state = self._tables.state(connection)
        known = previous.segments if previous else []
        deleted = self._tables.deleted_since(connection, previous.version) if previous else []
        segments: list[LiveSegment] = []
        for span in self._tables.spans(connection, state.next_row):
            kept = [
                live.without(
                    [row for row in deleted if live.segment.span.first_row <= row <= live.segment.span.last_row]
                )
                for live in known
                if live.segment.span.name == span.name
                and span.first_row <= live.segment.span.first_row <= live.segment.span.last_row <= span.last_row
            ]
            if not span.name:
                segments += self._catch_up(connection, state, span, kept)
            elif span.docs:
                segments += kept or self._open(connection, state, span)
        counted = sum(live.count for live in segments), sum(live.row_sum for live in segments) % ROW_SUM_MODULUS
        if counted != (state.objects, state.row_sum):
            raise Damaged(f"the index of {self._tables.name!r} disagrees with its objects; run `plait check`")
        snapshot = Snapshot(state, segments)
        if previous and previous.schema is state.schema:
            snapshot.derived_from_schema = previous.derived_from_schema
        return snapshot

    def _catch_up(self, connection: Connection, state: State, span: Span, kept: list[LiveSegment]) -> list[LiveSegment]:
        """Index in memory the rows of small writes. Sizes double, so each row is indexed only a few times."""
        if kept and kept[0].segment.span.first_row > span.first_row:
            kept = []
        first_row = kept[-1].segment.span.last_row + 1 if kept else span.first_row
        if first_row > span.last_row:
            return kept
        while kept and kept[-1].count <= max(SMALL_TAIL, 2 * (span.last_row + 1 - first_row)):
            first_row = kept.pop().segment.span.first_row
        fresh = build_in_memory(self._tables, connection, state.schema, Span(first_row, span.last_row), {})
        return kept + [LiveSegment(segment) for segment in fresh]

    def vector_file(self, span: Span) -> VectorFile:
        if known := self.vector_files.get(span):
            return known
        try:
            vectors = open_vectors(self._folder, span)
        except Damaged as error:
            if self._is_listed(span.name):
                raise
            raise Replaced from error
        if vectors:
            # Any that overlaps it has been merged into it, and its disk space is waiting to be freed.
            others = self.vector_files.copy().items()
            apart = {s: v for s, v in others if s.last_row < span.first_row or s.first_row > span.last_row}
            self.vector_files = {**apart, span: vectors}
        return vectors

    def _open(self, connection: Connection, state: State, span: Span) -> list[LiveSegment]:
        deleted = self._tables.deleted_within(connection, span)
        if len(deleted) == span.docs:  # its files are not needed, so damage to them is no matter
            return []
        vectors = self.vector_file(span)
        try:
            segment = Segment.open(self._folder, span, vectors, state.schema)
        except (Damaged, Outdated) as error:
            if not self._is_listed(span.name):
                raise Replaced from error
            log.warning("plait: rebuilding an index of %r from its objects: %s", self._tables.name, error)
            rebuilt = build_in_memory(self._tables, connection, state.schema, span, vectors)
            self._repair(span)
            return [LiveSegment(segment) for segment in rebuilt]
        return [LiveSegment(segment).without(deleted)]
