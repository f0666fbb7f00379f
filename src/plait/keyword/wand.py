"""Document-at-a-time search: exhaustive, WAND (Broder et al., 2003) and BlockMax WAND (Ding and Suel, 2011)."""

from plait.keyword import trace
from plait.keyword.cursor import block_for, decode, position_of
from plait.keyword.layout import NO_MORE_DOCS
from plait.keyword.scoring import bound_blocks, score_candidates, score_found
from plait.keyword.structs import Cursor, Work
from plait.native.bits import has_bit
from plait.native.jit import inner
from plait.native.memory import Bits
from plait.native.simd import lesser


@inner
def seek(work: Work, cursor: Cursor, target: int) -> None:
    """Move to the first document that is not before `target`."""
    cursor.block = block_for(cursor, cursor.block, target)
    if cursor.block == cursor.blocks:
        cursor.doc = NO_MORE_DOCS
        return
    decode(work, cursor)
    cursor.position = position_of(cursor.docs, target)
    cursor.doc = cursor.docs[cursor.position]


@inner
def advance(work: Work, index: int, target: int) -> None:
    """Seek one cursor, and keep `work.order` sorted by document from it on."""
    cursor = work.order[index]
    seek(work, cursor, target)
    trace.note_term(work, trace.MOVED, cursor, cursor.doc, 0.0)
    while index + 1 < work.count and work.order[index + 1].doc < cursor.doc:
        work.order[index] = work.order[index + 1]
        index += 1
    work.order[index] = cursor


@inner
def find_pivot(work: Work, floor: float) -> int:
    """The last cursor on the first document whose terms' bounds could reach `floor`, or -1."""
    reach = 0.0
    for index in range(work.count):
        cursor = work.order[index]
        if cursor.doc == NO_MORE_DOCS:
            break
        reach += cursor.bound
        last_on_doc = index + 1 == work.count or work.order[index + 1].doc != cursor.doc
        if last_on_doc and reach >= floor and index + 1 >= work.need:
            trace.note(work, trace.PIVOT, cursor.doc, reach)
            return index
    return -1


@inner
def bound_pivot_blocks(work: Work, pivot: int) -> float:
    """Mark the block of each cursor that would hold the pivot, without decoding it, and sum their bounds."""
    doc, reach = work.order[pivot].doc, 0.0
    for index in range(pivot + 1):
        cursor = work.order[index]
        if cursor.mark < cursor.blocks and cursor.last_docs[cursor.mark] < doc:
            cursor.mark = block_for(cursor, cursor.mark, doc)
            cursor.mark_bound = bound_blocks(cursor, cursor.mark, lesser(cursor.mark + 1, cursor.blocks))
        reach += cursor.mark_bound
        trace.note_term(work, trace.WEIGHED, cursor, cursor.mark, cursor.mark_bound)
    return reach


@inner
def past_pivot_blocks(work: Work, pivot: int) -> int:
    """The first document at which the marked blocks' bounds stop applying."""
    target = work.order[pivot + 1].doc if pivot + 1 < work.count else NO_MORE_DOCS
    for index in range(pivot + 1):
        cursor = work.order[index]
        if cursor.mark < cursor.blocks:
            target = lesser(target, cursor.last_docs[cursor.mark] + 1)
    trace.note(work, trace.RULED_OUT, target, 0.0)
    return target


@inner
def strongest_before(work: Work, doc: int) -> int:
    """Of the cursors that stand before `doc`, the one with the greatest bound: it will jump furthest."""
    best, index = 0, 1
    while index < work.count and work.order[index].doc < doc:
        if work.order[index].bound > work.order[best].bound:
            best = index
        index += 1
    return best


@inner
def score_pivot(work: Work, pivot: int) -> float:
    doc, score = work.order[pivot].doc, 0.0
    if work.constrained:
        work.docs[0] = doc
        score_candidates(work, 1)
        return work.scores[0]
    for index in range(pivot + 1):
        cursor = work.order[index]
        work.found_docs[0], work.ranks[0] = doc, (cursor.block << cursor.block_shift) + cursor.position
        score_found(work, cursor, 1)
        score += work.points[0]
    return score


@inner
def walk(work: Work, allowed: Bits, first_address: int, use_list_bounds: bool, use_block_bounds: bool) -> None:
    for index in range(work.count - 1, -1, -1):
        cursor = work.order[index]
        cursor.bound, cursor.mark_bound = bound_blocks(cursor, 0, cursor.blocks), bound_blocks(cursor, 0, 1)
        advance(work, index, 0)

    while True:
        pivot = find_pivot(work, work.top.floor if use_list_bounds else 0.0)
        if pivot < 0:
            return
        doc = work.order[pivot].doc
        if use_block_bounds and bound_pivot_blocks(work, pivot) < work.top.floor:
            advance(work, strongest_before(work, doc + 1), past_pivot_blocks(work, pivot))
        elif work.order[0].doc < doc:
            advance(work, strongest_before(work, doc), doc)
        else:
            if not allowed or has_bit(allowed, doc):
                trace.collect(work, score_pivot(work, pivot), first_address, doc)
            for index in range(pivot, -1, -1):
                advance(work, index, doc + 1)
