"""plait's four keyword algorithms against each other."""

from functools import partial

import plait
from benchmarks.exercise import ALGORITHMS
from benchmarks.inputs import Log
from benchmarks.report import Report, progress
from benchmarks.timing import best_passes, pass_over


def compare(docs: plait.Collection, log: Log, count: int, report: Report) -> dict[str, float]:
    """Returns the share of postings that each scored."""
    progress("timing the four algorithms")
    queries, rows, scored = log.queries[:count], [], {}
    searches = {name: partial(docs.keyword, limit=10, select=(), algorithm=name) for name in ALGORITHMS}
    results = {name: list(map(search, queries)) for name, search in searches.items()}
    if any(found != results["exhaustive"] for found in results.values()):
        raise RuntimeError("the algorithms disagree")
    for name, timing in best_passes({name: pass_over(search, queries) for name, search in searches.items()}).items():
        stats = [hits.stats for hits in results[name]]
        scored[name] = sum(own.postings_scored for own in stats) / sum(own.postings for own in stats)
        decoded = sum(own.blocks_decoded for own in stats) / sum(own.blocks for own in stats)
        rows.append((f"`{name}`", timing.cell(), f"{scored[name]:.2%}", f"{decoded:.1%}"))
    heading = f"Top 10 for the first {len(queries)} of {log.name}, with equal results"
    report.table((heading, "µs (p50, p99)", "Postings scored", "Blocks decoded"), rows)
    return scored
