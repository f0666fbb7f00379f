"""BM25F scores and their upper bounds.

Scores are counted in whole *points*, a tiny fraction of the query's total weight. Sums of whole
numbers are exact, so every algorithm, adding terms in whatever order, gets the same bits.
"""

from plait.keyword import trace
from plait.keyword.cursor import block_for, block_size, decode, find_frequencies, is_decoded, position_of, rank_of
from plait.keyword.layout import code_value
from plait.keyword.lengths import length_of
from plait.keyword.packing import unpack, unpack_one
from plait.keyword.structs import NO_SLOT, Cursor, Lane, Work
from plait.native.bits import append, lanes_below
from plait.native.jit import inner
from plait.native.memory import Doubles, Int32s, UInt16s
from plait.native.simd import (
    LANES,
    Vec,
    bits_at,
    ceil,
    doubles,
    greater,
    greatest,
    lane_numbers,
    lesser,
    load,
    popcount,
    prefetch,
    store,
    store_chosen,
    trailing_zeros,
)


@inner
def saturate(cursor: Cursor, pooled: float) -> float:
    return ceil(cursor.weight * (pooled / (cursor.k1 + pooled)))


@inner
def highest(peaks: UInt16s, count: int) -> int:
    if count < LANES:
        peak = 0
        for i in range(count):
            peak = greater(peak, peaks[i])
        return peak
    lanes = load(peaks, count - LANES)
    for i in range(0, count - LANES, LANES):
        lanes = greater(lanes, load(peaks, i))
    return greatest(lanes)


@inner
def bound_blocks(cursor: Cursor, first: int, end: int) -> float:
    """No document in these blocks gets more from this cursor."""
    pooled = 0.0
    for i in range(cursor.lane_count):
        pooled += cursor.lanes[i].most * code_value(highest(cursor.lanes[i].peaks + first, end - first))
    return saturate(cursor, pooled) + (pooled > 0)  # a point to spare, where saturation hides the margin


@inner
def rates_of(work: Work, lane: Lane, docs: Int32s, count: int) -> Vec:
    """What one occurrence is worth in each of up to LANES ascending documents."""
    field, length = lane.field, length_of(lane.field, docs[0])
    if field.ascending and length == length_of(field, docs[count - 1]):
        return doubles(lane.weight / (lane.slope * length + lane.base))
    for i in range(count):
        work.lengths[i] = length_of(field, docs[i])
    return doubles(lane.weight) / (doubles(load(work.lengths, 0)) * lane.slope + lane.base)


@inner
def pool_lane(work: Work, cursor: Cursor, index: int, docs: Int32s, count: int, points: Doubles) -> None:
    """Pool `work.frequencies` into `points`, and saturate them if this is the last lane. Writes whole vectors."""
    lane, least = cursor.lanes[index], 1 if cursor.stored_lanes == 1 else 0
    for i in range(0, count, LANES):
        frequencies, pooled = load(work.frequencies, i) + least, load(points, i) if index else doubles(0)
        if frequencies >= 1:
            pooled += doubles(frequencies) * rates_of(work, lane, docs + i, lesser(count - i, LANES))
        store(
            points, i, ceil(pooled / (pooled + cursor.k1) * cursor.weight) if index + 1 == cursor.lane_count else pooled
        )


@inner
def score_block(work: Work, cursor: Cursor) -> None:
    """Put the score of each document of the decoded block in `cursor.points`."""
    if cursor.scored != cursor.block:
        count = block_size(cursor, cursor.block)
        for index in range(cursor.lane_count):
            data, width = find_frequencies(cursor, cursor.lanes[index], cursor.block)
            unpack(data, width, count, work.frequencies)
            pool_lane(work, cursor, index, cursor.docs, count, cursor.points)
        cursor.scored = cursor.block


@inner
def frequency_at(cursor: Cursor, lane: Lane, rank: int) -> int:
    """As stored: a list with one lane keeps each frequency less one."""
    block = rank >> cursor.block_shift
    data, width = find_frequencies(cursor, lane, block)
    return unpack_one(data, width, rank - (block << cursor.block_shift))


@inner
def score_found(work: Work, cursor: Cursor, count: int) -> None:
    """Put in `work.points` the scores of the postings that `work.ranks` and `work.found_docs` name."""
    for index in range(cursor.lane_count):
        lane, frequencies, ranks = cursor.lanes[index], work.frequencies, work.ranks
        for i in range(count):
            frequencies[i] = frequency_at(cursor, lane, ranks[i])
        pool_lane(work, cursor, index, work.found_docs, count, work.points)
    work.postings_scored += count
    trace.note_each(work, trace.SCORED, cursor, work.found_docs, work.points, count)


