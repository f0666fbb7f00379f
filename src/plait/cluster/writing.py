"""Batches on their way to the shards, and what an actor does with them."""

import pickle
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from ray import cloudpickle

from plait.cluster.catalog import Key, held
from plait.cluster.layout import by_shard
from plait.cluster.shard import Shard
from plait.filters.expression import Filter
from plait.schema import Schema
from plait.storage import writer
from plait.storage.connections import storage_errors
from plait.storage.drafts import scratch_file
from plait.storage.objects import Batch, Checker, decode_object
from plait.storage.stacks import Stack


class Parcel(NamedTuple):
    """One shard's part of a checked and embedded batch."""

    bodies: list[bytes]
    stacks: dict[str, Stack]

    def batch(self) -> Batch:
        return Batch(list(map(decode_object, self.bodies)), self.bodies, self.stacks)


def parcels_of(batch: Batch, shards: int) -> dict[int, Parcel]:
    parcels = {}
    for shard, chosen in by_shard((data["id"] for data in batch.objects), shards).items():
        stacks = {}
        for name, (places, matrix) in batch.stacks.items():
            own = np.isin(places, chosen)
            stacks[name] = Stack(np.searchsorted(chosen, np.array(places)[own]).tolist(), matrix[own])
        parcels[shard] = Parcel([batch.bodies[at] for at in chosen], stacks)
    return parcels


def begin(shard: Shard, token: str) -> None:
    session = shard.begin(token)
    with storage_errors(shard.path):
        session.state = session.stack.enter_context(scratch_file(shard.depot.path))


def stage(shard: Shard, token: str, parcel: Parcel) -> None:
    """It waits on disk, so that nothing is stored anywhere until every object has been checked."""
    with storage_errors(shard.path):
        pickle.dump(parcel, shard.session(token).state)


def _staged(spool: BinaryIO) -> Iterator[Batch]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool).batch()


def commit_staged(shard: Shard, key: Key, schema: Schema, replace: Filter | None, token: str) -> None:
    session = shard.session(token)
    session.used = float("inf")  # indexing may outlast a lease
    held(shard, key).add(Checker(schema), _staged(session.state), replace)


def commit(shard: Shard, key: Key, schema: Schema, replace: Filter | None, parcel: Parcel | None) -> None:
    held(shard, key).add(Checker(schema), [parcel.batch()] if parcel else [], replace)


def delete(shard: Shard, key: Key, where: Filter | None, keys: list[str]) -> int:
    return held(shard, key).delete(keys, where)


class _Overtaken(Exception):
    pass


def commit_edits(shard: Shard, key: Key, schema: Schema, edits: tuple[list[str], dict[str, int], Parcel]) -> bool:
    """False, with nothing written, if the objects no longer have the rows from which they were edited."""
    ids, rows, parcel = edits
    prepared = [writer.Edits(Checker(schema), parcel.batch(), rows)]

    def prepare() -> writer.Edits:
        if not prepared:
            raise _Overtaken
        return prepared.pop()

    try:
        writer.edit(held(shard, key).store, ids, prepare)
    except _Overtaken:
        return False
    return True


def reembed(shard: Shard, key: Key, embedder: bytes, using: str, discard: bool, generation: int) -> Schema:
    """The embedder may be a function, which only cloudpickle can send."""
    own = held(shard, key)
    own.reembed(cloudpickle.loads(embedder), using, discard, lambda _: None, generation)
    return own.schema()
