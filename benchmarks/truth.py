"""Right answers, from NumPy and plain Python. Nothing here shares code with plait."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

QUERIES_AT_ONCE = 64  # bounds the matrix of similarities


def similarities(vectors: np.ndarray, queries: np.ndarray) -> Iterable[np.ndarray]:
    """For each query in turn, its dot product with every vector."""
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        yield from queries[start : start + QUERIES_AT_ONCE] @ vectors.T


def exact_neighbours(
    vectors: np.ndarray, queries: np.ndarray, k: int, allowed: Iterable[np.ndarray] | None = None
) -> list[np.ndarray]:
    """The rows of each query's `k` nearest unit vectors, best first. `allowed` gives each query a mask."""
    masks = [np.ones(len(vectors), bool)] * len(queries) if allowed is None else allowed
    found = []
    for scores, mask in zip(similarities(vectors, queries), masks, strict=True):
        rows = np.flatnonzero(mask)
        if len(rows) > k:
            rows = rows[np.argpartition(-scores[rows], k)[:k]]
        found.append(rows[np.argsort(-scores[rows])])
    return found


def recall(found: Iterable[Iterable[int]], exact: Sequence[np.ndarray], k: int) -> float:
    """The mean share of each query's true top `k` that was found."""
    return fmean(
        len(set(rows) & set(best[:k].tolist())) / len(best[:k])
        for rows, best in zip(found, exact, strict=True)
        if len(best)
    )


def ndcg(ranking: Sequence[str], gains: Mapping[str, float], k: int = 10) -> float:
    """nDCG at `k` with linear gains, as trec_eval's `ndcg_cut` computes it."""

    def discounted(values: Iterable[float]) -> float:
        return sum(max(value, 0) / math.log2(rank + 2) for rank, value in enumerate(values))

    ideal = discounted(sorted(gains.values(), reverse=True)[:k])
    return discounted(gains.get(doc, 0) for doc in ranking[:k]) / ideal if ideal else 0.0
