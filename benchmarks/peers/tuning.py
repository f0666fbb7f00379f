"""Builds a peer's index and finds the least effort at which it reaches the wanted recall."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import machine, truth
from benchmarks.inputs import VectorSet
from benchmarks.peers import base
from benchmarks.peers.base import BUCKETS, Buckets, Peer
from benchmarks.timing import stopwatch
from benchmarks.workspace import Workspace, fingerprint

RECALL = 0.95
MOST_EFFORT = 4_096


class Questions(NamedTuple):
    """Query vectors, each with its filter and its true neighbours."""

    vectors: np.ndarray
    filters: Sequence[Buckets]
    exact: list[np.ndarray]

    @classmethod
    def of(cls, data: VectorSet, vectors: np.ndarray, depth: int, passing: int | None = None) -> Questions:
        """With `passing`, each query has a range of that many buckets, unlike those of the queries around it."""
        starts = np.arange(len(vectors)) % (BUCKETS - (passing or 0))
        filters = [passing and range(start, start + passing) for start in starts.tolist()]
        buckets = np.arange(len(data.vectors)) % BUCKETS
        masks = passing and ((buckets >= own.start) & (buckets < own.stop) for own in filters)
        return cls(vectors, filters, truth.exact_neighbours(data.vectors, vectors, depth, masks))

    def recall(self, nearest: Callable[[np.ndarray, Buckets], Iterable[int]], depth: int) -> float:
        return truth.recall(map(nearest, self.vectors, self.filters, strict=True), self.exact, depth)


def built(kind: type[Peer], data: VectorSet, work: Workspace) -> tuple[Path, dict[str, Any]]:
    """The peer's index and what it cost. A change to the data, the peer or its settings builds a new one."""
    settings = inspect.getsource(kind.build), str(getattr(kind, "ef_construction", base.HNSW_EF_CONSTRUCTION))
    key = fingerprint(version(kind.package), *settings, str(base.HNSW_M), data.digest)
    folder, record = work.cached(
        f"{kind.__name__.lower()}-{key}",
        lambda folder: machine.in_own_process(_build, kind, folder / "index", data.texts, data.vectors),
    )
    return folder / "index", record


def least_effort(recall_at: Callable[[int], float], wanted: float) -> int:
    """To within 3%, or else the most that is tried."""
    low, high = 0, 16
    while high < MOST_EFFORT and recall_at(high) < wanted:
        low, high = high, 2 * high
    while high - low > max(1, high // 32):
        middle = (low + high) // 2
        low, high = (middle, high) if recall_at(middle) < wanted else (low, middle)
    return high


def tuned(peer: Peer, index: Path, asked: Questions, depth: int, wanted: float, work: Workspace) -> tuple[int, float]:
    """An effort and its recall. It is tuned on the very queries that are then timed, which favours the peer."""

    @cache
    def recall_at(effort: int) -> float:
        return asked.recall(lambda vector, buckets: peer.nearest(vector, depth, effort, buckets), depth)

    def tune(_: Path) -> dict[str, Any]:
        return {"effort": (effort := least_effort(recall_at, wanted)), "recall": recall_at(effort)}

    # Graphs differ from build to build, so the setting is kept with the index that it was tuned on.
    key = fingerprint(str(wanted), asked.vectors.tobytes(), str(asked.filters))
    record = work.cached(f"{index.parent.name}/effort-{depth}-{key}", tune)[1]
    return record["effort"], record["recall"]


def _build(kind: type[Peer], folder: Path, texts: list[str], vectors: np.ndarray) -> dict[str, float]:
    with stopwatch() as spent:
        kind.build(folder, texts, vectors)
    return spent