@inner
def find_in_bitmap(work: Work, cursor: Cursor, count: int) -> int:
    hits = 0
    for at in range(0, count, LANES):
        held = bits_at(cursor.bitmap, load(work.docs, at), lanes_below(count - at))
        store_chosen(work.found + hits, lane_numbers(at), held)
        hits = append(work.found_docs, hits, load(work.docs, at), held)
    for i in range(hits):
        work.ranks[i] = rank_of(cursor, work.found_docs[i])
        prefetch(cursor.data + cursor.starts[work.ranks[i] >> cursor.block_shift])
    return hits


@inner
def find_in_blocks(work: Work, cursor: Cursor, count: int) -> int:
    """Hits are noted in a word first: on some hosts, loads would wait for each store whose place is not yet known."""
    docs, found, hits, i = work.docs, work.found, 0, 0
    while i < count:
        block = cursor.block = block_for(cursor, cursor.block, docs[i])
        if block == cursor.blocks:
            break
        decode(work, cursor)
        run, held = popcount((load(docs, i) < cursor.last_docs[block] + 1) & lanes_below(count - i)), 0
        for lane in range(run):
            held |= is_decoded(cursor.docs, docs[i + lane]) << lane
        while held:
            found[hits], held = i + trailing_zeros(held), held & (held - 1)
            doc = work.found_docs[hits] = docs[found[hits]]
            work.ranks[hits] = (block << cursor.block_shift) + position_of(cursor.docs, doc)
            hits += 1
        i += run
    return hits


@inner
def find_among_candidates(work: Work, cursor: Cursor, count: int) -> int:
    """For a list shorter than the candidates, look up each posting instead."""
    docs, hits = work.docs, 0
    first = block_for(cursor, cursor.block, docs[0])
    for block in range(first, lesser(block_for(cursor, first, docs[count - 1]) + 1, cursor.blocks)):
        cursor.block = block
        decode(work, cursor)
        for position in range(position_of(cursor.docs, docs[0]), position_of(cursor.docs, docs[count - 1] + 1)):
            doc, at, span = cursor.docs[position], 0, count
            while span > 1:
                at += (span >> 1) * (docs[at + (span >> 1)] <= doc)
                span -= span >> 1
            work.found[hits], work.found_docs[hits] = at, doc
            work.ranks[hits] = (block << cursor.block_shift) + position
            hits += docs[at] == doc
    return hits


@inner
def find_candidates(work: Work, cursor: Cursor, count: int) -> int:
    """Look up the ascending candidates `work.docs` in a list, and return how many it holds.

    Their positions go to `work.found`, and they themselves to `work.found_docs`.
    """
    if cursor.dense:
        return find_in_bitmap(work, cursor, count)
    return (
        find_among_candidates(work, cursor, count) if count > cursor.postings else find_in_blocks(work, cursor, count)
    )


@inner
def probe(work: Work, cursor: Cursor, count: int) -> int:
    """As `find_candidates`, with their scores in `work.points`."""
    hits = find_candidates(work, cursor, count)
    score_found(work, cursor, hits)
    return hits


@inner
def gain_over_rivals(work: Work, i: int, rivalry: int, points: float) -> float:
    best = work.best_rivals[i] if work.rivalries[i] == rivalry else 0.0
    work.rivalries[i], work.best_rivals[i] = rivalry, greater(best, points)
    return greater(points - best, 0.0)


@inner
def score_candidates(work: Work, count: int) -> None:
    """Give the ascending candidates `work.docs` their whole scores, under the query's operator."""
    for i in range(count):
        work.scores[i], work.group_scores[i], work.matched[i], work.last_slots[i] = 0, 0, 0, NO_SLOT
        work.rivalries[i] = 0
    for c in range(work.count):
        cursor = work.cursors[c]
        clause = cursor.clause
        for hit in range(probe(work, cursor, count)):
            i, points = work.found[hit], work.points[hit]
            work.group_scores[i] += gain_over_rivals(work, i, clause.rivalry, points) if clause.rivalry else points
            if points > 0 and clause.slot > work.last_slots[i]:
                work.matched[i], work.last_slots[i] = work.matched[i] + 1, clause.slot
        if c + 1 == work.count or work.cursors[c + 1].clause.group != clause.group:
            for i in range(count):
                work.scores[i] += work.group_scores[i] if work.matched[i] >= clause.need else 0.0
                work.group_scores[i], work.matched[i], work.last_slots[i] = 0, 0, NO_SLOT
