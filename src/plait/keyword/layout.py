"""The bytes of a posting list, shared by its writer and its reader. docs/file-format.md draws them.

One list holds a term's documents in all fields of one analyzer. Each field in which the term
occurs is a *lane*, with its own frequencies and bounds.

    varints     postings; lanes; each lane's field and, with several lanes, its postings
    varint      number of the list's first counter            } only with
    u16         ladder[lane][rung]                            } several
    i32         start of each block, from the first           } blocks
    i32         last document of each block
    u16         peaks[lane][block]
    u64         bitmap                                              } only in
    u16, i32    postings before each 128 documents, counted from    } a dense
                each 65,536th; and those before each 65,536th       } list
    blocks      u8 id width; u8 width of each lane; packed gaps; each lane's packed frequencies
"""

from plait.native.jit import inner
from plait.native.memory import Bits, Bytes, Int32s, UInt16s, as_int32s, as_int64s, as_uint16s
from plait.native.simd import bits_to_float, float_to_bits, greater

BLOCK_SIZE = 128  # postings that share one bound; an index may use a smaller power of two
DENSE_SHARE = 17  # a term in one document of this many keeps its ids as a bitmap, to be probed at random
FAR_SHIFT = 16  # ranks are counted afresh this often, so that they fit in 16 bits
NO_MORE_DOCS = 2**31 - 1  # sorts after every real document

# A lane keeps the impact that this many of its postings reach, for a first guess at the k-th score.
LADDER = (10, 16, 32, 64, 100, 160, 320, 640, 1000, 2500, 5000, 10000)
RUNGS = len(LADDER)

# An impact is stored in 16 bits: 5 of exponent, from 2**-7 up, and 11 of mantissa. Zero means none.
CODE_SHIFT = 52 - 11
CODE_BIAS = (1023 - 7) << 11

NEARLY_ZERO = 1e-30  # stands in for a zero that would be divided by


def length_norm(b: float, mean_length: float) -> tuple[float, float]:
    """`base` and `slope` such that BM25's 1 - b + b * length / mean_length is base + slope * length."""
    return max(1 - b, NEARLY_ZERO), max(b / mean_length if mean_length else 0, NEARLY_ZERO)


@inner
def impact(frequency: int, length: int, base: float, slope: float) -> float:
    """A frequency, normalised by the length of its field. `scoring.pool_lane` does this for many at a time."""
    return frequency / (base + slope * length)


@inner
def code_above(value: float) -> int:
    return greater((float_to_bits(value) >> CODE_SHIFT) - CODE_BIAS, 0) + 1


@inner
def code_value(code: int) -> float:
    return bits_to_float((code + CODE_BIAS) << CODE_SHIFT) if code else 0.0


@inner
def is_dense(postings: int, blocks: int, doc_count: int) -> bool:
    return blocks > 1 and postings * DENSE_SHARE >= doc_count


@inner
def bitmap_places(start: Bytes, doc_count: int) -> tuple[Bits, UInt16s, Int32s, Bytes]:
    """Of a dense list's bitmap, its two tables of ranks, and what follows."""
    pairs = (doc_count + 127) >> 7  # of words
    near, far = start + 16 * pairs, start + 18 * pairs
    return (
        as_int64s(start),
        as_uint16s(near),
        as_int32s(far),
        far + 4 * ((doc_count + (1 << FAR_SHIFT) - 1) >> FAR_SHIFT),
    )
