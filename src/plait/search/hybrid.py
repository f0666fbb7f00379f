"""One tier of a hybrid search: both sides to one depth, fused."""

import numpy as np

from plait.fusion.candidates import Side, candidates
from plait.native.topk import NOTHING, Ranking, ids_at
from plait.search.auto_fusion import blend_with_neighbours, lead_with_known_item, readable_share
from plait.search.request import FIRST_DEPTH, Request
from plait.search.results import Explanation, Hit, SidePart
from plait.search.source import Source


class Tier:
    """It lasts until the thread's next tier is made."""

    def __init__(self, source: Source, request: Request, depth: int) -> None:
        keywords, vectors = source.keywords, source.vectors
        assert keywords and vectors
        by_words = keywords.best(depth) if request.alpha < 1 else NOTHING
        by_vector = vectors.best(depth) if request.alpha > 0 else NOTHING
        self.exhausted = len(by_words.scores) < depth and len(by_vector.scores) < depth  # none deeper has more
        if vectors.floor > -np.inf and request.near and request.near.bounds_words:
            near_enough = vectors.scores(by_words.addresses) >= vectors.floor
            by_words = Ranking(by_words.scores[near_enough], by_words.addresses[near_enough])
        self._pool = pool = candidates(by_words, by_vector)
        if request.fusion in ("auto", "cross"):
            pool.complete(pool.keyword, keywords.scores)
            pool.complete(pool.vector, vectors.scores)
        is_auto = request.fusion == "auto"
        pool.share_out(request.fusion, request.alpha * (readable_share(request, source.schema) if is_auto else 1))
        if is_auto and depth == FIRST_DEPTH and len(by_words.scores) and len(by_vector.scores):
            blend_with_neighbours(pool, source.ids, vectors)
            if request.alpha <= 0.5:
                lead_with_known_item(pool, source.ids, keywords)
        self._source, self._request, self._score_offset = source, request, vectors.score_offset

    def best(self, depth: int) -> tuple[Ranking, np.ndarray]:
        """With the places that `hits` takes."""
        best = self._pool.best_as_weaviate if self._source.schema.scoring == "weaviate" else self._pool.best
        return best(self._source.ids, depth)

    def hits(self, addresses: np.ndarray, places: list[int], scores: list[float], adjustment: float) -> list[Hit]:
        """`adjustment` is what has been added to all the scores."""
        keyword, vector = self._pool.keyword, self._pool.vector
        keyword_scores = [score if score == score else None for score in map(keyword.scores.item, places)]
        distances = [0 - score if score == score else None for score in map(vector.scores.item, places)]
        hits = list(map(Hit, ids_at(self._source.ids, addresses), scores, keyword_scores, distances, strict=True))
        if self._request.page.explain:
            for hit, place in zip(hits, places, strict=True):
                parts = _part(keyword, place, 0), _part(vector, place, self._score_offset)
                hit.explanation = Explanation(
                    self._request.fusion, *parts, [], adjustment + self._pool.adjustments.item(place)
                )
        return hits


def _part(side: Side, place: int, offset: float) -> SidePart | None:
    score = side.scores.item(place)
    return (
        SidePart(score + offset, side.ranks.item(place) + 1 or None, side.shares.item(place))
        if score == score
        else None
    )
