"""The library for asyncio. Each call runs in a worker thread, so the event loop goes on meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, Self

from plait import database
from plait.collection import Collection
from plait.database import Database, PathLike
from plait.filters.expression import Filter
from plait.values import Object

SCANNED_AT_A_TIME = 256


def _in_thread[**P, R](
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: Any, /, *arguments: P.args, **options: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.sync, *arguments, **options)

    return call


def _giving_collection[**P](
    method: Callable[Concatenate[Any, P], Collection],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, AsyncCollection]]:
    @wraps(method)
    async def call(self: Any, /, *arguments: P.args, **options: P.kwargs) -> AsyncCollection:
        return AsyncCollection(await asyncio.to_thread(method, self.sync, *arguments, **options))

    return call


async def _scanned[R](items: Iterator[R]) -> AsyncIterator[R]:
    while some := await asyncio.to_thread(list, islice(items, SCANNED_AT_A_TIME)):
        for item in some:
            yield item


class AsyncCollection:
    """The methods of `plait.Collection`, to be awaited. `sync` is the collection itself."""

    def __init__(self, collection: Collection) -> None:
        self.sync, self.name = collection, collection.name

    add = _in_thread(Collection.add)
    alter = _in_thread(Collection.alter)
    compact = _in_thread(Collection.compact)
    configure = _in_thread(Collection.configure)
    count = _in_thread(Collection.count)
    delete = _in_thread(Collection.delete)
    edit = _in_thread(Collection.edit)
    embed = _in_thread(Collection.embed)
    fetch = _in_thread(Collection.fetch)
    get = _in_thread(Collection.get)
    get_many = _in_thread(Collection.get_many)
    ids = _in_thread(Collection.ids)
    info = _in_thread(Collection.info)
    keyword = _in_thread(Collection.keyword)
    nearest = _in_thread(Collection.nearest)
    reembed = _in_thread(Collection.reembed)
    run = _in_thread(Collection.run)
    search = _in_thread(Collection.search)
    search_many = _in_thread(Collection.search_many)
    similar = _in_thread(Collection.similar)
    tally = _in_thread(Collection.tally)
    update = _in_thread(Collection.update)

    def scan(self, where: Filter | None = None) -> AsyncIterator[Object]:
        return _scanned(self.sync.scan(where))

    def scan_with_vectors(self, where: Filter | None = None) -> AsyncIterator[tuple[Object, Any]]:
        return _scanned(self.sync.scan_with_vectors(where))


class AsyncDatabase:
    """Await it, or enter it with `async with`. `sync` is then the database itself."""

    sync: Database

    def __init__(self, opener: Callable[[], Database]) -> None:
        self._opener = opener

    async def __aenter__(self) -> Self:
        if not hasattr(self, "sync"):
            self.sync = await asyncio.to_thread(self._opener)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    create = _giving_collection(Database.create)
    create_from = _giving_collection(Database.create_from)
    collection = _giving_collection(Database.collection)
    backup = _in_thread(Database.backup)
    check = _in_thread(Database.check)
    close = _in_thread(Database.close)
    drop = _in_thread(Database.drop)
    names = _in_thread(Database.names)


def open(path: PathLike, *, read_only: bool = False, timeout: float = 60) -> AsyncDatabase:
    return AsyncDatabase(lambda: database.open(path, read_only=read_only, timeout=timeout))
