"""Build spans again as segment files, on request or in the background, without holding up anyone."""

import logging
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from plait.errors import Busy, Damaged, Error, NotFound
from plait.storage.connections import Connection, Pool, storage_errors
from plait.storage.drafts import Drafts, drafting, sweep
from plait.storage.locks import try_lock
from plait.storage.merge_policy import Part, next_compaction, next_merge
from plait.storage.sources import read_span
from plait.storage.tables import Span, Tables
from plait.storage.vector_files import open_vectors

Policy = Callable[[Sequence[Part]], Sequence[Part]]
log = logging.getLogger("plait")


class Merger:
    def __init__(self, pool: Pool, tables: Tables, folder: Path, merged: Callable[[], None]) -> None:
        self._pool, self._tables, self._folder, self._merged = pool, tables, folder, merged
        self._to_repair: set[str] = set()
        self._reset()
        _mergers.add(self)

    def _reset(self) -> None:
        self._lock, self._one_at_a_time = threading.Lock(), threading.Lock()
        self._thread: threading.Thread | None = None
        self._wanted, self._waiters = False, 0

    def wake(self) -> None:
        """Look for merges in the background."""
        with self._lock:
            if self._waiters:  # or steady writes could keep them waiting for ever; a later one will ask again
                return
            self._wanted = True
            if not (self._thread and self._thread.is_alive()):
                thread = threading.Thread(target=self._run, name="plait-merge")
                with suppress(RuntimeError):  # no thread starts while the interpreter exits
                    thread.start()
                    self._thread = thread

    def repair(self, span: Span) -> None:
        if not self._pool.read_only:
            self._to_repair.add(span.name)
            self.wake()

    def wait(self) -> None:
        """For the merges that have been asked for so far."""
        with self._lock:
            thread, self._waiters = self._thread, self._waiters + 1
        try:
            if thread and thread is not threading.current_thread():
                thread.join()
        finally:
            with self._lock:
                self._waiters -= 1

    def rebuild(self, span: Span) -> None:
        with self._one_at_a_time:
            self._merge_while(lambda parts: [part for part in parts if part.span == span])

    def compact(self) -> None:
        done: set[Span] = set()  # so that it ends, however fast others delete

        def choose(parts: Sequence[Part]) -> Sequence[Part]:
            return next_compaction(parts[max((at + 1 for at, p in enumerate(parts) if p.span in done), default=0) :])

        with self._one_at_a_time:
            self._merge_while(choose, done.update)

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._wanted:
                    self._thread = None
                    return
                self._wanted = False
            try:
                self._merge_routinely()
            except NotFound, Busy:
                pass  # dropped, or to be tried again after a later write
            except Error as error:
                if not self._pool.closed:
                    log.warning("plait: a merge of %r failed, and no data was changed: %s", self._tables.name, error)

    def _merge_routinely(self) -> None:
        def choose(parts: Sequence[Part]) -> Sequence[Part]:
            return [part for part in parts if part.span.name in self._to_repair][:1] or next_merge(parts)

        lock = try_lock(self._folder / f"merge-{self._tables.number}.lock")
        with self._one_at_a_time, storage_errors(self._folder), lock as held:
            if held:  # else another process is at it
                self._merge_while(choose)
                sweep(self._pool, self._folder)

    def _merge_while(self, choose: Policy, made: Callable[[list[Span]], None] = lambda _: None) -> None:
        """Run merges of the rows that exist now, until the policy finds none."""
        with self._pool.reading() as connection:
            next_row = self._tables.state(connection).next_row
        while (spans := self._merge(choose, next_row)) is not None:
            if spans:
                made(spans)
                self._merged()
                with storage_errors(self._folder):
                    sweep(self._pool, self._folder)
                self._pool.release_space()

    def _merge(self, choose: Policy, before_row: int) -> list[Span] | None:
        """The new spans; none if another process got there first; None if there was nothing to do."""
        tables = self._tables
        with self._pool.reading() as connection:
            state = tables.state(connection)
            spans = [span for span in tables.spans(connection, state.next_row) if span.first_row < before_row]
            parts = choose([Part(span, tables.count_live(connection, span)) for span in spans])
            if not (inputs := [part.span for part in parts]):
                return None
            try:
                vector_files = [open_vectors(self._folder, span) if live else {} for span, live in parts]
            except Damaged:
                connection.execute("ROLLBACK")
                if self._unchanged(connection, inputs):
                    raise
                return []
            with drafting(self._pool, self._folder, state.schema, inputs[0].first_row) as drafts:
                for span in inputs:
                    for batch in read_span(tables, connection, span, vector_files.pop(0)):
                        drafts.add(state.schema.fields, *batch)
                connection.execute("ROLLBACK")
                drafts.finish(inputs[-1].last_row)
                return self._commit(inputs, drafts, state.version)

    def _unchanged(self, connection: Connection, inputs: list[Span]) -> bool:
        spans = self._tables.spans(connection, self._tables.state(connection).next_row)
        overlapping = [s for s in spans if s.first_row <= inputs[-1].last_row and s.last_row >= inputs[0].first_row]
        return [span for span in overlapping if span.name] == [span for span in inputs if span.name]

    def _commit(self, inputs: list[Span], drafts: Drafts, read_version: int) -> list[Span]:
        # Deletions made since the objects were read stay listed, so readers apply them to the new segments.
        spans = [span._replace(version=read_version) for span in drafts.spans]
        with self._pool.writing() as connection:
            if not self._unchanged(connection, inputs):
                return []
            self._tables.put_spans(connection, spans)
            state = self._tables.state(connection)
            state.version += 1
            self._tables.save_state(connection, state)
            drafts.hand_over()
        return spans


_mergers: weakref.WeakSet[Merger] = weakref.WeakSet()


def _before_fork() -> None:
    """A merge has a connection open, which must not cross a fork."""
    for merger in list(_mergers):
        merger.wait()


def _in_child() -> None:
    for merger in _mergers:
        merger._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
