"""Open a folder of shards as a database."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from plait import checks
from plait.cluster import catalog
from plait.cluster.calls import Actor, Lost, Shards
from plait.cluster.catalog import Key
from plait.cluster.holdings import ClusterHoldings
from plait.cluster.layout import Layout, read_layout
from plait.cluster.runtime import connected, disks
from plait.cluster.shard import Shard
from plait.database import Database, PathLike, folder_path
from plait.errors import Busy, Damaged, InvalidInput, NotFound
from plait.limits import MAX_SHARDS
from plait.schema import Schema
from plait.storage.backup import require_vacant
from plait.storage.check import Report
from plait.storage.connections import exists, storage_errors
from plait.storage.folder import DATABASE_FILE
from plait.storage.locks import try_lock

USUAL_SHARDS = 4
START_UP = 120  # seconds that actors get to start


def open(
    path: PathLike,
    shards: int | None = None,
    address: str | None = None,
    *,
    replicas: int = 0,
    read_only: bool = False,
    timeout: float = 60,
    search_timeout: float = 10,
) -> Database:
    """Open the sharded database in a folder, creating it with four shards unless `shards` says otherwise.

    `address` is that of a Ray to join. Without one, a Ray is started on this machine, for as long as it is needed.
    """
    root, wanted = folder_path(path), None if shards is None else shard_count(shards)
    options: dict[str, Any] = {
        "replicas": checks.whole_number("replicas", replicas, 0),
        "read_only": checks.flag("read_only", read_only),
        "timeout": checks.seconds("timeout", timeout),
    }
    checks.seconds("search_timeout", search_timeout)
    if exists(root / DATABASE_FILE):
        raise InvalidInput(
            f"{root} is a database with no shards; `plait export` it, and `plait load` that into another"
        )
    if (layout := read_layout(root)) is None and read_only:
        raise NotFound(f"there is no database at {root}")
    if layout and wanted not in (None, len(layout.disks)):
        raise InvalidInput(
            f"{root} has {len(layout.disks)} shards, not {wanted}; `plait reshard {wanted}` changes that"
        )
    with ExitStack() as stack:
        stack.enter_context(connected(address))
        held = started(root, layout, **options) if layout else _created(root, wanted or USUAL_SHARDS, options)
        stack.callback(held.close)
        _warm_up(held)
        return Database(ClusterDepot(held, search_timeout, stack.pop_all()))


def shard_count(given: object) -> int:
    if (count := checks.whole_number("shards", given, 1)) > MAX_SHARDS:
        raise InvalidInput(f"a database can have {MAX_SHARDS:,} shards, not {count:,}")
    return count


def spread(count: int, generation: int) -> Layout:
    available = disks()
    return Layout([available[shard % len(available)] for shard in range(count)], generation)


def started(root: Path, layout: Layout, *, create: bool = False, alone: bool = False, **options: Any) -> Shards:
    shards = Shards(root, layout, alone=alone, **options)
    try:
        if create:  # nothing is made until every actor is there
            for step in (Shard.ping, Shard.create):
                shards.ask(shards.writers(shards.all), START_UP, step)
        for actors in _everyone(shards):
            shards.ask(actors, START_UP, catalog.on_depot, "names")
        if not create and read_layout(root) != layout:  # only now do the actors keep a resharding out
            raise Busy(f"{root} was resharded while it was being opened; try it again")
    except BaseException as error:
        shards.close()
        if isinstance(error, Lost):
            raise shards.unreachable(error, "could not be started; is its node in the cluster?") from None
        raise
    return shards


def _everyone(shards: Shards) -> list[dict[int, Actor]]:
    return [dict(enumerate(copies)) for copies in zip(*shards.copies, strict=True)]


def _warm_up(shards: Shards) -> None:
    """One actor on each disk compiles the kernels, however long that takes, and the others find them cached."""
    places = shards.layout.disks
    try:
        for actors in (shards.writers(map(places.index, set(places))), *_everyone(shards)):
            shards.ask(actors, None, Shard.warm_up)
    except Lost as lost:
        raise shards.unreachable(lost, "was lost while it started") from None


def _created(root: Path, count: int, options: dict[str, Any]) -> Shards:
    with storage_errors(root):
        root.mkdir(parents=True, exist_ok=True)
    while (layout := read_layout(root)) is None:
        with storage_errors(root), try_lock(root / "create.lock") as is_ours:
            if is_ours and read_layout(root) is None:
                if any(root.glob("shards-*")):
                    raise Damaged(f"{root} has shards but no cluster.json; restore that, or remove them to start again")
                shards = started(root, layout := spread(count, 1), create=True, **options)
                layout.save(root)
                return shards
        time.sleep(0.1)
    return started(root, layout, **options)


class _Notes:
    """They are kept on shard 0."""

    def __init__(self, shards: Shards) -> None:
        self._shards = shards

    def get(self, key: str) -> Any:
        return self._shards.read([0], catalog.on_notes, "get", key)[0]

    def starting(self, prefix: str = "") -> dict[str, Any]:
        return dict(self._shards.read([0], catalog.on_notes, "starting", prefix)[0])

    def update(self, notes: Mapping[str, Any]) -> None:
        self._shards.write([0], catalog.on_notes, "update", notes)


class ClusterDepot:
    def __init__(self, shards: Shards, search_timeout: float, stack: ExitStack) -> None:
        self.shards, self._search_timeout, self._stack = shards, search_timeout, stack
        self.path, self.notes = shards.root, _Notes(shards)
        self._holdings: dict[Key, ClusterHoldings] = {}

    def names(self) -> list[str]:
        return list(self.shards.read([0], catalog.on_depot, "names")[0])

    def find(self, name: str) -> ClusterHoldings | None:
        return self._held(self.shards.read([0], catalog.find, name)[0])

    def create(self, name: str, schema: Schema) -> ClusterHoldings | None:
        try:
            found = self.shards.write_once([0], catalog.find, name, schema)[0]
        except Lost:  # it may have been made, so one with just this schema is taken to be ours
            self.shards.write([0], catalog.find, name, schema)
            found = self.shards.read([0], catalog.find, name)[0]
            found = found if found and found[1] == schema else None
        if made := self._held(found):
            made.bring_in_line()
        return made

    def _held(self, found: tuple[Key, Schema] | None) -> ClusterHoldings | None:
        if found is None:
            return None
        known = self._holdings.get(found[0])
        return known or self._holdings.setdefault(found[0], ClusterHoldings(self.shards, *found, self._search_timeout))

    def drop(self, name: str, if_unused: bool) -> bool:
        shards, found = self.shards, self.find(name)
        if found is None or (if_unused and not all(shards.read(shards.all, catalog.is_unused, found.key).values())):
            return False
        for some in (shards.all[:1], shards.all[1:]):  # once shard 0 has dropped it, it is gone
            shards.write(some, catalog.drop, found.key)
        self._holdings.pop(found.key, None)
        return True

    def check(self) -> Report:
        reports = self.shards.write(self.shards.all, catalog.on_depot, "check").values()
        repaired, problems = ([line for own in reports for line in own[part]] for part in (1, 2))
        return Report(sum(own.objects for own in reports), repaired, problems)

    def backup(self, path: Path) -> None:
        shards = self.shards
        with storage_errors(path):
            require_vacant(path)
            path.mkdir(self.path.stat().st_mode & 0o777 | 0o700, parents=True, exist_ok=True)
        targets = [shards.layout.folder(path, at) for at in shards.all]
        for some in (shards.all[1:], shards.all[:1]):  # the others can catch up with shard 0's schemas, but not go back
            shards.write(some, catalog.on_depot, "backup", own=targets)
        shards.layout.save(path)

    def close(self) -> None:
        self._stack.close()
