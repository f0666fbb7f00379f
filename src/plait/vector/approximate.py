"""Approximate search, which decides for each query how much to read.

Each round opens more lists, the most promising first, and scans the best of their blocks. A vector whose
rough hope reaches the floor gets a fine estimate, and one whose fine hope does is measured exactly at the
end. The search ends when its last rounds have hardly changed the result, so a query unlike the corpus, or
a filter that excludes its neighbourhood, simply takes more rounds.
"""

import numpy as np

from plait.native.bits import clear_words, has_bit
from plait.native.jit import inner
from plait.native.memory import Bits, Floats
from plait.native.simd import LANES, greater, lesser, prefetch
from plait.native.topk import replace_least
from plait.vector.estimates import (
    estimate_finely,
    open_list,
    rate_lists,
    request_fine,
    scan_block,
    slice_query,
    turn_query,
)
from plait.vector.exact import BATCH, measure_all, measure_batch
from plait.vector.shortlist import cut, drop_hopeless, take_best
from plait.vector.structs import Lists, Vectors, Work

FIRST_ROUND = 1000  # vectors, or this many for each result if that is more:
FIRST_ROUND_PER_RESULT = 10
GROWTH = 1.5
OPENED = 3  # blocks in open lists, for each that is scanned
SETTLED = 0.05  # the share of the result that the last two rounds may have changed
FINE_MARGIN = 2.0  # in standard errors
FLOOR_MARGIN = 0.5
FAR_OUTSIDE = 1e24  # a query this far from the data would overflow the estimates
BLOCKS_AHEAD, CODES_AHEAD = 8, 12  # requested from memory before they are needed


@inner
def as_estimate(work: Work, score: float) -> float:
    return work.offset + work.to_estimate * score if score > -np.inf else -np.inf


@inner
def trust_measured(work: Work) -> None:
    """Start the heap of cautious estimates again, from the exact scores so far."""
    for i in range(work.top.k):
        work.heap[i] = as_estimate(work, work.top.heap[i])
    work.heap[work.top.k], work.floor = np.inf, work.heap[0]


@inner
def first_unmeasured(work: Work, vectors: Vectors, count: int) -> int:
    """An object in pieces is measured once and whole: put its first vector in the batch for any of them."""
    kept = 0
    for i in range(count):
        doc = vectors.docs[work.batch[i]]
        work.batch[kept] = vectors.numbers[doc]
        kept += 1 - has_bit(work.measured, doc)
        work.measured[doc >> 6] |= 1 << (doc & 63)
    return kept


@inner
def measure_vectors(work: Work, vectors: Vectors, count: int) -> None:
    measure_batch(work, vectors, first_unmeasured(work, vectors, count) if vectors.has_pieces else count)


@inner
def measure_shortlist(work: Work, vectors: Vectors) -> None:
    """The most hopeful first: they raise the floor, and most of the rest then fall below it."""
    wanted = work.top.k
    while work.fine.count:
        count = take_best(work.fine, wanted, work.batch)
        for i in range(count):
            work.batch[i] = vectors.lists.members[work.batch[i]]
        measure_vectors(work, vectors, count)
        drop_hopeless(work.fine, as_estimate(work, work.top.floor))
        wanted = greater(work.fine.count >> 1, 32)
    trust_measured(work)


@inner
def refine(work: Work, vectors: Vectors, count: int) -> None:
    """Move those of the batch that are still hopeful to the fine shortlist."""
    lists, fine = vectors.lists, work.fine
    for i in range(-CODES_AHEAD, count):
        if i + CODES_AHEAD < count:
            request_fine(lists, work.batch[i + CODES_AHEAD])
        if i >= 0:
            estimate, error = estimate_finely(work, lists, work.batch[i])
            hope, cautious = estimate + FINE_MARGIN * error, estimate - FLOOR_MARGIN * error
            fine.hopes[fine.count], fine.slots[fine.count] = hope, work.batch[i]
            fine.count += hope >= work.floor
            work.entered += cautious > work.floor
            if cautious > work.floor and not vectors.has_pieces:  # k pieces may be fewer than k objects
                replace_least(work.heap, work.top.k, cautious)
                work.floor = work.heap[0]


