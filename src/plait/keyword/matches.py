"""Every document that matches a query, for totals, facets and sorting."""

from plait.keyword.cursor import block_for, decode, position_of
from plait.keyword.maxscore import WINDOW
from plait.keyword.scoring import score_candidates
from plait.keyword.statistics import in_any_lane
from plait.keyword.structs import Cursor, Work
from plait.native.bits import list_bits
from plait.native.jit import inner
from plait.native.memory import Bits
from plait.native.simd import lesser


@inner
def mark_window(work: Work, cursor: Cursor, low: int, high: int, marked: Bits) -> None:
    """Mark the documents in which the cursor's term is worth something. Bit 0 stands for `low`."""
    everywhere = cursor.lane_count == cursor.stored_lanes
    if cursor.dense and everywhere:
        for at in range((high - low + 63) >> 6):
            marked[at] |= cursor.bitmap[(low >> 6) + at]
        return
    first = block_for(cursor, cursor.block, low)
    for block in range(first, lesser(block_for(cursor, first, high - 1) + 1, cursor.blocks)):
        cursor.block = block
        decode(work, cursor)
        for i in range(position_of(cursor.docs, low), position_of(cursor.docs, high)):
            if everywhere or in_any_lane(cursor, (block << cursor.block_shift) + i):
                marked[(cursor.docs[i] - low) >> 6] |= 1 << (cursor.docs[i] & 63)
    cursor.block = first


@inner
def keep_matches(work: Work, allowed: Bits, doc_count: int) -> None:
    """Any term will do, unless there is an operator: then those that have one are scored by its rules."""
    marked = work.matching
    for low in range(0, doc_count, WINDOW):
        high = lesser(low + WINDOW, doc_count)
        window, words = allowed + (low >> 6), (high - low + 63) >> 6
        for index in range(work.count):
            if work.cursors[index].weight > 0:
                mark_window(work, work.cursors[index], low, high, marked)
        for at in range(words):
            window[at], marked[at] = window[at] & marked[at], 0
        if work.has_operator:
            count = list_bits(window, words, low, work.docs, work.found)
            score_candidates(work, count)
            for i in range(count):
                allowed[work.docs[i] >> 6] ^= (work.scores[i] == 0) << (work.docs[i] & 63)
