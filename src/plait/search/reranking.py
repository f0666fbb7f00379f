"""Put the first results in a new order: by boosts, then for diversity."""

import math
from datetime import date
from typing import Any

import numpy as np

from plait.errors import InvalidInput
from plait.filters.binding import kind_at
from plait.native.topk import DOC_BITS, DOC_MASK
from plait.search.boosts import Boost, Close, High, Passing, spread
from plait.search.pages import Found
from plait.search.request import Page
from plait.search.results import Hit
from plait.storage.reader import Reader
from plait.values import instant, values_at


def reranked(reader: Reader, page: Page, found: Found, space: str | None) -> Found:
    """Results past `rerank_depth` keep their order, below the rest."""
    hits, addresses = found
    top, where = hits[: page.rerank_depth], addresses[: page.rerank_depth]
    scores, order = np.array([hit.score for hit in top]), list(range(len(top)))
    if page.boost and page.boost_weight:
        total = sum(abs(boost.weight) for boost in page.boost) or 1
        lift = sum(boost.weight / total * _rate(reader, boost, where) for boost in page.boost)
        scores = spread((1 - page.boost_weight) * spread(scores) + page.boost_weight * lift)
        order.sort(key=lambda at: (-scores[at], at if page.sort else top[at].id))
        _rescore(hits, scores.tolist())
    if page.diversity:
        if space is None and (space := reader.snapshot.schema.default_space) is None:
            raise InvalidInput("diversity compares vectors, and there are several; choose with search(..., using=)")
        vectors = [own.get(space) for own in reader.vectors(reader.rows_at([where[at] for at in order]))]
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


def _rate(reader: Reader, boost: Boost, addresses: list[int]) -> np.ndarray:
    if isinstance(boost, Passing):
        bitmaps = reader.allowed(boost.condition).items
        words = [bitmaps[address >> DOC_BITS].item((address & DOC_MASK) >> 6) for address in addresses]
        return np.array([word >> (address & 63) & 1 for word, address in zip(words, addresses, strict=True)], float)
    assert isinstance(boost, High | Close)
    if (kind := kind_at(boost.field, reader.snapshot.schema)) not in ("int", "number", "datetime", None):
        raise InvalidInput(f"field {boost.field!r} holds {kind} values, and a boost needs numbers or dates")
    dated = boost.dated if isinstance(boost, Close) else None
    if kind and dated not in (None, kind == "datetime"):
        raise InvalidInput(f"field {boost.field!r} holds {kind} values, so the origin of its boost must be one too")
    firsts = (next(values_at(data, boost.field), None) for data in reader.objects(reader.rows_at(addresses)))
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
