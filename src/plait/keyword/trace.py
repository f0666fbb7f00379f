"""What the algorithms do, step by step, for the lab.

A search is compiled with TRACING off, which leaves nothing of these calls. The lab compiles the same
source once more with it on.
"""

from plait.keyword.structs import Cursor, Work
from plait.native.jit import inner
from plait.native.memory import Doubles, Int32s
from plait.native.topk import offer

TRACING = False
EVENT_SIZE = 5  # its kind, a term, a place, a value, and the floor
NO_TERM = -1

# The kinds, with what their place and value are:
GUESSED = 0
MOVED = 1  # the document on which the cursor now stands
DECODED = 2  # a block
SCORED = 3  # a document, and the term's score in it
OFFERED = 4  # a document, and its whole score
PIVOT = 5  # a document, and the sum of the list bounds up to it
WEIGHED = 6  # a block, and its bound
RULED_OUT = 7  # the first document past the weighed blocks
WINDOW = 8  # its first document, and its end
OPTIONAL = 9  # nothing, and the term's bound in the window
ESSENTIAL = 10  # the same
PASSED_OVER = 11  # a block, and its bound
PROBED = 12  # how many candidates are left, and what they needed
CANDIDATE = 13  # a document, and its score so far


@inner
def record(work: Work, kind: int, term: int, place: int, value: float) -> None:
    """`work.trace[0]` counts the events, even those for which there was no room."""
    if TRACING:
        work.trace[0] += 1
        if work.trace[0] < work.trace_room:
            event = work.trace + int(work.trace[0]) * EVENT_SIZE
            event[0], event[1], event[2], event[3], event[4] = kind, term, place, value, work.top.floor


@inner
def note(work: Work, kind: int, place: int, value: float) -> None:
    record(work, kind, NO_TERM, place, value)


@inner
def note_term(work: Work, kind: int, cursor: Cursor, place: int, value: float) -> None:
    record(work, kind, cursor.term, place, value)


@inner
def note_each(work: Work, kind: int, cursor: Cursor, docs: Int32s, values: Doubles, count: int) -> None:
    if TRACING:
        for i in range(count):
            note_term(work, kind, cursor, docs[i], values[i])


@inner
def note_window(work: Work, low: int, high: int, optional: int) -> None:
    if TRACING:
        note(work, WINDOW, low, high)
        for index in range(work.count):
            note_term(work, OPTIONAL if index < optional else ESSENTIAL, work.order[index], 0, work.order[index].bound)


@inner
def collect(work: Work, score: float, first_address: int, doc: int) -> None:
    """Offer a document to the top k."""
    offer(work.top, score, first_address + doc)
    note(work, OFFERED, doc, score)
