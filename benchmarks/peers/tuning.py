"""Builds a hybrid peer's index and finds the least effort at which it reaches the wanted recall."""

import inspect
from bisect import bisect_left
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import machine, truth
from benchmarks.inputs import VectorSet
from benchmarks.peers import base
from benchmarks.peers.base import Peer
from benchmarks.timing import stopwatch
from benchmarks.workspace import Workspace, fingerprint

RECALL = 0.95
MOST_EFFORT = 4_096


def built(kind: type[Peer], data: VectorSet, work: Workspace) -> tuple[Path, dict[str, Any]]:
    """The peer's index and what it cost. A change to the data, the peer or its settings builds a new one."""
    sources = (Path(inspect.getfile(item)).read_bytes() for item in (kind, base))
    key = fingerprint(version(kind.package), *sources, data.digest)
    folder, record = work.cached(
        f"{kind.__name__.lower()}-{key}",
        lambda folder: machine.in_own_process(_build, kind, folder / "index", data.texts, data.vectors),
    )
    return folder / "index", record


def cheapest_effort(
    kind: type[Peer], index: Path, data: VectorSet, exact: list[np.ndarray], depth: int, wanted: float, work: Workspace
) -> int:
    """Tuned on the very queries that are then timed, which favours the peer."""

    def tune(_: Path) -> dict[str, Any]:
        with closing(kind(index)) as peer:

            def is_enough(effort: int) -> bool:
                return recall(peer, data, exact, depth, effort) >= wanted

            high = 16
            while high < MOST_EFFORT and not is_enough(high):
                high *= 2
            return {"effort": bisect_left(range(high), True, 1, key=is_enough)}

    # Graphs differ from build to build, so the setting is kept with the index that it was tuned on.
    name = f"{index.parent.name}/effort-{depth}-{fingerprint(str(wanted), data.question_vectors.tobytes())}"
    return work.cached(name, tune)[1]["effort"]


def recall(peer: Peer, data: VectorSet, exact: list[np.ndarray], depth: int, effort: int) -> float:
    return truth.recall((peer.nearest(vector, depth, effort) for vector in data.question_vectors), exact, depth)


def _build(kind: type[Peer], folder: Path, texts: list[str], vectors: np.ndarray) -> dict[str, float]:
    with stopwatch() as spent:
        kind.build(folder, texts, vectors)
    return spent
