"""The actor: one process that owns one shard's folder."""

import os
import pickle
import shutil
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from plait.depot import FolderDepot
from plait.errors import Busy, Error, InvalidInput, StorageError
from plait.native.jit import compile_all
from plait.storage.connections import exists, storage_errors
from plait.storage.folder import DATABASE_FILE
from plait.storage.locks import try_lock

LEASE = 600  # seconds after which a search, scan or write whose caller has gone quiet is given up
PAUSE = 0.05
USERS, SOLE = "users", "sole"


class Expired(Error):
    """The actor has restarted since this search, scan or write began."""


class Session:
    """What lasts from one call to the next."""

    def __init__(self) -> None:
        self.stack, self.used = ExitStack(), time.monotonic()
        self.state: Any = None


class Shard:
    """It runs the functions that it is sent, each with itself as the first argument."""

    def __init__(self, path: Path, read_only: bool, timeout: float, alone: bool) -> None:
        """With `alone`, no other program may have the shard open."""
        self.path, self._read_only, self._timeout, self._alone = path, read_only, timeout, alone
        self._depot: FolderDepot | None = None
        self._sessions: dict[str, Session] = {}
        self._lock, self._held = threading.Lock(), ExitStack()
        self._writing, self._withdrawn = set[str](), set[str]()
        self.remembered: dict[Any, Any] = {}

    def call(self, message: bytes) -> bytes:
        """Bytes both ways are Ray's quickest path, and the caller pickles once for all shards."""
        function: Callable[..., Any]
        function, arguments = pickle.loads(message)
        try:
            return pickle.dumps((function(self, *arguments), None))
        except Error as error:
            return pickle.dumps((None, error))

    def write(self, token: str, function: Callable[..., Any], *arguments: Any) -> Any:
        self._writing.add(token)  # first, so that it either sees a withdrawal or is seen by it
        try:
            return None if token in self._withdrawn else function(self, *arguments)
        finally:
            self._writing.discard(token)

    def withdraw(self, token: str) -> None:
        """When this returns, that write is over or will never begin."""
        self._withdrawn.add(token)
        while token in self._writing:
            time.sleep(PAUSE)

    @property
    def depot(self) -> FolderDepot:
        if self._depot is None:
            with self._lock:
                self._depot = self._depot or self._open()
        return self._depot

    def _open(self) -> FolderDepot:
        # On the wrong disk it must not pass for an empty shard.
        if not exists(self.path / DATABASE_FILE):
            raise StorageError(f"the shard {self.path} is not on this node's disk")
        if not (self._alone or os.access(self.path, os.W_OK)):  # no lock can be made, and no write can be lost
            return FolderDepot(self.path, self._read_only, self._timeout)
        with storage_errors(self.path), ExitStack() as locks:
            (users := self.path / USERS).mkdir(exist_ok=True)
            own = users / (SOLE if self._alone else uuid.uuid4().hex)
            others = (path for path in users.iterdir() if path != own and (self._alone or path.name == SOLE))
            if not locks.enter_context(try_lock(own)) or any(map(_is_held, others)):
                raise Busy(f"another program {'has open' if self._alone else 'is resharding'} {self.path.parents[1]}")
            depot = FolderDepot(self.path, self._read_only, self._timeout)
            self._held = locks.pop_all()
        return depot

    def ping(self) -> None:
        pass

    def create(self) -> None:
        if self._alone:  # what an interrupted resharding left
            shutil.rmtree(self.path, ignore_errors=True)
        elif exists(self.path):
            raise InvalidInput(
                f"{self.path} exists already on its node; copy that database's cluster.json here to open it"
            )
        FolderDepot(self.path, False, self._timeout).close()

    def warm_up(self) -> None:
        """So that no search waits for a kernel to be compiled."""
        compile_all()

    def close(self) -> None:
        for token in list(self._sessions):
            self.end(token)
        with self._held:
            if self._depot:
                self._depot.close()

    def remove(self) -> None:
        self.close()
        shutil.rmtree(self.path, ignore_errors=True)
        with suppress(OSError):  # the last shard on this disk takes their folder with it
            self.path.parent.rmdir()

    def begin(self, token: str) -> Session:
        for old, session in list(self._sessions.items()):
            if time.monotonic() - session.used > LEASE:
                self.end(old)
        session = self._sessions[token] = Session()
        return session

    def session(self, token: str) -> Session:
        if (session := self._sessions.get(token)) is None:
            raise Expired(f"the shard {self.path} has restarted, or was left waiting for {LEASE} s")
        session.used = time.monotonic()
        return session

    def end(self, token: str) -> None:
        if session := self._sessions.pop(token, None):
            session.stack.close()


def _is_held(path: Path) -> bool:
    with try_lock(path) as free:
        return not free
