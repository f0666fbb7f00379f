"""A collection across shards: each call is dealt out to them, and their answers are put together."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace
from ray import cloudpickle

from plait import intake, models
from plait.cluster import catalog, reading, writing
from plait.cluster.calls import Lost, Shards
from plait.cluster.catalog import Behind, Key, digest_of
from plait.cluster.layout import by_shard
from plait.cluster.shard import PAUSE, Expired, Shard
from plait.cluster.source import ClusterSource, Round
from plait.embedding import Embedder
from plait.errors import Busy, InvalidInput, Unreachable
from plait.filters.binding import bind
from plait.filters.expression import Filter
from plait.holdings import among_results
from plait.intake import Change
from plait.reembedding import Advance
from plait.schema import FUNCTION, Schema
from plait.search.keyword_plan import Planner
from plait.search.request import Request
from plait.search.results import Results
from plait.search.run import run
from plait.search.tallies import Tally, merged
from plait.storage.objects import Batch, Checker, Reembedded
from plait.storage.store import Stored
from plait.values import Object

SUMMED = ("objects", "vectors", "segments", "deleted")
PARTLY_STORED = "so some shards may have stored their part of this write, and others not"


class _Settings:
    """A schema, with what searches work out from it."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.digest, self.planner_for = schema, digest_of(schema), lru_cache(64)(partial(Planner, schema))


