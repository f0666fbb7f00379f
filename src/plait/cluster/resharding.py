"""Deal the objects out again, to another number of shards."""

from contextlib import ExitStack
from itertools import tee
from typing import Any

from plait.cluster import catalog
from plait.cluster.layout import read_layout
from plait.cluster.loading import LOADED, notes_prefix
from plait.cluster.opening import ClusterDepot, shard_count, spread, started
from plait.cluster.runtime import connected
from plait.cluster.shard import Shard
from plait.database import Database, PathLike, folder_path
from plait.errors import Damaged, NotFound

TIMEOUT = 600


def reshard(path: PathLike, shards: int, address: str | None = None, *, progress: bool | None = None) -> None:
    """Copy everything to new shards, switch to them in one step, and remove the old ones.

    No other program may have the database open. If it is interrupted, the database is as it was.
    """
    root, count = folder_path(path), shard_count(shards)
    if (layout := read_layout(root)) is None:
        raise NotFound(f"there is no sharded database at {root}")
    options: dict[str, Any] = {"replicas": 0, "read_only": False, "timeout": TIMEOUT}
    with connected(address), ExitStack() as stack:
        stack.callback((old := started(root, layout, alone=True, **options)).close)
        stack.callback(
            (new := started(root, spread(count, layout.generation + 1), create=True, alone=True, **options)).close
        )
        source, target = (Database(ClusterDepot(own, TIMEOUT, ExitStack())) for own in (old, new))
        notes = {name: own for name, own in source.notes.starting().items() if not name.startswith(LOADED)}
        for name in source.names():
            objects, vectors = tee(source[name].scan_with_vectors())
            copy = target.create_from(name, source[name].schema)
            copy.add((data for data, _ in objects), (vector for _, vector in vectors), progress=progress)
            if len(copy) != len(source[name]):
                raise Damaged(
                    f"{name!r} has {len(source[name]):,} objects, and its copy {len(copy):,}; nothing was changed"
                )
            before, after = (notes_prefix(own.read([0], catalog.find, name)[0][0]) for own in (old, new))  # type: ignore[index]
            notes |= {after + own.removeprefix(before): count for own, count in source.notes.starting(before).items()}
        target.notes.update(notes)
        new.layout.save(root)
        old.write(old.all, Shard.remove)
