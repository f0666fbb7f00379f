"""What the vector kernels see."""

from typing import Any

from plait.native.memory import Bits, Bytes, Doubles, Floats, Int8s, Int32s, Int64s, Ptr, Struct, UInt16s
from plait.native.topk import Ids, TopK

COSINE, DOT, L2, MANHATTAN, HAMMING = range(5)
METRICS = {"cosine": COSINE, "dot": DOT, "l2-squared": L2, "manhattan": MANHATTAN, "hamming": HAMMING}
ESTIMABLE = (COSINE, DOT, L2)  # the others are always searched exactly
FINE_FACTOR_BYTES = 12


class Space(Struct):
    """The coordinates of an index: vectors scaled, centred, padded and turned at random."""

    width: int
    padded_width: int
    unit_length: bool  # vectors are normalised first
    scale: float
    centre: Doubles
    shuffles: Int32s
    signs: Floats


class Blocks(Struct):
    """Rough codes, LANES at a time. A *slot* is a block's number and a lane."""

    first: Int32s  # block of each list
    lists: UInt16s  # of each block
    codes: Int32s  # [block][the signs of each 32 dimensions, then a float32 gain and shift][lane]


class Lists(Struct):
    """Vectors grouped around centroids, and within each list in blocks of like ones."""

    space: Space
    count: int
    typical_length: float
    centroids: Int8s
    centroid_scales: Floats
    centroid_squares: Floats
    radii: Floats  # root mean square, from the centroid
    strays: Int32s  # vectors too far out to be estimated, which are always measured
    stray_count: int
    heads: Blocks  # of the blocks' means
    block_radii: Floats  # root mean square, from the mean
    blocks: Blocks
    fine_codes: Bytes  # [slot]: float32 gain, shift and error, then a byte for dimensions i and i + width / 2
    members: Int32s  # [slot]: a vector's number
    member_docs: Int32s


def lists_struct(built: dict[str, Any]) -> Lists:
    inner = {"space": Space(**built["space"]), "heads": Blocks(**built["heads"]), "blocks": Blocks(**built["blocks"])}
    return Lists(**built | inner)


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
    batch: Int32s  # vectors to be measured
    # For an approximate search:
    turned: Floats  # the query in the index's space
    spare: Floats
    planes: Int32s  # and again in three bits a dimension: [32 dimensions][bit]
    step: float
    slicing_error: float  # squared
    square: float
    turned_sum: float
    to_estimate: float  # an exact score times this, plus the offset, is comparable with estimates
    offset: float
    products: Floats  # of the query and each centroid
    promise: Floats  # of each list
    distances: Floats  # from the query to the centroid of each list that is open
    roundings: Floats
    lifts: Floats  # which turn a list's rough estimates into hopes
    blocks: Shortlist  # of the lists that are open
    chosen: Int32s  # lists being opened, or blocks being scanned
    rough: Shortlist
    fine: Shortlist
    heap: Doubles  # the k best cautious estimates
    floor: float  # and the least of them
    entered: int  # how many have beaten it
    measured: Bits  # by document
