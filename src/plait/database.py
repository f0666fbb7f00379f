"""A folder of collections."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from plait import checks
from plait.analysis import analyzer_of
from plait.collection import Collection
from plait.depot import Depot, FolderDepot
from plait.embedding import functions_in, require_models, stored_spaces
from plait.errors import InvalidInput, NotFound, shown, unknown
from plait.holdings import Holdings
from plait.schema import UNNAMED, Schema, Synonyms, Text, Vector, as_stored, declared_fields, declared_synonyms
from plait.storage.check import Report

PathLike = str | os.PathLike[str]


def open(path: PathLike, *, read_only: bool = False, timeout: float = 60) -> Database:
    """Open the database in a folder, creating it if need be. A write waits `timeout` seconds for its turn."""
    return Database(
        FolderDepot(folder_path(path), checks.flag("read_only", read_only), checks.seconds("timeout", timeout))
    )


def folder_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise InvalidInput(f"expected the path of a folder, not {shown(path)}")
    return Path(path).expanduser().resolve()


class Database:
    def __init__(self, depot: Depot) -> None:
        self._depot, self.path, self.notes = depot, depot.path, depot.notes
        self._collections: dict[str, Collection] = {}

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
        return self._collection(self.create_from(name, schema, exist_ok=exist_ok)._holdings, functions_in(given))

    def create_from(self, name: str, schema: Schema, *, exist_ok: bool = False) -> Collection:
        """Make a collection with the fields and settings of another's `schema`."""
        schema = as_stored(schema)
        for field in (Text(language=schema.language), *schema.text_fields().values()):
            analyzer_of(field)
        while not (holdings := self._depot.find(checks.name("collection", name))):
            if holdings := self._depot.create(name, schema):
                return self._collection(holdings, None)
        if not exist_ok:
            raise InvalidInput(f"collection {name!r} exists already; pass exist_ok=True to use it")
        return self._collection(holdings, None)

    def collection(self, name: str, embedder: Any = None) -> Collection:
        """`embedder` gives back the function of a collection that was made with one, or a dict of them by vector."""
        return self._collection(self._holdings(name), embedder)

    def find(self, name: str) -> Collection | None:
        """As `db[name]`, but None if there is no such collection."""
        holdings = self._depot.find(checks.name("collection", name))
        return self._collection(holdings, None) if holdings else None

    def __getitem__(self, name: str) -> Collection:
        return self.collection(name)

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def names(self) -> list[str]:
        return self._depot.names()

    def drop(self, name: str, *, if_unused: bool = False) -> None:
        """Delete a collection and all its objects; with `if_unused`, only one that never had any."""
        if self._depot.drop(self._holdings(name).name, if_unused):
            self._collections.pop(name, None)

    def check(self) -> Report:
        """Verify every checksum, and rebuild from the data any index that fails."""
        return self._depot.check()

    def backup(self, path: PathLike) -> None:
        """Copy one commit to a new folder, while others go on reading and writing."""
        self._depot.backup(folder_path(path))

    def close(self) -> None:
        """Wait for any merge that is running, and release every file."""
        self._depot.close()

    def _holdings(self, name: str) -> Holdings:
        if holdings := self._depot.find(checks.name("collection", name)):
            return holdings
        raise NotFound(unknown("collection", name, self.names()))

    def _collection(self, holdings: Holdings, embedder: object) -> Collection:
        if (collection := self._collections.get(holdings.name)) is None or collection._holdings is not holdings:
            collection = self._collections[holdings.name] = Collection(holdings)
        if embedder is not None:
            holdings.embedder.attach(collection.schema, embedder if isinstance(embedder, dict) else {None: embedder})
        return collection
