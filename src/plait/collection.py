"""A collection of objects: what users write to and search."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt
from msgspec.structs import replace

from plait import checks, frames, intake, reembedding
from plait.analysis import analyzer_of
from plait.embedding import Embedder, functions_in, require_models, stored_spaces
from plait.errors import InvalidInput, NotFound, shown
from plait.filters.expression import F, Filter
from plait.intake import Change, Edit
from plait.schema import Schema, Synonyms, Text, Vector, as_stored, declared_fields, declared_synonyms
from plait.search.examples import like
from plait.search.request import Names, Near, Page, PageOptions, Request, Words, targets
from plait.search.resolve import resolved
from plait.search.results import Results
from plait.search.run import run
from plait.search.tallies import Tally, tally, tally_by
from plait.storage import writer
from plait.storage.describe import describe
from plait.storage.folder import Folder
from plait.storage.objects import Batch, Checker, Reembedded, as_id, as_vector
from plait.storage.reader import Reader, in_chunks
from plait.storage.stacks import as_given
from plait.storage.store import Store
from plait.values import Object

Id = str | int
Given = npt.ArrayLike | dict[str, Any] | None  # an object's vector, or its vectors by name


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

    def configure(
        self,
        fields: Mapping[str, Any] | None = None,
        *,
        vectors: Mapping[str, Vector] | None = None,
        k1: float | None = None,
        b: float | None = None,
        synonyms: Synonyms = None,
        alpha: float | None = None,
        fusion: str | None = None,
    ) -> None:
        """Add fields and named vectors, or change what applies at query time, such as weights and stopwords."""
        declared, given = declared_fields(fields), {} if vectors is None else vectors
        spaces = stored_spaces(given, {**self.schema.fields, **declared})
        require_models(spaces)
        named = {"k1": k1, "b": b, "alpha": alpha, "fusion": fusion}
        settings: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
        settings |= {} if synonyms is None else {"synonyms": declared_synonyms(synonyms)}
        self.alter(lambda old: replace(old, fields=declared, vectors=old.vectors | spaces, **settings))
        self._embedder.attach(self.schema, functions_in(given))

    def alter(self, change: Callable[[Schema], Schema]) -> None:
        """As `configure`, with a function of the schema that runs while no one else can write."""
        checks.function("change", change)

        def checked(old: Schema) -> Schema:
            # `change` gets a copy, as searches are reading the original.
            new = as_stored(change(as_stored(old)))
            for field in (Text(language=new.language), *new.text_fields().values()):
                analyzer_of(field)
            return new

        writer.alter(self._store, checked)

    def add(
        self,
        objects: Iterable[Mapping[str, Any]],
        vectors: Iterable[Given] | None = None,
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
        objects = frames.as_objects(objects)
        while True:
            try:
                return self._add(objects, vectors, replace, progress)
            except Reembedded:
                if vectors is not None or not isinstance(objects, Sequence):  # an iterator cannot be read twice
                    raise

    def _add(
        self, objects: Iterable[Any], vectors: Iterable[Given] | None, replace: Filter | None, progress: bool | None
    ) -> list[str]:
        checker, ids = Checker(self.schema), list[str]()

        def noted(source: Iterator[Batch]) -> Iterator[Batch]:
            for batch in source:
                ids.extend([data["id"] for data in batch.objects])
                yield batch

        with intake.shown_progress(
            intake.batches(objects, vectors, checker, self._embedder), objects, progress
        ) as source:
            writer.add(self._store, checker, noted(source), replace)
        return ids

    def update(self, id: Id, changes: Mapping[str, Any], vector: Given = None) -> None:
        """Set some fields of an object. It is embedded again only if its embedded text changes."""
        if not isinstance(changes, Mapping):
            raise InvalidInput(f"changes must be a dict of fields, not {shown(changes)}")

        def merged(key: str, old: Object | None) -> Edit:
            if old is None:
                raise NotFound(f"collection {self.name!r} has no object {shown(key)}")
            return Edit({**old, **changes}, {} if vector is None else vector)

        self.edit([id], merged)

    def edit(self, ids: Iterable[Id], change: Change) -> list[str]:
        """Store `change(id, object or None)` for each id, unless it is None, with no other write in between.

        `change` may be called twice for an id, and must not write. Returns the ids that were written.
        """
        self._store.pool.require_writable()
        checks.function("change", change)
        keys = _keys(ids)
        return writer.edit(self._store, keys, lambda: intake.edits(self._store, keys, change, self._embedder))

    def delete(self, ids: Id | Iterable[Id] | None = None, *, where: Filter | None = None) -> int:
        """Delete by id or by filter, and return how many objects there were."""
        if (ids is None) == (where is None):
            raise InvalidInput("delete takes either ids or where=; to delete everything, drop the collection")
        if isinstance(ids, Filter):
            raise InvalidInput("give a filter by name, as in delete(where=...)")
        return writer.delete_ids(self._store, _keys(ids)) if where is None else writer.delete_where(self._store, where)

    def get(self, id: Id) -> Object | None:
        return self._store.get_many([key := as_id(id)]).get(key)

    def get_many(self, ids: Iterable[Id], with_vectors: bool = False) -> dict[str, Any]:
        """The objects that exist, by id, or else `(object, vector)` pairs."""
        if not checks.flag("with_vectors", with_vectors):
            return self._store.get_many(_keys(ids))
        schema, found = self._store.get_with_vectors(_keys(ids))
        return {key: (stored.data, as_given(schema, stored.vectors)) for key, stored in found.items()}

    def __contains__(self, id: Id) -> bool:
        return self.get(id) is not None

    def __len__(self) -> int:
        return self._store.state().objects

    def count(self, where: Filter | None = None) -> int:
        if where is None:
            return len(self)
        with self._store.read() as reader:
            return reader.count(reader.allowed(where))

    def ids(self, where: Filter | None = None) -> list[str]:
        """In no particular order. It reads no object."""
        with self._store.read() as reader:
            return reader.ids(reader.allowed(where))

    def scan(self, where: Filter | None = None) -> Iterator[Object]:
        """The objects of one commit, in the order in which they were last written."""
        with self._store.read() as reader:
            for rows in in_chunks(reader.rows(reader.allowed(where))):
                yield from reader.objects(rows)

    def scan_with_vectors(self, where: Filter | None = None) -> Iterator[tuple[Object, Any]]:
        with self._store.read() as reader:
            for rows in in_chunks(reader.rows(reader.allowed(where))):
                vectors = (as_given(reader.snapshot.schema, own) for own in reader.vectors(rows))
                yield from zip(reader.objects(rows), vectors, strict=True)

    def fetch(self, **page: Unpack[PageOptions]) -> Results:
        """A page of objects, ordered by the fields in `sort` and then by id. `"-year"` is descending."""
        return self.run(Request(Page(**page)))

    def tally(
        self, fields: Names = (), *, by: str | None = None, where: Filter | None = None, among: Request | None = None
    ) -> list[Tally]:
        """Count objects and the values of their fields: in one `Tally`, or in one for each value of `by`."""
        paths, by = checks.names("fields", fields), None if by is None else checks.text("by", by)
        with self._store.read() as reader:
            if among is not None:
                found = F("id").any_of(hit.id for hit in self._run(reader, among))
                where = found if where is None else found & where
            allowed = reader.allowed(where)
            return [tally(reader, allowed, paths)] if by is None else tally_by(reader, allowed, paths, by)

    def keyword(
        self,
        query: str,
        *,
        search_in: Names = None,
        operator: str | int = "or",
        algorithm: str = "auto",
        phrases: Names = (),
        prefix: bool = False,
        typos: bool | int = False,
        **page: Unpack[PageOptions],
    ) -> Results:
        """Search by words, with BM25F."""
        request = Request(Page(**page), Words(query, search_in, operator, algorithm, phrases, prefix, typos))
        with self._store.read(request.page.is_only_ids) as reader:
            return run(reader, request)

    def nearest(
        self,
        text_or_vector: str | Given,
        *,
        using: Names = None,
        combine: str = "minimum",
        exact: bool = False,
        max_distance: float | None = None,
        **page: Unpack[PageOptions],
    ) -> Results:
        """Search by meaning: approximately in a large collection, unless `exact`. Distances are always exact."""
        return self.run(Request(Page(**page), near=Near(targets(text_or_vector, using), exact, max_distance, combine)))

    def search(
        self,
        query: str,
        *,
        vector: Given = None,
        alpha: float | None = None,
        fusion: str | None = None,
        search_in: Names = None,
        operator: str | int = "or",
        algorithm: str = "auto",
        phrases: Names = (),
        prefix: bool = False,
        typos: bool | int = False,
        using: Names = None,
        combine: str = "minimum",
        exact: bool = False,
        max_distance: float | None = None,
        **page: Unpack[PageOptions],
    ) -> Results:
        """Search by words and by meaning, and fuse the two. `alpha` is the weight of meaning.

        `alpha` and `fusion` default to the collection's, which are 0.5 and "auto" until they are configured.
        """
        words = Words(query, search_in, operator, algorithm, phrases, prefix, typos)
        near = Near(targets(words.whole if vector is None else vector, using), exact, max_distance, combine)
        with self._store.read() as reader:
            schema = reader.snapshot.schema
            alpha, fusion = schema.alpha if alpha is None else alpha, schema.fusion if fusion is None else fusion
            request = Request(Page(**page), words, near, alpha, fusion)
            request = resolved(request, reader.snapshot, self._embedder)
            if not any(reader.snapshot.vector_counts.values()):
                request.near = None
            return run(reader, request)

    def similar(
        self, id: Id, *, alpha: float | None = None, using: Names = None, **page: Unpack[PageOptions]
    ) -> Results:
        """Other objects like this one: a hybrid search for its most telling words and its vector."""
        if not (found := self.get_many([id], with_vectors=True)):
            raise NotFound(f"collection {self.name!r} has no object {shown(id)}")
        ((data, vectors),) = found.values()
        return self.run(like(self.schema, data, vectors, using, alpha, Page(**page)))

    def run(self, request: Request) -> Results:
        """Any search or listing, given as data. The server's protocols all end here."""
        with self._store.read() as reader:
            return self._run(reader, request)

    def _run(self, reader: Reader, request: Request) -> Results:
        if not isinstance(request, Request):
            raise InvalidInput(f"expected a plait.search.request.Request, not {shown(request)}")
        return run(reader, resolved(request, reader.snapshot, self._embedder))

    def embed(self, texts: Iterable[str], *, using: str | None = None) -> list[np.ndarray | None]:
        """The vector that a search would use for each text, or None for one that is blank."""
        schema, queries = self.schema, list(map(checks.query_text, texts if checks.is_several(texts) else [texts]))
        space = schema.vectors[name := schema.space(using)]
        made = self._embedder.embed(schema, name, queries)
        return [None if vector is None else as_vector(vector, space.width, space.distance) for vector in made]

    def reembed(
        self, embedder: Any = None, *, using: str | None = None, discard: bool = False, progress: bool | None = None
    ) -> None:
        """Embed every object again, with another embedder or else its own, in one commit.

        Searches and writes go on meanwhile. Vectors that no embedder could make again go only with `discard`.
        """
        from tqdm import tqdm

        self._store.pool.require_writable()
        checks.flag("discard", discard)
        hidden = None if progress is None else not checks.flag("progress", progress)
        with tqdm(total=len(self), desc="embedding", unit=" objects", delay=1, leave=False, disable=hidden) as bar:
            reembedding.reembed(self._store, self._embedder, embedder, using, discard, bar.update)

    def compact(self) -> None:
        """Merge everything now, and give back all the disk space that can be. Results never depend on it."""
        self._folder.compact(self._store)

    def info(self) -> dict[str, Any]:
        """The collection's settings, counts and sizes."""
        with self._store.read() as reader:
            return {"name": self.name, **describe(reader.snapshot)}


def _keys(ids: object) -> list[str]:
    return list(dict.fromkeys(map(as_id, ids if checks.is_several(ids) else [ids])))
