"""The vector side of a search. Scores here are distances negated, so that higher is better."""

import math

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.memory import References
from plait.native.topk import DOC_BITS, NOTHING, Ranking
from plait.search.request import Target
from plait.storage.snapshot import Snapshot
from plait.vector import kernels, structs
from plait.vector.neighbours import neighbour_means

DISTANCE_SLACK = 1e-6  # a distance that is the limit on paper may be just over it from float32 inputs
ALWAYS_EXACT = MAX_RESULTS  # vectors in a collection


def floor_for(max_distance: float | None) -> float:
    return -math.inf if max_distance is None else -max_distance - DISTANCE_SLACK


def _model(snapshot: Snapshot, space: str) -> structs.Model:
    segments, settings = [live.segment for live in snapshot.segments], snapshot.schema.vectors[space]
    model = snapshot.derived[structs.Model, space] = structs.Model(
        segments=References([segment.vector_structs.get(space) for segment in segments]),
        ids=snapshot.ids,
        segment_count=len(segments),
        vector_count=sum(len(segment.vectors[space].rows) for segment in segments if space in segment.vectors),
        width=settings.width or 0,
        metric=structs.METRICS[settings.distance],
    )
    return model


class VectorSide:
    def __init__(
        self, snapshot: Snapshot, target: Target, exact: bool, max_distance: float | None, allowed: References
    ) -> None:
        space = self._space = target.space or ""
        count = snapshot.vector_counts[space]
        self._snapshot, self._vector, self._allowed = snapshot, target.query if count else None, allowed
        self._model = snapshot.derived.get((structs.Model, space)) or _model(snapshot, space)
        self.exact, self.floor = exact or count <= ALWAYS_EXACT, floor_for(max_distance)
        self.score_offset = float(snapshot.schema.vectors[space].distance == "cosine")  # users see the similarity

    def best(self, depth: int) -> Ranking:
        if self._vector is None or not depth:
            return NOTHING
        held = kernels.scratch(len(self._vector), depth, self._model.given["vector_count"])
        found, damaged = kernels.find_nearest(
            held.work, self._model, self._vector, self._allowed, depth, self.floor, self.exact
        )
        self._require_sound(damaged)
        return held.collector.ranking(found)

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        """Of any documents, with NaN for those that have no vector."""
        scores = np.full(len(addresses), np.nan)
        if self._vector is not None:
            work = kernels.scratch(len(self._vector), 1, 0).work
            self._require_sound(
                kernels.score_addresses(work, self._model, self._vector, addresses, scores, len(scores))
            )
        return scores

    def neighbour_means(self, addresses: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For each of these documents, the mean score of those among them that are nearest to it."""
        return neighbour_means(self._model, addresses, scores)

    def reaches_floor(self, segment: int, docs: np.ndarray) -> np.ndarray:
        """For some of a segment's documents. With no floor, having a vector is enough."""
        if self.floor > -math.inf or self._vector is None:
            return self.scores(segment << DOC_BITS | docs) >= self.floor
        part = self._snapshot.segments[segment].segment.index["vector"].get(self._space)
        return part["numbers"][docs] >= 0 if part else np.zeros(len(docs), bool)

    def _require_sound(self, damaged: int) -> None:
        if damaged >= 0:
            raise self._snapshot.segments[damaged >> DOC_BITS].segment.vectors[self._space].damaged()
