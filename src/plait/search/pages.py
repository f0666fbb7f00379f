"""Cut one page from each kind of ranking.

Fused scores and approximate results depend on how deep the sides are searched. So that pages join
into one list, the depth never follows the page: results come in *tiers* of fixed depth, each less
what came before it, and never scored above that.
"""

import math
from collections.abc import Callable

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.memory import References
from plait.native.topk import ids_at
from plait.search.autocut import autocut
from plait.search.hybrid import Tier
from plait.search.keyword_side import KeywordSide
from plait.search.request import FIRST_DEPTH, Page
from plait.search.results import Explanation, Hit, SidePart
from plait.search.several_vectors import AnyVectorSide

DEPTHS = (FIRST_DEPTH, 1000, MAX_RESULTS)
GAP = 1e-9  # between the last fused score of one tier and the first of the next

Found = tuple[list[Hit], list[int]]  # a page, and its documents' addresses


def _end(page: Page, first_tier: np.ndarray) -> int:
    """Where the page stops. Autocut reads the first tier alone, so it does not depend on the limit."""
    end = page.offset + page.limit
    if page.autocut and (kept := autocut(first_tier, page.autocut)) < len(first_tier):
        return min(end, kept)
    return end


def _exact_depth(page: Page) -> int:
    """An exact ranking is the same at any depth, so it needs no tiers."""
    return max(page.offset + page.limit, FIRST_DEPTH) if page.autocut else page.offset + page.limit


def keyword_page(page: Page, keywords: KeywordSide, ids: References) -> Found:
    ranked, addresses = keywords.best(_exact_depth(page))
    if page.offset or page.autocut:
        shown = slice(page.offset, _end(page, ranked[:FIRST_DEPTH]))
        ranked, addresses = ranked[shown], addresses[shown]
    if not (scores := ranked.tolist()):
        return [], []
    hits = list(map(Hit, ids_at(ids, addresses), scores, scores))
    if page.explain:
        for rank, hit in enumerate(hits, page.offset + 1):
            hit.explanation = Explanation(None, SidePart(hit.score, rank, hit.score), None, [])
    return hits, addresses.tolist()


def vector_page(page: Page, vectors: AnyVectorSide, ids: References) -> Found:
    hits, addresses, end = list[Hit](), list[int](), 0
    for number, depth in enumerate((_exact_depth(page),) if vectors.exact else DEPTHS):
        raw, found = vectors.best(depth)
        end, exhausted, earlier = end if number else _end(page, raw[:FIRST_DEPTH]), len(raw) < depth, set(addresses)
        for key, score, address in zip(ids_at(ids, found[:end]), raw[:end].tolist(), found[:end].tolist(), strict=True):
            if address not in earlier and len(hits) < end:
                natural = score + vectors.score_offset  # above the last, if an earlier tier missed this one
                in_order = not number or (-natural, key) > (-hits[-1].score, hits[-1].id)
                hits.append(
                    hit := Hit(key, natural if in_order else math.nextafter(hits[-1].score, -math.inf), None, 0 - score)
                )
                addresses.append(address)
                if page.explain:
                    hit.explanation = Explanation(
                        None, None, SidePart(natural, len(hits), natural), [], hit.score - natural
                    )
        if exhausted or len(hits) >= end:
            break
    return hits[page.offset :], addresses[page.offset :]


def hybrid_page(page: Page, tier_at: Callable[[int], Tier]) -> Found:
    hits, earlier, last_score, end = list[Hit](), list[int](), math.inf, page.offset + page.limit
    for depth in DEPTHS:
        tier, cuts = tier_at(depth), page.autocut and depth == FIRST_DEPTH
        (scores, addresses), places = tier.best(2 * depth if cuts else end)
        if cuts:
            end = _end(page, scores)
        if cuts or earlier:
            fresh = np.flatnonzero(~np.isin(addresses, earlier))[: end - len(earlier)]
            scores, addresses, places = scores[fresh], addresses[fresh], places[fresh]
        if len(places):
            adjustment, skipped = min(0.0, last_score - GAP - scores.item(0)), max(0, page.offset - len(earlier))
            adjusted = (scores + adjustment).tolist()
            hits += tier.hits(places[skipped:], adjusted[skipped:], adjustment)
            earlier, last_score = earlier + addresses.tolist(), adjusted[-1]
        if tier.exhausted or len(earlier) >= end:
            break
    return hits, earlier[page.offset :]
