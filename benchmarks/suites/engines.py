"""Keyword search against the other engines that Python can call."""

from functools import partial

import plait
from benchmarks import databases
from benchmarks.inputs import QUESTIONS, Inputs
from benchmarks.peers.keyword_engines import ENGINES, Fts5, opened
from benchmarks.report import Report
from benchmarks.timing import CELLS, best_passes, pass_over

QUERIES, FTS5_QUERIES = 300, 15


def run(inputs: Inputs, report: Report) -> None:
    engines, columns = [opened(kind, inputs) for kind in ENGINES], {}
    with plait.open(databases.whole_corpus(inputs)[0]) as db:
        for log in map(inputs.log, ("short-union", QUESTIONS)):
            for k in (10, 100):
                passes = {
                    "plait": pass_over(partial(db[databases.NAME].keyword, limit=k, select=()), log.queries[:QUERIES])
                }
                for own in engines:
                    passes[own.name] = own.timed_pass(
                        log.queries[: FTS5_QUERIES if isinstance(own, Fts5) else QUERIES], k
                    )
                columns[f"{log.name}, top {k}"] = best_passes(passes, enough=1)
    report.note(
        f"{CELLS} for the first {QUERIES} queries, and for SQLite the first {FTS5_QUERIES}. PISA takes them in one "
        f"batch. {inputs.caveat}"
    )
    report.table(("Engine", *columns), ((name, *(own[name].cell() for own in columns.values())) for name in passes))
    report.figures["times"] = columns
