"""`plait.evaluate`: keyword search, vector search and each fusion, on the same queries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from plait import checks
from plait.collection import Collection
from plait.evaluation import metrics
from plait.evaluation.corpora import collection_for
from plait.evaluation.datasets import Given, PathLike, load
from plait.evaluation.trec import write_runs
from plait.evaluation.trial import Query, Ranking, Trial
from plait.evaluation.uncertainty import ROUNDING, Difference, Estimate, difference, estimate
from plait.schema import FUSIONS

DEPTH = 100
EXTREMES = 5


class Method(msgspec.Struct):
    """A way to search. Both are by the metric's name."""

    metrics: dict[str, Estimate]
    by_query: dict[str, dict[str, float]]


class Change(msgspec.Struct):
    """The nDCG of one query, by one side alone and by hybrid search."""

    id: str
    text: str
    alone: float
    hybrid: float


class Comparison(msgspec.Struct):
    """Of the collection's own hybrid search with one side alone."""

    gain: Difference
    best: list[Change]
    worst: list[Change]


class Evaluation(msgspec.Struct):
    queries: int
    alpha: float
    default: str  # the method that `search` uses
    methods: dict[str, Method]
    against: dict[str, Comparison]
    notes: list[str]


def evaluate(
    dataset: Given,
    collection: Collection | None = None,
    *,
    judgments: Given | None = None,
    k: int = 10,
    alpha: float | None = None,
    using: str | None = None,
    by: str | None = None,
    runs: PathLike | None = None,
    keep: PathLike | None = None,
    embedder: Any = "default",
) -> Evaluation:
    """Measure each way to search `collection`, or else the corpus in the folder `dataset`.

    `runs` is a folder for TREC run files. `keep` is a database in which the indexed corpus stays for next time.
    """
    k, alpha = checks.whole_number("k", k, 1), None if alpha is None else checks.number("alpha", alpha, 0, 1)
    loaded = load(dataset, judgments)
    with collection_for(dataset, collection, keep, embedder) as searched:
        trial = Trial(loaded, searched, using, by)
        own = trial.current if alpha is None or not trial.has_vectors else replace(trial.current, alpha=alpha)
        settings = {"keyword": replace(own, alpha=0)}
        if trial.has_vectors:
            settings |= {"vector": replace(own, alpha=1)} | {name: replace(own, fusion=name) for name in FUSIONS}
        rankings = {name: trial.rankings(setting, max(k, DEPTH)) for name, setting in settings.items()}
    if runs is not None:
        write_runs(Path(runs).expanduser(), trial.queries, rankings)
    methods = {name: _measured(trial.queries, found, k) for name, found in rankings.items()}
    default, sides = (own.fusion, ("keyword", "vector")) if trial.has_vectors else ("keyword", ())
    ndcg = {name: method.by_query[f"ndcg@{k}"] for name, method in methods.items()}
    against = {side: _compared(trial.queries, ndcg[side], ndcg[default]) for side in sides}
    return Evaluation(len(trial.queries), own.alpha, default, methods, against, trial.notes)


def _measured(queries: Sequence[Query], rankings: Sequence[Ranking], k: int) -> Method:
    wanted = [("ndcg", metrics.ndcg, k), ("mrr", metrics.reciprocal_rank, k)]
    wanted += [("recall", metrics.recall, depth) for depth in sorted({k, DEPTH})]
    pairs = list(zip(queries, map(list, rankings), strict=True))
    by_query = {
        f"{name}@{depth}": {query.id: metric(ids, query.grades, depth) for query, ids in pairs}
        for name, metric, depth in wanted
    }
    return Method({name: estimate(list(own.values())) for name, own in by_query.items()}, by_query)


def _compared(queries: Sequence[Query], alone: dict[str, float], hybrid: dict[str, float]) -> Comparison:
    changes = [Change(query.id, query.text, alone[query.id], hybrid[query.id]) for query in queries]
    changes.sort(key=lambda change: change.alone - change.hybrid)
    return Comparison(
        difference(list(hybrid.values()), list(alone.values())),
        [change for change in changes[:EXTREMES] if change.hybrid > change.alone + ROUNDING],
        [change for change in changes[::-1][:EXTREMES] if change.hybrid < change.alone - ROUNDING],
    )
