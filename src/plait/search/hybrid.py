"""One tier of a hybrid search: both sides to one depth, fused."""

import numpy as np

from plait.native.topk import Ranking
from plait.search.fusion import Side, combine, contributions
from plait.search.keyword_side import KeywordSide
from plait.search.request import Request
from plait.search.results import Explanation, Hit, SidePart
from plait.search.several_vectors import AnyVectorSide

NOTHING = Ranking([], [], [])


class Tier:
    """Candidates have *places*, which index `ids`, `addresses` and `scores`. `order` lists them best first."""

    def __init__(self, request: Request, keywords: KeywordSide, vectors: AnyVectorSide, depth: int, weaviate: bool):
        by_words = keywords.best(depth) if request.alpha < 1 else NOTHING
        by_vector = vectors.best(depth) if request.alpha > 0 else NOTHING
        self.exhausted = len(by_words.ids) < depth and len(by_vector.ids) < depth  # a deeper tier has nothing more
        if vectors.floor > -np.inf and request.near and request.near.bounds_words:
            by_words = _within_distance(by_words, vectors)

        # The keyword side's finds take the first places, and the vector side's other finds the rest.
        places = {key: place for place, key in enumerate(by_words.ids)}
        vector_places = np.array([places.setdefault(key, len(places)) for key in by_vector.ids], np.int64)
        self.ids, self.addresses = list(places), np.empty(len(places), np.int64)
        self.addresses[: len(by_words.ids)], self.addresses[vector_places] = by_words.addresses, by_vector.addresses

        keyword = Side(np.arange(len(by_words.ids)), np.array(by_words.scores), 1 - request.alpha)
        vector = Side(vector_places, np.array(by_vector.scores), request.alpha)
        if request.fusion == "cross":
            keyword, vector = self._completed(keyword, keywords), self._completed(vector, vectors)
        self._request, self._keyword, self._vector = request, keyword, vector
        self._found, self._score_offset = (len(by_words.ids), len(by_vector.ids)), vectors.score_offset
        if weaviate:  # whose tie rule compares keyword scores with one less the distance
            vector = vector._replace(scores=vector.scores + 1)
        self.order, self.scores = combine(self.ids, (vector, keyword), request.fusion, raw_scores_break_ties=weaviate)

    def _completed(self, side: Side, scorer: KeywordSide | AnyVectorSide) -> Side:
        """With the true score of each candidate that only the other side found."""
        if not 0 < len(side.places) < len(self.ids):
            return side
        found = np.zeros(len(self.ids), bool)
        found[side.places] = True
        missed = (~found).nonzero()[0]
        scores = scorer.scores(self.addresses[missed])
        known = ~np.isnan(scores)  # an object may have no vector
        places, scores = np.concatenate([side.places, missed[known]]), np.concatenate([side.scores, scores[known]])
        return Side(places, scores, side.weight)

    def hits(self, places: np.ndarray, adjustment: float) -> list[Hit]:
        """`adjustment` is added to every score."""
        raw = np.full((2, len(self.ids)), np.nan)
        raw[0, self._keyword.places], raw[1, self._vector.places] = self._keyword.scores, 0 - self._vector.scores
        keyword_scores, distances = ([None if x != x else x for x in side] for side in raw[:, places].tolist())
        ids = map(self.ids.__getitem__, places.tolist())
        hits = list(map(Hit, ids, (self.scores[places] + adjustment).tolist(), keyword_scores, distances))
        if self._request.page.explain:
            keyword = self._parts(self._keyword, self._found[0], 0)
            vector = self._parts(self._vector, self._found[1], self._score_offset)
            for hit, place in zip(hits, places.tolist(), strict=True):
                hit.explanation = Explanation(
                    self._request.fusion, keyword.get(place), vector.get(place), [], adjustment
                )
        return hits

    def _parts(self, side: Side, found: int, offset: float) -> dict[int, SidePart]:
        shares = contributions(side, self._request.fusion).tolist()
        return {
            place: SidePart(score + offset, at + 1 if at < found else None, shares[at])
            for at, (place, score) in enumerate(zip(side.places.tolist(), side.scores.tolist(), strict=True))
        }


def _within_distance(ranking: Ranking, vectors: AnyVectorSide) -> Ranking:
    ids, scores, addresses = ranking
    near = np.flatnonzero(vectors.scores(np.array(addresses, np.int64)) >= vectors.floor).tolist()
    return Ranking([ids[at] for at in near], [scores[at] for at in near], [addresses[at] for at in near])
