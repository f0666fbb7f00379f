"""One tier of a hybrid search: both sides to one depth, fused."""

from typing import NamedTuple

import numpy as np

from plait.native.topk import Ranking
from plait.search.fusion import Side, combine, contributions
from plait.search.keyword_side import KeywordSide
from plait.search.request import Request
from plait.search.results import SidePart
from plait.search.vector_side import VectorSide

NOTHING = Ranking([], [], [])


class Fused(NamedTuple):
    """The candidates, in no order, and what each side made of them."""

    ids: list[str]
    addresses: np.ndarray
    order: np.ndarray
    scores: np.ndarray
    keyword: Side
    vector: Side
    found: tuple[int, int]  # how many of each side's scores are of its own finds
    exhausted: bool  # no deeper search would find more

    def raw_scores(self, side: Side) -> np.ndarray:
        """For each candidate, with NaN where the side has none."""
        scores = np.full(len(self.ids), np.nan)
        scores[side.places] = side.scores
        return scores

    def parts(self, side: Side, found: int, fusion: str, offset: float = 0) -> dict[int, SidePart]:
        rows = zip(side.places.tolist(), side.scores.tolist(), contributions(side, fusion).tolist(), strict=True)
        return {
            place: SidePart(score + offset, rank if rank <= found else None, share)
            for rank, (place, score, share) in enumerate(rows, 1)
        }


def _within_distance(ranking: Ranking, vectors: VectorSide) -> Ranking:
    near = np.flatnonzero(vectors.scores(np.array(ranking.addresses, np.int64)) >= vectors.floor).tolist()
    return Ranking(*([column[at] for at in near] for column in ranking))  # type: ignore[arg-type]


def _completed(side: Side, addresses: np.ndarray, scorer: KeywordSide | VectorSide) -> Side:
    """With the true score of each candidate that only the other side found."""
    if not 0 < len(side.places) < len(addresses):
        return side
    missed = np.ones(len(addresses), bool)
    missed[side.places] = False
    places = missed.nonzero()[0]
    scores = scorer.scores(addresses[places])
    known = scores == scores  # NaN is an object with no vector
    return Side(np.concatenate([side.places, places[known]]), np.concatenate([side.scores, scores[known]]), side.weight)


def fuse_sides(request: Request, keywords: KeywordSide, vectors: VectorSide, depth: int, weaviate_ties: bool) -> Fused:
    by_words = keywords.best(depth) if request.alpha < 1 else NOTHING
    by_vector = vectors.best(depth) if request.alpha > 0 else NOTHING
    exhausted = max(len(by_words.ids), len(by_vector.ids)) < depth
    if vectors.floor > -np.inf:
        by_words = _within_distance(by_words, vectors)

    candidates = dict(zip(by_words.addresses, by_words.ids, strict=True))
    candidates.update(zip(by_vector.addresses, by_vector.ids, strict=True))
    ids, addresses = list(candidates.values()), np.fromiter(candidates, np.int64, len(candidates))
    by_address = addresses.argsort()
    vector_places = by_address[addresses.searchsorted(by_vector.addresses, sorter=by_address)]
    keyword = Side(np.arange(len(by_words.ids)), np.array(by_words.scores), 1 - request.alpha)
    vector = Side(vector_places, np.array(by_vector.scores), request.alpha)
    if request.fusion == "cross":
        keyword, vector = _completed(keyword, addresses, keywords), _completed(vector, addresses, vectors)
    sides = [vector._replace(scores=vector.scores + 1) if weaviate_ties else vector, keyword]
    order, scores = combine(ids, sides, request.fusion, weaviate_ties)
    return Fused(ids, addresses, order, scores, keyword, vector, (len(by_words.ids), len(by_vector.ids)), exhausted)
