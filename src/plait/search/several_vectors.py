"""A vector side with several targets, whose distances are combined into one."""

from collections.abc import Sequence

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.topk import Ranking, ids_at
from plait.search.request import Near
from plait.search.source import HasIds, Vectors
from plait.search.vector_side import floor_for

RELATIVE_DEPTH = 100
DEEPENING = 4

Scale = tuple[np.ndarray, np.ndarray]  # each target's best score, and its range


class SeveralVectors:
    """Each target is searched, and the objects that any of them finds are measured against all."""

    score_offset = 0.0

    def __init__(self, named: HasIds, near: Near, sides: Sequence[Vectors], scale: Scale | None = None) -> None:
        """`sides` have no floor. A shard is given the whole collection's `scale`."""
        self._named, self._sides, self.scale = named, sides, scale
        self._weights, self._combine = np.array([[target.weight] for target in near.targets]), near.combine
        self.exact = all(side.exact for side in sides) and all(target.weight >= 0 for target in near.targets)
        self.floor = floor_for(near.max_distance)

    def best(self, depth: int) -> Ranking:
        """Fagin's threshold algorithm: an object that no target has found scores no more than their last finds."""
        reach = depth
        while True:
            addresses, lasts = self._candidates(reach)
            scores = self.scores(addresses)
            order = np.lexsort((np.array(ids_at(self._named.ids, addresses), object), -scores))
            kept = order[scores[order] >= self.floor][:depth]  # NaN, for a missing vector, reaches no floor
            if not depth or not (bound := self._combined(lasts).item()) >= self.floor:
                break
            full = len(kept) == depth
            if (full and scores[kept[-1]] > bound) if self.exact else (full or reach >= MAX_RESULTS):
                break
            reach *= DEEPENING
        return Ranking(scores[kept], addresses[kept])

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        return self._combined(self._each(addresses))

    def directions(self, addresses: np.ndarray) -> np.ndarray:
        return self._sides[0].directions(addresses)

    def _combined(self, each: np.ndarray) -> np.ndarray:
        if self._combine == "relative":
            best, span = self.scale = self.scale or self.measure_scale()
            each = (each - best) / span
        weighted = each * self._weights
        if self._combine == "minimum":
            return np.fmax.reduce(weighted, axis=0)  # type: ignore[no-any-return]
        return weighted.sum(axis=0) / (len(each) if self._combine == "average" else 1)  # type: ignore[no-any-return]

    def _candidates(self, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Their addresses, and each target's last score, or NaN where it has no more to find."""
        found, lasts = np.empty(0, np.int64), []
        for side in self._sides:
            scores, addresses = side.best(depth)
            found = np.union1d(found, addresses)
            lasts.append([scores[-1] if 0 < len(scores) == depth else np.nan])
        return found, np.array(lasts)

    def _each(self, addresses: np.ndarray) -> np.ndarray:
        return np.array([side.scores(addresses) for side in self._sides])

    def measure_scale(self) -> Scale:
        """Over a fixed depth so that every page agrees."""
        each = self._each(self._candidates(RELATIVE_DEPTH)[0])
        each = each[:, ~np.isnan(each).any(axis=0)]
        each = each if each.size else np.zeros((len(self._sides), 1))
        span = np.ptp(each, axis=1, keepdims=True)
        return each.max(axis=1, keepdims=True), np.where(span > 0, span, 1)


def is_single(near: Near) -> bool:
    return len(near.targets) == 1 and near.targets[0].weight == 1
