"""What the keyword kernels see: indexes, a query, and the cursors that bring the two together."""

from plait.keyword.dictionary import Dictionary
from plait.keyword.lengths import FieldLengths
from plait.native.memory import Array, Bits, Bytes, Doubles, Int32s, Int64s, Ptr, Struct, UInt16s
from plait.native.topk import Ids, TopK

ANY_FIELD = -1
NO_SLOT = -1


class Index(Struct):
    """One analyzer's part of one segment."""

    dictionary: Dictionary
    postings: Bytes
    fields: Ptr[FieldLengths]
    block_shift: int
    counters: Int64s  # see `statistics`


class Segment(Struct):
    indexes: Ptr[Index]  # by analyzer; null where the segment has no such text
    index_count: int
    doc_count: int
    live: Bits  # null while nothing is deleted
    deleted: Int32s  # in the order of their deletion
    deleted_count: int


class Scope(Struct):
    """Where a term is looked for."""

    analyzer: int
    weights: Doubles  # by field; zero for a field that is not searched
    counted_field: int  # whose holders make the term's frequency, or ANY_FIELD


class Model(Struct):
    """Everything about a search but its terms."""

    segments: Ptr[Segment]
    ids: Ptr[Ids]
    segment_count: int
    scopes: Ptr[Scope]
    slopes: Doubles  # of each field's length norm
    base: float
    k1: float


class Clause(Struct):
    """One term in one scope. Clauses are sorted by group, then slot.

    A group adds to a document's score only if the document matches `need` of its slots. With a need
    of zero, any match counts.
    """

    term_size: int
    scope: int
    group: int
    need: int
    slot: int
    required: int  # no document matches the query without this clause
    rivalry: int  # of neighbours that share one above zero, only the best adds to a document's score
    count: int  # in the query
    share: float  # of its word's weight


class Lane(Struct):
    """One field of an open posting list."""

    position: int  # among the list's lanes
    field: FieldLengths
    postings: int
    peaks: UInt16s
    ladder: UInt16s
    weight: float
    base: float
    slope: float
    most: float  # stored impacts times this bound today's weighted impacts from above,
    least: float  # and times this from below


class Cursor(Struct):
    """A clause's posting list in one segment."""

    clause: Clause
    term: int  # its place in the dictionary
    weight: float  # the score, in points, that a document approaches as its frequency grows
    k1: float
    postings: int
    blocks: int
    block_shift: int
    counters: Int64s
    stored_lanes: int
    lanes: Array[Lane]  # those that are searched
    lane_count: int
    last_docs: Int32s
    starts: Int32s
    data: Bytes
    dense: bool
    bitmap: Bits
    far_ranks: Int32s
    near_ranks: UInt16s
    # Where it stands:
    block: int
    mark: int  # a block to come back to, or to look ahead from
    window_end: int  # the first block past the window
    decoded: int  # the block whose documents are in `docs`
    docs: Int32s
    scored: int  # the block whose scores are in `points`
    points: Doubles
    position: int
    doc: int
    bound: float  # on its score, in a window or in the whole list
    mark_bound: float
    priority: float


class Work(Struct):
    """One thread's scratch memory."""

    top: TopK
    cursors: Array[Cursor]  # in clause order
    order: Ptr[Cursor]  # as an algorithm sorts them
    count: int
    need: int  # the fewest clauses that any match holds
    constrained: bool  # a score is not simply the sum over all the clauses
    has_operator: bool  # a document needs more than one of them
    first_window: int  # documents; see `maxscore`
    lanes: Array[Lane]
    block_docs: Int32s
    block_points: Doubles
    gathered_slots: Int32s  # the essential terms' documents, counted from the window's first
    gathered_points: Doubles
    gathering_room: int
    # Each of these has room for a window of documents:
    marked: Int32s  # a bitmap
    marks_before: Int32s  # each of its words
    matching: Bits
    docs: Int32s
    scores: Doubles
    found: Int32s
    found_docs: Int32s
    ranks: Int32s
    frequencies: Int32s
    lengths: Int32s
    points: Doubles
    group_scores: Doubles
    matched: Int32s
    last_slots: Int32s
    rivalries: Int32s
    best_rivals: Doubles
    # For `Results.stats`:
    postings: int
    postings_scored: int
    blocks: int
    blocks_decoded: int
    trace: Doubles  # see `trace`
    trace_room: int
