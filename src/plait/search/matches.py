"""Everything that a search could return, as a bitmap for each segment: for totals, facets and sorting."""

from collections.abc import Sequence

import numpy as np

from plait.native.bits import full_bitmap, set_bits, to_bitmap
from plait.native.memory import References
from plait.native.topk import DOC_BITS, DOC_MASK
from plait.search.keyword_side import KeywordSide
from plait.search.request import Request
from plait.search.several_vectors import SeveralVectors
from plait.search.vector_side import VectorSide
from plait.storage.snapshot import Snapshot


def matching(
    snapshot: Snapshot,
    request: Request,
    allowed: References,
    keywords: KeywordSide | None,
    vectors: VectorSide | SeveralVectors | None,
) -> References:
    """What the words match, and what has a vector that is near enough."""
    if not (keywords or vectors):
        return allowed
    by_words = (
        keywords.matches(_copies(snapshot, allowed)) if keywords and not (vectors and request.alpha == 1) else None
    )
    if not (vectors and request.near):
        return by_words or allowed
    bounded, found = vectors.floor > -np.inf and request.near.bounds_words, []
    for number, bitmap in enumerate(_copies(snapshot, allowed).items):
        words = by_words.items[number] if by_words else np.zeros_like(bitmap)
        if keywords and request.alpha == 0:
            bitmap &= words
        if isinstance(vectors, VectorSide) and vectors.floor == -np.inf:
            near = bitmap & vectors.holders(number)
        else:
            docs = set_bits(bitmap)
            near = _bitmap(snapshot, number, docs[vectors.scores(number << DOC_BITS | docs) >= vectors.floor])
        found.append(near if bounded else near | words)
    return References(found)


def only(snapshot: Snapshot, addresses: Sequence[int]) -> References:
    given = np.array(addresses, np.int64)
    numbers = range(len(snapshot.segments))
    return References([_bitmap(snapshot, number, given[given >> DOC_BITS == number] & DOC_MASK) for number in numbers])


def _bitmap(snapshot: Snapshot, number: int, docs: np.ndarray) -> np.ndarray:
    flags = np.zeros(snapshot.segments[number].segment.doc_count, bool)
    flags[docs] = True
    return to_bitmap(flags)


def _copies(snapshot: Snapshot, allowed: References) -> References:
    pairs = zip(snapshot.segments, allowed.items, strict=True)
    return References([full_bitmap(live.segment.doc_count) if own is None else own.copy() for live, own in pairs])
