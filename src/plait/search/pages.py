"""Cut one page from each kind of ranking.

Fused scores and approximate results depend on how deep the sides are searched. So that pages join
into one list, the depth never follows the page: results come in *tiers* of fixed depth, each less
what came before it, and never scored above that.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from plait.limits import MAX_RESULTS
from plait.search.autocut import autocut
from plait.search.hybrid import Tier
from plait.search.keyword_side import KeywordSide
from plait.search.request import Page
from plait.search.results import Explanation, Hit, SidePart
from plait.search.several_vectors import AnyVectorSide

DEPTHS = (100, 1000, MAX_RESULTS)
FIRST_DEPTH, DEEPER = DEPTHS[0], DEPTHS[1:]
GAP = 1e-9  # between the last fused score of one tier and the first of the next

Found = tuple[list[Hit], list[int]]  # a page, and its documents' addresses


def _end(page: Page, first_tier: Sequence[float] | np.ndarray) -> int:
    """Where the page stops. Autocut reads the first tier alone, so it does not depend on the limit."""
    end = page.offset + page.limit
    if page.autocut and (kept := autocut(first_tier, page.autocut)) < len(first_tier):
        return min(end, kept)
    return end


def _exact_depth(page: Page) -> int:
    """An exact ranking is the same at any depth, so it needs no tiers."""
    return max(page.offset + page.limit, FIRST_DEPTH) if page.autocut else page.offset + page.limit


def keyword_page(page: Page, keywords: KeywordSide) -> Found:
    ids, scores, addresses = keywords.best(_exact_depth(page))
    if page.offset or page.autocut:
        shown = slice(page.offset, _end(page, scores[:FIRST_DEPTH]))
        ids, scores, addresses = ids[shown], scores[shown], addresses[shown]
    hits = list(map(Hit, ids, scores, scores))
    if page.explain:
        for rank, hit in enumerate(hits, page.offset + 1):
            hit.explanation = Explanation(None, SidePart(hit.score, rank, hit.score), None, [])
    return hits, addresses


def vector_page(page: Page, vectors: AnyVectorSide) -> Found:
    depth = _exact_depth(page) if vectors.exact else FIRST_DEPTH
    ids, raw, addresses = vectors.best(depth)
    end, exhausted = _end(page, raw[:FIRST_DEPTH]), len(ids) < depth
    scores = [score + vectors.score_offset for score in raw[:end]]
    for depth in DEEPER:
        if exhausted or len(ids) >= end:
            break
        earlier, tier = set(addresses), vectors.best(depth)
        exhausted = len(tier.ids) < depth
        for key, score, address in zip(*tier, strict=True):
            if address not in earlier:
                natural = score + vectors.score_offset  # above the last, if the earlier tier missed this one
                in_order = natural < scores[-1] or (natural == scores[-1] and key > ids[-1])
                scores.append(natural if in_order else math.nextafter(scores[-1], -math.inf))
                ids.append(key)
                raw.append(score)
                addresses.append(address)
    hits = [Hit(ids[at], scores[at], None, 0 - raw[at]) for at in range(page.offset, min(end, len(ids)))]
    if page.explain:
        for at, hit in enumerate(hits, page.offset):
            natural = raw[at] + vectors.score_offset
            hit.explanation = Explanation(None, None, SidePart(natural, at + 1, natural), [], hit.score - natural)
    return hits, addresses[page.offset : end]


def hybrid_page(page: Page, tier_at: Callable[[int], Tier]) -> Found:
    hits, addresses = list[Hit](), list[int]()
    earlier, last_score, end = np.empty(0, np.int64), math.inf, 0
    for depth in DEPTHS:
        tier = tier_at(depth)
        if depth == FIRST_DEPTH:
            fresh, end = tier.order, _end(page, tier.scores[tier.order])
        else:
            fresh = tier.order[~np.isin(tier.addresses[tier.order], earlier)]
        if len(fresh):
            adjustment = min(0.0, last_score - GAP - tier.scores.item(fresh[0]))
            shown = fresh[max(0, page.offset - len(earlier)) : end - len(earlier)]
            hits += tier.hits(shown, adjustment)
            addresses += tier.addresses[shown].tolist()
            earlier = np.concatenate([earlier, tier.addresses[fresh]])
            last_score = tier.scores.item(fresh[-1]) + adjustment
        if tier.exhausted or len(earlier) >= end:
            break
    return hits, addresses
