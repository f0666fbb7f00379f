"""RaBitQ codes (Gao and Long, 2024) for the residuals of points from their centroids.

A query q scores a point about q·centroid + shift + gain * q·levels. Rough levels have one bit, and fine ones four.
"""

import numpy as np

from plait.native.jit import inner, kernel
from plait.native.memory import Floats, Int32s, as_bytes, as_floats
from plait.native.simd import LANES, floats, greater, lesser, load, sqrt, store, total
from plait.vector.points import MIDDLE
from plait.vector.structs import DOT, FACTORS, FINE, ROUGH, Lists

FINE_STEP = 0.335  # of the sixteen even levels that best fit a normal distribution
TINY = 1e-37


@inner
def product(a: Floats, b: Floats, width: int) -> float:
    sums = floats(0)
    for i in range(0, width, LANES):
        sums += load(a, i) * load(b, i)
    return total(sums)


@inner
def fit(residual: Floats, centroid: Floats, levels: Floats, width: int, exact_part: float, factors: Floats) -> None:
    gain = product(residual, residual, width) / greater(product(residual, levels, width), TINY)
    # The estimate is applied to q less the centroid, which is shorter than q and so errs less.
    factors[0], factors[1] = gain, exact_part - gain * product(levels, centroid, width)


@inner
def encode(lists: Lists, slot: int, point: Floats, metric: int, spare: Floats) -> float:
    """Returns the square of the point's distance from its centroid."""
    width, owner = lists.space.padded_width, lists.owners[slot]
    rough, fine = lists.rough_codes + slot * lists.rough_words, lists.fine_codes + slot * lists.fine_words
    centroid, residual, levels = spare, spare + width, spare + 2 * width
    for i in range(0, width, LANES):
        store(centroid, i, floats(load(lists.centroids, owner * width + i) - MIDDLE) * lists.centroid_scales[owner])
        store(residual, i, load(point, i) - load(centroid, i))
    square = product(residual, residual, width)
    exact_part = product(residual, centroid, width) - (0.0 if metric == DOT else product(point, point, width) / 2)

    for i in range(0, width, LANES):
        rough[FACTORS + (i >> 5)] |= (load(residual, i) >= 0) << (i & 31)
    for i in range(width):
        levels[i] = 1 if residual[i] >= 0 else -1
    fit(residual, centroid, levels, width, exact_part, as_floats(rough) + ROUGH)

    per_step = 1 / greater(FINE_STEP * sqrt(square / width), TINY)
    for i in range(width):
        levels[i] = np.int32(lesser(greater(residual[i] * per_step + 8, 0.0), 15.0)) - 7.5
    for group in range(width >> 6):
        pairs = as_bytes(fine) + (group >> 1) * 64
        for i in range(64):
            pairs[i] |= int(np.int32(levels[group * 64 + i] + 7.5)) << 4 * (group & 1)
    fit(residual, centroid, levels, width, exact_part, as_floats(rough) + FINE)
    return square


@kernel
def encode_rows(lists: Lists, slots: Int32s, points: Floats, count: int, metric: int, spare: Floats) -> None:
    """Fill their records, which start as zeros, and add the squares of their residuals to the lists' radii."""
    for i in range(count):
        square = encode(lists, slots[i], points + i * lists.space.padded_width, metric, spare)
        lists.radii[lists.owners[slots[i]]] += square
