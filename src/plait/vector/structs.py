"""What the vector kernels see."""

from typing import Any

from plait.native.memory import Bits, Doubles, Floats, Int8s, Int32s, Int64s, Ptr, Struct, UInt16s
from plait.native.topk import Ids, TopK

COSINE, DOT, L2, MANHATTAN, HAMMING = range(5)
METRICS = {"cosine": COSINE, "dot": DOT, "l2-squared": L2, "manhattan": MANHATTAN, "hamming": HAMMING}
ESTIMABLE = (COSINE, DOT, L2)  # the others are always searched exactly
ROUGH, FINE, FACTORS = 0, 2, 4  # where a gain and a shift stand for each kind of code, and their end
LINKS = 32  # for each vector
MAX_LISTS = 4096


class Space(Struct):
    """The coordinates of an index: vectors scaled, centred, padded and turned at random."""

    width: int
    padded_width: int
    unit_length: bool  # vectors are normalised first
    scale: float
    centre: Doubles
    shuffles: Int32s
    signs: Floats


class Lists(Struct):
    """Vectors grouped around centroids. A *slot* is a vector's place among them, one list after another."""

    space: Space
    count: int
    typical_length: float
    centroids: Int8s  # as the codes of `Points`
    centroid_scales: Floats
    centroid_squares: Floats
    radii: Floats  # root mean square, from the centroid
    starts: Int32s  # the first slot of each list, and then the end
    strays: Int32s  # vectors too far out to be estimated, which are always measured
    stray_count: int
    rough_words: int  # for each slot, in whole cache lines
    fine_words: int
    owners: UInt16s  # [slot]: its list
    rough_codes: Int32s  # [slot]: float32 FACTORS, then a bit for each dimension
    fine_codes: Int32s  # [slot]: in each 128 dimensions, a byte for i and i + 64
    links: Int32s  # [slot][LINKS]: slots of near vectors; null in a small segment
    members: Int32s  # [slot]: a vector's number
    member_docs: Int32s


def lists_struct(built: dict[str, Any]) -> Lists:
    return Lists(**built | {"space": Space(**built["space"])})


class Vectors(Struct):
    """One segment's vectors."""

    count: int
    doc_count: int
    matrix: Floats
    checksums: Int64s
    lengths: Doubles
    docs: Int32s  # of each vector
    numbers: Int32s  # of each document's first vector, or -1
    has_pieces: bool  # some document has several, one after another
    lists: Lists  # null in a small segment


class Model(Struct):
    segments: Ptr[Vectors]  # null where a segment has none
    ids: Ptr[Ids]
    segment_count: int
    vector_count: int
    width: int
    metric: int


class Shortlist(Struct):
    hopes: Floats
    slots: Int32s
    count: int


class Rounded(Struct):
    """A vector in a byte a dimension."""

    levels: Int8s
    step: float
    sum: int  # of the levels


class Ratings(Struct):
    """For each list, what depends on the query."""

    products: Floats  # with the centroid
    roundings: Floats  # the most that float32 can take from an estimate
    ceilings: Floats  # the sum of those two
    promise: Floats  # NaN once it has been scanned
    lifts: Floats  # which turn rough estimates into hopes, for each unit of a vector's rough gain
    errors: Floats  # of fine estimates, likewise


class Lanes(Struct):
    """What has been gathered about LANES vectors."""

    sums: Int32s  # a row for each, or two for a centroid
    owners: Int32s
    gains: Floats
    shifts: Floats


class Work(Struct):
    """One thread's scratch memory."""

    top: TopK
    width: int
    metric: int
    narrow_query: Floats  # the query
    query: Doubles
    query_length: float
    first_address: int
    effort: float  # 1 as a rule; an approximate search reads about in proportion
    damaged: int  # the address of a document whose vector failed its checksum, or -1
    batch: Int32s  # vectors to be measured, or slots to be estimated finely
    # For an approximate search:
    turned: Floats  # the query in the index's space
    spare: Floats
    bytes: Rounded  # and again in a byte a dimension,
    remainder: Rounded
    planes: Int32s  # and in four bits: [LANES words of a rough code][bit][word]
    plane_step: float
    plane_sum: int
    slicing_error: float  # squared
    square: float
    to_estimate: float  # an exact score times this, plus the offset, is comparable with estimates
    offset: float
    ratings: Ratings
    lanes: Lanes
    chosen: Int32s  # lists being scanned, or slots whose links are being followed
    seen: Bits  # by slot
    estimated: int  # how many vectors have been, roughly
    met: Shortlist
    fine: Shortlist
    frontier: Shortlist  # slots with a fine estimate, whose links have not been followed
    heap: Doubles  # the k best cautious estimates
    floor: float  # and the least of them
    entered: int  # how many have beaten it
    measured: Bits  # by document
