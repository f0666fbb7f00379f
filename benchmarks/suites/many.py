"""`search_many` on one core and on two."""

import time
from collections.abc import Callable
from functools import partial

import plait
from benchmarks import databases, machine
from benchmarks.inputs import Inputs
from benchmarks.report import Report, Unavailable
from benchmarks.timing import Pass, best_passes


def run(inputs: Inputs, report: Report) -> None:
    if len(machine.ALL_CORES) < 2:
        raise Unavailable("this needs two cores that can be chosen")
    data, rows, two = inputs.vector_set, [], frozenset(sorted(machine.ALL_CORES)[-2:])
    texts, vectors = data.questions.queries, data.question_vectors
    with (
        plait.open(databases.whole_corpus(inputs)[0]) as words,
        plait.open(databases.hybrid_folder(inputs)) as both,
    ):
        calls = {
            "Keyword, ids alone": partial(words[databases.NAME].search_many, texts, mode="keyword", select=()),
            "Keyword": partial(words[databases.NAME].search_many, texts, mode="keyword"),
            "Vector": partial(both[databases.NAME].search_many, vectors, mode="vector"),
            "Hybrid": partial(both[databases.NAME].search_many, texts, vectors),
        }
        for name, call in calls.items():
            alone, paired = best_passes(
                {cores: _on(cores, call, len(texts)) for cores in (machine.TIMED_CORE, two)}
            ).values()
            rows.append((name, f"{alone:,.0f}", f"{paired:,.0f}"))
            report.target(f"{name}, on two cores", alone / paired, "at least", 1.8, "x")
    report.table((f"µs a query, of {len(texts):,} in one call", "One core", "Two cores"), rows)


def _on(cores: frozenset[int], call: Callable[[], object], count: int) -> Pass:
    def timed() -> float:
        with machine.running_on(cores):
            start = time.perf_counter()
            call()
            return (time.perf_counter() - start) * 1e6 / count

    return timed
