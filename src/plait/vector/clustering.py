"""Put like vectors together: in lists by k-means, and within a list in blocks by halving."""

import numpy as np

from plait.native.simd import LANES
from plait.vector.codes import TINY, dots

ITERATIONS = 8
POWER_STEPS = 4
PRODUCTS_AT_A_TIME = 2**19


def nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    half_squares, step = dots(centroids, centroids) / 2, max(1, PRODUCTS_AT_A_TIME // len(centroids))
    owners = np.empty(len(points), np.int64)
    for at in range(0, len(points), step):
        closeness = points[at : at + step] @ centroids.T
        closeness -= half_squares
        owners[at : at + step] = closeness.argmax(axis=1)
    return owners


def members_of(owners: np.ndarray, count: int) -> list[np.ndarray]:
    return np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners, minlength=count))[:-1])


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centroids = points[rng.choice(len(points), count, replace=False)]
    for _ in range(ITERATIONS):
        for number, members in enumerate(members_of(nearest_centroids(points, centroids), count)):
            centroids[number] = points[members].mean(axis=0) if len(members) > 1 else points[rng.integers(len(points))]
    return centroids


def block_order(points: np.ndarray) -> np.ndarray:
    """An order in which each run of LANES is alike: split across the widest direction, and again in each part."""
    if len(points) <= LANES:
        return np.arange(len(points))
    centred = points - points.mean(axis=0)
    direction = centred[dots(centred, centred).argmax()]
    for _ in range(POWER_STEPS):
        direction = centred @ direction @ centred
        direction /= max(np.abs(direction).max(), TINY)
    order, middle = np.argsort(centred @ direction), -(-len(points) // LANES) // 2 * LANES
    return np.concatenate([part[block_order(centred[part])] for part in (order[:middle], order[middle:])])
