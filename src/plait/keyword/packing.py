"""Integers in few bytes: varints, and runs of values at one bit width. Reads may run 64 bytes over."""

from plait.native.jit import inner
from plait.native.memory import Bytes, Int32s, as_int32s, as_int64s
from plait.native.simd import LANES, bit_length, store, unpack_lanes

LONGEST_VARINT = 5  # bytes, for 32 bits


@inner
def write_varint(out: Bytes, value: int) -> Bytes:
    while value >= 128:
        out[0] = value | 128
        out, value = out + 1, value >> 7
    out[0] = value
    return out + 1


@inner
def read_varint(data: Bytes) -> tuple[int, Bytes]:
    value, shift = 0, 0
    while data[0] >= 128:
        value |= (data[0] & 127) << shift
        data, shift = data + 1, shift + 7
    return value | data[0] << shift, data + 1


@inner
def packed_size(count: int, width: int) -> int:
    return (count * width + 7) >> 3


@inner
def pack(out: Bytes, values: Int32s, count: int) -> int:
    """Write the values at the least width that holds them all, and return that width."""
    combined = 0
    for i in range(count):
        combined |= values[i]
    width, pending, filled = bit_length(combined), 0, 0
    for i in range(count):
        pending |= values[i] << filled
        as_int64s(out)[0] = pending
        filled += width
        out, pending, filled = out + (filled >> 3), pending >> (filled & ~7), filled & 7
    return width


@inner
def unpack(data: Bytes, width: int, count: int, out: Int32s) -> None:
    """Fill `out` with the values, and with junk up to the next multiple of LANES."""
    for i in range(0, count, LANES):
        store(out, i, unpack_lanes(data + (i >> 3) * width, width))


@inner
def unpack_one(data: Bytes, width: int, position: int) -> int:
    bit = position * width
    return (as_int32s(data + (bit >> 3))[0] >> (bit & 7)) & ((1 << width) - 1)
