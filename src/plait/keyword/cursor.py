"""Open a posting list, move through its blocks and decode them."""

from plait.keyword import trace
from plait.keyword.dictionary import find_list
from plait.keyword.layout import BLOCK_SIZE, FAR_SHIFT, NO_MORE_DOCS, RUNGS, bitmap_places, is_dense
from plait.keyword.lengths import FieldLengths
from plait.keyword.packing import packed_size, read_varint, unpack
from plait.keyword.structs import Clause, Cursor, Lane, Model, Segment, Work
from plait.native.bits import list_word
from plait.native.jit import inner
from plait.native.memory import Bits, Bytes, Int32s, as_int32s, as_uint16s
from plait.native.simd import (
    LANES,
    greater,
    ints,
    last_lane,
    lesser,
    load,
    popcount,
    prefetch,
    running_sum,
    store,
    trailing_zeros,
)

# After a decoded block and what decoding may write past it: the last of each LANES, and a lone block's start.
SUMMARY = BLOCK_SIZE + 64
DOCS_ROOM = SUMMARY + 2 * LANES
MARGIN = 1 + 1e-9  # far above rounding error: a bound rounded down could prune a true hit


@inner
def open_lane(lane: Lane, field: FieldLengths, weight: float, model: Model) -> None:
    lane.field, lane.weight, lane.base, lane.slope = field, weight, model.base, model.slopes[field.number]
    # A norm is base + slope * length, so two norms differ by no more than their terms do.
    by_base, by_slope = field.base / lane.base, field.slope / lane.slope
    lane.most = weight * greater(by_base, by_slope) * MARGIN
    lane.least = weight * lesser(by_base, by_slope) / MARGIN


@inner
def open_cursor(cursor: Cursor, model: Model, segment: Segment, clause: Clause, term: Bytes) -> bool:
    """Read the header of the clause's list, if the segment has the term in a field that is searched."""
    scope = model.scopes[clause.scope]
    if scope.analyzer >= segment.index_count:
        return False
    index = segment.indexes[scope.analyzer]
    if not index:
        return False
    start, cursor.term = find_list(index.dictionary, term, clause.term_size)
    if start < 0:
        return False
    postings, at = read_varint(index.postings + start)
    lanes, at = read_varint(at)
    blocks, searched = ((postings - 1) >> index.block_shift) + 1, 0
    for position in range(lanes):
        lane = cursor.lanes[searched]
        number, at = read_varint(at)
        lane.position, lane.postings = position, postings
        if lanes > 1:
            lane.postings, at = read_varint(at)
        field = index.fields[number]
        open_lane(lane, field, scope.weights[field.number], model)
        searched += lane.weight > 0

    ladders, cursor.starts = as_uint16s(at), cursor.docs + (DOCS_ROOM - 1)
    if blocks > 1:
        counter, at = read_varint(at)
        ladders, cursor.counters = as_uint16s(at), index.counters + counter
        cursor.starts = as_int32s(at + 2 * lanes * RUNGS)
        at += 2 * lanes * RUNGS + 4 * blocks
    cursor.last_docs = as_int32s(at)
    at += 4 * blocks
    for i in range(searched):
        lane = cursor.lanes[i]
        lane.ladder, lane.peaks = ladders + lane.position * RUNGS, as_uint16s(at) + lane.position * blocks
    at += 2 * lanes * blocks
    cursor.dense = is_dense(postings, blocks, segment.doc_count)
    cursor.bitmap, cursor.near_ranks, cursor.far_ranks, cursor.data = bitmap_places(
        at, segment.doc_count * cursor.dense
    )

    cursor.clause, cursor.k1, cursor.postings, cursor.blocks = clause, model.k1, postings, blocks
    cursor.block_shift, cursor.stored_lanes, cursor.lane_count = index.block_shift, lanes, searched
    cursor.block, cursor.mark, cursor.window_end, cursor.decoded, cursor.scored = 0, 0, 0, -1, -1
    return True


