"""Where the shards are, and which of them holds an object."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
import xxhash

from plait.errors import Damaged, StorageError
from plait.storage.connections import exists, storage_errors
from plait.storage.drafts import sync_folder
from plait.storage.folder import CLUSTER_FILE

FORMAT = 1


class Layout(msgspec.Struct):
    disks: list[str]  # of each shard
    generation: int = 1  # rises whenever the objects are dealt out again
    format: int = FORMAT
    retired: list[str] = []  # the disks of the generation before, until its shards have been removed

    def folder(self, root: Path, shard: int) -> Path:
        return root / f"shards-{self.generation}" / str(shard)

    def save(self, root: Path) -> None:
        """This is what commits a new set of shards."""
        with storage_errors(root):
            with (unfinished := root / f"{CLUSTER_FILE}.new").open("wb") as file:
                file.write(msgspec.json.encode(self))
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(root / CLUSTER_FILE)
            sync_folder(root)


def read_layout(root: Path) -> Layout | None:
    with storage_errors(root):
        if not exists(path := root / CLUSTER_FILE):
            return None
        try:
            layout = msgspec.json.decode(path.read_bytes(), type=Layout)
        except msgspec.DecodeError as error:
            raise Damaged(f"{path} is damaged ({error}). Restore it from a backup") from None
    if layout.format > FORMAT:
        raise StorageError(f"{path} is in format {layout.format}, and this plait reads format {FORMAT}; upgrade plait")
    return layout


def by_shard(keys: Iterable[str], shards: int) -> dict[int, list[int]]:
    """The positions of the ids that each shard holds. The hash is part of the format."""
    found: dict[int, list[int]] = {}
    for at, key in enumerate(keys):
        found.setdefault(xxhash.xxh3_64_intdigest(key.encode()) % shards, []).append(at)
    return found
