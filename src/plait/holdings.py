"""Where a collection's objects are held. `Collection` checks what users give it, and passes it on to one of these."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from plait import intake, reembedding
from plait.embedding import Embedder
from plait.filters.expression import F, Filter
from plait.intake import Change
from plait.reembedding import Advance
from plait.schema import Schema
from plait.search.keyword_side import KeywordSide
from plait.search.local import LocalSource
from plait.search.pages import exact_depth
from plait.search.request import Request
from plait.search.resolve import resolved
from plait.search.results import Results
from plait.search.run import run
from plait.search.tallies import Tally, tally, tally_by
from plait.storage import writer
from plait.storage.describe import describe
from plait.storage.folder import Folder
from plait.storage.objects import Batch, Checker
from plait.storage.reader import Reader, in_chunks
from plait.storage.stacks import as_given
from plait.storage.store import Store, Stored
from plait.values import Object

KEYWORDS_AT_A_TIME = 16


class Holdings(Protocol):
    name: str
    path: Path
    embedder: Embedder

    def schema(self) -> Schema: ...
    def require_writable(self) -> None: ...
    def alter(self, change: Callable[[Schema], Schema]) -> None: ...
    def add(self, checker: Checker, batches: Iterable[Batch], replace: Filter | None) -> None: ...
    def edit(self, keys: list[str], change: Change) -> list[str]: ...
    def delete(self, keys: list[str], where: Filter | None) -> int: ...
    def get_many(self, keys: list[str]) -> dict[str, Object]: ...
    def get_with_vectors(self, keys: list[str]) -> tuple[Schema, dict[str, Stored]]: ...
    def count(self, where: Filter | None) -> int: ...
    def ids(self, where: Filter | None) -> list[str]: ...
    def scan(self, where: Filter | None, with_vectors: bool) -> Iterator[Any]: ...
    def tally(
        self, paths: Sequence[str], by: str | None, where: Filter | None, among: Request | None
    ) -> list[Tally]: ...
    def search(self, request: Request) -> Results: ...
    def search_each(self, requests: Iterable[Request]) -> Iterator[Results]:
        """Of requests that differ only in their queries."""

    def reembed(
        self, embedder: object, using: str | None, discard: bool, advance: Advance, generation: int
    ) -> None: ...
    def compact(self) -> None: ...
    def info(self) -> dict[str, Any]: ...


def among_results(hits: Results, where: Filter | None) -> Filter:
    found = F("id").any_of(hit.id for hit in hits)
    return found if where is None else found & where


class FolderHoldings:
    def __init__(self, folder: Folder, store: Store) -> None:
        self._folder, self.store = folder, store
        self.name, self.path, self.embedder = store.tables.name, folder.path, Embedder(store.tables.name)

    def schema(self) -> Schema:
        return self.store.state().schema

    def require_writable(self) -> None:
        self.store.pool.require_writable()

    def alter(self, change: Callable[[Schema], Schema]) -> None:
        writer.alter(self.store, change)

    def add(self, checker: Checker, batches: Iterable[Batch], replace: Filter | None) -> None:
        writer.add(self.store, checker, batches, replace)

    def edit(self, keys: list[str], change: Change) -> list[str]:
        return writer.edit(
            self.store, keys, lambda: intake.edits(*self.get_with_vectors(keys), keys, change, self.embedder)
        )

    def delete(self, keys: list[str], where: Filter | None) -> int:
        return writer.delete_ids(self.store, keys) if where is None else writer.delete_where(self.store, where)

    def get_many(self, keys: list[str]) -> dict[str, Object]:
        return self.store.get_many(keys)

    def get_with_vectors(self, keys: list[str]) -> tuple[Schema, dict[str, Stored]]:
        return self.store.get_with_vectors(keys)

    def count(self, where: Filter | None) -> int:
        if where is None:
            return self.store.state().objects
        with self.store.read() as reader:
            return reader.count(reader.allowed(where))

    def ids(self, where: Filter | None) -> list[str]:
        with self.store.read() as reader:
            return reader.ids(reader.allowed(where))

    def scan(self, where: Filter | None, with_vectors: bool) -> Generator[Any]:
        with self.store.read() as reader:
            given = partial(as_given, reader.snapshot.schema)
            for rows in in_chunks(reader.rows(reader.allowed(where))):
                objects = reader.objects(rows)
                yield from zip(objects, map(given, reader.vectors(rows)), strict=True) if with_vectors else objects

    def tally(self, paths: Sequence[str], by: str | None, where: Filter | None, among: Request | None) -> list[Tally]:
        with self.store.read() as reader:
            allowed = reader.allowed(where if among is None else among_results(self._run(reader, among), where))
            return [tally(reader, allowed, paths)] if by is None else tally_by(reader, allowed, paths, by)

    def search(self, request: Request) -> Results:
        with self.store.read_indexes() if request.page.is_only_ids else self.store.read() as reader:
            return self._run(reader, request)

    def search_each(self, requests: Iterable[Request]) -> Iterator[Results]:
        with self.store.read() as reader:
            for request in (waiting := iter(requests)):
                if request.near or request.page.reorders:
                    yield self._run(reader, request)
                    continue
                alike = [request, *islice(waiting, KEYWORDS_AT_A_TIME - 1)]
                sources = [LocalSource(reader, own) for own in alike]
                KeywordSide.find_together([own.keywords for own in sources if own.keywords], exact_depth(request.page))
                yield from map(run, sources, alike, strict=True)

    def _run(self, reader: Reader, request: Request) -> Results:
        if request.near:
            request = resolved(request, reader.snapshot.schema, reader.snapshot.has_vectors, self.embedder)
        return run(LocalSource(reader, request), request)

    def reembed(self, embedder: object, using: str | None, discard: bool, advance: Advance, generation: int) -> None:
        reembedding.reembed(self.store, self.embedder, embedder, using, discard, advance, generation)

    def compact(self) -> None:
        self._folder.compact(self.store)

    def info(self) -> dict[str, Any]:
        with self.store.read() as reader:
            return describe(reader.snapshot)
