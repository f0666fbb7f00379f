"""A collection of objects: what users write to and search."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt
from msgspec.structs import replace

from plait import checks, frames, intake
from plait.analysis import analyzer_of
from plait.embedding import functions_in, require_models, stored_spaces
from plait.errors import InvalidInput, NotFound, shown
from plait.filters.expression import Filter
from plait.holdings import Holdings
from plait.intake import Change, Edit
from plait.many import search_many
from plait.schema import Schema, Synonyms, Text, Vector, as_stored, declared_fields, declared_synonyms
from plait.search.examples import like
from plait.search.request import USUAL_EFFORT, Names, Near, Page, PageOptions, Request, Words, hybrid_request, targets
from plait.search.results import Results
from plait.search.tallies import Tally
from plait.storage.objects import Batch, Checker, Reembedded, as_id, as_vector
from plait.storage.stacks import as_given
from plait.values import Object, Pile

Id = str | int
Given = npt.ArrayLike | dict[str, Any] | None  # an object's vector, or its vectors by name


class Collection:
    """Get one from a `Database`. Any number of threads may share it."""

    def __init__(self, holdings: Holdings) -> None:
        self._holdings, self.name = holdings, holdings.name

    def __repr__(self) -> str:
        return f"<plait.Collection {self.name!r} in {self._holdings.path}>"

    @property
    def schema(self) -> Schema:
        """The fields and settings, as they are now."""
        return self._holdings.schema()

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
        self._holdings.embedder.attach(self.schema, functions_in(given))

    def alter(self, change: Callable[[Schema], Schema]) -> None:
        """As `configure`, with a function of the schema that runs while no one else can write."""
        checks.function("change", change)

        def checked(old: Schema) -> Schema:
            # `change` gets a copy, as searches are reading the original.
            new = as_stored(change(as_stored(old)))
            for field in (Text(language=new.language), *new.text_fields().values()):
                analyzer_of(field)
            return new

        self._holdings.alter(checked)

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
        self._holdings.require_writable()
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
        checker, ids = Checker(self.schema), Pile[str]()

        def noted(source: Iterator[Batch]) -> Iterator[Batch]:
            for batch in source:
                ids.extend([data["id"] for data in batch.objects])
                yield batch

        with intake.shown_progress(
            intake.batches(objects, vectors, checker, self._holdings.embedder), objects, progress
        ) as source:
            self._holdings.add(checker, noted(source), replace)
        return ids.as_list()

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
        self._holdings.require_writable()
        checks.function("change", change)
        return self._holdings.edit(_keys(ids), change)

    def delete(self, ids: Id | Iterable[Id] | None = None, *, where: Filter | None = None) -> int:
        """Delete by id or by filter, and return how many objects there were."""
        if (ids is None) == (where is None):
            raise InvalidInput("delete takes either ids or where=; to delete everything, drop the collection")
        if isinstance(ids, Filter):
            raise InvalidInput("give a filter by name, as in delete(where=...)")
        return self._holdings.delete([] if ids is None else _keys(ids), where)

    def get(self, id: Id) -> Object | None:
        return self._holdings.get_many([key := as_id(id)]).get(key)

    def get_many(self, ids: Iterable[Id], with_vectors: bool = False) -> dict[str, Any]:
        """The objects that exist, by id, or else `(object, vector)` pairs."""
        if not checks.flag("with_vectors", with_vectors):
            return self._holdings.get_many(_keys(ids))
        schema, found = self._holdings.get_with_vectors(_keys(ids))
        return {key: (stored.data, as_given(schema, stored.vectors)) for key, stored in found.items()}

    def __contains__(self, id: Id) -> bool:
        return self.get(id) is not None

    def __len__(self) -> int:
        return self._holdings.count(None)

    def count(self, where: Filter | None = None) -> int:
        return self._holdings.count(where)

    def ids(self, where: Filter | None = None) -> list[str]:
        """In no particular order. It reads no object."""
        return self._holdings.ids(where)

    def scan(self, where: Filter | None = None) -> Iterator[Object]:
        """The objects of one commit, in the order in which they were last written."""
        return self._holdings.scan(where, with_vectors=False)

    def scan_with_vectors(self, where: Filter | None = None) -> Iterator[tuple[Object, Any]]:
        return self._holdings.scan(where, with_vectors=True)

    def fetch(self, **page: Unpack[PageOptions]) -> Results:
        """A page of objects, ordered by the fields in `sort` and then by id. `"-year"` is descending."""
        return self.run(Request(Page(**page)))

    def tally(
        self, fields: Names = (), *, by: str | None = None, where: Filter | None = None, among: Request | None = None
    ) -> list[Tally]:
        """Count objects and the values of their fields: in one `Tally`, or in one for each value of `by`."""
        paths, by = checks.names("fields", fields), None if by is None else checks.text("by", by)
        return self._holdings.tally(paths, by, where, None if among is None else _request(among))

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
        words = Words(query, search_in, operator, algorithm, phrases, prefix, typos)
        return self._holdings.search(Request(Page(**page), words))

    def nearest(
        self,
        text_or_vector: str | Given,
        *,
        using: Names = None,
        combine: str = "minimum",
        exact: bool = False,
        effort: float = USUAL_EFFORT,
        max_distance: float | None = None,
        **page: Unpack[PageOptions],
    ) -> Results:
        """Search by meaning: approximately in a large collection, unless `exact`. Distances are always exact."""
        near = Near(targets(text_or_vector, using), exact, max_distance, combine, effort)
        return self._holdings.search(Request(Page(**page), None, near))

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
        effort: float = USUAL_EFFORT,
        max_distance: float | None = None,
        **page: Unpack[PageOptions],
    ) -> Results:
        """Search by words and by meaning, and fuse the two. `alpha` is the weight of meaning.

        `alpha` and `fusion` default to the collection's, which are 0.5 and "auto" until they are configured.
        """
        words = Words(query, search_in, operator, algorithm, phrases, prefix, typos)
        near = Near(targets(words.whole if vector is None else vector, using), exact, max_distance, combine, effort)
        return self._holdings.search(hybrid_request(Page(**page), words, near, alpha, fusion))

    def search_many(
        self, /, queries: Iterable[Any], vectors: Iterable[Given] | None = None, *, mode: str = "hybrid", **options: Any
    ) -> list[Results]:
        """What `search`, or with `mode` "keyword" or "vector" those calls, give for each query, using every core."""
        return search_many(self._holdings, queries, vectors, mode, options)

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
        return self._holdings.search(_request(request))

    def embed(self, texts: Iterable[str], *, using: str | None = None) -> list[np.ndarray | None]:
        """The vector that a search would use for each text, or None for one that is blank."""
        schema, queries = self.schema, list(map(checks.query_text, texts if checks.is_several(texts) else [texts]))
        space = schema.vectors[name := schema.space(using)]
        made = self._holdings.embedder.embed(schema, name, queries)
        return [None if vector is None else as_vector(vector, space.width, space.distance) for vector in made]

    def reembed(
        self, embedder: Any = None, *, using: str | None = None, discard: bool = False, progress: bool | None = None
    ) -> None:
        """Embed every object again, with another embedder or else its own, in one commit.

        Searches and writes go on meanwhile. Vectors that no embedder could make again go only with `discard`.
        """
        from tqdm import tqdm

        self._holdings.require_writable()
        checks.flag("discard", discard)
        hidden = None if progress is None else not checks.flag("progress", progress)
        with tqdm(total=len(self), desc="embedding", unit=" objects", delay=1, leave=False, disable=hidden) as bar:
            self._holdings.reembed(embedder, using, discard, bar.update, secrets.randbits(48))

    def compact(self) -> None:
        """Merge everything now, and give back all the disk space that can be. Results never depend on it."""
        self._holdings.compact()

    def info(self) -> dict[str, Any]:
        """The collection's settings, counts and sizes."""
        return {"name": self.name, **self._holdings.info()}


def _keys(ids: object) -> list[str]:
    return list(dict.fromkeys(map(as_id, ids if checks.is_several(ids) else [ids])))


def _request(given: object) -> Request:
    if not isinstance(given, Request):
        raise InvalidInput(f"expected a plait.search.request.Request, not {shown(given)}")
    return given
