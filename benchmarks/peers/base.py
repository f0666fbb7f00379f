"""What the hybrid and vector suites ask of a peer."""

from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

RESULTS = 10
BATCH = 1_000
BUCKETS = 100  # an object's bucket is its row modulo this

Buckets = range | None  # that a filter passes

# One graph for every peer. Questions are unlike the passages, so a sparse graph needs a very wide search.
HNSW_M = 32
HNSW_EF_CONSTRUCTION = 200


class Peer(Protocol):
    """An open index of unit vectors and their texts, where an object's id is its row.

    `effort` is the engine's one dial between speed and recall, and `depth` how far each side is searched.
    """

    name: ClassVar[str]
    package: ClassVar[str]
    dial: ClassVar[str]

    def __init__(self, folder: Path) -> None: ...

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        """Store and index everything, and leave it on disk in its fastest form."""

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> list[int]:
        """The vector side of `search` alone, for measuring its recall."""

    def search(self, text: str, vector: np.ndarray, depth: int, effort: int, buckets: Buckets) -> list[tuple[int, str]]:
        """The id and text of the best `RESULTS` objects, by the engine's own hybrid search."""

    def close(self) -> None: ...


def as_sql(buckets: Buckets) -> str | None:
    return buckets and f"bucket >= {buckets.start} AND bucket < {buckets.stop}"
