"""The vector side of a search. Scores here are distances negated, so that higher is better."""

import math

import numpy as np

from plait.limits import MAX_RESULTS
from plait.native.memory import References
from plait.native.topk import DOC_BITS, Ranking
from plait.search.request import Near
from plait.storage.snapshot import Snapshot
from plait.vector import kernels, structs

DISTANCE_SLACK = 1e-6  # a distance that is the limit on paper may be just over it from float32 inputs
ALWAYS_EXACT = MAX_RESULTS  # vectors in a collection


def _model(snapshot: Snapshot) -> structs.Model:
    model = snapshot.derived[structs.Model] = structs.Model(
        segments=References([live.segment.vector_struct for live in snapshot.segments]),
        ids=snapshot.ids,
        segment_count=len(snapshot.segments),
        vector_count=sum(len(live.segment.vectors.rows) for live in snapshot.segments if live.segment.vectors),
        width=snapshot.schema.width or 0,
        metric=structs.METRICS[snapshot.schema.distance],
    )
    return model


class VectorSide:
    def __init__(self, snapshot: Snapshot, near: Near, allowed: References) -> None:
        self._snapshot, self._vector, self._allowed = snapshot, near.vector, allowed
        self._model = snapshot.derived.get(structs.Model) or _model(snapshot)
        self.exact = near.exact or snapshot.vector_count <= ALWAYS_EXACT
        self.floor = -math.inf if near.max_distance is None else -near.max_distance - DISTANCE_SLACK
        self.score_offset = 1.0 if snapshot.schema.distance == "cosine" else 0.0  # users see cosine similarity

    def best(self, depth: int) -> Ranking:
        if self._vector is None or not (depth and self._snapshot.vector_count):
            return Ranking([], [], [])
        held = kernels.scratch(len(self._vector), depth)
        size, damaged = kernels.find_nearest(
            held.work, self._model, self._vector, self._allowed, depth, self.floor, self.exact
        )
        self._require_sound(damaged)
        return held.collector.ranking(size)

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        """Of any documents, with NaN for those that have no vector."""
        scores = np.full(len(addresses), np.nan)
        if self._vector is not None:
            work = kernels.scratch(len(self._vector), 1).work
            self._require_sound(
                kernels.score_addresses(work, self._model, self._vector, addresses, scores, len(scores))
            )
        return scores

    def _require_sound(self, damaged: int) -> None:
        if damaged >= 0 and (vectors := self._snapshot.segments[damaged >> DOC_BITS].segment.vectors):
            raise vectors.damaged()
