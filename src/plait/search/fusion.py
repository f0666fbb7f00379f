"""Turn two sides' scores into one ranking."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown

FUSIONS = ("cross", "relative", "ranked")
RANK_OFFSET = 60

Key = TypeVar("Key", bound=Hashable)


class Side(NamedTuple):
    """One side's scores for some of the candidates."""

    places: np.ndarray  # among the candidates; those that the side found itself come first, best first
    scores: np.ndarray
    weight: float


def contributions(side: Side, fusion: str) -> np.ndarray:
    if fusion == "ranked":
        return side.weight / np.arange(RANK_OFFSET, RANK_OFFSET + len(side.scores))
    if not len(side.scores):
        return side.scores
    worst, best = side.scores.min(), side.scores.max()
    return (
        (side.scores - worst) / (best - worst) * side.weight if best > worst else np.full(len(side.scores), side.weight)
    )


def combine(
    ids: Sequence[Any], sides: Sequence[Side], fusion: str, raw_scores_break_ties: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates' places, best first, and each candidate's fused score.

    Ties go by id. Weaviate first compares each one's raw score on the last side that has it.
    """
    fused, raw = np.zeros(len(ids)), np.zeros(len(ids))
    for side in sides:
        fused[side.places] += contributions(side, fusion)
        if raw_scores_break_ties:
            raw[side.places] = side.scores
    order = np.argsort(-fused)
    ranked = fused[order]
    if (ranked[1:] == ranked[:-1]).any():
        by_id = np.array(sorted(range(len(ids)), key=ids.__getitem__))
        order = by_id[np.lexsort((-raw[by_id], -fused[by_id]))]
    return order, fused


def fuse(
    keyword: Mapping[Key, float], vector: Mapping[Key, float], alpha: float = 0.5, fusion: str = "relative"
) -> list[tuple[Key, float]]:
    """Fuse two mappings from ids to scores, where higher is better, into one list, best first.

    `alpha` weights the vector side and `1 - alpha` the keyword side; a side with no weight is left out.
    "cross" takes an id that is missing from `keyword` to have no keyword match.
    """
    alpha = checks.number("alpha", alpha, 0, 1)
    checks.choice("fusion", fusion, FUSIONS)
    for scores in (keyword, vector):
        if not isinstance(scores, Mapping):
            raise InvalidInput(f"fuse takes two mappings from ids to scores, not {shown(scores)}")
    keyword, vector = keyword if alpha < 1 else {}, vector if alpha > 0 else {}
    ids: list[Any] = list({**keyword, **vector})
    try:
        ids.sort()
    except TypeError:
        ids.sort(key=repr)
    if fusion == "cross" and keyword:
        keyword = {key: keyword.get(key, 0) for key in ids}
    sides = []
    for scores, weight in ((vector, alpha), (keyword, 1 - alpha)):
        places = np.array([place for place, key in enumerate(ids) if key in scores], int)
        values = np.array([checks.number(f"the score of {shown(ids[p])}", scores[ids[p]]) for p in places])
        best_first = np.argsort(-values, kind="stable")
        sides.append(Side(places[best_first], values[best_first], weight))
    order, fused = combine(range(len(ids)), sides, fusion)
    return [(ids[place], float(fused[place])) for place in order]
