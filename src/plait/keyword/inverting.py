"""Kernels that turn analysed text into each term's occurrences, and each document's sequence of terms."""

from plait.keyword.encoder import FIELD_BITS, FIELD_MASK
from plait.keyword.packing import write_varint
from plait.native.jit import kernel
from plait.native.memory import Bytes, Int32s, Int64s, Struct


class Text(Struct):
    """Everything that was added. A *value* is one string in one field of one document."""

    pieces: Int32s
    value_starts: Int64s
    value_labels: Int32s  # the occurrence that each of a value's terms becomes
    value_order: Int64s  # by label
    value_count: int
    piece_starts: Int64s
    piece_terms: Int32s
    piece_spans: Int32s  # how many of a piece's terms are in sequence


@kernel
def invert(text: Text, next_place: Int64s, occurrences: Int32s, write: bool) -> None:
    """One pass of a counting sort by term: count each term's occurrences, or write them."""
    for i in range(text.value_count):
        value = text.value_order[i]
        label = text.value_labels[value]
        for at in range(text.value_starts[value], text.value_starts[value + 1]):
            piece = text.pieces[at]
            for j in range(text.piece_starts[piece], text.piece_starts[piece + 1]):
                term = text.piece_terms[j]
                if write:
                    occurrences[next_place[term]] = label
                next_place[term] += 1


@kernel
def write_sequences(text: Text, field: int, codes: Int32s, out: Bytes, ends: Int32s) -> None:
    """As `phrases` reads them, after one zero. Notes where each document that has the field ends."""
    end = write_varint(out, 0)
    for i in range(text.value_count):
        value = text.value_order[i]
        if text.value_labels[value] & FIELD_MASK == field:
            for at in range(text.value_starts[value], text.value_starts[value + 1]):
                first = text.piece_starts[text.pieces[at]]
                for j in range(first, first + text.piece_spans[text.pieces[at]]):
                    end = write_varint(end, codes[text.piece_terms[j]])
            end = write_varint(end, 0)
            ends[text.value_labels[value] >> FIELD_BITS] = end - out
