"""Write posting lists, as `layout` describes them, from each term's occurrences."""

import numpy as np

from plait.keyword.layout import BLOCK_SIZE, FAR_SHIFT, LADDER, RUNGS, bitmap_places, code_above, impact, is_dense
from plait.keyword.lengths import FieldLengths, length_of
from plait.keyword.packing import pack, packed_size, write_varint
from plait.native.jit import inner, kernel
from plait.native.memory import (
    Bits,
    Bytes,
    Int32s,
    Int64s,
    Ptr,
    References,
    Struct,
    UInt16s,
    as_int32s,
    as_uint16s,
)
from plait.native.simd import greater, popcount

FIELD_BITS = 10  # an occurrence is a document's number above a field's
FIELD_MASK = 2**FIELD_BITS - 1
BIN_SHIFT = 5  # the ladder comes from a histogram of impact codes, this much coarser
BINS = 2 ** (16 - BIN_SHIFT)
OVERRUN = 64  # readers and `pack` touch this many bytes past what they use


class Encoder(Struct):
    occurrences: Int32s  # by term, then document, then field
    term_starts: Int64s
    term_count: int
    fields: Ptr[FieldLengths]
    doc_count: int
    block_size: int
    list_starts: Int64s
    counters: int  # so far
    # The list being written:
    postings: int
    lanes: int
    lane_fields: Int32s
    field_lanes: Int32s
    field_postings: Int32s
    histograms: Int32s
    # The block being written:
    docs: Int32s
    frequencies: Int32s  # BLOCK_SIZE for each lane


@inner
def survey(encoder: Encoder, term: int) -> None:
    """Count the term's postings, and give each of its fields a lane, in field order."""
    for lane in range(encoder.lanes):
        encoder.field_postings[encoder.lane_fields[lane]] = 0
    postings, lanes, previous = 0, 0, -1
    for i in range(encoder.term_starts[term], encoder.term_starts[term + 1]):
        occurrence = encoder.occurrences[i]
        field = occurrence & FIELD_MASK
        if encoder.field_postings[field] == 0:
            at = lanes
            while at > 0 and encoder.lane_fields[at - 1] > field:
                encoder.lane_fields[at] = encoder.lane_fields[at - 1]
                at -= 1
            encoder.lane_fields[at] = field
            lanes += 1
        encoder.field_postings[field] += occurrence != previous
        postings += occurrence >> FIELD_BITS != previous >> FIELD_BITS
        previous = occurrence
    encoder.postings, encoder.lanes = postings, lanes
    for lane in range(lanes):
        encoder.field_lanes[encoder.lane_fields[lane]] = lane


@inner
def gather_block(encoder: Encoder, at: int, end: int) -> tuple[int, int]:
    """Tally the next block's documents and frequencies. Returns their number and the next occurrence."""
    count, previous = 0, -1
    while at < end:
        occurrence = encoder.occurrences[at]
        if occurrence >> FIELD_BITS != previous:
            if count == encoder.block_size:
                break
            previous = encoder.docs[count] = occurrence >> FIELD_BITS
            count += 1
        encoder.frequencies[encoder.field_lanes[occurrence & FIELD_MASK] * BLOCK_SIZE + count - 1] += 1
        at += 1
    return count, at


@inner
def measure_lane(encoder: Encoder, lane: int, count: int) -> int:
    """The code of the block's greatest impact in this lane. Adds every impact to the lane's histogram."""
    field, peak = encoder.fields[encoder.lane_fields[lane]], 0
    for i in range(count):
        frequency = encoder.frequencies[lane * BLOCK_SIZE + i]
        if frequency:
            code = code_above(impact(frequency, length_of(field, encoder.docs[i]), field.base, field.slope))
            peak = greater(peak, code)
            if encoder.postings > encoder.block_size:
                encoder.histograms[lane * BINS + ((code - 1) >> BIN_SHIFT)] += 1
    return peak


@inner
def write_block(encoder: Encoder, out: Bytes, count: int, previous_doc: int, dense: bool) -> Bytes:
    widths, docs, gaps = out, encoder.docs, 0 if dense else count - 1  # the last id is stored already
    for i in range(gaps):
        docs[i], previous_doc = docs[i] - previous_doc - 1, docs[i]
    out += 1 + encoder.lanes
    widths[0] = pack(out, docs, gaps)
    out += packed_size(gaps, widths[0])
    for lane in range(encoder.lanes):
        frequencies = encoder.frequencies + lane * BLOCK_SIZE
        for i in range(count):
            frequencies[i] -= encoder.lanes == 1  # a lone lane has no zeros
        widths[1 + lane] = pack(out, frequencies, count)
        out += packed_size(count, widths[1 + lane])
        for i in range(count):
            frequencies[i] = 0
    return out


