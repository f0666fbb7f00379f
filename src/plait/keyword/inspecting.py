"""Kernels that show what a posting list holds, for explanations and the lab."""

from plait.keyword.cursor import open_cursor
from plait.keyword.kernels import next_cursor
from plait.keyword.layout import code_value, impact
from plait.keyword.lengths import length_of
from plait.keyword.scoring import bound_blocks, find_candidates, frequency_at
from plait.keyword.structs import Clause, Model, Work
from plait.native.jit import brief_kernel, kernel
from plait.native.memory import Bytes, Doubles
from plait.native.topk import DOC_BITS, DOC_MASK

FIELD_FACTS, BLOCK_FACTS = 4, 3


@brief_kernel
def describe_fields(work: Work, model: Model, clause: Clause, term: Bytes, address: int, out: Doubles) -> int:
    """For each searched field in which a document has the term: its number, frequency, length and weighted impact."""
    work.count, count = 0, 0
    cursor, doc = next_cursor(work, 0), address & DOC_MASK
    work.docs[0] = doc
    if open_cursor(cursor, model, model.segments[address >> DOC_BITS], clause, term):
        for index in range(cursor.lane_count if find_candidates(work, cursor, 1) else 0):
            lane, facts = cursor.lanes[index], out + count * FIELD_FACTS
            frequency = frequency_at(cursor, lane, work.ranks[0]) + (cursor.stored_lanes == 1)
            length = length_of(lane.field, doc)
            facts[0], facts[1], facts[2] = lane.field.number, frequency, length
            facts[3] = lane.weight * impact(frequency, length, lane.base, lane.slope)
            count += frequency > 0
    return count


@kernel
def describe_blocks(
    work: Work, model: Model, clause: Clause, term: Bytes, weight: float, out: Doubles
) -> tuple[int, int, bool]:
    """Each block's last document, greatest impact and bound, in the first segment and field.

    Returns how many blocks there are, the term's number, and whether its ids are a bitmap.
    """
    work.count = 0
    cursor = next_cursor(work, 0)
    if not open_cursor(cursor, model, model.segments[0], clause, term):
        return 0, -1, False
    cursor.weight = weight
    for block in range(cursor.blocks):
        facts = out + block * BLOCK_FACTS
        facts[0], facts[1] = cursor.last_docs[block], code_value(cursor.lanes[0].peaks[block])
        facts[2] = bound_blocks(cursor, block, block + 1)
    return cursor.blocks, cursor.term, cursor.dense
