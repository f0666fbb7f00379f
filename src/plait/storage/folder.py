"""A database's folder: opening or creating it, and the collections that it lists."""

import threading
from contextlib import suppress
from pathlib import Path

from plait.errors import Damaged, Error, InvalidInput, NotFound, StorageError
from plait.schema import Schema
from plait.storage import tables
from plait.storage.connections import Connection, Pool, exists, storage_errors
from plait.storage.drafts import sync_folder, tidy
from plait.storage.store import Store

DATABASE_FILE, SEGMENTS_FOLDER = "plait.db", "segments"
CLUSTER_FILE = "cluster.json"  # in a folder of shards, in place of those


class Folder:
    def __init__(self, path: Path, read_only: bool, timeout: float) -> None:
        self.path, self.segments = path, path / SEGMENTS_FOLDER
        self.pool = Pool(path / DATABASE_FILE, read_only, timeout)
        self._stores: dict[int, Store] = {}
        self._lock = threading.Lock()
        try:
            with storage_errors(path):
                self._prepare()
        except BaseException:
            self.pool.close()
            raise

    def _prepare(self) -> None:
        if exists(self.path) and not self.path.is_dir():
            raise InvalidInput(f"{self.path} is a file; a database is a folder")
        if exists(self.path / CLUSTER_FILE):
            raise InvalidInput(f"{self.path} holds shards; open it with plait.cluster.open")
        # The segments folder is made after the first commit, so it shows that there once was a database.
        established = exists(self.segments)
        if exists(self.pool.path):
            with self.pool.reading() as connection:
                ready = self._has_catalog(connection)
        else:
            ready = False
        if established and not ready:
            raise Damaged(f"{self.pool.path} is missing or empty, though {self.segments} is there")
        if self.pool.read_only:
            if not ready:
                raise NotFound(f"there is no database at {self.path}")
            return
        if not ready:
            self._create_catalog()
        if not established:
            self.segments.mkdir(exist_ok=True)
            sync_folder(self.path)
            with suppress(PermissionError):
                sync_folder(self.path.parent)

    def _has_catalog(self, connection: Connection) -> bool:
        (owner,), (version,) = (
            connection.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
        )
        if owner != tables.APPLICATION_ID:
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise Damaged(f"{self.pool.path} is not a plait database")
            return False
        if version > tables.FORMAT:
            raise StorageError(
                f"{self.path} is in format {version}, and this plait reads up to format {tables.FORMAT}; upgrade plait"
            )
        tables.verify_definitions(connection)
        return True

    def _create_catalog(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with self.pool.lent() as connection:
            for setting in ("auto_vacuum = INCREMENTAL", "journal_mode = WAL"):
                self.pool.patiently(connection.execute, f"PRAGMA {setting}").fetchall()
        with self.pool.writing() as connection:
            if not self._has_catalog(connection):  # another process may have been quicker
                for statement in tables.CATALOG:
                    connection.execute(statement)

    def names(self) -> list[str]:
        stores = self._stores.copy()
        with self.pool.reading() as connection:
            numbers = tables.collection_numbers(connection)
        for dropped in stores.keys() - numbers.values():  # by another handle; their files must not stay mapped here
            stores[dropped].forget()
        return list(numbers)

    def find(self, name: str) -> Store | None:
        with self.pool.reading() as connection:
            number = tables.find_collection(connection, name)
        for store in list(self._stores.values()) if number not in self._stores else ():
            if store.tables.name == name and store.tables.number != number:  # another handle has dropped it
                store.forget()
        return None if number is None else self._store(number, name)

    def create(self, name: str, schema: Schema) -> Store | None:
        """None if the name is taken."""
        with self.pool.writing() as connection:
            if tables.find_collection(connection, name) is not None:
                return None
            number = tables.create_collection(connection, name, schema)
        return self._store(number, name)

    def drop(self, store: Store, if_unused: bool) -> bool:
        store.merger.wait()
        with self.pool.writing() as connection:
            if if_unused and store.tables.state(connection).next_row > 1:
                return False
            store.tables.drop(connection)
        store.forget()
        self._stores.pop(store.tables.number, None)
        with suppress(Error):  # the collection is gone, whether or not its files are yet
            self._give_back_space(rewrite=False)
        return True

    def compact(self, store: Store) -> None:
        self.pool.require_writable()
        store.merger.compact()
        state = store.state()
        # Deletes leave pages part empty, which only rewriting the file gives back.
        self._give_back_space(rewrite=state.objects < state.next_row - 1)

    def _give_back_space(self, rewrite: bool) -> None:
        self.tidy()
        self.pool.release_space(thorough=True, rewrite=rewrite)

    def tidy(self) -> None:
        """Remove the files that no commit names."""
        tidy(self.pool, self.segments)

    def close(self) -> None:
        stores = list(self._stores.values())
        try:
            for store in stores:
                store.merger.wait()
        finally:
            self.pool.close()
            for store in stores:
                store.forget()

    def _store(self, number: int, name: str) -> Store:
        with self._lock:
            if number not in self._stores:
                self._stores[number] = Store(self.pool, self.segments, number, name)
            return self._stores[number]