class ClusterHoldings:
    def __init__(self, shards: Shards, key: Key, schema: Schema, search_timeout: float) -> None:
        self.shards, self.key, self._settings, self._search_timeout = shards, key, _Settings(schema), search_timeout
        self.name, self.path, self.embedder = key.name, shards.root, Embedder(key.name)

    def __reduce__(self) -> Any:
        return ClusterHoldings, (self.shards, self.key, self._settings.schema, self._search_timeout)

    def schema(self) -> Schema:
        if (now := self.shards.read([0], catalog.on_collection, self.key, "schema")[0]) != self._settings.schema:
            self._settings = _Settings(now)
        return self._settings.schema

    def require_writable(self) -> None:
        if self.shards.read_only:
            raise InvalidInput(f"{self.path} was opened with read_only=True")

    def bring_in_line(self) -> Schema:
        """Tell the other shards of shard 0's schema. Whoever does so last looks again, so none is left behind."""
        schema = self.schema()
        while not self.shards.read_only:
            with suppress(InvalidInput):  # a shard has a later one
                self.shards.write(self.shards.all[1:], catalog.follow, self.key, schema)
            if schema == (schema := self.schema()):
                break
        return schema

    def _in_line[T](self, call: Callable[[], T]) -> T:
        """Mend what an interrupted `create` left."""
        try:
            return call()
        except Behind:
            self.bring_in_line()
            return call()

    def _each(self, method: str, *arguments: Any) -> list[Any]:
        ask = partial(self.shards.read, self.shards.all, catalog.on_collection, self.key, method, *arguments)
        return list(self._in_line(ask).values())

    def _routed(self, keys: list[str]) -> dict[int, list[str]]:
        return {shard: [keys[at] for at in own] for shard, own in by_shard(keys, len(self.shards.all)).items()}

    def _by_key(self, method: str, keys: list[str]) -> list[Any]:
        own = self._routed(keys)
        return list(
            self._in_line(lambda: self.shards.read(own, catalog.on_collection, self.key, method, own=own)).values()
        )

    def alter(self, change: Callable[[Schema], Schema]) -> None:
        self.require_writable()
        while True:
            wanted = (old := self.schema()).changed_to(change(old))
            if self.shards.write([0], catalog.swap_schema, self.key, old, wanted)[0] or self.schema() == wanted:
                break
        self.bring_in_line()

    def _covering(self, checker: Checker) -> Schema:
        """What a write has inferred is agreed by all shards before any object is stored."""
        if checker.inferred_into(checker.schema) is not checker.schema:
            self.alter(checker.inferred_into)
            return self._settings.schema
        return checker.schema

    def add(self, checker: Checker, batches: Iterable[Batch], replace: Filter | None) -> None:
        shards, batches = self.shards, iter(batches)
        if len(first := list(islice(batches, 2))) == 2:
            self._add_in_stages(checker, chain(first, batches), replace)
            return
        parcels: dict[int, Any] = writing.parcels_of(first[0], len(shards.all)) if first else {}
        if replace is not None:
            bind(replace, checker.inferred_into(checker.schema))
            parcels = dict.fromkeys(shards.all) | parcels
        schema = self._covering(checker)
        try:
            self._in_line(lambda: shards.write(parcels, writing.commit, self.key, schema, replace, own=parcels))
        except Reembedded:
            raise self._reembedding(PARTLY_STORED) from None

    def _reembedding(self, outcome: str) -> Busy:
        """Not `Reembedded`, which says that nothing was stored and has the write tried again."""
        return Busy(f"{self.name!r} is being embedded again, {outcome}")

    def _add_in_stages(self, checker: Checker, batches: Iterable[Batch], replace: Filter | None) -> None:
        shards, token, outcome = self.shards, uuid.uuid4().hex, "so nothing was stored"
        writers = shards.writers(shards.all)
        try:
            shards.write(shards.all, writing.begin, token)
            for batch in batches:
                parcels = writing.parcels_of(batch, len(writers))
                shards.write_once(parcels, writing.stage, token, own=parcels)
            if replace is not None:
                bind(replace, checker.inferred_into(checker.schema))
            schema, outcome = self._covering(checker), "so its objects may be missing; add them again"
            self.bring_in_line()
            shards.write_once(shards.all, writing.commit_staged, self.key, schema, replace, token)
        except Lost as lost:
            raise shards.unreachable(lost, f"was lost during this write, {outcome}") from None
        except Expired as error:
            raise Unreachable(f"{error}, {outcome}") from None
        except Reembedded:
            raise self._reembedding(PARTLY_STORED) from None
        finally:
            shards.tell(writers, Shard.end, token)

    def edit(self, keys: list[str], change: Change) -> list[str]:
        """`change` runs here, so no shard can hold its lock meanwhile. It runs again wherever it was overtaken."""
        shards, written, waiting, deadline = self.shards, set[str](), keys, time.monotonic() + self.shards.timeout
        while waiting:
            if time.monotonic() > deadline:
                raise Busy(f"other writers kept changing these objects of {self.name!r} for {shards.timeout:g} s")
            checker, batch, rows = intake.edits(*self.get_with_vectors(waiting), waiting, change, self.embedder)
            routed, schema = self._routed(waiting), self._covering(checker)
            own = {
                shard: (routed[shard], {key: rows[key] for key in routed[shard] if key in rows}, parcel)
                for shard, parcel in writing.parcels_of(batch, len(shards.all)).items()
            }
            try:  # once only: a change such as adding one must not be made twice
                stored = shards.write_once(own, writing.commit_edits, self.key, schema, own=own)
            except Lost as lost:
                raise shards.unreachable(
                    lost, "was lost during this edit, which it may or may not have stored"
                ) from None
            waiting = [key for shard in own if not stored[shard] for key in routed[shard]]
            written |= {data["id"] for data in batch.objects}.difference(waiting)
            if waiting:
                self.bring_in_line()
        return [key for key in keys if key in written]

    def delete(self, keys: list[str], where: Filter | None) -> int:
        self.require_writable()
        own = self._routed(keys) if where is None else dict.fromkeys(self.shards.all, keys)
        return sum(self._in_line(lambda: self.shards.write(own, writing.delete, self.key, where, own=own)).values())

    def get_many(self, keys: list[str]) -> dict[str, Object]:
        found = {key: data for own in self._by_key("get_many", keys) for key, data in own.items()}
        return {key: found[key] for key in keys if key in found}

    def get_with_vectors(self, keys: list[str]) -> tuple[Schema, dict[str, Stored]]:
        answers, schema = self._by_key("get_with_vectors", keys), self.schema()
        if any(Checker(own).is_outdated(schema) for own, _ in answers):
            raise self._reembedding("so its shards' vectors are not all of one model yet")
        found = {key: stored for _, own in answers for key, stored in own.items()}
        return schema, {key: found[key] for key in keys if key in found}

    def count(self, where: Filter | None) -> int:
        return sum(self._each("count", where))

    def ids(self, where: Filter | None) -> list[str]:
        return list(chain.from_iterable(self._each("ids", where)))

    def scan(self, where: Filter | None, with_vectors: bool) -> Iterator[Any]:
        shards = self.shards
        for shard in shards.all:
            token, actor = uuid.uuid4().hex, shards.readers([shard])
            try:
                self._in_line(
                    partial(shards.ask, actor, shards.timeout, reading.begin_scan, token, self.key, where, with_vectors)
                )
                while objects := shards.ask(actor, shards.timeout, reading.scan_on, token)[shard]:
                    yield from objects
            except Lost as lost:
                raise shards.unreachable(lost, "was lost during this scan") from None
            except Expired as error:
                raise Unreachable(str(error)) from None
            finally:
                shards.tell(actor, Shard.end, token)

    def tally(self, paths: Sequence[str], by: str | None, where: Filter | None, among: Request | None) -> list[Tally]:
        where = where if among is None else among_results(self.search(among), where)
        return merged(chain.from_iterable(self._each("tally", paths, by, where, None)))

    def search(self, request: Request) -> Results:
        """It starts again if a shard is lost: with another copy of it, without it if that is allowed, or later."""
        shards, timeout, missing = self.shards, self._search_timeout, set[int]()
        deadline, losses = time.monotonic() + timeout, dict.fromkeys(shards.all, 0)
        while True:
            actors, settings = shards.readers(shard for shard in shards.all if shard not in missing), self._settings
            held = Round(shards, actors, timeout / shards.copies_each, self.key, settings.digest)
            try:
                source = ClusterSource(held, settings.schema, settings.planner_for, request, self.embedder)
                results = run(source, source.request)
                results.missing_shards = tuple(sorted(missing))
                return results
            except Lost as lost:
                for shard in lost.shards:
                    losses[shard] += 1
                gone = {shard for shard, count in losses.items() if count >= shards.copies_each}
                if request.page.partial and len(gone) < len(losses):
                    missing = gone
                elif gone:
                    shards.wait_or_give_up(lost, deadline, timeout)
            except (Behind, Expired) as error:
                if time.monotonic() > deadline:
                    raise Busy(str(error)) from None
                if self.bring_in_line() is settings.schema:
                    time.sleep(PAUSE)
            except InvalidInput:  # it may name a field that is newer than the schema in hand
                if 0 in missing or self.schema() is settings.schema:
                    raise
            finally:
                held.end()

    def search_each(self, requests: Iterable[Request]) -> Iterator[Results]:
        return map(self.search, requests)

    def reembed(self, embedder: object, using: str | None, discard: bool, advance: Advance, generation: int) -> None:
        name = (schema := self.schema()).space(using)
        if embedder is None and schema.vectors[name].embedder == FUNCTION:
            embedder = self.embedder.function(schema, name)
        count, sent = self.count(None), cloudpickle.dumps(embedder)
        if not discard:  # one shard must not refuse when others have committed
            self.shards.write(self.shards.all, writing.require_none_brought, self.key, name)
        made = self.shards.write(self.shards.all, writing.reembed, self.key, sent, name, discard, generation)
        widest = max((own.vectors[name] for own in made.values()), key=lambda space: space.width or 0)
        self.embedder.keep(name, widest, models.as_function(embedder))
        self.alter(lambda now: replace(now, vectors=now.vectors | {name: widest}))  # a shard may have had no text
        advance(count)

    def compact(self) -> None:
        self._in_line(lambda: self.shards.write(self.shards.all, catalog.on_collection, self.key, "compact"))

    def info(self) -> dict[str, Any]:
        return {**_summed(each := self._each("info")), "shards": [own["objects"] for own in each]}


def _summed(each: list[dict[str, Any]]) -> dict[str, Any]:
    counts = {name: sum(own[name] for own in each) for name in each[0] if name in SUMMED or name.endswith("_bytes")}
    if named := each[0].get("named_vectors"):
        counts["named_vectors"] = {name: _summed([own["named_vectors"][name] for own in each]) for name in named}
    return each[0] | counts
