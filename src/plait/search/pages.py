"""Cut one page from each kind of ranking.

Fused scores and approximate results depend on how deep the sides are searched. So that pages join
into one list, the depth never follows the page: results come in *tiers* of fixed depth, each less
what came before it, and never scored above that.
"""

import math
from itertools import pairwise

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.topk import ids_at
from plait.search.autocut import autocut
from plait.search.hybrid import Tier
from plait.search.listing import sorted_page
from plait.search.request import FIRST_DEPTH, Page, Request
from plait.search.results import Explanation, Found, Hit, SidePart
from plait.search.source import Keywords, Source, Vectors

DEPTHS = (FIRST_DEPTH, 1000, MAX_RESULTS)
GAP = 1e-9  # between the last fused score of one tier and the first of the next


def ranked_page(source: Source, request: Request, page: Page) -> Found:
    keywords, vectors = source.keywords, source.vectors
    if keywords:
        return _hybrid_page(source, request, page) if vectors else _keyword_page(source, page, keywords)
    return _vector_page(source, page, vectors) if vectors else sorted_page(source, page)


def _end(page: Page, first_tier: np.ndarray) -> int:
    """Where the page stops. Autocut reads the first tier alone, so it does not depend on the limit."""
    end = page.offset + page.limit
    if page.autocut and (kept := autocut(first_tier, page.autocut)) < len(first_tier):
        return min(end, kept)
    return end


def exact_depth(page: Page) -> int:
    """An exact ranking is the same at any depth, so it needs no tiers."""
    return max(page.offset + page.limit, FIRST_DEPTH) if page.autocut else page.offset + page.limit


def _keyword_page(source: Source, page: Page, keywords: Keywords) -> Found:
    ranked, addresses = keywords.best(exact_depth(page))
    if page.offset or page.autocut:
        shown = slice(page.offset, _end(page, ranked[:FIRST_DEPTH]))
        ranked, addresses = ranked[shown], addresses[shown]
    if not (scores := ranked.tolist()):
        return [], []
    hits = list(map(Hit, ids_at(source.ids, addresses), scores, scores, strict=True))
    if page.explain:
        for rank, hit in enumerate(hits, page.offset + 1):
            hit.explanation = Explanation(None, SidePart(hit.score, rank, hit.score), None, [])
    return hits, addresses.tolist()


def _vector_page(source: Source, page: Page, vectors: Vectors) -> Found:
    hits, addresses, end, offset = list[Hit](), list[int](), 0, vectors.score_offset
    for depth in (exact_depth(page),) if vectors.exact else DEPTHS:
        raw, found = vectors.best(depth)
        end, exhausted = end if hits else _end(page, raw[:FIRST_DEPTH]), len(raw) < depth
        fresh = np.flatnonzero(~np.isin(found, addresses))[: end - len(hits)] if hits else slice(end)
        scores, found = raw[fresh].tolist(), found[fresh]
        tier = [
            Hit(key, score + offset, None, 0 - score)
            for key, score in zip(ids_at(source.ids, found), scores, strict=True)
        ]
        for before, hit in pairwise([hits[-1], *tier]) if hits else ():
            if (-hit.score, hit.id) <= (-before.score, before.id):  # an earlier tier missed it
                hit.score = math.nextafter(before.score, -math.inf)
        for rank, (hit, score) in enumerate(zip(tier, scores, strict=True), len(hits) + 1) if page.explain else ():
            part = SidePart(score + offset, rank, score + offset)
            hit.explanation = Explanation(None, None, part, [], hit.score - part.score)
        hits, addresses = hits + tier, addresses + found.tolist()
        if exhausted or len(hits) >= end:
            break
    return hits[page.offset :], addresses[page.offset :]


def _hybrid_page(source: Source, request: Request, page: Page) -> Found:
    hits, earlier, last_score, end = list[Hit](), list[int](), math.inf, page.offset + page.limit
    for depth in DEPTHS:
        tier, cuts = Tier(source, request, depth), page.autocut and depth == FIRST_DEPTH
        (scores, addresses), places = tier.best(2 * depth if cuts else end)
        if cuts:
            end = _end(page, scores)
        if cuts or earlier:
            fresh = np.flatnonzero(~np.isin(addresses, earlier))[: end - len(earlier)]
            scores, addresses, places = scores[fresh], addresses[fresh], places[fresh]
        if len(places):
            adjustment, skipped = min(0.0, last_score - GAP - scores.item(0)), max(0, page.offset - len(earlier))
            adjusted = [score + adjustment for score in scores.tolist()]
            hits += tier.hits(addresses[skipped:], places.tolist()[skipped:], adjusted[skipped:], adjustment)
            earlier, last_score = earlier + addresses.tolist(), adjusted[-1]
        if tier.exhausted or len(earlier) >= end:
            break
    return hits, earlier[page.offset :]
