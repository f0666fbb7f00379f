"""The keyword side of a search: gather its terms' statistics, then find and score documents."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from plait.keyword import kernels, structs
from plait.keyword.layout import LADDER, NEARLY_ZERO, length_norm
from plait.keyword.scratch import scratch
from plait.native.memory import References
from plait.native.topk import Ranking
from plait.search.keyword_plan import Clause, Planner
from plait.search.request import Words
from plait.search.results import Stats, TermPart
from plait.storage.snapshot import Snapshot

ALGORITHMS = {
    "exhaustive": kernels.EXHAUSTIVE,
    "wand": kernels.WAND,
    "blockmax-wand": kernels.BLOCKMAX_WAND,
    "maxscore": kernels.MAXSCORE,
    "auto": kernels.MAXSCORE,
}
POINT_BITS = 44  # a query's total weight is below 2**44 points: fine steps, yet far from float64's last bit
MODELS_REMEMBERED = 64

_pack_clause = structs.Clause.layout.pack


def _model(snapshot: Snapshot, search_in: tuple[str, ...] | None) -> tuple[Planner, structs.Model]:
    schema, planner = snapshot.schema, Planner(snapshot.schema, search_in)
    numbers = {name: number for number, name in enumerate(schema.fields)}
    scopes = [
        structs.Scope(
            analyzer=scope.analyzer.number,
            weights=array("d", [scope.weights.get(name, 0) for name in numbers]),
            counted_field=structs.ANY_FIELD if scope.counted_field is None else numbers[scope.counted_field],
        )
        for scope in planner.scopes
    ]
    model = structs.Model(
        segments=References([live.keyword_struct for live in snapshot.segments]),
        ids=snapshot.ids,
        segment_count=len(snapshot.segments),
        scopes=References(scopes),
        slopes=array("d", [length_norm(schema.b, snapshot.mean_length(name))[1] for name in numbers]),
        base=length_norm(schema.b, 1)[0],
        k1=max(schema.k1, NEARLY_ZERO**2),
    )
    if len(snapshot.derived) < MODELS_REMEMBERED:
        snapshot.derived[search_in] = planner, model
    return planner, model


def _packed(clauses: Sequence[Clause]) -> tuple[bytes, int, bytes]:
    terms = [clause[0].encode() for clause in clauses]
    packed = [_pack_clause(len(term), *clause[2:]) for term, clause in zip(terms, clauses, strict=True)]
    return b"".join(packed), len(terms), b"".join(terms)


class KeywordSide:
    def __init__(self, snapshot: Snapshot, words: Words, allowed: References, allowed_count: int | None) -> None:
        self._planner, self._model = snapshot.derived.get(words.search_in) or _model(snapshot, words.search_in)
        self._snapshot, self._allowed, self._algorithm = snapshot, allowed, ALGORITHMS[words.algorithm]
        self._allowed_share = (snapshot.count if allowed_count is None else allowed_count) / snapshot.doc_count
        self._clauses = clauses = self._planner.clauses(words.text, words.operator)
        self._query, self._room = _packed(clauses), (len(clauses), len(clauses) * self._planner.most_fields)
        self.stats = Stats()

        self._holders = self._count_holders()
        total, scopes = snapshot.count, self._planner.scopes
        self._idfs = [math.log(1 + (total - n + 0.5) / (n + 0.5)) for n in self._holders]
        weights = [
            idf * clause[1] * scopes[clause[2]].boost if n else 0.0
            for idf, clause, n in zip(self._idfs, clauses, self._holders, strict=True)
        ]
        self._unit = unit = 2.0 ** max(math.frexp(sum(weights))[1] - POINT_BITS, -1000)
        self._weights = array("d", [weight / unit for weight in weights])

    def _count_holders(self) -> list[int]:
        held = scratch(*self._room, 0)
        kernels.count_terms(held.work, self._model, *self._query, held.holders)
        holders: list[int] = held.holders[: len(self._clauses)].tolist()
        if not self._planner.by_field:
            return holders
        # Weaviate takes the mean, rounded down, over the searched fields that have the term.
        keys = [(self._planner.scopes[clause[2]].analyzer, clause[0]) for clause in self._clauses]
        counts: dict[object, list[int]] = {}
        for key, count in zip(keys, holders, strict=True):
            if count:
                counts.setdefault(key, []).append(count)
        return [count and sum(counts[key]) // len(counts[key]) for key, count in zip(keys, holders, strict=True)]

    def best(self, depth: int) -> Ranking:
        share = self._allowed_share
        if not (depth and share):
            return Ranking([], [], [])
        # How far down one term's impacts we must go to be fairly sure of `depth` allowed documents.
        rung = bisect_left(LADDER, depth if share == 1 else int((depth + 1.5 * (depth * (1 - share)) ** 0.5) / share))
        held = scratch(*self._room, depth)
        size, *counts = kernels.find_best(
            held.work, self._model, *self._query, self._weights, self._unit, self._allowed, depth, rung, self._algorithm
        )
        self.stats = Stats._make(counts)
        return held.collector.ranking(size)

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        """Of any documents, with zero for those that do not match."""
        return self._score(addresses, self._query, self._weights)

    def _score(self, addresses: np.ndarray, query: tuple[bytes, int, bytes], weights: "array[float]") -> np.ndarray:
        order, points, scores = np.argsort(addresses), np.zeros(len(addresses)), np.empty(len(addresses))
        work = scratch(*self._room, 0).work
        kernels.score_addresses(work, self._model, *query, weights, addresses[order], points, len(order))
        scores[order] = points * self._unit
        return scores

    def term_parts(self, addresses: np.ndarray) -> list[list[TermPart]]:
        """For each document, the clauses that add to its score."""
        parts: list[list[TermPart]] = [[] for _ in addresses]
        for group in dict.fromkeys(clause[3] for clause in self._clauses):
            members = [at for at, clause in enumerate(self._clauses) if clause[3] == group]
            together = _packed([self._clauses[at] for at in members]), array("d", [self._weights[at] for at in members])
            counts_at_all = self._score(addresses, *together) > 0
            for at in members:
                term, count, scope = self._clauses[at][:3]
                alone = _packed([(term, count, scope, 0, 0, structs.NO_SLOT, False)])
                scores = self._score(addresses, alone, self._weights[at : at + 1]) * counts_at_all
                fields = tuple(self._planner.scopes[scope].weights)
                for hit in np.flatnonzero(scores):
                    parts[hit].append(
                        TermPart(term, fields, count, self._holders[at], self._idfs[at], float(scores[hit]))
                    )
        return parts
