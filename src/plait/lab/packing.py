"""A block of ids in four forms: raw, as deltas, packed by the textbook, and packed by plait's encoder."""

from itertools import pairwise

import msgspec
import numpy as np

from plait.errors import InvalidInput, shown
from plait.keyword.encoder import OVERRUN, Encoder, write_block
from plait.keyword.layout import BLOCK_SIZE
from plait.native.jit import kernel
from plait.native.memory import Bytes
from plait.native.topk import MAX_DOCS

RAW_BITS, WIDTH_BITS = 64, 6  # in the textbook: an id, and the number that says how wide the deltas are
LAST_ID_BITS = 32


class Part(msgspec.Struct):
    label: str
    value: int | None  # None for padding
    bits: str  # the most significant first


class Form(msgspec.Struct):
    name: str
    parts: list[Part]
    bits: int


class Packing(msgspec.Struct):
    ids: list[int]
    previous: int  # the last id of the block before, or -1
    forms: list[Form]


@kernel
def _write_block(encoder: Encoder, out: Bytes, count: int, previous: int) -> int:
    return write_block(encoder, out, count, previous, False) - out


def _part(label: str, value: int, width: int) -> Part:
    return Part(label, value, f"{value:0{width}b}" if width else "")


def _stored(ids: list[int], previous: int) -> list[Part]:
    """Read back from the bytes that the index would hold. Every frequency is 1, which takes no bits."""
    encoder = Encoder(docs=np.array(ids, np.int32), frequencies=np.ones(len(ids), np.int32), lanes=1)
    out = bytearray(4 * len(ids) + OVERRUN)
    width, _, *data = out[: _write_block(encoder, out, len(ids), previous)]
    stream, gaps = int.from_bytes(data, "little"), len(ids) - 1
    parts = [_part("last id", ids[-1], LAST_ID_BITS), _part("width", width, 8)]
    parts += [_part("gap", stream >> at * width & (1 << width) - 1, width) for at in range(gaps)]
    padding = 8 * len(data) - gaps * width
    return parts + [Part("padding", None, "0" * padding)] * bool(padding)


def pack_ids(ids: list[int], previous: int = -1) -> Packing:
    if not 0 < len(ids) <= BLOCK_SIZE:
        raise InvalidInput(f"a block holds 1 to {BLOCK_SIZE} ids, not {len(ids):,}")
    if not (-1 <= previous < ids[0] and ids[-1] < MAX_DOCS and all(a < b for a, b in pairwise(ids))):
        raise InvalidInput(f"ids must rise, from {max(previous + 1, 0):,} to at most {MAX_DOCS - 1:,}: {shown(ids)}")
    first, deltas = _part("first id", ids[0], RAW_BITS), [b - a for a, b in pairwise(ids)]
    width = max(deltas, default=0).bit_length()
    forms = {
        "raw": [_part("id", each, RAW_BITS) for each in ids],
        "delta": [first, *(_part("delta", delta, RAW_BITS) for delta in deltas)],
        "packed": [first, _part("width", width, WIDTH_BITS), *(_part("delta", delta, width) for delta in deltas)],
        "plait": _stored(ids, previous),
    }
    return Packing(ids, previous, [Form(name, own, sum(len(p.bits) for p in own)) for name, own in forms.items()])
