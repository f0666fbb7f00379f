"""Filtered against unfiltered search, and vector recall under each filter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from statistics import fmean
from typing import Any

import numpy as np

import plait
from benchmarks import databases, truth
from benchmarks.inputs import Inputs, VectorSet
from benchmarks.report import Report, progress
from benchmarks.suites.live.searches import SEARCHES, Question, Search
from benchmarks.timing import best_passes, pass_over
from plait import F

SHARES = (0.5, 0.05, 0.001)
LIMITS = (10, 100)
QUERIES = 500
BUCKETS = 2**30  # so many that each query can have its own bound at nearly the same selectivity
TOPICS = 1_000


@dataclass(frozen=True)
class Filters:
    """One filter for each query, by the query's number: in plait's terms, and as a mask over the rows."""

    name: str
    where: Callable[[int], Any]
    mask: Callable[[int], np.ndarray]
    has_time_target: bool = True


def run(inputs: Inputs, report: Report) -> None:
    data = inputs.vector_set
    progress("timing filtered searches")
    questions = data.pairs[:QUERIES]
    rng = np.random.default_rng(0)
    buckets = rng.integers(BUCKETS, size=len(data.texts))
    centres = rng.choice(data.vectors, TOPICS, replace=False)
    topics = np.array([scores.argmax() for scores in truth.similarities(centres, data.vectors)])
    objects = [
        {"id": row, "text": text, "bucket": int(buckets[row]), "topic": int(topics[row])}
        for row, text in enumerate(data.texts)
    ]
    cases = [_repeated(buckets, share) for share in SHARES]
    cases += [_changing(buckets, share) for share in SHARES]
    cases += [_distant(topics, centres, questions, share) for share in SHARES]
    with plait.open(inputs.work.scratch("filtered")) as db:
        docs = databases.with_vectors(db, objects, data.vectors)
        rows = [_recall(docs, data, case, questions) | _times(docs, case, questions) for case in cases]
    report.figures["filters"] = [{"filter": case.name} | row for case, row in zip(cases, rows, strict=True)]
    _tabulate(cases, rows, report)


def _repeated(buckets: np.ndarray, share: float) -> Filters:
    bound = int(share * BUCKETS)
    return Filters("Repeated", lambda _: F("bucket") < bound, lambda _: buckets < bound)


def _changing(buckets: np.ndarray, share: float) -> Filters:
    bound = int(share * BUCKETS)
    return Filters("New each query", lambda n: F("bucket") < bound + 1 + n, lambda n: buckets < bound + 1 + n)


def _distant(topics: np.ndarray, centres: np.ndarray, questions: list[Question], share: float) -> Filters:
    """Each query may see only the topics least like it: just enough of them to hold `share` of the rows."""
    sizes = np.bincount(topics, minlength=len(centres))
    allowed = []
    for _, vector in questions:
        farthest_first = np.argsort(centres @ vector)
        enough = np.searchsorted(np.cumsum(sizes[farthest_first]), share * len(topics)) + 1
        allowed.append(farthest_first[:enough].tolist())
    return Filters(
        "Far from the query",
        lambda n: F("topic").any_of(allowed[n % len(allowed)]),
        lambda n: np.isin(topics, allowed[n % len(allowed)]),
        has_time_target=False,
    )


def _recall(docs: plait.Collection, data: VectorSet, case: Filters, questions: list[Question]) -> dict[str, Any]:
    vectors = data.question_vectors[: len(questions)]
    numbers = range(len(vectors))
    exact = truth.exact_neighbours(data.vectors, vectors, max(LIMITS), map(case.mask, numbers))
    recalls = {
        k: databases.recall([docs.nearest(vectors[n], limit=k, where=case.where(n)) for n in numbers], exact, k)
        for k in LIMITS
    }
    return {"passing": fmean(case.mask(n).mean() for n in numbers), "recall": recalls}


def _times(docs: plait.Collection, case: Filters, questions: list[Question]) -> dict[str, Any]:
    # Numbers run on from pass to pass, so a cache of filters never sees a changing one twice.
    numbers = count(len(questions))

    def filtered(search: Search, question: Question) -> None:
        search(docs, question, where=case.where(next(numbers)))

    return {
        kind: best_passes(
            {
                "filtered_us": pass_over(partial(filtered, search), questions),
                "unfiltered_us": pass_over(partial(search, docs), questions),
            }
        )
        for kind, search in SEARCHES.items()
    }


def _tabulate(cases: list[Filters], rows: list[dict[str, Any]], report: Report) -> None:
    report.note(
        "### Filters\n\nMean µs a search, filtered / unfiltered, each at its best pass. The first two filters are "
        '`F("bucket") < n` on a random integer. The third is `F("topic").any_of(...)` over the clusters of '
        "vectors least like the query; only its recall has a target. Recall is that of `nearest`."
    )
    lines = []
    for case, row in zip(cases, rows, strict=True):
        ratios = {kind: row[kind]["filtered_us"] / row[kind]["unfiltered_us"] for kind in SEARCHES}
        times = (
            f"{row[kind]['filtered_us']:,.0f} / {row[kind]['unfiltered_us']:,.0f} = {ratio:.2f}"
            for kind, ratio in ratios.items()
        )
        passing = f"{100 * row['passing']:.2g}%"
        lines.append((case.name, passing, *times, *(f"{row['recall'][k]:.3f}" for k in LIMITS)))
        if case.has_time_target:
            name = f"Filter passing {passing}, {case.name.lower()}, worst kind of search"
            report.target(name, max(ratios.values()), "at most", 2, "x")
    report.table(("Filter", "Passes", *SEARCHES, *(f"Recall@{k}" for k in LIMITS)), lines)
    worst = min(min(row["recall"].values()) for row in rows)
    report.target("Recall under a filter, worst case", worst, "at least", 0.95)
