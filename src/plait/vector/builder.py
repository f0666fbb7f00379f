"""Build the approximate index: k-means lists, and a RaBitQ code (Gao and Long, 2024) for each residual."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plait.native.simd import LANES
from plait.vector.space import choose_space, to_space
from plait.vector.structs import COSINE, DOT

SMALLEST_INDEXED = 1024  # fewer vectors than this are always measured exactly
LISTS_PER_ROOT = 2.3
SMALLEST_MEAN_LIST = 128
SAMPLES_PER_LIST = 40
ITERATIONS = 8
CHUNK_VALUES = 2**21

ReadRows = Callable[[np.ndarray | slice], np.ndarray]


def nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    half_squares, step = np.einsum("ij,ij->i", centroids, centroids) / 2, max(1, CHUNK_VALUES // 4 // len(centroids))
    owners = np.empty(len(points), np.int64)
    for at in range(0, len(points), step):
        closeness = points[at : at + step] @ centroids.T
        closeness -= half_squares
        owners[at : at + step] = closeness.argmax(axis=1)
    return owners


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centroids = points[rng.choice(len(points), count, replace=False)]
    for _ in range(ITERATIONS):
        owners = nearest_centroids(points, centroids)
        order, ends = np.argsort(owners), np.cumsum(np.bincount(owners, minlength=count))
        for number, members in enumerate(np.split(order, ends[:-1])):
            centroids[number] = points[members].mean(axis=0) if len(members) > 1 else points[rng.integers(len(points))]
    return centroids


def encode(points: np.ndarray, centroids: np.ndarray, metric: int) -> tuple[np.ndarray, ...]:
    """Sign bits, gains, shifts and squared lengths for the residuals of points from their centroids.

    A query q scores a point about q·centroid + shift + gain * q·signs.
    """
    residuals = points - centroids
    squares = np.einsum("ij,ij->i", residuals, residuals)
    gains = squares / np.maximum(np.abs(residuals).sum(axis=1), np.finfo(np.float32).tiny)
    # The estimate is applied to q less the centroid, which is shorter than q and so errs less.
    shifts = np.einsum("ij,ij->i", residuals - np.copysign(gains[:, None], residuals), centroids)
    if metric != DOT:
        shifts -= np.einsum("ij,ij->i", points, points) / 2
    return np.packbits(~np.signbit(residuals), axis=1, bitorder="little").view(np.int32), gains, shifts, squares


def build_lists(read: ReadRows, lengths: np.ndarray, docs: np.ndarray, metric: int) -> dict[str, Any]:
    """The fields of `Lists`. The vectors are read a chunk at a time, so they need not fit in memory."""
    rng, count = np.random.default_rng(0), len(lengths)
    lists = int(min(LISTS_PER_ROOT * count**0.5, count / SMALLEST_MEAN_LIST))
    chosen = np.sort(rng.choice(count, lists * SAMPLES_PER_LIST, replace=False))
    sample = read(chosen)
    space = choose_space(sample[:: max(1, len(sample) // 2048)], metric == COSINE, rng)
    sample, _ = to_space(space, sample, lengths[chosen])
    centroids = k_means(sample, lists, rng)

    # Residuals are taken from the rounded centroids, so rounding adds no error to an estimate.
    scales = np.maximum(np.abs(centroids).max(axis=1) / 127, np.finfo(np.float32).tiny)
    narrow = np.rint(centroids / scales[:, None]).astype(np.int8)
    centroids = narrow * scales[:, None]
    chunks, step = [], max(1, CHUNK_VALUES // space["padded_width"])
    for at in range(0, count, step):
        points, strays = to_space(space, read(slice(at, at + step)), lengths[at : at + step])
        owners = nearest_centroids(points, centroids)
        chunks.append((strays, owners, *encode(points, centroids[owners], metric)))
    strays, owners, codes, gains, shifts, squares = map(np.concatenate, zip(*chunks, strict=True))
    shifts[strays] = np.nan

    sizes = np.bincount(owners, minlength=lists)
    first_blocks = np.concatenate([[0], np.cumsum(-(-sizes // LANES))])
    members = np.argsort(owners, kind="stable")
    slots = np.arange(count) + np.repeat(first_blocks[:-1] * LANES - (np.cumsum(sizes) - sizes), sizes)

    def in_blocks(values: np.ndarray, blank: Any) -> np.ndarray:
        table = np.full((first_blocks[-1] * LANES, values.shape[1]), blank, values.dtype)
        table[slots] = values[members]
        return np.ascontiguousarray(table.reshape(-1, LANES, values.shape[1]).transpose(0, 2, 1))

    return {
        "space": space,
        "count": lists,
        "typical_length": float(np.linalg.norm(sample, axis=1).mean()) or 1.0,
        "centroids": narrow,
        "centroid_scales": scales,
        "centroid_squares": np.einsum("ij,ij->i", centroids, centroids),
        "radii": np.sqrt(np.bincount(owners, squares, lists) / np.maximum(sizes, 1)).astype(np.float32),
        "strays": np.flatnonzero(strays).astype(np.int32),
        "stray_count": int(strays.sum()),
        "first_blocks": first_blocks.astype(np.int32),
        "codes": in_blocks(codes, 0),
        "factors": in_blocks(np.stack([gains, shifts], axis=1), (0, np.nan)),  # NaN reaches no floor
        "members": in_blocks(np.arange(count, dtype=np.int32)[:, None], 0),
        "member_docs": in_blocks(docs[:, None], 0),
    }