@inner
def refine_shortlist(work: Work, vectors: Vectors) -> None:
    wanted = greater(2 * work.top.k, 64)
    while work.rough.count:
        refine(work, vectors, take_best(work.rough, wanted, work.batch))
        if vectors.has_pieces or work.fine.count >= BATCH:
            measure_shortlist(work, vectors)
        drop_hopeless(work.rough, work.floor)
        wanted *= 2


@inner
def open_lists(work: Work, lists: Lists, least: float, below: float) -> None:
    """Those whose promise is in this range."""
    count = 0
    for number in range(lists.count):
        work.chosen[count] = number
        count += (least <= work.promise[number]) & (work.promise[number] < below)
    for i in range(count):
        open_list(work, lists, work.chosen[i], work.chosen[lesser(i + BLOCKS_AHEAD, count - 1)])


@inner
def scan_blocks(work: Work, vectors: Vectors, allowed: Bits, wanted: int) -> int:
    """The most promising of those that wait. Returns about how many vectors they have that are allowed."""
    lists, count, seen = vectors.lists, take_best(work.blocks, wanted, work.chosen), 0
    for i in range(count):
        block, later = work.chosen[i], work.chosen[lesser(i + BLOCKS_AHEAD, count - 1)]
        scan_block(work, lists, allowed, block, later)
        if allowed:
            prefetch(lists.member_docs + later * LANES)
        seen += LANES * has_bit(allowed, lists.member_docs[block * LANES]) if allowed else LANES
        if work.rough.count >= BATCH - 2 * LANES:
            refine_shortlist(work, vectors)
    refine_shortlist(work, vectors)
    return seen


@inner
def scan_rounds(work: Work, vectors: Vectors, allowed: Bits, share: float) -> None:
    lists, k = vectors.lists, work.top.k
    scanned, wanted = 0.0, greater(work.effort * greater(FIRST_ROUND, FIRST_ROUND_PER_RESULT * k), 2.0 * k)
    previous_bar, seen, seen_at_check, entered_before, found = np.inf, 0, 0, k, work.top.count
    work.entered, work.blocks.count = 0, 0
    while previous_bar > -np.inf or work.blocks.count:
        bar = cut(work.promise, lists.count, int(OPENED * wanted * lists.count / vectors.count) + 1)
        open_lists(work, lists, bar, previous_bar)
        seen += scan_blocks(work, vectors, allowed, int(wanted - scanned) // LANES)
        previous_bar, scanned, wanted = lesser(bar, previous_bar), wanted, wanted * GROWTH
        # Blocks with little that is allowed say nothing about what remains, so they do not end a round.
        if seen > 2 * k and seen >= (1 + GROWTH) / 2 * seen_at_check:
            found += work.entered
            if entered_before + work.entered <= SETTLED / work.effort * share * lesser(k, found):
                return
            seen_at_check, entered_before, work.entered = seen, work.entered, 0


@inner
def search_lists(work: Work, vectors: Vectors, allowed: Bits, query: Floats, share: float) -> None:
    """`share` is this segment's part of all the vectors, and so of the misses that can be afforded."""
    lists = vectors.lists
    turn_query(work, lists, query)
    if not work.square < FAR_OUTSIDE:
        measure_all(work, vectors, allowed)
        return
    slice_query(work, lists.space.padded_width)
    rate_lists(work, lists)
    clear_words(work.measured, 0, vectors.doc_count if vectors.has_pieces else 0)
    for i in range(lists.stray_count):
        work.batch[0] = lists.strays[i]
        measure_vectors(work, vectors, has_bit(allowed, vectors.docs[lists.strays[i]]) if allowed else 1)
    trust_measured(work)
    scan_rounds(work, vectors, allowed, share)
    drop_hopeless(work.fine, work.floor)
    measure_shortlist(work, vectors)
