"""Points in six bits a dimension, among which an index is built: a pair's distance takes a few nanoseconds."""

import numpy as np

from plait.native.bits import byte_products
from plait.native.jit import inner, kernel
from plait.native.memory import Floats, Int8s, Int32s, Struct, aligned, as_int32s
from plait.native.simd import (
    LANES,
    WIDE_PRODUCTS,
    IntVec,
    add_products,
    floats,
    greater,
    int_total,
    ints,
    lane_bits,
    lesser,
    load,
    prefetch,
    settle,
    store,
)
from plait.vector.structs import MAX_LISTS

MIDDLE = 32  # the code for zero, of six bits
RUN = 8  # calls of `add_products` whose sums surely fit 16 bits, with one side's codes less MIDDLE
PLACE_MASK = MAX_LISTS - 1  # a key is a distance's float32 bits, with the lowest replaced by a place among the others
SCATTER = 0x9E3779B1
NO_KEY = 2**31 - 1
AT_A_TIME = 8 if WIDE_PRODUCTS else 4  # others: with fewer, sums wait for themselves; with more, registers run out


class Points(Struct):
    width: int
    codes: Int8s
    scales: Floats
    squares: Floats
    excesses: Int32s  # each point's part of what MIDDLE adds to a product of codes


def blank_points(count: int, width: int) -> Points:
    factors = {"scales": np.empty(count, np.float32), "squares": np.empty(count, np.float32)}
    return Points(width=width, codes=aligned((count, width), np.int8), excesses=np.empty(count, np.int32), **factors)


@inner
def round_to_bytes(values: Floats, width: int, codes: Int8s, middle: int, most: int) -> float:
    """They come within `most` of `middle`, which stands for zero. Returns what one unit of the codes stands for."""
    bits, peak = as_int32s(values), 0
    for i in range(width):
        peak = greater(peak, bits[i] & 0x7FFFFFFF)
    scale = greater(float(np.int32(peak).view(np.float32)) / most, 1e-30)
    inverse = np.float32(1 / scale)
    for i in range(width):
        codes[i] = int(np.int32(np.float32(values[i]) * inverse + np.float32(128.5))) - 128 + middle
    return scale


