"""How many live documents hold a term.

A list knows how many postings it has, but not how many have since been deleted. That is counted when a
query first asks. A long list keeps the answer in a counter, with the number of deletions it covers,
so that later queries look only at the deletions since. Nothing is stored, so nothing can drift.
"""

from plait.keyword.cursor import block_for, block_size, decode, position_of, rank_of
from plait.keyword.scoring import frequency_at
from plait.keyword.structs import Cursor, Segment, Work
from plait.native.bits import has_bit
from plait.native.jit import inner
from plait.native.simd import popcount

LOW_HALF = 2**32 - 1  # a counter is one word, so threads can share it: deletions covered, above postings lost
LOOKUP_COST = 32  # finding one document takes about as long as testing this many postings


@inner
def in_lane(cursor: Cursor, rank: int, one_lane: bool) -> bool:
    return not one_lane or frequency_at(cursor, cursor.lanes[0], rank) > 0


@inner
def in_any_lane(cursor: Cursor, rank: int) -> bool:
    """Of those that are searched, in a list with several."""
    found = False
    for index in range(cursor.lane_count):
        found |= frequency_at(cursor, cursor.lanes[index], rank) > 0
    return found


@inner
def holds(work: Work, cursor: Cursor, doc: int, one_lane: bool) -> bool:
    if cursor.dense:
        return has_bit(cursor.bitmap, doc) == 1 and in_lane(cursor, rank_of(cursor, doc), one_lane)
    cursor.block = block_for(cursor, 0, doc)
    if cursor.block == cursor.blocks:
        return False
    decode(work, cursor)
    position = position_of(cursor.docs, doc)
    return cursor.docs[position] == doc and in_lane(cursor, (cursor.block << cursor.block_shift) + position, one_lane)


@inner
def count_lost(work: Work, cursor: Cursor, segment: Segment, one_lane: bool) -> int:
    lost = 0
    if cursor.dense and not one_lane:
        for at in range((segment.doc_count + 63) >> 6):
            lost += popcount(cursor.bitmap[at] & ~segment.live[at])
        return lost
    for block in range(cursor.blocks):
        cursor.block = block
        decode(work, cursor)
        for i in range(block_size(cursor, block)):
            deleted = 1 - has_bit(segment.live, cursor.docs[i])
            lost += deleted & in_lane(cursor, (block << cursor.block_shift) + i, one_lane)
    return lost


@inner
def count_holders(work: Work, cursor: Cursor, segment: Segment, by_field: bool) -> int:
    """Live documents with the term in any field, or else in the cursor's only searched field."""
    if by_field and cursor.lane_count == 0:
        return 0
    one_lane = by_field and cursor.stored_lanes > 1
    postings = cursor.lanes[0].postings if one_lane else cursor.postings
    if segment.deleted_count == 0:
        return postings
    if cursor.blocks == 1:
        return postings - count_lost(work, cursor, segment, one_lane)

    counter = cursor.counters + (1 + cursor.lanes[0].position if one_lane else 0)
    state = counter[0]
    covered, lost = state >> 32, state & LOW_HALF
    if 0 <= (segment.deleted_count - covered) * LOOKUP_COST <= cursor.postings:
        for i in range(covered, segment.deleted_count):
            lost += holds(work, cursor, segment.deleted[i], one_lane)
    else:
        lost = count_lost(work, cursor, segment, one_lane)
    if segment.deleted_count > covered:
        counter[0] = segment.deleted_count << 32 | lost
    return postings - lost