@inner
def sort_by_priority(work: Work) -> None:
    """Shell-sort them, the least first. They are mostly few, and in order already, but a prefix brings a thousand."""
    gap = greater(work.count >> 3, 2)
    while gap > 1:
        gap = gap // 3 | 1
        for index in range(gap, work.count):
            cursor, at = work.order[index], index
            while at >= gap and work.order[at - gap].priority > cursor.priority:
                work.order[at] = work.order[at - gap]
                at -= gap
            work.order[at] = cursor


@inner
def block_for(cursor: Cursor, block: int, doc: int) -> int:
    """The first block from `block` on that does not end before `doc`, or the number of blocks."""
    while block < cursor.blocks:
        reached = load(cursor.last_docs, block) >= doc
        if reached:
            return lesser(block + trailing_zeros(reached), cursor.blocks)
        block += LANES
    return cursor.blocks


@inner
def block_size(cursor: Cursor, block: int) -> int:
    return lesser(cursor.postings - (block << cursor.block_shift), 1 << cursor.block_shift)


@inner
def read_bitmap(bitmap: Bits, first: int, count: int, docs: Int32s) -> None:
    at = first >> 6
    listed = list_word(bitmap[at] & (-1 << (first & 63)), at << 6, docs)
    while listed < count:
        at += 1
        listed += list_word(bitmap[at], at << 6, docs + listed)


@inner
def decode(work: Work, cursor: Cursor) -> None:
    """Put the current block's documents in `cursor.docs`, then NO_MORE_DOCS to beyond BLOCK_SIZE."""
    block, docs = cursor.block, cursor.docs
    if cursor.decoded == block:
        return
    count, previous = block_size(cursor, block), cursor.last_docs[block - 1] if block else -1
    if cursor.dense:
        read_bitmap(cursor.bitmap, previous + 1, count, docs)
    else:
        header = cursor.data + cursor.starts[block]
        for line in range(2, 6):  # most likely the blocks that are needed next
            prefetch(header + 64 * line)
        unpack(header + 1 + cursor.stored_lanes, header[0], count - 1, docs)
        before = ints(previous)
        for i in range(0, count - 1, LANES):
            advance = running_sum(load(docs, i) + 1)
            store(docs, i, before + advance)
            before += last_lane(advance)
        docs[count - 1] = cursor.last_docs[block]
    for i in range(count, BLOCK_SIZE + 1, LANES):
        store(docs, i, ints(NO_MORE_DOCS))
    store(docs, SUMMARY, ints(NO_MORE_DOCS))
    for i in range(BLOCK_SIZE // LANES):
        docs[SUMMARY + i] = docs[i * LANES + LANES - 1]
    cursor.decoded = block
    work.blocks_decoded += 1
    trace.note_term(work, trace.DECODED, cursor, block, 0.0)


@inner
def position_of(docs: Int32s, doc: int) -> int:
    """How many of a decoded block's documents come before `doc`. Counting beats a binary search."""
    passed = LANES * popcount(load(docs, SUMMARY) < doc)
    return passed + popcount(load(docs, passed) < doc)


@inner
def is_decoded(docs: Int32s, doc: int) -> bool:
    """Whether a decoded block has `doc`."""
    return (load(docs, LANES * popcount(load(docs, SUMMARY) < doc)) ^ doc < 1) != 0


@inner
def rank_of(cursor: Cursor, doc: int) -> int:
    """How many postings of a dense list come before `doc`."""
    word = doc >> 6
    earlier_word = popcount(cursor.bitmap[word & ~1]) * (word & 1)
    before_pair = cursor.far_ranks[doc >> FAR_SHIFT] + cursor.near_ranks[doc >> 7]
    return before_pair + earlier_word + popcount(cursor.bitmap[word] & ((1 << (doc & 63)) - 1))


@inner
def find_frequencies(cursor: Cursor, lane: Lane, block: int) -> tuple[Bytes, int]:
    """A lane's packed frequencies in one block, and their width."""
    widths, count = cursor.data + cursor.starts[block], block_size(cursor, block)
    data = widths + 1 + cursor.stored_lanes + packed_size(count - 1, widths[0])
    for earlier in range(lane.position):
        data += packed_size(count, widths[1 + earlier])
    return data, widths[1 + lane.position]