@kernel
def set_points(points: Points, first: int, matrix: Floats, count: int) -> None:
    for number in range(first, first + count):
        codes, added, square = points.codes + number * points.width, 0, 0
        scale = round_to_bytes(matrix + (number - first) * points.width, points.width, codes, MIDDLE, MIDDLE - 1)
        for i in range(points.width):
            added, square = added + codes[i], square + (codes[i] - MIDDLE) * (codes[i] - MIDDLE)
        points.scales[number], points.squares[number] = scale, square * scale * scale
        points.excesses[number] = MIDDLE * (added - points.width * MIDDLE // 2)


def points_of(matrix: np.ndarray) -> Points:
    points = blank_points(*matrix.shape)
    set_points(points, 0, matrix, len(matrix))
    return points


@inner
def words_of(points: Points, number: int) -> Int32s:
    return as_int32s(points.codes + number * points.width)


@inner
def request_point(points: Points, number: int) -> None:
    for i in range(0, points.width >> 2, LANES):
        prefetch(words_of(points, number) + i)
    prefetch(points.scales + number)
    prefetch(points.squares + number)
    prefetch(points.excesses + number)


@inner
def distance(points: Points, a: int, b: int) -> float:
    """Squared."""
    sums = ints(0)
    for i in range(0, points.width >> 2, LANES):
        sums += byte_products(load(words_of(points, a), i), load(words_of(points, b), i))
    product = (int_total(sums) - points.excesses[a] - points.excesses[b]) * points.scales[a] * points.scales[b]
    return greater(points.squares[a] + points.squares[b] - 2 * product, 0.0)


class Tile(Struct):
    """LANES points side by side."""

    words: Int32s  # [four dimensions][lane]
    scales: Floats
    squares: Floats
    salts: Int32s  # which break each point's ties differently, or copies of a vector would all choose the same few
    products: Int32s  # [other][lane]
    keys: Int32s  # [rank][lane]: the least so far


@inner
def add_rows(rows: Int32s, first: IntVec, second: IntVec, third: IntVec, fourth: IntVec) -> None:
    store(rows, 0, load(rows, 0) + settle(first))
    store(rows, LANES, load(rows, LANES) + settle(second))
    store(rows, 2 * LANES, load(rows, 2 * LANES) + settle(third))
    store(rows, 3 * LANES, load(rows, 3 * LANES) + settle(fourth))


@inner
def multiply(tile: Tile, others: Int32s, size: int) -> None:
    """By AT_A_TIME others."""
    run = size if WIDE_PRODUCTS else RUN
    for row in range(AT_A_TIME):
        store(tile.products, row * LANES, ints(0))
    for start in range(0, size, run):
        a = b = c = d = e = f = g = h = ints(0)
        for i in range(start, start + run):
            words, own = load(tile.words, i * LANES), others + i * AT_A_TIME
            a, b = add_products(a, words, ints(own[0])), add_products(b, words, ints(own[1]))
            c, d = add_products(c, words, ints(own[2])), add_products(d, words, ints(own[3]))
            if AT_A_TIME > 4:
                e, f = add_products(e, words, ints(own[4])), add_products(f, words, ints(own[5]))
                g, h = add_products(g, words, ints(own[6])), add_products(h, words, ints(own[7]))
        add_rows(tile.products, a, b, c, d)
        if AT_A_TIME > 4:
            add_rows(tile.products + 4 * LANES, e, f, g, h)


@inner
def rank_others(tile: Tile, others: Points, count: int, keep: int) -> None:
    for rank in range(keep):
        store(tile.keys, rank * LANES, ints(NO_KEY))
    for first in range(0, count, AT_A_TIME):
        multiply(tile, words_of(others, first), others.width >> 2)
        for place in range(first, lesser(first + AT_A_TIME, count)):
            products = load(tile.products, (place - first) * LANES) - others.excesses[place]
            apart = load(tile.squares, 0) + others.squares[place]
            apart = apart - floats(products) * load(tile.scales, 0) * (2 * others.scales[place])
            keys = (lane_bits(greater(apart, floats(0))) & ~PLACE_MASK) ^ load(tile.salts, 0) ^ place
            for rank in range(keep if keep <= 4 or keys < load(tile.keys, (keep - 1) * LANES) else 0):
                held = load(tile.keys, rank * LANES)
                store(tile.keys, rank * LANES, lesser(held, keys))
                keys = greater(held, keys)


@kernel
def _find_closest(
    tile: Tile,
    points: Points,
    which: Int32s,
    count: int,
    others: Points,
    among: Int32s,
    size: int,
    keep: int,
    out: Int32s,
) -> None:
    for first in range(0, count, LANES):
        for lane in range(LANES):
            number = which[lesser(first + lane, count - 1)]
            request_point(points, which[lesser(first + lane + LANES, count - 1)])
            tile.scales[lane], tile.squares[lane] = points.scales[number], points.squares[number]
            tile.salts[lane] = number * SCATTER >> 20 & PLACE_MASK
            for i in range(points.width >> 2):
                tile.words[i * LANES + lane] = words_of(points, number)[i]
        rank_others(tile, others, size, keep)
        for lane in range(lesser(LANES, count - first)):
            for rank in range(keep):
                key, salt = tile.keys[rank * LANES + lane], tile.salts[lane]
                out[(first + lane) * keep + rank] = -1 if key == NO_KEY else among[(key & PLACE_MASK) ^ salt]


def _interleaved(points: Points, which: np.ndarray) -> Points:
    """As `multiply` reads them: less MIDDLE, and in groups of AT_A_TIME whose words take turns."""
    fields, filled = points.given, np.resize(which, len(which) + AT_A_TIME - 1 & -AT_A_TIME)
    words = (fields["codes"][filled] - MIDDLE).view(np.int32).reshape(-1, AT_A_TIME, fields["width"] // 4)
    factors = {name: fields[name][which] for name in ("scales", "squares", "excesses")}
    factors["excesses"] -= fields["width"] * MIDDLE**2 // 2  # which is now the whole of it
    return Points(width=fields["width"], codes=words.transpose(0, 2, 1).copy(), **factors)


def closest(points: Points, which: np.ndarray, others: Points, among: np.ndarray, keep: int) -> np.ndarray:
    """For `which` of the points, the nearest `among` at most MAX_LISTS others, in order. -1 fills up each row."""
    rows = {"words": points.given["width"] // 4, "products": AT_A_TIME, "keys": keep}
    tile = Tile(**{name: aligned((rows.get(name, 1), LANES), np.int32) for name in Tile.annotations})
    out = np.empty((len(which), keep), np.int32)
    which, among = which.astype(np.int32), among.astype(np.int32)
    _find_closest(tile, points, which, len(which), _interleaved(others, among), among, len(among), keep, out)
    return out
