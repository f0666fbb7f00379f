"""Estimate scores from codes: a list at a time from sign bits, or one vector from four bits a dimension.

A *hope* is an estimate plus a margin for its error.
"""

from plait.native.bits import has_bit
from plait.native.jit import inner
from plait.native.memory import Bits, Floats, as_floats
from plait.native.simd import (
    LANES,
    floats,
    greater,
    ints,
    lesser,
    load,
    popcount,
    prefetch,
    sqrt,
    store,
    total,
    trailing_zeros,
)
from plait.vector.exact import dot
from plait.vector.space import place
from plait.vector.structs import COSINE, DOT, FINE_FACTOR_BYTES, Blocks, Lists, Work

ERROR_PER_GAIN = 0.6  # a rough estimate's standard error, for a query one unit from the centroid
ROUGH_MARGIN = 1.9  # in standard errors
ROUNDING = 1e-5  # of float32 sums, relative to the squares that go into them
LIST_REACH, BLOCK_REACH = 0.35, 0.25  # how far the best members rise above their mean, for each unit of radius
QUERY_STEP = 0.586  # of the eight even levels that best fit a normal distribution


@inner
def turn_query(work: Work, lists: Lists, query: Floats) -> None:
    """Take the query into the index's space, and relate exact scores to scores there."""
    space = lists.space
    if work.metric == DOT:  # stretching does not change the order, and estimates are best at like lengths
        stretch = lists.typical_length / work.query_length if work.query_length else 0.0
    else:
        stretch = space.scale / work.query_length if work.metric == COSINE else space.scale
    place(space, query, stretch, 0.0 if work.metric == DOT else space.scale, work.turned, work.spare)
    work.square, work.turned_sum = 0, 0
    for i in range(space.padded_width):
        work.square += work.turned[i] * work.turned[i]
        work.turned_sum += work.turned[i]
    if work.metric == DOT:
        work.to_estimate = stretch * space.scale
        work.offset = -work.to_estimate * dot(space.centre, query, work.width)
    else:
        work.to_estimate = space.scale * space.scale * (1.0 if work.metric == COSINE else 0.5)
        work.offset = work.square / 2


@inner
def slice_query(work: Work, width: int) -> None:
    """Round the turned query to eight levels, and gather each of their bits for 32 dimensions in a word."""
    step, along, squares = greater(QUERY_STEP * sqrt(work.square / width), 1e-30), 1e-30, 0.0
    for word in range(width >> 5):
        ones, twos, fours = 0, 0, 0
        for bit in range(32):
            value = work.turned[word << 5 | bit]
            level = int(lesser(greater(value / step + 4, 0.0), 7.0))
            along, squares = along + value * (level - 3.5), squares + (level - 3.5) * (level - 3.5)
            ones, twos, fours = ones | (level & 1) << bit, twos | (level >> 1 & 1) << bit, fours | (level >> 2) << bit
        planes = work.planes + 3 * word
        planes[0], planes[1], planes[2] = ones, twos, fours
    work.step = work.square / along  # at which the levels, projected on the query, are as long as it
    work.slicing_error = greater(work.step * work.step * squares - work.square, 0.0)


@inner
def rate_lists(work: Work, lists: Lists) -> None:
    width, reach = lists.space.padded_width, LIST_REACH * sqrt(work.square)
    for number in range(lists.count):
        centroid, even, odd = lists.centroids + number * width, floats(0), floats(0)
        for i in range(0, width, 2 * LANES):
            even += load(work.turned, i) * floats(load(centroid, i))
            odd += load(work.turned, i + LANES) * floats(load(centroid, i + LANES))
        product, radius = total(even + odd) * lists.centroid_scales[number], lists.radii[number]
        mean_square = 0.0 if work.metric == DOT else lists.centroid_squares[number] + radius * radius
        work.products[number], work.promise[number] = product, product - mean_square / 2 + reach * radius


