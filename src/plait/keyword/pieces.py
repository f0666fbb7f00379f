"""Cut text into pieces and number the distinct ones, so that each is analysed only once."""

import secrets

import numpy as np

from plait.analysis.analyzer import BREAK
from plait.native.bits import copy_bytes
from plait.native.jit import inner, kernel
from plait.native.memory import Bytes, Int32s, Int64s, Struct, as_int64s
from plait.native.simd import greater, lesser, prefetch

END_OF_VALUE = 0xFE  # like BREAK, never part of UTF-8
MULTIPLIER = 0x2545F4914F6CDD1D
LOW_HALF = 2**32 - 1
SEED = secrets.randbits(62)  # so that no text can be written to collide
WORD = 7  # bytes hashed at a time: a change to an eighth's top bit could be undone whatever the seed
OVERRUN = bytes(2 * WORD)  # is read past the last piece
AHEAD = 16  # pieces whose slots are requested from memory before they are needed


class Table(Struct):
    slots: Int64s  # open addressing: half a hash above the piece's number plus one
    mask: int
    text: Bytes  # the distinct pieces, each followed by BREAK
    starts: Int64s
    byte_map: Bytes  # as `Analyzer` has it


@inner
def place(table: Table, entry: int) -> None:
    slot = entry >> 32
    while table.slots[slot & table.mask]:
        slot += 1
    table.slots[slot & table.mask] = entry


@kernel
def rehash(table: Table, old_slots: Int64s, count: int) -> None:
    for i in range(count):
        if old_slots[i]:
            place(table, old_slots[i])


@inner
def word_at(piece: Bytes, size: int, at: int) -> int:
    """Up to WORD of its bytes. Loops take two words a turn, so that nearly all end after one, as is predicted."""
    return as_int64s(piece + at)[0] & (1 << 8 * greater(lesser(size - at, WORD), 0)) - 1


@inner
def mix(mixed: int, word: int, seed: int) -> int:
    product = (mixed ^ word) * (seed | 1)
    return product ^ product >> 32 & LOW_HALF


@inner
def tag_of(piece: Bytes, size: int, seed: int) -> int:
    mixed, at = seed + size, 0
    while at < size:
        mixed = mix(mix(mixed, word_at(piece, size, at), seed), word_at(piece, size, at + WORD), seed)
        at += 2 * WORD
    return mixed * MULTIPLIER >> 32


@inner
def is_numbered(table: Table, number: int, piece: Bytes, size: int) -> bool:
    known, at = table.text + table.starts[number], 0
    same = table.starts[number + 1] - table.starts[number] == size + 1
    while same and at < size:
        same = word_at(known, size, at) == word_at(piece, size, at)
        same &= word_at(known, size, at + WORD) == word_at(piece, size, at + WORD)
        at += 2 * WORD
    return same


@inner
def number_of(table: Table, piece: Bytes, size: int, tag: int, unused: int) -> int:
    """The number of a piece, which is `unused` if it is new."""
    slot = tag
    while table.slots[slot & table.mask]:
        entry = table.slots[slot & table.mask]
        if entry >> 32 == tag and is_numbered(table, (entry & LOW_HALF) - 1, piece, size):
            return (entry & LOW_HALF) - 1
        slot += 1
    table.slots[slot & table.mask] = tag << 32 | unused + 1
    start = table.starts[unused]
    copy_bytes(table.text + start, piece, size)
    table.text[start + size] = BREAK
    table.starts[unused + 1] = start + size + 1
    return unused


@inner
def find_edges(byte_map: Bytes, text: Bytes, size: int, edges: Int32s, ends: Int64s) -> int:
    """Map the bytes, and note where each piece starts and ends, with no branch that is hard to predict."""
    count, was_inside = 0, False
    for at in range(size):
        byte = byte_map[text[at]]
        text[at], edges[count], inside = byte, at, byte < END_OF_VALUE
        count, was_inside = count + (inside != was_inside), inside
        if byte == END_OF_VALUE:
            ends[0] = count >> 1
            ends += 1
    return count >> 1


@kernel
def cut(
    table: Table, known: int, seed: int, text: Bytes, size: int, edges: Int32s, pieces: Int32s, ends: Int64s
) -> int:
    """Number every piece, note how many precede the end of each value, and return how many are known."""
    count = find_edges(table.byte_map, text, size, edges, ends)
    for i in range(count):
        pieces[i] = tag_of(text + edges[2 * i], edges[2 * i + 1] - edges[2 * i], seed)
    for i in range(count):
        prefetch(table.slots + (pieces[lesser(i + AHEAD, count - 1)] & table.mask))
        pieces[i] = number_of(table, text + edges[2 * i], edges[2 * i + 1] - edges[2 * i], pieces[i], known)
        known += pieces[i] == known
    return known


def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


class PieceTable:
    def __init__(self, byte_map: bytes) -> None:
        self._byte_map = byte_map
        self._slots, self._starts, self._text = np.zeros(1, np.int64), np.zeros(1, np.int64), np.empty(0, np.uint8)
        self.count = 0

    def cut(self, values: list[bytes]) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The number of each piece in turn, where each value's pieces end, and the pieces that were new."""
        text = bytearray([END_OF_VALUE]).join([*values, OVERRUN])
        size, known = len(text) - len(OVERRUN), self.count
        most = size // 2 + 1
        table = self._reserve(known + most, self._starts[known] + len(text))
        pieces, ends = np.empty(most, np.int32), np.empty(len(values), np.int64)
        self.count = cut(table, known, SEED, text, size, np.empty(2 * most, np.int32), pieces, ends)
        fresh = self._text[self._starts[known] : self._starts[self.count]].tobytes().split(bytes([BREAK]))
        return pieces[: ends[-1]], ends, [piece.decode() for piece in fresh[:-1]]

    def _reserve(self, pieces: int, text_size: int) -> Table:
        old = self._slots
        if 3 * pieces > 2 * len(old):
            self._slots = np.zeros(1 << (3 * pieces // 2).bit_length(), np.int64)
        self._starts, self._text = _with_room(self._starts, pieces + 1), _with_room(self._text, text_size)
        table = Table(
            slots=self._slots, mask=len(self._slots) - 1, text=self._text, starts=self._starts, byte_map=self._byte_map
        )
        if self._slots is not old:
            rehash(table, old, len(old))
        return table
