"""The documents that hold every term, found from the rarest term's list."""

from plait.keyword.cursor import block_size, decode, sort_by_priority
from plait.keyword.scoring import find_candidates, score_candidates
from plait.keyword.structs import Work
from plait.native.bits import has_bit
from plait.native.jit import inner
from plait.native.memory import Bits
from plait.native.topk import offer

BLOCKS_AT_A_TIME = 32


@inner
def rarest_first(work: Work) -> None:
    for index in range(work.count):
        work.order[index].priority = work.order[index].postings
    sort_by_priority(work)


@inner
def intersect(work: Work, first: int, end: int) -> int:
    """Put in `work.docs` the documents of these blocks of the first term in order that hold all the others."""
    rarest, count = work.order[0], 0
    for block in range(first, end):
        rarest.block = block
        decode(work, rarest)
        for i in range(block_size(rarest, block)):
            work.docs[count + i] = rarest.docs[i]
        count += block_size(rarest, block)
    for index in range(1, work.count):
        count = find_candidates(work, work.order[index], count) if count else 0
        for i in range(count):
            work.docs[i] = work.found_docs[i]
    return count


@inner
def has_few_matches(work: Work) -> bool:
    """Every term is required and one is rare, so that bounds would cost more than they save."""
    required, rare = True, False
    for index in range(work.count):
        required &= work.cursors[index].clause.required != 0
        rare |= work.cursors[index].blocks <= BLOCKS_AT_A_TIME
    return required and rare


@inner
def score_intersection(work: Work, allowed: Bits, first_address: int) -> None:
    rarest_first(work)
    count = intersect(work, 0, work.order[0].blocks)
    for index in range(work.count):
        work.cursors[index].block = 0
    decoded = work.blocks_decoded
    score_candidates(work, count)
    work.blocks_decoded = decoded  # they have been counted once
    for i in range(count):
        if not allowed or has_bit(allowed, work.docs[i]):
            offer(work.top, work.scores[i], first_address + work.docs[i])
