"""A vector side with several targets, whose distances are combined into one."""

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.memory import References
from plait.native.topk import Ranking
from plait.search.request import Near
from plait.search.vector_side import VectorSide, floor_for
from plait.storage.snapshot import Snapshot

RELATIVE_DEPTH = 100
DEEPENING = 4


class SeveralVectors:
    """Each target is searched, and the objects that any of them finds are measured against all."""

    score_offset = 0.0

    def __init__(self, snapshot: Snapshot, near: Near, allowed: References) -> None:
        self._sides = [VectorSide(snapshot, target, near.exact, None, allowed) for target in near.targets]
        self._weights, self._combine = np.array([[target.weight] for target in near.targets]), near.combine
        self.exact = all(side.exact for side in self._sides) and all(target.weight >= 0 for target in near.targets)
        self.floor = floor_for(near.max_distance)
        self._scale: tuple[np.ndarray, np.ndarray] | None = None

    def best(self, depth: int) -> Ranking:
        """Fagin's threshold algorithm: an object that no target has found scores no more than their last finds."""
        reach = depth
        while True:
            found, lasts = self._candidates(reach)
            scores = self.scores(np.array(list(found), np.int64)).tolist()
            # NaN, for a missing vector, reaches no floor.
            kept = sorted((-s, found[at], at) for s, at in zip(scores, found, strict=True) if s >= self.floor)[:depth]
            if not depth or not (bound := self._combined(lasts).item()) >= self.floor:
                break
            full = len(kept) == depth
            if (full and -kept[-1][0] > bound) if self.exact else (full or reach >= MAX_RESULTS):
                break
            reach *= DEEPENING
        return Ranking([key for _, key, _ in kept], [-distance for distance, _, _ in kept], [at for _, _, at in kept])

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        return self._combined(self._each(addresses))

    def _combined(self, each: np.ndarray) -> np.ndarray:
        if self._combine == "relative":
            best, span = self._scale = self._scale or self._measure_scale()
            each = (each - best) / span
        weighted = each * self._weights
        if self._combine == "minimum":
            return np.fmax.reduce(weighted, axis=0)  # type: ignore[no-any-return]
        return weighted.sum(axis=0) / (len(each) if self._combine == "average" else 1)  # type: ignore[no-any-return]

    def _candidates(self, depth: int) -> tuple[dict[int, str], np.ndarray]:
        """Their ids by address, and each target's last score, or NaN where it has no more to find."""
        rankings = [side.best(depth) for side in self._sides]
        found = {address: key for ids, _, addresses in rankings for key, address in zip(ids, addresses, strict=True)}
        return found, np.array([[scores[-1] if 0 < len(scores) == depth else np.nan] for _, scores, _ in rankings])

    def _each(self, addresses: np.ndarray) -> np.ndarray:
        return np.array([side.scores(addresses) for side in self._sides])

    def _measure_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """Each target's best score and range, over a fixed depth so that every page agrees."""
        each = self._each(np.array(list(self._candidates(RELATIVE_DEPTH)[0]), np.int64))
        each = each[:, ~np.isnan(each).any(axis=0)]
        each = each if each.size else np.zeros((len(self._sides), 1))
        span = np.ptp(each, axis=1, keepdims=True)
        return each.max(axis=1, keepdims=True), np.where(span > 0, span, 1)


AnyVectorSide = VectorSide | SeveralVectors


def vector_side(snapshot: Snapshot, near: Near, allowed: References) -> AnyVectorSide:
    if len(near.targets) == 1 and near.targets[0].weight == 1:
        return VectorSide(snapshot, near.targets[0], near.exact, near.max_distance, allowed)
    return SeveralVectors(snapshot, near, allowed)
