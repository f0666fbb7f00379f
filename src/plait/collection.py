"""A collection of objects: what users write to and search."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
import numpy.typing as npt

from plait import checks
from plait.embedding import Embedder, text_to_embed
from plait.errors import InvalidInput, shown
from plait.filters.expression import Filter
from plait.intake import batches, shown_progress
from plait.schema import Schema, Text, kind_of
from plait.search.fusion import FUSIONS
from plait.search.request import Near, Page, Request, Words, query_text
from plait.search.results import Results
from plait.search.run import run
from plait.storage import writer
from plait.storage.container import size_of
from plait.storage.folder import Folder
from plait.storage.objects import Batch, Checker, as_id, as_vector, make_batch
from plait.storage.reader import in_chunks
from plait.storage.store import Store
from plait.values import Object

Id = str | int
Names = Any  # a field's name, or several


class Collection:
    """Get one from a `Database`. Any number of threads may share it."""

    def __init__(self, folder: Folder, store: Store) -> None:
        self._folder, self._store = folder, store
        self.name = store.tables.name
        self._embedder = Embedder(self.name)

    def __repr__(self) -> str:
        return f"<plait.Collection {self.name!r} in {self._folder.path}>"

    @property
    def schema(self) -> Schema:
        """The fields and settings, as they are now."""
        return self._store.state().schema

    def add(
        self,
        objects: Iterable[Mapping[str, Any]],
        vectors: Iterable[npt.ArrayLike | None] | None = None,
        *,
        replace: Filter | None = None,
        progress: bool | None = None,
    ) -> list[str]:
        """Store objects in place of any with the same ids, all or none, and return their ids.

        Without `vectors` the collection's embedder makes them. `replace` deletes whatever passes
        it in the same commit.
        """
        self._store.pool.require_writable()
        if not isinstance(replace, Filter | None):
            raise InvalidInput(f"replace must be a filter, not {shown(replace)}")
        schema, ids = self.schema, list[str]()
        checker = Checker(schema)

        def noted(source: Iterator[Batch]) -> Iterator[Batch]:
            for batch in source:
                ids.extend([data["id"] for data in batch.objects])
                yield batch

        with shown_progress(batches(objects, vectors, schema, checker, self._embedder), objects, progress) as source:
            writer.add(self._store, schema, checker, noted(source), replace)
        return ids

    def update(self, id: Id, changes: Mapping[str, Any], vector: npt.ArrayLike | None = None) -> None:
        """Set some fields of an object. It is embedded again only if its embedded text changes."""
        self._store.pool.require_writable()
        key = as_id(id)
        if not isinstance(changes, Mapping):
            raise InvalidInput(f"changes must be a dict of fields, not {shown(changes)}")
        if as_id(changes.get("id", key)) != key:
            raise InvalidInput(f"object {shown(key)}: an id cannot be changed; add the object anew and delete this one")
        while True:
            schema, row, old, kept = self._store.get_with_vector(key)
            checker = Checker(schema)
            data, body = checker.check({**old, **changes})
            before, after = (text_to_embed(version, checker.fields, schema.embed) for version in (old, data))
            if vector is None and schema.embedder is not None and before != after:
                (kept,) = self._embedder.embed(schema, [after])
            batch = make_batch([data], [body], [checker.check_vector(data, kept if vector is None else vector)])
            if writer.replace_row(self._store, checker, batch, row):
                return

    def delete(self, ids: Id | Iterable[Id] | None = None, *, where: Filter | None = None) -> int:
        """Delete by id or by filter, and return how many objects there were."""
        if (ids is None) == (where is None):
            raise InvalidInput("delete takes either ids or where=; to delete everything, drop the collection")
        if isinstance(ids, Filter):
            raise InvalidInput("give a filter by name, as in delete(where=...)")
        if where is not None:
            return writer.delete_where(self._store, where)
        return writer.delete_ids(self._store, [as_id(key) for key in (ids if checks.is_several(ids) else [ids])])

    def get(self, id: Id) -> Object | None:
        return self._store.get(as_id(id))

    def __contains__(self, id: Id) -> bool:
        return self.get(id) is not None

    def __len__(self) -> int:
        return self._store.state().objects

    def count(self, where: Filter | None = None) -> int:
        if where is None:
            return len(self)
        with self._store.read() as reader:
            return reader.count(reader.allowed(where))

    def scan(self, where: Filter | None = None) -> Iterator[Object]:
        """The objects of one commit, in the order in which they were last written."""
        return (data for data, _ in self._scan(where, with_vectors=False))

    def scan_with_vectors(self, where: Filter | None = None) -> Iterator[tuple[Object, np.ndarray | None]]:
        return self._scan(where, with_vectors=True)

    def _scan(self, where: Filter | None, with_vectors: bool) -> Iterator[tuple[Object, np.ndarray | None]]:
        with self._store.read() as reader:
            for rows in in_chunks(reader.rows(reader.allowed(where))):
                vectors = reader.vectors(rows) if with_vectors else [None] * len(rows)
                yield from zip(reader.objects(rows), vectors, strict=True)

    def keyword(
        self,
        query: str,
        *,
        search_in: Names = None,
        operator: str | int = "or",
        algorithm: str = "auto",
        limit: int = 10,
        offset: int = 0,
        where: Filter | None = None,
        autocut: int | None = None,
        select: Names = None,
        explain: bool = False,
        with_vectors: bool = False,
    ) -> Results:
        """Search by words, with BM25F."""
        page = Page(limit, offset, where, autocut, select, explain, with_vectors)
        request = Request(page, Words(query, search_in, operator, algorithm))
        with self._store.read() as reader:
            return run(reader, request)

    def nearest(
        self,
        text_or_vector: str | npt.ArrayLike,
        *,
        exact: bool = False,
        max_distance: float | None = None,
        limit: int = 10,
        offset: int = 0,
        where: Filter | None = None,
        autocut: int | None = None,
        select: Names = None,
        explain: bool = False,
        with_vectors: bool = False,
    ) -> Results:
        """Search by meaning: approximately in a large collection, unless `exact`. Distances are always exact."""
        page, near = Page(limit, offset, where, autocut, select, explain, with_vectors), Near(None, exact, max_distance)
        with self._store.read() as reader:
            near.vector = self._query_vector(reader.snapshot.schema, text_or_vector)
            return run(reader, Request(page, near=near))

    def search(
        self,
        query: str,
        *,
        vector: npt.ArrayLike | None = None,
        alpha: float = 0.5,
        fusion: str = "cross",
        search_in: Names = None,
        operator: str | int = "or",
        algorithm: str = "auto",
        exact: bool = False,
        max_distance: float | None = None,
        limit: int = 10,
        offset: int = 0,
        where: Filter | None = None,
        autocut: int | None = None,
        select: Names = None,
        explain: bool = False,
        with_vectors: bool = False,
    ) -> Results:
        """Search by words and by meaning, and fuse the two. `alpha` is the weight of meaning."""
        page, near = Page(limit, offset, where, autocut, select, explain, with_vectors), Near(None, exact, max_distance)
        words = Words(query, search_in, operator, algorithm)
        request = Request(
            page, words, near, checks.number("alpha", alpha, 0, 1), checks.choice("fusion", fusion, FUSIONS)
        )
        with self._store.read() as reader:
            snapshot = reader.snapshot
            if vector is not None:
                near.vector = as_vector(vector, snapshot.schema.width, snapshot.schema.distance)
            elif snapshot.vector_count and (alpha > 0 or max_distance is not None):
                near.vector = self._query_vector(snapshot.schema, words.text)
            if not snapshot.vector_count:
                request.near = None
            return run(reader, request)

    def _query_vector(self, schema: Schema, query: object) -> np.ndarray | None:
        if isinstance(query, str) and (query := self._embedder.embed(schema, [query_text(query)])[0]) is None:
            return None
        return as_vector(query, schema.width, schema.distance)

    def compact(self) -> None:
        """Merge everything now, and give back all the disk space that can be. Results never depend on it."""
        self._folder.compact(self._store)

    def info(self) -> dict[str, Any]:
        """The collection's settings, counts and sizes."""
        with self._store.read() as reader:
            snapshot, schema = reader.snapshot, reader.snapshot.schema
        segments = [live.segment for live in snapshot.segments]
        settings = {name: getattr(schema, name) for name in ("embedder", "embed", "distance", "scoring", "k1", "b")}
        fields = {
            name: {"type": kind_of(field), **(msgspec.structs.asdict(field) if isinstance(field, Text) else {})}
            for name, field in schema.fields.items()
        }
        return {
            "name": self.name,
            "objects": snapshot.count,
            "vectors": snapshot.vector_count,
            "vector_width": schema.width,
            "fields": fields,
            **settings,
            "segments": len(segments),
            "deleted": sum(live.deleted_count for live in snapshot.segments),
            "keyword_index_bytes": sum(size_of(segment.index["keyword"]) for segment in segments),
            "vector_index_bytes": sum(size_of(segment.index.get("vector")) for segment in segments),
            "filter_index_bytes": sum(size_of(segment.index["columns"]) for segment in segments),
            "vector_bytes": sum(segment.vectors.matrix.nbytes for segment in segments if segment.vectors),
        }
