"""Terms in sorted order, front-coded in groups, each leading to its posting list.

An entry is three varints and some bytes: the size of the list, how many bytes the term shares with
the one before, how many follow, and those bytes. The first term of a group shares none.
"""

from typing import Any

import numpy as np

from plait.keyword.packing import read_varint, write_varint
from plait.native.bits import compare_bytes, copy_bytes, shared_prefix
from plait.native.jit import inner, kernel
from plait.native.memory import Bytes, Int64s, Struct
from plait.native.simd import lesser
from plait.native.strings import pack_strings

GROUP_SIZE = 32
HEAD_BYTES = 7  # of a group's first term, kept as an integer for the binary search
MAX_ENTRY_OVERHEAD = 15


class Dictionary(Struct):
    heads: Int64s
    entry_starts: Int64s  # one more than there are groups
    list_starts: Int64s
    entries: Bytes
    groups: int


@inner
def head_of(term: Bytes, size: int) -> int:
    head = 0
    for i in range(HEAD_BYTES):
        head = head << 8 | (term[i] if i < size else 0)
    return head


@kernel
def write_entries(out: Dictionary, text: Bytes, starts: Int64s, list_starts: Int64s, count: int) -> None:
    at = out.entries
    for term in range(count):
        word, size, group, shared = text + starts[term], starts[term + 1] - starts[term], term // GROUP_SIZE, 0
        if term % GROUP_SIZE:
            shared = shared_prefix(word, text + starts[term - 1], lesser(size, starts[term] - starts[term - 1]))
        else:
            out.heads[group], out.list_starts[group] = head_of(word, size), list_starts[term]
        at = write_varint(
            write_varint(write_varint(at, list_starts[term + 1] - list_starts[term]), shared), size - shared
        )
        copy_bytes(at, word + shared, size - shared)
        at += size - shared
        out.entry_starts[group + 1] = at - out.entries


def build_dictionary(terms: list[str], list_starts: np.ndarray) -> dict[str, Any]:
    """The fields of a `Dictionary` over sorted terms."""
    packed, groups = pack_strings(terms), -(-len(terms) // GROUP_SIZE)
    text, starts = packed["text"], packed["starts"]
    fields: dict[str, Any] = {
        "heads": np.empty(groups, np.int64),
        "entry_starts": np.zeros(groups + 1, np.int64),
        "list_starts": np.empty(groups, np.int64),
        "entries": np.empty(len(text) + MAX_ENTRY_OVERHEAD * len(terms), np.uint8),
        "groups": groups,
    }
    write_entries(Dictionary(**fields), text, starts, list_starts, len(terms))
    fields["entries"] = fields["entries"][: fields["entry_starts"][-1]]
    return fields


@inner
def read_entry(at: Bytes) -> tuple[int, int, int, Bytes]:
    list_size, at = read_varint(at)
    shared, at = read_varint(at)
    size, at = read_varint(at)
    return list_size, shared, size, at


@inner
def find_group(dictionary: Dictionary, term: Bytes, size: int) -> int:
    """The last group whose first term does not come after `term`, or else the first group."""
    head, group, count = head_of(term, size), 0, dictionary.groups
    while count > 1:
        half = count >> 1
        order = dictionary.heads[group + half] - head
        if order == 0:
            _, _, first_size, first = read_entry(dictionary.entries + dictionary.entry_starts[group + half])
            order = compare_bytes(first, first_size, term, size)
        group += half if order <= 0 else 0
        count -= half
    return group


@inner
def find_list(dictionary: Dictionary, term: Bytes, size: int) -> tuple[int, int]:
    """Where the term's posting list starts, or -1, and the term's place in the order."""
    if dictionary.groups == 0:
        return -1, 0
    group = find_group(dictionary, term, size)
    number = group * GROUP_SIZE
    at, start, matched = dictionary.entries + dictionary.entry_starts[group], dictionary.list_starts[group], 0
    while at - dictionary.entries < dictionary.entry_starts[group + 1]:
        list_size, shared, rest, at = read_entry(at)
        if shared < matched:  # the entries have gone past every term that begins as ours does
            break
        if shared == matched:
            matched += shared_prefix(at, term + shared, lesser(rest, size - shared))
            if matched == size and size == shared + rest:
                return start, number
        at, start, number = at + rest, start + list_size, number + 1
    return -1, 0
