"""Approximate search, which decides for each query how much to read.

Lists are scanned in rounds of growing size, the most promising first. A scan gives each vector a
*hope*: its estimated score plus a margin for the estimate's error. Every vector whose hope reaches
the floor is measured exactly. The search ends when its last rounds have hardly changed the result,
so a query unlike the corpus, or a filter that excludes its neighbourhood, simply takes more rounds.
"""

import numpy as np

from plait.native.bits import has_bit
from plait.native.jit import inner
from plait.native.memory import Bits, Floats
from plait.native.simd import (
    LANES,
    ceil,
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
from plait.vector.exact import BATCH, dot, measure_all, measure_batch
from plait.vector.space import place
from plait.vector.structs import COSINE, DOT, Lists, Vectors, Work

FIRST_ROUND = 1500  # vectors, or this many for each result if that is more:
FIRST_ROUND_PER_RESULT = 15
GROWTH = 1.5
SETTLED = 0.04  # the share of the result that the last two rounds may have changed
ERROR_PER_GAIN = 0.6  # an estimate's standard error, for a query one unit from the centroid
MARGIN = 1.9  # in standard errors
ROUNDING = 1e-5  # of float32 sums, relative to the squares that go into them
REACH = 0.3  # how far a list's best members rise above its centroid, for each unit of radius
FAR_OUTSIDE = 1e24  # a query this far from the data would overflow the estimates
LEVELS = 7  # a query's dimensions are rounded to four-bit integers


@inner
def turn_query(work: Work, lists: Lists, query: Floats) -> None:
    """Take the query into the index's space, and relate exact scores to scores there."""
    space = lists.space
    if work.metric == DOT:  # stretching does not change the order, and estimates are best at like lengths
        stretch = lists.typical_length / work.query_length if work.query_length else 0.0
    else:
        stretch = space.scale / work.query_length if work.metric == COSINE else space.scale
    place(space, query, stretch, 0.0 if work.metric == DOT else space.scale, work.turned, work.spare)
    work.square = 0
    for i in range(space.padded_width):
        work.square += work.turned[i] * work.turned[i]
    if work.metric == DOT:
        work.to_estimate = stretch * space.scale
        work.offset = -work.to_estimate * dot(space.centre, query, work.width)
    else:
        work.to_estimate = space.scale * space.scale * (1.0 if work.metric == COSINE else 0.5)
        work.offset = work.square / 2


@inner
def slice_query(work: Work, width: int) -> None:
    """Round the turned query to four bits, and gather each bit of 32 dimensions in a word."""
    largest = 1e-30
    for i in range(width):
        largest = greater(largest, greater(work.turned[i], -work.turned[i]))
    work.step, work.level_sum = largest / LEVELS, 0
    for word in range(width >> 5):
        ones, twos, fours, signs = 0, 0, 0, 0
        for bit in range(32):
            level = int(ceil(work.turned[word << 5 | bit] / work.step - 0.5))
            work.level_sum += level
            ones, twos = ones | (level & 1) << bit, twos | (level >> 1 & 1) << bit
            fours, signs = fours | (level >> 2 & 1) << bit, signs | (level >> 3 & 1) << bit
        planes = work.planes + 4 * word
        planes[0], planes[1], planes[2], planes[3] = ones, twos, fours, signs


@inner
def rate_lists(work: Work, lists: Lists) -> None:
    width, reach = lists.space.padded_width, REACH * sqrt(work.square)
    for number in range(lists.count):
        centroid, even, odd = lists.centroids + number * width, floats(0), floats(0)
        for i in range(0, width, 2 * LANES):
            even += load(work.turned, i) * floats(load(centroid, i))
            odd += load(work.turned, i + LANES) * floats(load(centroid, i + LANES))
        product, radius = total(even + odd) * lists.centroid_scales[number], lists.radii[number]
        mean_square = 0.0 if work.metric == DOT else lists.centroid_squares[number] + radius * radius
        work.products[number], work.promise[number] = product, product - mean_square / 2 + reach * radius


@inner
def cut(values: Floats, count: int, wanted: int) -> float:
    """A value that at least `wanted` of the values reach, and not many more. Overwrites LANES past them."""
    low, high = np.inf, -np.inf
    for i in range(count):
        low, high = lesser(values[i], low), greater(values[i], high)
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
def floor_for_hopes(work: Work) -> float:
    return work.offset + work.to_estimate * work.top.floor if work.top.floor > -np.inf else -np.inf


@inner
def measure_candidates(work: Work, vectors: Vectors) -> None:
    """Measure the most hopeful first: they raise the floor, and most of the rest then fall below it."""
    hopes, candidates, wanted = work.hopes, work.candidates, greater(work.top.k, 32)
    while work.count:
        bar = cut(hopes, work.count, wanted) if work.count > wanted else -np.inf
        chosen = 0
        for i in range(work.count):
            work.batch[chosen] = candidates[i]
            chosen += hopes[i] >= bar
        for i in range(chosen):
            work.batch[i] = vectors.lists.members[work.batch[i]]
        measure_batch(work, vectors, chosen)
        floor, kept = floor_for_hopes(work), 0
        for i in range(work.count):
            hope = hopes[i]
            hopes[kept], candidates[kept] = hope, candidates[i]
            kept += (hope < bar) & (hope >= floor)
        work.count, wanted = kept, wanted + (wanted >> 2)


@inner
def scan_list(work: Work, vectors: Vectors, allowed: Bits, number: int) -> int:
    """Add the list's hopeful vectors to the candidates. Returns about how many it has that are allowed."""
    lists, planes, floor, seen = vectors.lists, work.planes, floor_for_hopes(work), 0
    words, product, squares = (
        lists.space.padded_width >> 5,
        work.products[number],
        work.square + lists.centroid_squares[number],
    )
    from_bits = ERROR_PER_GAIN * ERROR_PER_GAIN * greater(squares - 2 * product, 0.0)
    from_rounding = work.step * work.step * lists.space.padded_width / 12
    lift = MARGIN * sqrt(from_bits + from_rounding) - work.step * work.level_sum
    for block in range(lists.first_blocks[number], lists.first_blocks[number + 1]):
        codes, ones, twos, fours, signs = lists.codes + block * words * LANES, ints(0), ints(0), ints(0), ints(0)
        for word in range(words):
            code = load(codes, word * LANES)
            prefetch(codes + (word + 2 * words) * LANES)
            ones, twos = ones + popcount(code & planes[4 * word]), twos + popcount(code & planes[4 * word + 1])
            fours, signs = fours + popcount(code & planes[4 * word + 2]), signs + popcount(code & planes[4 * word + 3])
        levels = floats(ones + twos * 2 + fours * 4 - signs * 8)
        gains, shifts = load(lists.factors, 2 * block * LANES), load(lists.factors, (2 * block + 1) * LANES)
        hopes = gains * (levels * (2 * work.step) + lift) + shifts + (product + ROUNDING * squares)
        seen += LANES * has_bit(allowed, lists.member_docs[block * LANES]) if allowed else LANES
        hopeful = hopes >= floor
        if hopeful:
            store(work.spare, 0, hopes)
            while hopeful:
                lane, hopeful = trailing_zeros(hopeful), hopeful & (hopeful - 1)
                work.hopes[work.count], work.candidates[work.count] = work.spare[lane], block * LANES + lane
                work.count += has_bit(allowed, lists.member_docs[block * LANES + lane]) if allowed else 1
            if work.count >= BATCH - 2 * LANES:
                measure_candidates(work, vectors)
                floor = floor_for_hopes(work)
    return seen


@inner
def search_lists(work: Work, vectors: Vectors, allowed: Bits, query: Floats, share: float) -> None:
    """`share` is this segment's part of all the vectors, and so of the misses that can be afforded."""
    lists, k = vectors.lists, work.top.k
    turn_query(work, lists, query)
    if not work.square < FAR_OUTSIDE:
        measure_all(work, vectors, allowed)
        return
    slice_query(work, lists.space.padded_width)
    rate_lists(work, lists)
    for i in range(lists.stray_count):
        work.batch[0] = lists.strays[i]
        measure_batch(work, vectors, has_bit(allowed, vectors.docs[lists.strays[i]]) if allowed else 1)

    wanted = ceil(greater(FIRST_ROUND, FIRST_ROUND_PER_RESULT * k) * lists.count / vectors.count)
    previous_bar, seen, seen_at_check, entered_before = np.inf, 0, 0, k
    work.count, work.entered = 0, 0
    while previous_bar > -np.inf:
        bar = cut(work.promise, lists.count, int(wanted)) if wanted < lists.count else -np.inf
        for number in range(lists.count):
            if bar <= work.promise[number] < previous_bar:
                seen += scan_list(work, vectors, allowed, number)
        measure_candidates(work, vectors)
        previous_bar, wanted = bar, ceil(wanted * GROWTH)
        # Lists with little that is allowed say nothing about what remains, so they do not end a round.
        if seen > 2 * k and seen >= (1 + GROWTH) / 2 * seen_at_check:
            if entered_before + work.entered <= SETTLED * share * lesser(k, work.top.count):
                return
            seen_at_check, entered_before, work.entered = seen, work.entered, 0
