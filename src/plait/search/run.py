"""Run a request: rank as deep as the page needs, cut, and fill in the hits.

Fused scores and approximate results depend on how deep the sides are searched. So that pages join
into one list, the depth never follows the page: results come in *tiers* of fixed depth, each less
what came before it, and never scored above that.
"""

import math

import numpy as np

from plait.limits import MAX_RESULTS
from plait.search.autocut import autocut
from plait.search.hybrid import fuse_sides
from plait.search.keyword_side import KeywordSide
from plait.search.request import Page, Request
from plait.search.results import Explanation, Hit, Results, SidePart, Stats
from plait.search.vector_side import VectorSide
from plait.storage.reader import Reader

TIERS = (100, 1000, MAX_RESULTS)
NO_STATS = Stats()

Found = tuple[list[Hit], list[int]]  # a page, and its documents' addresses


def run(reader: Reader, request: Request) -> Results:
    snapshot, page = reader.snapshot, request.page
    for name in page.select or ():
        if name != "id" and snapshot.schema.fields:
            snapshot.schema.field(name)
    allowed = reader.allowed(page.where)
    keywords = request.words and KeywordSide(
        snapshot, request.words, allowed, None if page.where is None else reader.count(allowed)
    )
    vectors = request.near and VectorSide(snapshot, request.near, allowed)
    if keywords and vectors:
        hits, addresses = _hybrid(request, keywords, vectors, snapshot.schema.scoring == "weaviate")
    elif keywords:
        hits, addresses = _keyword(page, keywords)
    else:
        assert vectors
        hits, addresses = _nearest(page, vectors)

    results = Results(hits)
    results.stats = keywords.stats if keywords else NO_STATS
    if page.explain and keywords:
        for hit, terms in zip(hits, keywords.term_parts(np.array(addresses, np.int64)), strict=True):
            if hit.explanation and hit.explanation.keyword:
                hit.explanation.terms = terms
    if page.select != () or page.with_vectors:
        _fill(reader, page, hits, reader.rows_at(addresses))
    return results


def _fill(reader: Reader, page: Page, hits: list[Hit], rows: list[int]) -> None:
    if page.select != ():
        for hit, data in zip(hits, reader.objects(rows), strict=True):
            hit.data = data if page.select is None else {name: data[name] for name in page.select if name in data}
    if page.with_vectors:
        for hit, vector in zip(hits, reader.vectors(rows), strict=True):
            hit.vector = vector


def _end(page: Page, first_tier: list[float]) -> int:
    """Where the page stops. Autocut reads the first tier alone, so it does not depend on the limit."""
    end = page.offset + page.limit
    if page.autocut and (kept := autocut(first_tier, page.autocut)) < len(first_tier):
        return min(end, kept)
    return end


def _keyword(page: Page, keywords: KeywordSide) -> Found:
    ids, scores, addresses = keywords.best(max(page.offset + page.limit, TIERS[0] if page.autocut else 0))
    if page.offset or page.autocut:
        shown = slice(page.offset, _end(page, scores[: TIERS[0]]))
        ids, scores, addresses = ids[shown], scores[shown], addresses[shown]
    hits = list(map(Hit, ids, scores, scores))
    if page.explain:
        for rank, hit in enumerate(hits, page.offset + 1):
            hit.explanation = Explanation(None, SidePart(hit.score, rank, hit.score), None, [])
    return hits, addresses


def _nearest(page: Page, vectors: VectorSide) -> Found:
    exact_depth = max(page.offset + page.limit, TIERS[0] if page.autocut else 0)
    ids, raw, addresses = vectors.best(depth := exact_depth if vectors.exact else TIERS[0])
    end = _end(page, raw[: TIERS[0]])
    scores = [score + vectors.score_offset for score in raw[:end]]
    for deeper in TIERS[1:]:
        if len(ids) >= end or len(ids) < depth:
            break
        earlier = set(addresses)
        for key, score, address in zip(*vectors.best(depth := deeper), strict=True):
            if address not in earlier:
                natural = score + vectors.score_offset  # above the last if the earlier tier missed it
                in_order = natural < scores[-1] or (natural == scores[-1] and key > ids[-1])
                scores.append(natural if in_order else math.nextafter(scores[-1], -math.inf))
                ids.append(key)
                raw.append(score)
                addresses.append(address)
    hits = [Hit(ids[at], scores[at], None, 0.0 - raw[at]) for at in range(page.offset, min(end, len(ids)))]
    if page.explain:
        for at, hit in enumerate(hits, page.offset):
            natural = raw[at] + vectors.score_offset
            hit.explanation = Explanation(None, None, SidePart(natural, at + 1, natural), [], hit.score - natural)
    return hits, addresses[page.offset : end]


def _hybrid(request: Request, keywords: KeywordSide, vectors: VectorSide, weaviate_ties: bool) -> Found:
    page, hits, addresses = request.page, list[Hit](), list[int]()
    earlier, last_score, end = np.empty(0, np.int64), math.inf, 0
    for depth in TIERS:
        tier = fuse_sides(request, keywords, vectors, depth, weaviate_ties)
        order = tier.order
        if depth == TIERS[0]:
            end = _end(page, tier.scores[order].tolist() if page.autocut else [])
        else:
            order = order[~np.isin(tier.addresses[order], earlier)]
        if len(order):
            adjustment = min(0.0, last_score - float(tier.scores[order[0]]) - 1e-9)
            shown = order[max(0, page.offset - len(earlier)) : end - len(earlier)]
            raw = (tier.raw_scores(side)[shown].tolist() for side in (tier.keyword, tier.vector))
            fresh = [
                Hit(
                    tier.ids[place],
                    score + adjustment,
                    words if words == words else None,
                    0.0 - near if near == near else None,
                )
                for place, score, words, near in zip(shown.tolist(), tier.scores[shown].tolist(), *raw, strict=True)
            ]
            if page.explain:
                by_words = tier.parts(tier.keyword, tier.found[0], request.fusion)
                by_vector = tier.parts(tier.vector, tier.found[1], request.fusion, vectors.score_offset)
                for hit, place in zip(fresh, shown.tolist(), strict=True):
                    hit.explanation = Explanation(
                        request.fusion, by_words.get(place), by_vector.get(place), [], adjustment
                    )
            hits += fresh
            addresses += tier.addresses[shown].tolist()
            earlier, last_score = (
                np.concatenate([earlier, tier.addresses[order]]),
                float(tier.scores[order[-1]]) + adjustment,
            )
        if len(earlier) >= end or tier.exhausted:
            break
    return hits, addresses
