"""Put the first results in a new order: by a reranker, by boosts, then for diversity."""

import math
import os
from datetime import date
from typing import Any

import numpy as np

from plait import checks, models
from plait.embedding import text_to_embed
from plait.errors import InvalidInput, ModelError, shown
from plait.filters.binding import kind_at
from plait.schema import Vector
from plait.search.boosts import Boost, Close, High, Passing, spread
from plait.search.request import Page, Request
from plait.search.results import Found, Hit
from plait.search.source import Source
from plait.values import instant, values_at


class Reranker:
    """Scores one search's results against its query. Grouping asks for them several times, so they are kept."""

    def __init__(self, source: Source, request: Request) -> None:
        texts = (
            [request.words.whole] if request.words else [t.text for t in request.near.targets] if request.near else []
        )
        if not (request.words or any(texts)):
            raise InvalidInput("rerank compares the results with the query's text, and this search has none")
        self._source, self._given, self._query = source, request.page.rerank, " ".join(dict.fromkeys(texts)).strip()
        self._known: dict[int, float] = {}

    def scores(self, addresses: list[int]) -> np.ndarray:
        if fresh := [address for address in addresses if address not in self._known]:
            objects, fields = self._source.objects(fresh), self._source.schema.fields
            returned = self._function()(self._query, [text_to_embed(data, fields, Vector()) for data in objects])
            self._known.update(zip(fresh, _checked_scores(returned, len(fresh)), strict=True))
        return np.array([self._known[address] for address in addresses])

    def _function(self) -> models.Rerank:
        given = models.DEFAULT_RERANKER if self._given is True else self._given
        if isinstance(given, str | os.PathLike):
            return models.load_reranker(checks.text("rerank", os.fspath(given)))
        return given  # type: ignore[no-any-return]


def _checked_scores(returned: Any, count: int) -> list[float]:
    given = list(returned) if checks.is_several(returned) else []
    try:
        scores = np.array(given, float)
    except TypeError, ValueError, OverflowError:
        scores = np.empty(0)
    if scores.shape != (count,) or not np.isfinite(scores).all():
        raise ModelError(f"the reranker must return a finite number for each of {count} texts, not {shown(returned)}")
    return scores.tolist()  # type: ignore[no-any-return]


def reranked(source: Source, page: Page, found: Found, space: str | None, reranker: Reranker | None) -> Found:
    """Results past `rerank_depth` keep their order, below the rest."""
    hits, addresses = found
    top, where = hits[: page.rerank_depth], addresses[: page.rerank_depth]
    scores, order = np.array([hit.score for hit in top]), list(range(len(top)))
    if reranker:
        scores = reranker.scores(where)
        order.sort(key=lambda at: (-scores[at], at if page.sort else top[at].id))
        _rescore(hits, scores.tolist())
    if page.boost and page.boost_weight:
        total = sum(abs(boost.weight) for boost in page.boost) or 1
        lift = sum(boost.weight / total * _rate(source, boost, where) for boost in page.boost)
        scores = spread((1 - page.boost_weight) * spread(scores) + page.boost_weight * lift)
        order.sort(key=lambda at: (-scores[at], at if page.sort else top[at].id))
        _rescore(hits, scores.tolist())
    if page.diversity:
        if space is None and (space := source.schema.default_space) is None:
            raise InvalidInput("diversity compares vectors, and there are several; choose with search(..., using=)")
        vectors = [own.get(space) for own in source.stored_vectors([where[at] for at in order])]
        wanted = len(order) if page.group_by else page.offset + page.limit
        order = [order[at] for at in _diverse(spread(scores[order]), vectors, page.diversity, wanted)]
    order += range(len(top), len(hits))
    return [hits[at] for at in order], [addresses[at] for at in order]


def _rescore(hits: list[Hit], scores: list[float]) -> None:
    if deeper := hits[len(scores) :]:
        shift = min(0.0, math.nextafter(min(scores) - deeper[0].score, -math.inf) - 1e-9)
        scores = scores + [hit.score + shift for hit in deeper]
    for hit, score in zip(hits, scores, strict=True):
        if hit.explanation:
            hit.explanation.adjustment += score - hit.score
        hit.score = score


def _rate(source: Source, boost: Boost, addresses: list[int]) -> np.ndarray:
    if isinstance(boost, Passing):
        return np.array(source.passes(addresses, boost.condition), float)
    assert isinstance(boost, High | Close)
    if (kind := kind_at(boost.field, source.schema)) not in ("int", "number", "datetime", None):
        raise InvalidInput(f"field {boost.field!r} holds {kind} values, and a boost needs numbers or dates")
    dated = boost.dated if isinstance(boost, Close) else None
    if kind and dated not in (None, kind == "datetime"):
        raise InvalidInput(f"field {boost.field!r} holds {kind} values, so the origin of its boost must be one too")
    firsts = (next(values_at(data, boost.field), None) for data in source.objects(addresses))
    numbers = np.array([_as_number(value, kind, dated) for value in firsts], float)
    rates, known = np.zeros(len(numbers)), ~np.isnan(numbers)
    rates[known] = boost.rate(numbers[known])
    return rates


def _as_number(value: Any, kind: str | None, dated: bool | None) -> float:
    """NaN unless it is a date or a number, as `dated` asks. A nested path may hold anything."""
    if isinstance(value, date) or (kind == "datetime" and value is not None):
        return math.nan if dated is False else instant(value)
    return value if type(value) in (int, float) and not dated else math.nan


def _diverse(relevance: np.ndarray, vectors: list[np.ndarray | None], diversity: float, wanted: int) -> list[int]:
    """Maximal marginal relevance: each next result is relevant, and unlike those before it by cosine."""
    width = next((len(vector) for vector in vectors if vector is not None), 0)
    matrix = np.array([np.zeros(width) if vector is None else vector for vector in vectors], float, ndmin=2)
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
    chosen, likeness, open_gain = list[int](), np.zeros(len(vectors)), (1 - diversity) * relevance
    for _ in range(min(wanted, len(vectors))):
        chosen.append(best := int(np.argmax(open_gain - diversity * likeness)))
        open_gain[best], likeness = -np.inf, np.maximum(likeness, matrix @ matrix[best])
    return chosen + np.flatnonzero(open_gain > -np.inf).tolist()
