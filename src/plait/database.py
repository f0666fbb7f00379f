"""A folder of collections."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from plait import checks
from plait.analysis import analyzer_of
from plait.collection import Collection
from plait.embedding import functions_in, require_models, stored_spaces
from plait.errors import InvalidInput, NotFound, shown, unknown
from plait.schema import UNNAMED, Schema, Synonyms, Text, Vector, as_stored, declared_fields, declared_synonyms
from plait.storage.backup import backup
from plait.storage.check import Report, check
from plait.storage.folder import Folder
from plait.storage.notes import Notes
from plait.storage.store import Store

PathLike = str | os.PathLike[str]


def open(path: PathLike, *, read_only: bool = False, timeout: float = 60) -> "Database":
    """Open the database in a folder, creating it if need be. A write waits `timeout` seconds for its turn."""
    return Database(Folder(_path(path), checks.flag("read_only", read_only), checks.number("timeout", timeout, 0, 1e6)))


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InvalidInput(f"expected the path of a folder, not {shown(path)}")
    return Path(path).expanduser().resolve()


class Database:
    def __init__(self, folder: Folder) -> None:
        self._folder, self.path, self.notes = folder, folder.path, Notes(folder.pool)
        self._collections: dict[Store, Collection] = {}

    def __repr__(self) -> str:
        return f"<plait.Database {self.path}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create(
        self,
        name: str,
        fields: Mapping[str, Any] | None = None,
        *,
        embedder: Any = "default",
        embed: Sequence[str] | None = None,
        distance: str = "cosine",
        vectors: Mapping[str, Vector] | None = None,
        scoring: str = "bm25f",
        k1: float = 1.2,
        b: float = 0.75,
        synonyms: Synonyms = None,
        language: str = "english",
        exist_ok: bool = False,
    ) -> Collection:
        """Make a collection. With `exist_ok`, one that has the name is returned with the settings that it has."""
        unnamed = Vector(embedder, embed, distance)  # type: ignore[arg-type]
        if vectors is not None and unnamed != Vector():
            raise InvalidInput("with vectors=, give embedder, embed and distance to each plait.Vector")
        declared, given = declared_fields(fields), {UNNAMED: unnamed} if vectors is None else vectors
        schema = Schema(
            declared, stored_spaces(given, declared), scoring, k1, b, {}, declared_synonyms(synonyms), language
        )
        if name not in self:
            require_models(schema.vectors)
        return self._collection(self.create_from(name, schema, exist_ok=exist_ok)._store, functions_in(given))

    def create_from(self, name: str, schema: Schema, *, exist_ok: bool = False) -> Collection:
        """Make a collection with the fields and settings of another's `schema`."""
        schema = as_stored(schema)
        for field in (Text(language=schema.language), *schema.text_fields().values()):
            analyzer_of(field)
        while not (store := self._folder.find(checks.name("collection", name))):
            if store := self._folder.create(name, schema):
                return self._collection(store, None)
        if not exist_ok:
            raise InvalidInput(f"collection {name!r} exists already; pass exist_ok=True to use it")
        return self._collection(store, None)

    def collection(self, name: str, embedder: Any = None) -> Collection:
        """`embedder` gives back the function of a collection that was made with one, or a dict of them by vector."""
        return self._collection(self._store(name), embedder)

    def find(self, name: str) -> Collection | None:
        """As `db[name]`, but None if there is no such collection."""
        store = self._folder.find(checks.name("collection", name))
        return self._collection(store, None) if store else None

    def __getitem__(self, name: str) -> Collection:
        return self.collection(name)

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def names(self) -> list[str]:
        return self._folder.names()

    def drop(self, name: str, *, if_unused: bool = False) -> None:
        """Delete a collection and all its objects; with `if_unused`, only one that never had any."""
        store = self._store(name)
        if self._folder.drop(store, if_unused):
            self._collections.pop(store, None)

    def check(self) -> Report:
        """Verify every checksum, and rebuild from the data any index that fails."""
        return check(self._folder)

    def backup(self, path: PathLike) -> None:
        """Copy one commit to a new folder, while others go on reading and writing."""
        backup(self._folder, _path(path))

    def close(self) -> None:
        """Wait for any merge that is running, and release every file."""
        self._folder.close()

    def _store(self, name: str) -> Store:
        if store := self._folder.find(checks.name("collection", name)):
            return store
        raise NotFound(unknown("collection", name, self.names()))

    def _collection(self, store: Store, embedder: object) -> Collection:
        if (collection := self._collections.get(store)) is None:
            collection = self._collections.setdefault(store, Collection(self._folder, store))
        if embedder is not None:
            collection._embedder.attach(collection.schema, embedder if isinstance(embedder, dict) else {None: embedder})
        return collection
