"""Make a query ready for one segment's index: turned, rounded, and compared with every centroid."""

from plait.native.bits import byte_products
from plait.native.jit import inner
from plait.native.memory import Floats, as_int32s
from plait.native.simd import LANES, floats, greater, ints, lesser, load, sqrt, store, totals
from plait.vector.codes import product
from plait.vector.exact import dot
from plait.vector.points import MIDDLE, round_to_bytes
from plait.vector.space import place
from plait.vector.structs import COSINE, DOT, FACTORS, Lists, Rounded, Work

ROUGH_ERROR, FINE_ERROR = 0.6, 0.086  # standard errors, for a rough gain of one and a query one unit from the centroid
ROUGH_MARGIN = 1.9  # in standard errors
SHARED = 4  # weighs the variance from rounding the query: like vectors all share that error, and would be lost together
ROUNDING = 1e-5  # of float32 sums, relative to the squares that go into them
LIST_REACH = 0.35  # how far the best members rise above their mean, for each unit of radius
QUERY_STEP = 0.353  # of the fifteen even levels that best fit a normal distribution


@inner
def turn_query(work: Work, lists: Lists, query: Floats) -> None:
    """Take the query into the index's space, and relate exact scores to scores there."""
    space = lists.space
    if work.metric == DOT:  # stretching does not change the order, and estimates are best at like lengths
        stretch = lists.typical_length / work.query_length if work.query_length else 0.0
    else:
        stretch = space.scale / work.query_length if work.metric == COSINE else space.scale
    place(space, query, stretch, 0.0 if work.metric == DOT else space.scale, work.turned, work.spare)
    work.square = product(work.turned, work.turned, space.padded_width)
    if work.metric == DOT:
        work.to_estimate = stretch * space.scale
        work.offset = -work.to_estimate * dot(space.centre, query, work.width)
    else:
        work.to_estimate = space.scale * space.scale * (1.0 if work.metric == COSINE else 0.5)
        work.offset = work.square / 2


@inner
def round_values(values: Floats, width: int, out: Rounded) -> None:
    out.step, added = round_to_bytes(values, width, out.levels, 0, 127), 0
    for i in range(width):
        added += out.levels[i]
    out.sum = added


@inner
def round_query(work: Work, lists: Lists) -> None:
    """To bytes, and what that leaves over to bytes again."""
    width = lists.space.padded_width
    round_values(work.turned, width, work.bytes)
    for i in range(width):
        work.spare[i] = work.turned[i] - work.bytes.step * work.bytes.levels[i]
    round_values(work.spare, width, work.remainder)
    for i in range(width, 8 * lists.fine_words):
        work.bytes.levels[i] = 0


@inner
def slice_query(work: Work, lists: Lists) -> None:
    """Round it to fifteen levels too, and gather each of their bits as the signs of a rough code are gathered."""
    width, planes, levels = lists.space.padded_width, work.planes, as_int32s(work.spare)
    step, along, squares, added = greater(QUERY_STEP * sqrt(work.square / width), 1e-30), 1e-30, 0, 0
    for i in range(width):
        level = int(lesser(greater(work.turned[i] / step + 8.5, 1.0), 15.0)) - 8
        along, squares, added, levels[i] = along + work.turned[i] * level, squares + level * level, added + level, level
    for i in range(4 * lists.rough_words):
        planes[i] = 0
    for i in range(0, width, LANES):
        word = FACTORS + (i >> 5)
        for bit in range(4):
            flags = (load(levels, i) & 1 << bit) >= 1
            planes[4 * (word & -LANES) + bit * LANES + word % LANES] |= flags << (i & 31)
    work.plane_sum, work.plane_step = added, work.square / along  # so that, projected on it, they are as long as it
    work.slicing_error = greater(work.plane_step * work.plane_step * squares - work.square, 0.0)


@inner
def multiply_centroids(work: Work, lists: Lists, first: int) -> None:
    """Find the query's products with the next LANES of them."""
    words, sums, query, remainder = lists.space.padded_width >> 2, work.lanes.sums, work.bytes, work.remainder
    for lane in range(lesser(LANES, lists.count - first)):
        centroid, most, rest = as_int32s(lists.centroids) + (first + lane) * words, ints(0), ints(0)
        for i in range(0, words, LANES):
            codes = load(centroid, i)
            most += byte_products(codes, load(as_int32s(query.levels), i))
            rest += byte_products(codes, load(as_int32s(remainder.levels), i))
        store(sums, lane * LANES, most)
        store(sums, (LANES + lane) * LANES, rest)
    products = floats(totals(sums) - MIDDLE * query.sum) * query.step
    products += floats(totals(sums + LANES * LANES) - MIDDLE * remainder.sum) * remainder.step
    store(work.ratings.products, first, products * load(lists.centroid_scales, first))


@inner
def rate_lists(work: Work, lists: Lists) -> None:
    ratings = work.ratings
    byte_error = lists.space.padded_width * work.bytes.step * work.bytes.step / 12
    for at in range(0, lists.count, LANES):
        multiply_centroids(work, lists, at)
        products, radii, squares = load(ratings.products, at), load(lists.radii, at), load(lists.centroid_squares, at)
        half_mean_squares = (squares + radii * radii) * (0.0 if work.metric == DOT else 0.5)
        apart, roundings = greater(squares + work.square - products * 2, floats(0)), (squares + work.square) * ROUNDING
        reaches = sqrt(floats(work.square) if work.metric == DOT else apart) * LIST_REACH
        store(ratings.promise, at, products - half_mean_squares + radii * reaches)
        store(ratings.roundings, at, roundings)
        store(ratings.ceilings, at, products + roundings)
        store(ratings.lifts, at, sqrt(apart * (ROUGH_ERROR * ROUGH_ERROR) + SHARED * work.slicing_error) * ROUGH_MARGIN)
        store(ratings.errors, at, sqrt(apart * (FINE_ERROR * FINE_ERROR) + SHARED * byte_error))
