"""SQLite connections: a pool of them, transactions with a bounded wait, and their errors in our terms."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from plait.errors import Busy, Damaged, Error, InvalidInput, StorageError
from plait.storage.locks import try_lock

BUSY_SLICE = 0.02  # seconds that SQLite waits at a time; between slices Ctrl-C works
PAUSE = 0.0005
QUEUE_FILE, WRITER_FILE = "queue.lock", "writer.lock"
MAX_IDLE = 8
WAL_LIMIT = 8 * 2**20
FREE_PAGES_KEPT = 1024
BULK_CACHE_KIB = 65536
FORK_WAITS = 0.02, 0.1, 0.4, 1.5  # seconds that each try gives other threads to finish with their connections
DAMAGE_CODES = {
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,  # our SQL is fixed, so it fails only on tables that are not as we made them
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    None,  # text that is not UTF-8
}
FAILURES = (sqlite3.DatabaseError, OSError, UnicodeDecodeError)  # the last when SQLite's message quotes damaged text


class Connection(sqlite3.Connection):
    __slots__ = ("__weakref__",)

    def __del__(self) -> None:
        """Without sqlite3's warning: a database that is never closed loses nothing."""
        with suppress(sqlite3.ProgrammingError):  # it failed to open
            self.close()


def _code(error: Exception) -> int | None:
    code: int | None = getattr(error, "sqlite_errorcode", None)
    return code and code & 0xFF


def translated(error: Exception, path: Path) -> Error:
    if not isinstance(error, OSError) and _code(error) in DAMAGE_CODES:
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