@inner
def estimate_roughly(work: Work, blocks: Blocks, words: int, block: int, later: int, lift: float) -> None:
    """Write a block's estimates to `work.spare`, and request a later block from memory."""
    size, planes, number = (words + 2) * LANES, work.planes, blocks.lists[block]
    codes, requested = blocks.codes + block * size, blocks.codes + later * size
    ones, twos, fours = ints(0), ints(0), ints(0)  # bits that disagree
    for word in range(words):
        code = load(codes, word * LANES)
        prefetch(requested + word * LANES)
        ones += popcount(code ^ planes[3 * word])
        twos += popcount(code ^ planes[3 * word + 1])
        fours += popcount(code ^ planes[3 * word + 2])
    prefetch(requested + words * LANES)
    prefetch(requested + (words + 1) * LANES)
    products = floats(ones + twos * 2 + fours * 4) * -work.step + (3.5 * 32 * words * work.step + lift)
    factors, start = as_floats(codes + words * LANES), work.products[number] + work.roundings[number]
    store(work.spare, 0, load(factors, 0) * products + load(factors, LANES) + start)


@inner
def open_list(work: Work, lists: Lists, number: int, later: int) -> None:
    """Work out what the errors of its estimates depend on, and shortlist its blocks."""
    squares, width = work.square + lists.centroid_squares[number], lists.space.padded_width
    apart = greater(squares - 2 * work.products[number], 0.0)
    work.distances[number], work.roundings[number] = sqrt(apart), ROUNDING * squares
    work.lifts[number] = ROUGH_MARGIN * sqrt(ERROR_PER_GAIN * ERROR_PER_GAIN * apart + work.slicing_error)
    waiting, block, end = work.blocks, lists.blocks.first[number], lists.blocks.first[number + 1]
    reach = BLOCK_REACH * sqrt(work.square)
    for head in range(lists.heads.first[number], lists.heads.first[number + 1]):
        estimate_roughly(work, lists.heads, width >> 5, head, lists.heads.first[later], 0.0)
        for lane in range(lesser(end - block, LANES)):
            waiting.hopes[waiting.count] = work.spare[lane] + reach * lists.block_radii[block]
            waiting.slots[waiting.count] = block
            waiting.count, block = waiting.count + 1, block + 1


@inner
def scan_block(work: Work, lists: Lists, allowed: Bits, block: int, later: int) -> None:
    """Add its hopeful vectors to the rough shortlist."""
    lift, rough = work.lifts[lists.blocks.lists[block]], work.rough
    estimate_roughly(work, lists.blocks, lists.space.padded_width >> 5, block, later, lift)
    hopeful = load(work.spare, 0) >= work.floor
    while hopeful:
        lane, hopeful = trailing_zeros(hopeful), hopeful & (hopeful - 1)
        rough.hopes[rough.count], rough.slots[rough.count] = work.spare[lane], block * LANES + lane
        rough.count += has_bit(allowed, lists.member_docs[block * LANES + lane]) if allowed else 1


@inner
def request_fine(lists: Lists, slot: int) -> None:
    size = FINE_FACTOR_BYTES + (lists.space.padded_width >> 1)
    for i in range(0, size + 63, 64):
        prefetch(lists.fine_codes + (slot * size + lesser(i, size - 1)))


@inner
def estimate_finely(work: Work, lists: Lists, slot: int) -> tuple[float, float]:
    """The estimate, and its standard error."""
    size, number = lists.space.padded_width >> 1, lists.blocks.lists[slot // LANES]
    record = lists.fine_codes + slot * (FINE_FACTOR_BYTES + size)
    factors, codes, lows, highs = as_floats(record), record + FINE_FACTOR_BYTES, floats(0), floats(0)
    for i in range(0, size, LANES):
        pairs = load(codes, i)
        lows += load(work.turned, i) * floats(pairs & 15)
        highs += load(work.turned, size + i) * floats(pairs & 240)
    product = total(lows + highs * (1 / 16)) - 7.5 * work.turned_sum
    estimate = work.products[number] + factors[0] * product + factors[1]
    return estimate, factors[2] * work.distances[number] + work.roundings[number]