@inner
def write_ladder(ladder: UInt16s, histogram: Int32s) -> None:
    rung, reached = 0, 0
    for level in range(BINS - 1, -1, -1):
        reached += histogram[level]
        histogram[level] = 0
        while rung < RUNGS and reached >= LADDER[rung]:
            ladder[rung] = level << BIN_SHIFT
            rung += 1


@inner
def write_ranks(words: Bits, doc_count: int, near: UInt16s, far: Int32s) -> None:
    rank = 0
    for doc in range(0, doc_count, 128):
        if doc % (1 << FAR_SHIFT) == 0:
            far[doc >> FAR_SHIFT] = rank
        near[doc >> 7] = rank - far[doc >> FAR_SHIFT]
        rank += popcount(words[doc >> 6]) + popcount(words[(doc >> 6) + 1])


@inner
def write_header(encoder: Encoder, out: Bytes) -> Bytes:
    out = write_varint(write_varint(out, encoder.postings), encoder.lanes)
    for lane in range(encoder.lanes):
        out = write_varint(out, encoder.lane_fields[lane])
        if encoder.lanes > 1:
            out = write_varint(out, encoder.field_postings[encoder.lane_fields[lane]])
    if encoder.postings > encoder.block_size:
        out = write_varint(out, encoder.counters)
        encoder.counters += 1 + encoder.lanes
    return out


@inner
def write_list(encoder: Encoder, term: int, out: Bytes) -> Bytes:
    """Write the surveyed term into zeroed memory, and return the end."""
    lanes, blocks = encoder.lanes, (encoder.postings - 1) // encoder.block_size + 1
    several, dense = blocks > 1, is_dense(encoder.postings, blocks, encoder.doc_count)
    ladders = write_header(encoder, out)
    starts = ladders + 2 * lanes * RUNGS * several
    last_docs = starts + 4 * blocks * several
    peaks = last_docs + 4 * blocks
    words, near_ranks, far_ranks, first_block = bitmap_places(peaks + 2 * lanes * blocks, encoder.doc_count * dense)

    out, at, previous_doc = first_block, encoder.term_starts[term], -1
    for block in range(blocks):
        count, at = gather_block(encoder, at, encoder.term_starts[term + 1])
        if several:
            as_int32s(starts)[block] = out - first_block
        for lane in range(lanes):
            as_uint16s(peaks)[lane * blocks + block] = measure_lane(encoder, lane, count)
        for i in range(count * dense):
            words[encoder.docs[i] >> 6] |= 1 << (encoder.docs[i] & 63)
        out = write_block(encoder, out, count, previous_doc, dense)
        previous_doc = as_int32s(last_docs)[block] = encoder.docs[count - 1]
    write_ranks(words, encoder.doc_count * dense, near_ranks, far_ranks)
    for lane in range(lanes * several):
        write_ladder(as_uint16s(ladders) + lane * RUNGS, encoder.histograms + lane * BINS)
    return out


@kernel
def write_lists(encoder: Encoder, term: int, out: Bytes, room: int) -> tuple[int, int]:
    """Write lists from `term` on while they surely fit. Returns the next term, and the room that it needs."""
    end = out
    while term < encoder.term_count:
        survey(encoder, term)
        needed = (encoder.lanes + 1) * (10 * encoder.postings + 2 * RUNGS + OVERRUN)
        if needed > room - (end - out):
            return term, needed
        start, end = end, write_list(encoder, term, end)
        encoder.list_starts[term + 1] = encoder.list_starts[term] + (end - start)
        term += 1
    return term, 0


@kernel
def counters_used(encoder: Encoder) -> int:
    return encoder.counters


def encode_postings(
    occurrences: np.ndarray, term_starts: np.ndarray, fields: list[FieldLengths], doc_count: int, block_size: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Every list's bytes, where each starts, and how many counters the lists name."""
    term_count, lanes = len(term_starts) - 1, len(fields)
    list_starts = np.zeros(term_count + 1, np.int64)
    encoder = Encoder(
        occurrences=occurrences,
        term_starts=term_starts,
        term_count=term_count,
        fields=References(fields),
        doc_count=doc_count,
        block_size=block_size,
        list_starts=list_starts,
        lane_fields=np.zeros(lanes, np.int32),
        field_lanes=np.zeros(lanes, np.int32),
        field_postings=np.zeros(lanes, np.int32),
        histograms=np.zeros(lanes * BINS, np.int32),
        docs=np.zeros(BLOCK_SIZE, np.int32),
        frequencies=np.zeros(lanes * BLOCK_SIZE, np.int32),
    )
    chunks, term, needed = [], 0, 0
    while term < term_count:
        chunk, first = np.zeros(needed + len(occurrences) + 4096, np.uint8), term
        term, needed = write_lists(encoder, first, chunk, len(chunk))
        chunks.append(chunk[: list_starts[term] - list_starts[first]])
    return np.concatenate([*chunks, np.zeros(OVERRUN, np.uint8)]), list_starts, counters_used(encoder)
