"""Estimate scores from codes: roughly from sign bits, or finely from four bits a dimension.

A *hope* is an estimate plus a margin for its error.
"""

from plait.native.bits import byte_products
from plait.native.jit import inner
from plait.native.memory import Floats, Int32s, as_floats, as_int32s
from plait.native.simd import LANES, count_shared, floats, gather, ints, load, prefetch, store, totals
from plait.vector.structs import FINE, ROUGH, Lists, Work

ROUGH_AHEAD, FINE_AHEAD = 64, 24  # slots requested from memory before they are needed
LOW_NIBBLES = 0x0F0F0F0F


@inner
def request_rough(lists: Lists, slot: int) -> None:
    prefetch(lists.owners + slot)
    for i in range(0, lists.rough_words, LANES):
        prefetch(lists.rough_codes + (slot * lists.rough_words + i))


@inner
def estimate_roughly(work: Work, lists: Lists, slots: Int32s, hopes: Floats) -> None:
    """For LANES slots. Meanwhile some later ones are requested from memory."""
    lanes, ratings, words = work.lanes, work.ratings, lists.rough_words
    for lane in range(LANES):
        prefetch(lists.owners + slots[lane + ROUGH_AHEAD])
        factors, lanes.owners[lane] = as_floats(lists.rough_codes + slots[lane] * words), lists.owners[slots[lane]]
        lanes.gains[lane], lanes.shifts[lane] = factors[ROUGH], factors[ROUGH + 1]
    products = ints(0)
    for at in range(0, words, LANES):
        codes, planes = lists.rough_codes + at, work.planes + 4 * at
        for lane in range(LANES):
            prefetch(codes + slots[lane + ROUGH_AHEAD] * words)
            store(lanes.sums, lane * LANES, count_shared(load(codes, slots[lane] * words), planes))
        products += totals(lanes.sums)
    along = floats(products * 2 - work.plane_sum) * work.plane_step + gather(ratings.lifts, lanes.owners)
    store(hopes, 0, gather(ratings.ceilings, lanes.owners) + load(lanes.gains, 0) * along + load(lanes.shifts, 0))


@inner
def request_fine(lists: Lists, slot: int) -> None:
    prefetch(lists.rough_codes + slot * lists.rough_words)
    for i in range(0, lists.fine_words, LANES):
        prefetch(lists.fine_codes + (slot * lists.fine_words + i))


@inner
def estimate_finely(work: Work, lists: Lists, slots: Int32s, estimates: Floats, errors: Floats) -> None:
    """Likewise. The errors are standard errors."""
    lanes, ratings, query = work.lanes, work.ratings, as_int32s(work.bytes.levels)
    for lane in range(LANES):
        request_fine(lists, slots[lane + FINE_AHEAD])
        codes, lows, highs = lists.fine_codes + slots[lane] * lists.fine_words, ints(0), ints(0)
        for i in range(0, lists.fine_words, LANES):
            lows += byte_products(load(codes, i) & LOW_NIBBLES, load(query, 2 * i))
            highs += byte_products(load(codes, i) >> 4 & LOW_NIBBLES, load(query, 2 * i + LANES))
        store(lanes.sums, lane * LANES, lows + highs)
        factors = as_floats(lists.rough_codes + slots[lane] * lists.rough_words)
        lanes.owners[lane], errors[lane] = lists.owners[slots[lane]], factors[ROUGH]
        lanes.gains[lane], lanes.shifts[lane] = factors[FINE], factors[FINE + 1]
    # A level is its nibble less 7.5.
    along = floats(totals(lanes.sums) * 2 - 15 * work.bytes.sum) * (work.bytes.step / 2)
    store(estimates, 0, gather(ratings.products, lanes.owners) + load(lanes.gains, 0) * along + load(lanes.shifts, 0))
    store(errors, 0, load(errors, 0) * gather(ratings.errors, lanes.owners) + gather(ratings.roundings, lanes.owners))
