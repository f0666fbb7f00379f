"""Among a few candidates, what each one's nearest fellows score."""

import numpy as np

from plait.native.jit import inner, kernel
from plait.native.memory import Doubles, Floats, Int64s
from plait.native.simd import LANES, floats, load, total
from plait.vector.kernels import vector_at
from plait.vector.shortlist import cut
from plait.vector.structs import Model

NEIGHBOURS = 5
TILE = 4  # rows compared at a time, each with the same other


@kernel
def copy_directions(model: Model, addresses: Int64s, count: int, width: int, out: Floats) -> None:
    """At unit length, in rows that start as zeros. One with no vector or no length becomes NaN."""
    for i in range(count):
        vectors, number = vector_at(model, addresses[i])
        row = out + i * width
        if number < 0 or vectors.lengths[number] == 0:
            row[0] = np.nan
        else:
            vector, scale = vectors.matrix + number * model.width, 1 / vectors.lengths[number]
            for at in range(model.width):
                row[at] = vector[at] * scale


@inner
def compare_all(rows: Floats, count: int, width: int, stride: int, cosines: Floats) -> None:
    """`count` is a multiple of TILE."""
    for i in range(0, count, TILE):
        tile = rows + i * width
        for j in range(i, count):
            a, b, c, d = floats(0), floats(0), floats(0), floats(0)
            for at in range(0, width, LANES):
                other = load(rows, j * width + at)
                a, b = a + load(tile, at) * other, b + load(tile, width + at) * other
                c, d = c + load(tile, 2 * width + at) * other, d + load(tile, 3 * width + at) * other
            found = cosines + (j * stride + i)
            found[0], found[1], found[2], found[3] = total(a), total(b), total(c), total(d)
            for k in range(TILE):
                cosines[(i + k) * stride + j] = found[k]


@kernel
def average_neighbours(rows: Floats, width: int, scores: Doubles, count: int, cosines: Floats, means: Doubles) -> None:
    padded = (count + TILE - 1) & -TILE
    compare_all(rows, padded, width, padded + 2 * LANES, cosines)
    for i in range(count):
        row = cosines + i * (padded + 2 * LANES)
        for j in range(count):
            row[j] = row[j] if j != i and row[j] >= -2 else -2.0  # itself and NaN are below any cosine
        bar, added, found = cut(row, count, NEIGHBOURS), 0.0, 0
        for j in range(count):
            near = (row[j] >= bar) & (row[j] > -2)
            added, found = added + scores[j] * near, found + near
        means[i] = added / found if found else scores[i]


def directions(model: Model, addresses: np.ndarray) -> np.ndarray:
    """A row for each document, and then TILE spare ones."""
    rows = np.zeros((len(addresses) + TILE, model.given["width"] + LANES - 1 & -LANES or LANES), np.float32)
    copy_directions(model, addresses, len(addresses), rows.shape[1], rows)
    return rows


def neighbour_means(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each of `directions`, the mean score of those that are nearest to it. One with none keeps its own."""
    means, cosines = np.empty(len(scores)), np.empty(len(rows) * (len(rows) + 2 * LANES), np.float32)
    average_neighbours(rows, rows.shape[1], scores, len(scores), cosines, means)
    return means
