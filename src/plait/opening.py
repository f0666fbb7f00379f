"""Open a folder that may or may not hold shards, as the commands and the server do."""

from pathlib import Path

import plait


def is_sharded(path: Path) -> bool:
    from plait.storage.folder import CLUSTER_FILE

    return (path.expanduser() / CLUSTER_FILE).exists()


def open_any(
    path: Path, shards: int | None = None, address: str | None = None, *, replicas: int = 0, read_only: bool = False
) -> "plait.Database":
    if shards is None and not replicas and not is_sharded(path) and address is None:
        return plait.open(path, read_only=read_only)
    from plait import cluster

    return cluster.open(path, shards, address, replicas=replicas, read_only=read_only)
