"""SQLite connections: a pool of them, transactions with a bounded wait, and their errors in our terms."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from plait.errors import Busy, Damaged, Error, InvalidInput, StorageError

BUSY_SLICE = 0.02  # seconds that SQLite waits at a time; between slices Ctrl-C works and waiters take turns
MAX_IDLE = 8
WAL_LIMIT = 8 * 2**20
FREE_PAGES_KEPT = 1024
BULK_CACHE_KIB = 65536
FORK_WAIT = 2.0
DAMAGE_CODES = {
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,  # our SQL is fixed, so it fails only on tables that are not as we made them
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    None,  # text that is not UTF-8
}
FAILURES = (sqlite3.DatabaseError, OSError)

Connection = sqlite3.Connection


def _code(error: Exception) -> int | None:
    code: int | None = getattr(error, "sqlite_errorcode", None)
    return code and code & 0xFF


def translated(error: Exception, path: Path) -> Error:
    if isinstance(error, sqlite3.DatabaseError) and _code(error) in DAMAGE_CODES:
        return Damaged(f"{path} is damaged ({error}). Restore it from a backup")
    return StorageError(
        f"cannot use {getattr(error, 'filename', None) or path}: {getattr(error, 'strerror', None) or error}"
    )


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise translated(error, path) from error


@contextmanager
def large_cache(connection: Connection) -> Iterator[None]:
    """For a bulk insert, which visits the id index at random."""
    (usual,) = connection.execute("PRAGMA cache_size").fetchone()
    connection.execute(f"PRAGMA cache_size = -{BULK_CACHE_KIB}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA cache_size = {usual:d}")


class Pool:
    """Lends each connection to one caller at a time."""

    def __init__(self, path: Path, read_only: bool, timeout: float) -> None:
        self.path, self.read_only, self.timeout = path, read_only, timeout
        self.closed = False
        self._idle: list[Connection] = []
        self._lent: set[Connection] = set()
        self._turn = threading.Lock()
        self._frozen: tuple[int, int] | None = None  # the file's state, while it is read without locks
        _pools.add(self)

    def take(self) -> Connection:
        if self._frozen and self._frozen != self._state():
            self._frozen = None
            self._close_idle()
        try:
            connection = self._idle.pop()
            self._lent.add(connection)
        except IndexError:
            with _fork_gate:
                connection = self._connect()
                self._lent.add(connection)
        return connection

    def give_back(self, connection: Connection) -> None:
        """End any transaction that is open on the connection, without committing it."""
        keep = not (self.closed or _forking or self._frozen) and len(self._idle) < MAX_IDLE
        try:
            if connection.in_transaction:
                connection.execute("ROLLBACK")
        except sqlite3.Error:
            keep = False
        if keep:
            self._idle.append(connection)
        else:
            connection.close()
        self._lent.discard(connection)

    def patiently(self, connection: Connection, sql: str, arguments: Any = (), since: float = 0) -> sqlite3.Cursor:
        """Run a statement that may have to wait for a lock."""
        while True:
            try:
                return connection.execute(sql, arguments)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
            since = since or time.monotonic()
            if time.monotonic() - since > self.timeout:
                raise self._busy()
            time.sleep(0.0005)  # SQLite does not wait where that could deadlock

    @contextmanager
    def lent(self) -> Iterator[Connection]:
        with storage_errors(self.path):
            connection = self.take()
            try:
                yield connection
            finally:
                self.give_back(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.lent() as connection:
            connection.execute("BEGIN")
            self.patiently(connection, "PRAGMA user_version")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, unless the block raises."""
        self.require_writable()
        since = time.monotonic()
        if not self._turn.acquire(timeout=self.timeout):
            raise self._busy()
        try:
            with self.lent() as connection:
                self.patiently(connection, "BEGIN IMMEDIATE", since=since)
                yield connection
                connection.execute("COMMIT")
        finally:
            self._turn.release()

    def release_space(self, thorough: bool = False, rewrite: bool = False) -> None:
        """Shrink the file and its log, as far as other users allow. It changes no data, so failure is no matter."""
        with suppress(Error), self.lent() as connection:
            if rewrite:
                self.patiently(connection, "VACUUM")
            elif connection.execute("PRAGMA freelist_count").fetchone()[0] > (0 if thorough else FREE_PAGES_KEPT):
                self.patiently(connection, "BEGIN IMMEDIATE")  # wait for a turn
                connection.executescript("PRAGMA incremental_vacuum")  # `execute` would stop after one page
            if thorough or Path(f"{self.path}-wal").stat().st_size > WAL_LIMIT:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def require_writable(self) -> None:
        if self.read_only:
            raise InvalidInput(f"{self.path.parent} was opened with read_only=True")

    def close(self) -> None:
        self.closed = True
        self._close_idle()

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        while idle:
            idle.pop().close()

    def _busy(self) -> Busy:
        return Busy(f"{self.path.parent} is locked by another writer, still, after {self.timeout:g} s")

    def _state(self) -> tuple[int, int]:
        return self.path.stat().st_mtime_ns, Path(f"{self.path}-wal").exists()

    def _connect(self) -> Connection:
        if self.closed:
            raise InvalidInput(f"the database at {self.path.parent} is closed")
        if self.path in _unsafe_paths:
            raise StorageError(f"this process was forked while {self.path} was in use; start it with 'spawn' instead")
        try:
            return self._open("mode=ro" if self.read_only else "mode=rwc")
        except sqlite3.OperationalError as error:
            # On a read-only disk SQLite cannot make its lock files. With no log there, no one is writing.
            refused = _code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
            if not refused or os.access(self.path.parent, os.W_OK) or (state := self._state())[1]:
                raise
            self._frozen = state
            return self._open("mode=ro&immutable=1")

    def _open(self, options: str) -> Connection:
        uri = f"{self.path.as_uri()}?{options}"
        connection = sqlite3.connect(uri, BUSY_SLICE, uri=True, isolation_level=None, check_same_thread=False)
        try:
            for setting in ("synchronous = FULL", "fullfsync = ON", f"journal_size_limit = {WAL_LIMIT}"):
                self.patiently(connection, f"PRAGMA {setting}").close()
        except BaseException:
            connection.close()
            raise
        return connection


# SQLite tracks its file locks in process memory. A child that inherited an open connection would believe
# that it holds locks which it does not, and could lose writes. So no connection may be open at a fork.
_pools: "weakref.WeakSet[Pool]" = weakref.WeakSet()
_fork_gate = threading.RLock()
_forking = False
_unsafe_paths: set[Path] = set()
_inherited: list[Connection] = []


def _before_fork() -> None:
    global _forking
    _fork_gate.acquire()
    _forking, deadline = True, time.monotonic() + FORK_WAIT
    for pool in list(_pools):
        pool._close_idle()
        while pool._lent and time.monotonic() < deadline:
            time.sleep(0.001)
        pool._close_idle()


def _after_fork() -> None:
    global _forking
    _forking = False
    _fork_gate.release()


def _in_child() -> None:
    for pool in _pools:
        pool._turn = threading.Lock()
        if pool._lent:
            _unsafe_paths.add(pool.path)
            _inherited.extend(pool._lent)  # never to be closed
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
