"""Where a database's collections are kept. `Database` checks what users give it, and passes it on to one of these."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from plait.holdings import FolderHoldings, Holdings
from plait.schema import Schema
from plait.storage.backup import backup
from plait.storage.check import Report, check
from plait.storage.folder import Folder
from plait.storage.notes import Notes
from plait.storage.store import Store


class Noting(Protocol):
    def get(self, key: str) -> Any: ...
    def starting(self, prefix: str = "") -> dict[str, Any]: ...
    def update(self, notes: Mapping[str, Any]) -> None: ...


class Depot(Protocol):
    path: Path

    @property
    def notes(self) -> Noting: ...
    def names(self) -> list[str]: ...

    def find(self, name: str) -> Holdings | None:
        """The same object each time, for as long as the collection lasts."""

    def create(self, name: str, schema: Schema) -> Holdings | None:
        """None if the name is taken."""

    def drop(self, name: str, if_unused: bool) -> bool: ...
    def check(self) -> Report: ...
    def backup(self, path: Path) -> None: ...
    def close(self) -> None: ...


class FolderDepot:
    def __init__(self, path: Path, read_only: bool, timeout: float) -> None:
        self._folder = Folder(path, read_only, timeout)
        self.path, self.notes = path, Notes(self._folder.pool)
        self._holdings: dict[Store, FolderHoldings] = {}

    def names(self) -> list[str]:
        return self._folder.names()

    def find(self, name: str) -> FolderHoldings | None:
        return self._held(self._folder.find(name))

    def create(self, name: str, schema: Schema) -> FolderHoldings | None:
        return self._held(self._folder.create(name, schema))

    def _held(self, store: Store | None) -> FolderHoldings | None:
        if store is None:
            return None
        return self._holdings.get(store) or self._holdings.setdefault(store, FolderHoldings(self._folder, store))

    def drop(self, name: str, if_unused: bool) -> bool:
        if (store := self._folder.find(name)) is None or not self._folder.drop(store, if_unused):
            return False
        self._holdings.pop(store, None)
        return True

    def check(self) -> Report:
        return check(self._folder)

    def backup(self, path: Path) -> None:
        backup(self._folder, path)

    def close(self) -> None:
        self._folder.close()
