"""Turn a column's codes into a bitmap of documents."""

from plait.native.jit import inner, kernel
from plait.native.memory import Bits, Bytes, Int32s, as_int32s, as_uint16s
from plait.native.simd import LANES, load, trailing_zeros


@inner
def code_at(codes: Bytes, size: int, index: int) -> int:
    return codes[index] if size == 1 else as_uint16s(codes)[index] if size == 2 else as_int32s(codes)[index]


@kernel
def mark_range(codes: Bytes, size: int, count: int, low: int, high: int, out: Bytes) -> None:
    """Set bit i of `out` wherever low <= code i < high. Codes take `size` bytes each."""
    whole, groups = count & -LANES, as_uint16s(out)
    for i in range(0, whole, LANES):
        lanes = load(codes, i) if size == 1 else load(as_uint16s(codes), i) if size == 2 else load(as_int32s(codes), i)
        groups[i >> 4] |= (lanes >= low) & (lanes < high)
    for i in range(whole, count):
        groups[i >> 4] |= (low <= code_at(codes, size, i) < high) << (i & 15)


@kernel
def mark_wanted(codes: Bytes, size: int, count: int, wanted: Bytes, out: Bits) -> None:
    """Set bit i of `out` wherever code i is flagged in `wanted`."""
    for i in range(count):
        out[i >> 6] |= wanted[code_at(codes, size, i)] << (i & 63)


@kernel
def mark_owners(marked: Bits, owners: Int32s, count: int, out: Bits) -> None:
    """Set the bit of the document that owns each marked value."""
    for at in range((count + 63) >> 6):
        word = marked[at]
        while word:
            doc = owners[at << 6 | trailing_zeros(word)]
            out[doc >> 6] |= 1 << (doc & 63)
            word &= word - 1
