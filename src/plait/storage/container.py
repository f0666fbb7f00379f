"""The one file format of segments: a tree of plain values and arrays, checksummed and memory-mapped.

payload      anything, of any length; the file's checksum does not cover it
arrays       raw, little-endian, each at a multiple of 64 bytes
directory    the tree in MessagePack; an array is extension 1: [offset, type, shape]
footer       u64 payload size, u64 directory offset, u32 format, u64 XXH3 of all since the payload, magic
"""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
import xxhash

from plait.errors import Damaged, StorageError

Tree = dict[str, Any]

MAGIC = b"plaitseg"
PLACES, SEAL = struct.Struct("<QQI"), struct.Struct("<Q8s")
ALIGNMENT = 64
ARRAY_CODE, NUMBER_TYPE = 1, re.compile(r"[<|][biuf][1248]")


class Outdated(StorageError):
    """An index made by an earlier format, stemmer or Unicode version."""


def write_tree(file: BinaryIO, tree: Tree, version: int) -> None:
    """Append a tree to the payload that `file` holds, and sync the file."""
    payload, digest = file.seek(0, os.SEEK_END), xxhash.xxh3_64()

    def append(data: Any) -> None:
        digest.update(data)
        file.write(data)

    def place(array: np.ndarray) -> msgspec.msgpack.Ext:
        append(bytes(-file.tell() % ALIGNMENT))
        where = msgspec.msgpack.encode([file.tell(), array.dtype.str, array.shape])
        append(np.ascontiguousarray(array).reshape(-1).data)
        return msgspec.msgpack.Ext(ARRAY_CODE, where)

    directory = msgspec.msgpack.encode(tree, enc_hook=place)
    append(directory + PLACES.pack(payload, file.tell(), version))
    file.write(SEAL.pack(digest.intdigest(), MAGIC))
    file.flush()
    os.fsync(file.fileno())


def read_tree(path: Path, version: int, at_random: bool = False) -> tuple[Tree, memoryview]:
    """The tree, whose arrays are views of the mapped file, and the payload."""
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < PLACES.size + SEAL.size:
                raise Damaged(f"{path} is cut short")
            data = memoryview(mapped := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except FileNotFoundError:
        raise Damaged(f"{path} is missing") from None
    sealed = len(data) - SEAL.size
    payload, directory, found = PLACES.unpack_from(data, sealed - PLACES.size)
    if SEAL.unpack_from(data, sealed) != (xxhash.xxh3_64_intdigest(data[payload:sealed]), MAGIC):
        raise Damaged(f"{path} is damaged or cut short: it fails its checksum")
    if found > version:
        raise StorageError(f"{path} is in format {found}, and this plait reads up to format {version}; upgrade plait")
    if found < version:
        raise Outdated(f"{path} is in the older format {found}")

    if at_random and hasattr(mmap, "MADV_RANDOM"):  # or reading ahead would fetch the blocks that a search skips
        mapped.madvise(mmap.MADV_RANDOM)

    def view(_: int, where: memoryview) -> np.ndarray:
        offset, kind, shape = msgspec.msgpack.decode(where)
        if not NUMBER_TYPE.fullmatch(kind):
            raise ValueError(f"it has an array of {kind!r:.20}")
        return np.ndarray(shape, kind, data, offset)

    with well_formed(path):
        return msgspec.msgpack.decode(data[directory : sealed - PLACES.size], ext_hook=view), data[:payload]


@contextmanager
def well_formed(path: Path) -> Iterator[None]:
    """For reading a tree that passed its checksum, but may have been written by something else."""
    try:
        yield
    except (
        msgspec.DecodeError,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        struct.error,
    ) as error:
        raise Damaged(f"{path} is not laid out as plait lays it out ({error})") from None


def size_of(tree: Any) -> int:
    """The bytes in a tree's arrays."""
    if isinstance(tree, dict | list):
        return sum(map(size_of, tree.values() if isinstance(tree, dict) else tree))
    return tree.nbytes if isinstance(tree, np.ndarray) else 0
