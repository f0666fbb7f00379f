"""Build the approximate index: lists of blocks of coded vectors, and a code for each block's mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plait.native.simd import LANES
from plait.vector.clustering import block_order, k_means, members_of, nearest_centroids
from plait.vector.codes import TINY, Encoded, decode, dots, encode
from plait.vector.space import choose_space, to_space
from plait.vector.structs import COSINE, DOT

SMALLEST_INDEXED = 128  # fewer vectors than this are always measured exactly
LISTS_PER_ROOT = 1.6
SMALLEST_MEAN_LIST = 128
SAMPLES_PER_LIST = 40
CHUNK_VALUES = 2**19
ORDERED_AT_A_TIME = 256 * LANES

ReadRows = Callable[[np.ndarray | slice], np.ndarray]


class Layout:
    """Where items go, when each list of them is padded to whole blocks."""

    def __init__(self, sizes: np.ndarray, order: np.ndarray) -> None:
        """`order` has the items of one list after another."""
        self.first_blocks = np.concatenate([[0], np.cumsum(-(-sizes // LANES))]).astype(np.int32)
        self.block_lists = np.repeat(np.arange(len(sizes), dtype=np.uint16), np.diff(self.first_blocks))
        self._slots, padding = np.empty(len(order), np.int64), self.first_blocks[:-1] * LANES - (sizes.cumsum() - sizes)
        self._slots[order] = np.arange(len(order)) + np.repeat(padding, sizes)

    def by_slot(self, values: np.ndarray, blank: Any = 0) -> np.ndarray:
        table = np.full((self.first_blocks[-1] * LANES, *values.shape[1:]), blank, values.dtype)
        table[self._slots] = values
        return table

    def blocks(self, encoded: Encoded) -> dict[str, np.ndarray]:
        """The fields of `Blocks`. Padding has a shift of NaN, which reaches no floor."""
        table = np.hstack([self.by_slot(encoded.signs), self.by_slot(encoded.factors, (0, np.nan)).view(np.int32)])
        codes = table.reshape(-1, LANES, table.shape[1]).transpose(0, 2, 1).copy()
        return {"first": self.first_blocks, "lists": self.block_lists, "codes": codes}


def _joined(parts: list[Encoded]) -> Encoded:
    return Encoded(*map(np.concatenate, zip(*parts, strict=True)))


def _arrange(encoded: Encoded, lists: list[np.ndarray], centroids: np.ndarray, metric: int) -> tuple[Any, ...]:
    """The vectors in block order, each list's radius, and the code and radius of each block's mean."""
    order, list_squares, heads, head_radii = [], np.zeros(len(lists), np.float32), [], []
    for number, members in enumerate(lists):
        for at in range(0, len(members), ORDERED_AT_A_TIME):
            residuals = decode(encoded, part := members[at : at + ORDERED_AT_A_TIME])
            order.append(part[arranged := block_order(residuals)])
            residuals, starts = residuals[arranged], np.arange(0, len(part), LANES)
            sizes, squares = np.diff(starts, append=len(part)).astype(np.float32), dots(residuals, residuals)
            means = np.add.reduceat(residuals, starts) / sizes[:, None]
            spreads = np.maximum(np.add.reduceat(squares, starts) / sizes - dots(means, means), 0)
            heads.append(encode(means + centroids[number], np.broadcast_to(centroids[number], means.shape), metric))
            heads[-1].factors[:, 1] -= 0 if metric == DOT else spreads / 2
            head_radii.append(np.sqrt(spreads))
            list_squares[number] += squares.sum() / len(members)
    return np.concatenate(order), np.sqrt(list_squares), _joined(heads), np.concatenate(head_radii)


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
    scales = np.maximum(np.abs(centroids).max(axis=1) / 127, TINY)
    narrow = np.rint(centroids / scales[:, None]).astype(np.int8)
    centroids = narrow * scales[:, None]
    strays, owners, parts = np.empty(count, bool), np.empty(count, np.int64), []
    for at in range(0, count, step := max(1, CHUNK_VALUES // space["padded_width"])):
        chunk = slice(at, at + step)
        points, strays[chunk] = to_space(space, read(chunk), lengths[chunk])
        owners[chunk] = nearest_centroids(points, centroids)
        parts.append(encode(points, centroids[owners[chunk]], metric))
    encoded, parts = _joined(parts), []
    encoded.factors[strays, 1] = np.nan

    order, radii, heads, block_radii = _arrange(encoded, members_of(owners, lists), centroids, metric)
    layout = Layout(np.bincount(owners, minlength=lists), order)
    head_layout = Layout(np.diff(layout.first_blocks), np.arange(len(block_radii)))
    return {
        "space": space,
        "count": lists,
        "typical_length": float(np.linalg.norm(sample, axis=1).mean()) or 1.0,
        "centroids": narrow,
        "centroid_scales": scales,
        "centroid_squares": dots(centroids, centroids),
        "radii": radii,
        "strays": np.flatnonzero(strays).astype(np.int32),
        "stray_count": int(strays.sum()),
        "heads": head_layout.blocks(heads),
        "block_radii": block_radii,
        "blocks": layout.blocks(encoded),
        "fine_codes": layout.by_slot(np.hstack([encoded.fine_factors.view(np.uint8), encoded.fine_codes])),
        "members": layout.by_slot(np.arange(count, dtype=np.int32)),
        "member_docs": layout.by_slot(docs),
    }
