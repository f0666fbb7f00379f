"""Find the terms within a few edits of a word. An edit adds, drops or changes a letter, or swaps two neighbours."""

from array import array
from typing import Any

import numpy as np

from plait.analysis.analyzer import AS_WRITTEN
from plait.native.bits import shared_prefix
from plait.native.jit import inner, kernel
from plait.native.memory import Bytes, Int64s, Struct
from plait.native.simd import LANES, lesser, load, trailing_zeros
from plait.native.strings import strings_at

LONGEST_WORD = 40
MOST_FOUND = 16384
UNSTEMMED = ord(AS_WRITTEN)  # it ends such a word, and is no part of it


class Speller(Struct):
    """A letter is its UTF-8 bytes, read as one number."""

    word: Int64s
    length: int
    most: int  # edits
    table: Int64s  # [letters of the term][letters of the word]: the edits between them
    depth: int  # of the rows that are filled
    ends: Int64s  # for each row, how many bytes of the term it has read,
    letters: Int64s  # and the last letter
    found: Int64s
    edits: Int64s


@inner
def fill_row(speller: Speller, depth: int, letter: int, previous: int) -> int:
    """Returns the fewest edits in it."""
    word, width = speller.word, speller.length + 1
    row, above = speller.table + depth * width, speller.table + (depth - 1) * width
    row[0], fewest = depth, depth
    for at in range(1, width):
        edits = lesser(above[at - 1] + (word[at - 1] != letter), lesser(above[at], row[at - 1]) + 1)
        if at > 1 and word[at - 1] == previous and word[at - 2] == letter:
            edits = lesser(edits, above[at - 2 - width] + 1)
        row[at], fewest = edits, lesser(fewest, edits)
    return fewest


@inner
def edits_to(speller: Speller, term: Bytes, size: int, shared: int) -> tuple[int, int]:
    """Their number, and how many bytes of the term already made them too many, or else 0.

    The rows of the table that are for the `shared` bytes of the term before it still hold.
    """
    depth, ends, letters = speller.depth, speller.ends, speller.letters
    while ends[depth] > shared:
        depth -= 1
    at = ends[depth]
    while at < size:
        letter, at, depth = term[at], at + 1, depth + 1
        while at < size and term[at] >> 6 == 2:
            letter, at = letter << 8 | term[at], at + 1
        ends[depth], letters[depth] = at, letter
        if fill_row(speller, depth, letter, letters[depth - 1]) > speller.most:
            speller.depth = depth - 1
            return speller.most + 1, at
    speller.depth = depth
    return speller.table[depth * (speller.length + 1) + speller.length], 0


@inner
def past_prefix(overlaps: Bytes, term: int, size: int) -> int:
    """The next term that does not begin with the first `size` bytes of this one."""
    while not load(overlaps, term + 1) < size:
        term += LANES
    return term + 1 + trailing_zeros(load(overlaps, term + 1) < size)


@kernel
def measure_overlaps(text: Bytes, starts: Int64s, count: int, overlaps: Bytes) -> None:
    """How many bytes each term shares with the one before, up to more than any comparison reads."""
    for term in range(1, count):
        shorter = lesser(starts[term] - starts[term - 1], starts[term + 1] - starts[term])
        overlaps[term] = shared_prefix(text + starts[term - 1], text + starts[term], lesser(shorter, 255))


@kernel
def find_similar(speller: Speller, text: Bytes, starts: Int64s, overlaps: Bytes, count: int) -> int:
    for at in range(speller.length + 1):
        speller.table[at] = at
    term, found = 0, 0
    while term < count and found < MOST_FOUND:
        size = starts[term + 1] - starts[term] - (text[starts[term + 1] - 1] == UNSTEMMED)
        edits, hopeless = edits_to(speller, text + starts[term], size, lesser(overlaps[term], size))
        speller.found[found], speller.edits[found] = term, edits
        found += edits <= speller.most
        term = past_prefix(overlaps, term, hopeless) if hopeless else term + 1
    return found


def overlaps_of(terms: dict[str, Any]) -> np.ndarray:
    overlaps = np.zeros(len(terms["starts"]) + LANES, np.uint8)
    measure_overlaps(terms["text"], terms["starts"], len(terms["starts"]) - 1, overlaps)
    return overlaps


def similar_terms(terms: dict[str, Any], overlaps: np.ndarray, word: str, most: int) -> dict[str, int]:
    """With their edits. `terms` are sorted, as `pack_strings` lays them out."""
    found, edits = np.empty((2, MOST_FOUND), np.int64)
    letters = array("q", [int.from_bytes(letter.encode()) for letter in word])
    table = np.empty((len(word) + most + 2) * (len(word) + 1), np.int64)
    rows = {"ends": np.zeros(len(word) + most + 2, np.int64), "letters": np.full(len(word) + most + 2, -1)}
    speller = Speller(word=letters, length=len(word), most=most, table=table, found=found, edits=edits, **rows)
    count = find_similar(speller, terms["text"], terms["starts"], overlaps, len(terms["starts"]) - 1)
    return dict(zip(strings_at(terms, found[:count]), edits[:count].tolist(), strict=True))