def exists(path: Path) -> bool:
    """`Path.exists` also says no when the disk fails or refuses, and what is there might then be replaced."""
    with storage_errors(path), suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
        return True
    return False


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
        self._connections = weakref.WeakSet[Connection]()  # all that are open; one lost to Ctrl-C closes by itself
        self._turn = threading.RLock()
        self._queue, self._writer = path.with_name(QUEUE_FILE), path.with_name(WRITER_FILE)
        self._frozen: tuple[int, int] | None = None  # the file's state, while it is read without locks
        _pools.add(self)

    def take(self) -> Connection:
        if self._frozen and self._frozen != self._state():
            self._frozen = None
            self._close_idle()
        try:
            return self._idle.pop()
        except IndexError:
            pass
        with _fork_gate:
            self._connections.add(connection := self._connect())
        return connection

    def give_back(self, connection: Connection) -> None:
        """End any transaction that is open on the connection, without committing it."""
        try:
            if connection.in_transaction:
                connection.execute("ROLLBACK")
        except BaseException as error:
            self._discard(connection)  # which also lets go of its locks
            if isinstance(error, sqlite3.Error):
                return
            raise
        self._idle.append(connection)
        if self.closed or _forking or self._frozen:  # asked last, so that `close` misses none
            self._close_idle()
        elif len(self._idle) > MAX_IDLE:
            self._close_idle(MAX_IDLE)

    def patiently[A, T](self, run: Callable[[A], T], argument: A, since: float = 0) -> T:
        """Call something that runs one statement, which may have to wait for a lock."""
        while True:
            try:
                return run(argument)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
            self._pause(since := since or time.monotonic())  # SQLite does not wait where that could deadlock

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
            self.patiently(connection.execute, "PRAGMA user_version")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, unless the block raises."""
        self.require_writable()
        since = time.monotonic()
        try:  # from before the lock is taken, as Ctrl-C may come just after
            if not self._turn.acquire(timeout=self.timeout):
                raise self._busy()
            with self.lent() as connection, self._in_turn(since):
                self.patiently(connection.execute, "BEGIN IMMEDIATE", since)
                yield connection
                connection.execute("COMMIT")
        finally:
            try:  # noqa: SIM105 - a call to `suppress` could itself be interrupted
                self._turn.release()
            except RuntimeError:  # an RLock knows when this thread does not hold it
                pass

    def release_space(self, thorough: bool = False, rewrite: bool = False) -> None:
        """Shrink the file and its log, as far as other users allow. It changes no data, so failure is no matter."""
        with suppress(Error), self.lent() as connection:
            (free,) = connection.execute("PRAGMA freelist_count").fetchone()
            if rewrite or free > (0 if thorough else FREE_PAGES_KEPT):
                with self._in_turn(time.monotonic()):  # as a script, since `execute` would stop after one page
                    self.patiently(connection.executescript, "VACUUM" if rewrite else "PRAGMA incremental_vacuum")
        self.release_log(0 if thorough else WAL_LIMIT)

    def release_log(self, above: int = 0) -> None:
        """Empty the log if it is larger than so many bytes, and if no one is using it."""
        with suppress(Error), self.lent() as connection, try_lock(self._writer, keep_file=True) as held:
            if held and Path(f"{self.path}-wal").stat().st_size > above:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def require_writable(self) -> None:
        if self.read_only:
            raise InvalidInput(f"{self.path.parent} was opened with read_only=True")

    def close(self) -> None:
        self.closed = True
        self._close_idle()

    def _close_idle(self, keep: int = 0) -> None:
        with suppress(IndexError):  # another thread took the last
            while len(self._idle) > keep:
                self._discard(self._idle.pop())

    def _discard(self, connection: Connection) -> None:
        connection.close()
        self._connections.discard(connection)

    @contextmanager
    def _in_turn(self, since: float) -> Iterator[None]:
        """Keep out every other write and checkpoint.

        SQLite's own lock lets the two overlap, which before 3.51.3 can lose commits (its "WAL-reset bug"). Waiters
        only poll, so a process that writes without a pause must first pass the queue, which whoever is next holds.
        """
        with ExitStack() as stack:
            with self._holding(self._queue, since):
                stack.enter_context(self._holding(self._writer, since))
            yield

    @contextmanager
    def _holding(self, lock: Path, since: float) -> Iterator[None]:
        while True:
            with try_lock(lock, keep_file=True) as held:
                if held:
                    yield
                    return
            self._pause(since)

    def _pause(self, since: float) -> None:
        if time.monotonic() - since > self.timeout:
            raise self._busy()
        time.sleep(PAUSE)

    def _busy(self) -> Busy:
        return Busy(f"{self.path.parent} is locked by another writer, still, after {self.timeout:g} s")

    def _state(self) -> tuple[int, int]:
        return self.path.stat().st_mtime_ns, exists(Path(f"{self.path}-wal"))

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
        connection = sqlite3.connect(
            uri, timeout=BUSY_SLICE, uri=True, isolation_level=None, check_same_thread=False, factory=Connection
        )
        try:
            for setting in ("synchronous = FULL", "fullfsync = ON", f"journal_size_limit = {WAL_LIMIT}"):
                self.patiently(connection.execute, f"PRAGMA {setting}").close()
        except BaseException:
            connection.close()
            raise
        return connection


# SQLite tracks its file locks in process memory. A child that inherited an open connection would believe
# that it holds locks which it does not, and could lose writes. So no connection may be open at a fork.
_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
_fork_gate = threading.RLock()
_forking = False
_unsafe_paths: set[Path] = set()
_inherited: list[Connection] = []


def _all_closed(patience: float) -> bool:
    deadline = time.monotonic() + patience
    for pool in list(_pools):
        pool._close_idle()
        while pool._connections and time.monotonic() < deadline:
            time.sleep(PAUSE)
            pool._close_idle()
    return not any(pool._connections for pool in list(_pools))


def _before_fork() -> None:
    global _forking
    _fork_gate.acquire()
    _forking = True
    for patience in FORK_WAITS:
        if _all_closed(patience):
            return
        _fork_gate.release()  # a thread may need a second connection before it can give back its first
        try:
            time.sleep(PAUSE)
        finally:
            _fork_gate.acquire()
            _forking = True
    _all_closed(0)


def _after_fork() -> None:
    global _forking
    _forking = False
    _fork_gate.release()


def _in_child() -> None:
    for pool in _pools:
        pool._turn = threading.RLock()
        if pool._connections:
            _unsafe_paths.add(pool.path)
            _inherited.extend(pool._connections)  # never to be used or closed
            pool._idle.clear()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
