"""What the vector kernels see."""

from plait.native.memory import Doubles, Floats, Int8s, Int32s, Int64s, Ptr, Struct
from plait.native.topk import Ids, TopK

COSINE, DOT, L2, MANHATTAN, HAMMING = range(5)
METRICS = {"cosine": COSINE, "dot": DOT, "l2-squared": L2, "manhattan": MANHATTAN, "hamming": HAMMING}
ESTIMABLE = (COSINE, DOT, L2)  # the others are always searched exactly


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
    """Vectors grouped around centroids, in blocks of LANES, each as one sign bit a dimension."""

    space: Space
    count: int
    typical_length: float
    centroids: Int8s
    centroid_scales: Floats
    centroid_squares: Floats
    radii: Floats  # root mean square, from the centroid
    strays: Int32s  # vectors too far out to be estimated, which are always measured
    stray_count: int
    first_blocks: Int32s
    codes: Int32s  # [block][32 dimensions][lane]
    factors: Floats  # [block][gain, shift][lane]
    members: Int32s  # [block][lane]: a vector's number
    member_docs: Int32s


class Vectors(Struct):
    """One segment's vectors."""

    count: int
    doc_count: int
    matrix: Floats
    checksums: Int64s
    lengths: Doubles
    docs: Int32s  # of each vector
    numbers: Int32s  # of each document's vector, or -1
    lists: Lists  # null in a small segment


class Model(Struct):
    segments: Ptr[Vectors]  # null where a segment has none
    ids: Ptr[Ids]
    segment_count: int
    vector_count: int
    width: int
    metric: int


class Work(Struct):
    """One thread's scratch memory."""

    top: TopK
    width: int
    metric: int
    query: Doubles
    query_length: float
    first_address: int
    damaged: int  # the address of a document whose vector failed its checksum, or -1
    batch: Int32s  # vectors to be measured
    entered: int  # how many of those measured have beaten the floor
    # For an approximate search:
    turned: Floats  # the query in the index's space
    spare: Floats
    planes: Int32s  # and again in four bits a dimension: [32 dimensions][bit]
    step: float
    level_sum: int
    square: float
    to_estimate: float  # an exact score times this, plus the offset, is comparable with estimates
    offset: float
    products: Floats  # of the query and each centroid
    promise: Floats  # of each list
    hopes: Floats  # the candidates' optimistic estimates
    candidates: Int32s
    count: int
