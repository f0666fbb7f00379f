"""One collection in storage: its latest snapshot, and the parts that write and merge it."""

import threading
from pathlib import Path

import numpy as np

from plait.errors import NotFound, shown
from plait.schema import Schema
from plait.storage.connections import FAILURES, Connection, Pool, storage_errors, translated
from plait.storage.merges import Merger
from plait.storage.reader import Reader
from plait.storage.snapshot import Loader, Replaced, Snapshot
from plait.storage.tables import State, Tables
from plait.values import Object


class Store:
    def __init__(self, pool: Pool, folder: Path, number: int, name: str) -> None:
        self.pool, self.folder, self.tables = pool, folder, Tables(number, name)
        self.merger = Merger(pool, self.tables, folder, self._merged)
        self._loader = Loader(self.tables, folder, self.is_listed, self.merger.repair)
        self._snapshot: Snapshot | None = None
        self._loading = threading.Lock()

    def read(self) -> Reader:
        """Begin reading the latest commit."""
        pool = self.pool
        try:
            while True:
                connection = pool.take()
                try:
                    connection.execute("BEGIN")
                    if snapshot := self.snapshot(connection):
                        return Reader(pool, self.tables, connection, snapshot)
                except BaseException:
                    pool.give_back(connection)
                    raise
                pool.give_back(connection)
        except FAILURES as error:
            raise translated(error, pool.path) from error

    def snapshot(self, connection: Connection) -> Snapshot | None:
        """Of the connection's transaction, or None if that has been overtaken and should begin again."""
        found = self.pool.patiently(connection, self.tables.version_query).fetchone()
        if found is None:
            self.forget()
            raise self.tables.dropped()
        latest = self._snapshot
        if latest is not None and latest.version == found[0]:
            return latest
        with self._loading:
            latest, version = self._snapshot, self.tables.state(connection).version
            if latest is None or latest.version < version:
                try:
                    latest = self._snapshot = self._loader.load(connection, latest)
                except Replaced:
                    return None
                finally:
                    self._forget_if_closed()
            elif latest.version > version and self.state().version < latest.version:
                self.forget()  # the file has gone back in time, as when a backup is put in its place
        return latest if latest.version == version else None

    def state(self) -> State:
        """The counts and schema alone, which needs no segment to be opened."""
        with self.pool.reading() as connection:
            return self.tables.state(connection)

    def get(self, key: str) -> Object | None:
        with self.pool.reading() as connection:
            if connection.execute(self.tables.version_query).fetchone() is None:
                raise self.tables.dropped()
            found = self.tables.object_named(connection, key)
        return found[1] if found else None

    def get_with_vector(self, key: str) -> tuple[Schema, int, Object, np.ndarray | None]:
        """An object with its row and vector. It opens no index, so a process that only writes stays light."""
        while True:
            with self.pool.reading() as connection:
                state = self.tables.state(connection)
                if not (found := self.tables.object_named(connection, key)):
                    raise NotFound(f"collection {self.tables.name!r} has no object {shown(key)}")
                row, data = found
                span = next(s for s in self.tables.spans(connection, state.next_row) if row <= s.last_row)
                if not span.name:
                    return state.schema, row, data, self.tables.vectors_at(connection, [row]).get(row)
            try:
                with storage_errors(self.folder):
                    vectors = self._loader.vector_file(span)
            except Replaced:
                continue
            finally:
                self._forget_if_closed()
            if vectors is None:
                return state.schema, row, data, None
            _, matrix = vectors.read(np.array([row - span.first_row]), [data])
            return state.schema, row, data, next(iter(matrix), None)

    def forget(self) -> None:
        """Let go of every mapped file."""
        self._snapshot = None
        self._loader.vector_files.clear()

    def _forget_if_closed(self) -> None:
        if self.pool.closed:  # by another thread, while this one was opening files
            self.forget()

    def _merged(self) -> None:
        self._loader.vector_files.clear()
        if self._snapshot is not None:  # spare the next search the opening of the new files
            with self.read():
                pass

    def is_listed(self, name: str) -> bool:
        with self.pool.reading() as connection:
            return any(span.name == name for span in self.tables.segments(connection))
