"""Phrases. A field with positions keeps each document's terms in order, as varints of the terms' codes.

The commonest terms have the shortest codes. A phrase is then a string of bytes, looked for only in the
documents that hold all its terms. A zero ends each value, so no phrase spans two items of a list.
"""

from plait.keyword.intersection import BLOCKS_AT_A_TIME, intersect, rarest_first
from plait.keyword.kernels import open_query
from plait.keyword.packing import write_varint
from plait.keyword.structs import Clause, Model, Work
from plait.native.bits import shared_prefix
from plait.native.jit import inner, kernel
from plait.native.memory import Array, Bits, Bytes, Doubles, Int32s, Int64s, Struct
from plait.native.simd import LANES, lesser, load, prefetch, trailing_zeros

LOOK_AHEAD = 8


class Sequences(Struct):
    """Of one field, in one segment."""

    codes: Int32s  # of each term, in the dictionary's order
    text: Bytes
    starts: Int32s  # of each document's terms, and the end of the last


@inner
def holds_phrase(sequences: Sequences, doc: int, phrase: Bytes, size: int) -> bool:
    text, last_start = sequences.text, sequences.starts[doc + 1] - size
    for at in range(sequences.starts[doc], last_start + 1, LANES):
        ends_agree = (load(text, at) ^ phrase[0]) + (load(text, at + size - 1) ^ phrase[size - 1]) < 1
        while ends_agree:
            start, ends_agree = at + trailing_zeros(ends_agree), ends_agree & (ends_agree - 1)
            if start <= last_start and text[start - 1] < 128 and shared_prefix(text + start, phrase, size) == size:
                return True
    return False


@kernel
def mark_phrase(
    work: Work,
    model: Model,
    clauses: Array[Clause],
    count: int,
    terms: Bytes,
    weights: Doubles,
    order: Int64s,
    length: int,
    sequences: Sequences,
    phrase: Bytes,
    out: Bits,
) -> None:
    """Set the bit of each document in which the clauses' terms follow one another in this order."""
    if not open_query(work, model, 0, clauses, count, terms, weights) or work.count < count:
        return
    end = phrase
    for i in range(length):
        end = write_varint(end, sequences.codes[work.cursors[order[i]].term])
    rarest_first(work)
    for first in range(0, work.order[0].blocks, BLOCKS_AT_A_TIME):
        found = intersect(work, first, lesser(first + BLOCKS_AT_A_TIME, work.order[0].blocks))
        for i in range(found):
            prefetch(sequences.starts + work.docs[i])
        for i in range(-LOOK_AHEAD, found):
            if i + LOOK_AHEAD < found:
                prefetch(sequences.text + sequences.starts[work.docs[i + LOOK_AHEAD]])
                prefetch(sequences.text + (sequences.starts[work.docs[i + LOOK_AHEAD]] + 64))
            if i >= 0 and holds_phrase(sequences, work.docs[i], phrase, end - phrase):
                out[work.docs[i] >> 6] |= 1 << (work.docs[i] & 63)
