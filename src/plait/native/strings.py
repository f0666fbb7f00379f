"""Sorted strings in two arrays, ready to be memory-mapped."""

from typing import Any

import numpy as np

from plait.native.bits import compare_bytes
from plait.native.jit import brief_kernel
from plait.native.memory import Bytes, Int64s


def pack_strings(strings: list[str]) -> dict[str, Any]:
    """The strings' UTF-8 end to end, and where each starts."""
    joined = "".join(strings)
    sizes = map(len, strings if joined.isascii() else map(str.encode, strings))
    starts = np.zeros(len(strings) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(strings)), out=starts[1:])
    return {"text": np.frombuffer(joined.encode(), np.uint8), "starts": starts}


def strings_at(packed: dict[str, Any], positions: np.ndarray) -> list[str]:
    text, starts = packed["text"].data, packed["starts"]
    bounds = zip(starts[positions].tolist(), starts[1:][positions].tolist(), strict=True)
    return [str(text[start:end], "utf-8") for start, end in bounds]


@brief_kernel
def _count_before(text: Bytes, starts: Int64s, count: int, key: Bytes, size: int) -> int:
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        if compare_bytes(text + starts[middle], starts[middle + 1] - starts[middle], key, size) < 0:
            low = middle + 1
        else:
            high = middle
    return low


def count_before(packed: dict[str, Any], key: bytes) -> int:
    """How many of the sorted strings come before `key`."""
    return _count_before(packed["text"], packed["starts"], len(packed["starts"]) - 1, key, len(key))
