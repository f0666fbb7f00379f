"""How good one ranking is, as trec_eval defines it. A grade above 0 is relevant, and is its own gain."""

import math
from collections.abc import Iterable, Mapping, Sequence

Grades = Mapping[str, float]  # by id, with at least one above 0


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1) if gain > 0)


def ndcg(ranking: Sequence[str], grades: Grades, k: int) -> float:
    ideal = sorted(grades.values(), reverse=True)[:k]
    return _discounted(grades.get(key, 0) for key in ranking[:k]) / _discounted(ideal)


def recall(ranking: Sequence[str], grades: Grades, k: int) -> float:
    return sum(grades.get(key, 0) > 0 for key in ranking[:k]) / sum(grade > 0 for grade in grades.values())


def reciprocal_rank(ranking: Sequence[str], grades: Grades, k: int) -> float:
    return next((1 / rank for rank, key in enumerate(ranking[:k], 1) if grades.get(key, 0) > 0), 0.0)
