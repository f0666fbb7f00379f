"""Bitmaps and byte strings, in kernels and in NumPy."""

import numpy as np

from plait.native.jit import brief_kernel, inner
from plait.native.memory import Bits, Bytes, Int32s
from plait.native.simd import (
    LANES,
    IntVec,
    add_products,
    ints,
    lesser,
    popcount,
    settle,
    store_chosen,
    store_positions,
    trailing_zeros,
)

FEW_BITS = 6
# For each byte, the positions of its set bits, a byte each.
BYTE_POSITIONS = np.array(
    [int.from_bytes(bytes(bit for bit in range(8) if byte >> bit & 1), "little") for byte in range(256)], np.int64
)


def empty_bitmap(size: int) -> np.ndarray:
    return np.zeros(size // 64 + 1, np.uint64)


def invert(bitmap: np.ndarray, size: int) -> np.ndarray:
    """In place. The bits past `size` stay clear."""
    np.invert(bitmap, out=bitmap)
    bitmap[-1] &= (1 << size % 64) - 1
    return bitmap


def full_bitmap(size: int) -> np.ndarray:
    return invert(empty_bitmap(size), size)


def to_bitmap(flags: np.ndarray) -> np.ndarray:
    words = empty_bitmap(len(flags))
    words.view(np.uint8)[: (len(flags) + 7) // 8] = np.packbits(flags, bitorder="little")
    return words


def to_flags(bitmap: np.ndarray) -> np.ndarray:
    return np.unpackbits(bitmap.view(np.uint8), bitorder="little").view(bool)


@inner
def has_bit(bits: Bits, index: int) -> int:
    return (bits[index >> 6] >> (index & 63)) & 1


@inner
def lanes_below(count: int) -> int:
    return (1 << lesser(count, LANES)) - 1


@inner
def append(out: Int32s, count: int, lanes: IntVec, mask: int) -> int:
    """The lanes whose bits are set, and then junk. Returns the new count."""
    store_chosen(out + count, lanes, mask)
    return count + popcount(mask)


@inner
def clear_words(bits: Bits, low: int, high: int) -> None:
    """Those that span [low, high)."""
    for at in range(low >> 6, (high + 63) >> 6):
        bits[at] = 0


@inner
def count_range(bits: Bits, low: int, high: int) -> int:
    """The set bits in the words that span [low, high)."""
    count = 0
    for at in range(low >> 6, (high + 63) >> 6):
        count += popcount(bits[at])
    return count


@brief_kernel
def _count_words(bits: Bits, words: int) -> int:
    return count_range(bits, 0, words << 6)


def count_bits(bitmap: np.ndarray) -> int:
    return _count_words(bitmap, len(bitmap))


@inner
def list_word(word: int, base: int, out: Int32s) -> int:
    """Write `base` plus the position of each set bit, then junk to at most 64 values. Returns how many bits."""
    count = 0
    for byte in range(8):
        bits = (word >> 8 * byte) & 255
        store_positions(out + count, BYTE_POSITIONS[bits], base + 8 * byte)
        count += popcount(bits)
    return count


@inner
def list_bits(bits: Bits, words: int, base: int, out: Int32s, spare: Int32s) -> int:
    """As `list_word`, for many words. Which bits are set is unpredictable, so it hardly branches on them."""
    filled, count = 0, 0
    for at in range(words):
        spare[filled] = at
        filled += bits[at] != 0
    for i in range(filled):
        word, first = bits[spare[i]], base + (spare[i] << 6)
        in_word = popcount(word)
        if in_word > FEW_BITS:
            list_word(word, first, out + count)
        else:
            for j in range(FEW_BITS):
                out[count + j], word = first + trailing_zeros(word), word & (word - 1)
        count += in_word
    return count


@brief_kernel
def _list_words(bits: Bits, words: int, out: Int32s, spare: Int32s) -> int:
    return list_bits(bits, words, 0, out, spare)


def set_bits(bitmap: np.ndarray) -> np.ndarray:
    """The positions of the set bits, ascending."""
    out = np.empty(count_bits(bitmap) + 64, np.int32)
    return out[: _list_words(bitmap, len(bitmap), out, np.empty(len(bitmap) + 1, np.int32))].astype(np.int64)


@inner
def shared_prefix(a: Bytes, b: Bytes, limit: int) -> int:
    length = 0
    while length < limit and a[length] == b[length]:
        length += 1
    return length


@inner
def compare_bytes(a: Bytes, a_size: int, b: Bytes, b_size: int) -> int:
    """Negative, zero or positive. UTF-8 sorts bytewise as Python sorts the strings."""
    limit = lesser(a_size, b_size)
    at = shared_prefix(a, b, limit)
    return a[at] - b[at] if at < limit else a_size - b_size


@inner
def copy_bytes(target: Bytes, source: Bytes, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@inner
def byte_products(unsigned: IntVec, signed: IntVec) -> IntVec:
    """The sum of each lane's four. No unsigned byte may be over 127."""
    return settle(add_products(ints(0), unsigned, signed))
