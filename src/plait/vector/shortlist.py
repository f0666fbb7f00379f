"""Candidates that wait to be looked at more closely, the most hopeful first."""

import numpy as np

from plait.native.jit import inner
from plait.native.memory import Floats, Int32s
from plait.native.simd import LANES, floats, greater, lesser, load, popcount, store
from plait.vector.structs import Shortlist


@inner
def cut(values: Floats, count: int, wanted: int) -> float:
    """A value that at least `wanted` of the values reach, and not many more. Overwrites 2 * LANES past them."""
    if count <= wanted:
        return -np.inf
    store(values, count, floats(values[0]))
    lows, highs, low, high = floats(np.inf), floats(-np.inf), np.inf, -np.inf
    for i in range(0, count, LANES):
        lows, highs = lesser(load(values, i), lows), greater(load(values, i), highs)
    store(values, count, lows)
    store(values, count + LANES, highs)
    for i in range(count, count + LANES):
        low, high = lesser(values[i], low), greater(values[i + LANES], high)
    store(values, count, floats(-np.inf))
    for _ in range(24):
        middle, reached = float(np.float64(np.float32((low + high) / 2))), 0  # as the lanes will see it
        for i in range(0, count, LANES):
            reached += popcount(load(values, i) >= middle)
        low, high = (middle, high) if reached >= wanted else (low, middle)
        if wanted <= reached <= wanted + (wanted >> 3):
            break
    return low


@inner
def drop_hopeless(waiting: Shortlist, floor: float) -> None:
    hopes, slots, kept = waiting.hopes, waiting.slots, 0
    for i in range(waiting.count):
        hope = hopes[i]
        hopes[kept], slots[kept] = hope, slots[i]
        kept += hope >= floor
    waiting.count = kept


@inner
def take_best(waiting: Shortlist, wanted: int, out: Int32s) -> int:
    """Move about as many as are wanted to `out`, and return their number."""
    hopes, slots, taken, kept = waiting.hopes, waiting.slots, 0, 0
    bar = cut(hopes, waiting.count, wanted)
    for i in range(waiting.count):
        hope, slot = hopes[i], slots[i]
        out[taken], hopes[kept], slots[kept] = slot, hope, slot
        taken, kept = taken + (hope >= bar), kept + (hope < bar)
    waiting.count = kept
    return taken
