"""Open a folder that may or may not hold shards, as the commands and the server do."""

from pathlib import Path

import plait


def is_sharded(path: Path, shards: int | None = None, address: str | None = None, replicas: int = 0) -> bool:
    """Whether it is to be opened as shards. An address, which the environment may give, decides only for a new one."""
    from plait.storage.connections import exists
    from plait.storage.folder import CLUSTER_FILE, DATABASE_FILE

    if shards or replicas or exists(path.expanduser() / CLUSTER_FILE):
        return True
    return bool(address) and not exists(path.expanduser() / DATABASE_FILE)


def open_any(
    path: Path, shards: int | None = None, address: str | None = None, *, replicas: int = 0, read_only: bool = False
) -> plait.Database:
    if not is_sharded(path, shards, address, replicas):
        return plait.open(path, read_only=read_only)
    from plait import cluster

    return cluster.open(path, shards, address or None, replicas=replicas, read_only=read_only)
