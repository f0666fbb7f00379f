"""Find the terms within a few edits of a word. An edit adds, drops or changes a letter, or swaps two neighbours."""

from array import array
from typing import Any

import numpy as np

from plait.analysis.analyzer import AS_WRITTEN
from plait.native.bits import shared_prefix
from plait.native.jit import inner, kernel
from plait.native.memory import Bytes, Int64s, Struct
from plait.native.simd import lesser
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
def edits_to(speller: Speller, term: Bytes, size: int) -> tuple[int, int]:
    """Their number, and how many bytes of the term already made them too many, or else 0."""
    depth, at, previous = 0, 0, -1
    while at < size:
        letter, at, depth = term[at], at + 1, depth + 1
        while at < size and term[at] >> 6 == 2:
            letter, at = letter << 8 | term[at], at + 1
        if fill_row(speller, depth, letter, previous) > speller.most:
            return speller.most + 1, at
        previous = letter
    return speller.table[depth * (speller.length + 1) + speller.length], 0


@inner
def past_prefix(text: Bytes, starts: Int64s, count: int, term: int, size: int) -> int:
    """The next term that does not begin with the first `size` bytes of this one."""
    prefix, step = text + starts[term], 1
    while step:
        later = term + step
        if (
            later < count
            and shared_prefix(prefix, text + starts[later], lesser(size, starts[later + 1] - starts[later])) == size
        ):
            term, step = later, 2 * step
        else:
            step >>= 1
    return term + 1


@kernel
def find_similar(speller: Speller, text: Bytes, starts: Int64s, count: int) -> int:
    for at in range(speller.length + 1):
        speller.table[at] = at
    term, found = 0, 0
    while term < count and found < MOST_FOUND:
        size = starts[term + 1] - starts[term] - (text[starts[term + 1] - 1] == UNSTEMMED)
        edits, hopeless = edits_to(speller, text + starts[term], size)
        speller.found[found], speller.edits[found] = term, edits
        found += edits <= speller.most
        term = past_prefix(text, starts, count, term, hopeless) if hopeless else term + 1
    return found


def similar_terms(terms: dict[str, Any], word: str, most: int) -> dict[str, int]:
    """With their edits. `terms` are sorted, as `pack_strings` lays them out."""
    found, edits = np.empty((2, MOST_FOUND), np.int64)
    letters = array("q", [int.from_bytes(letter.encode()) for letter in word])
    table = np.empty((len(word) + most + 2) * (len(word) + 1), np.int64)
    speller = Speller(word=letters, length=len(word), most=most, table=table, found=found, edits=edits)
    count = find_similar(speller, terms["text"], terms["starts"], len(terms["starts"]) - 1)
    return dict(zip(strings_at(terms, found[:count]), edits[:count].tolist(), strict=True))
