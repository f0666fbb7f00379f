"""`operator="and"` and phrases against Lucene."""

from functools import partial
from statistics import fmean

import plait
from benchmarks import databases
from benchmarks.inputs import FORMS, Inputs
from benchmarks.peers import lucene
from benchmarks.report import Report, progress
from benchmarks.timing import CELLS, best_passes, pass_over

K = 10


def run(inputs: Inputs, report: Report) -> None:
    logs = [inputs.log(name) for name in FORMS]
    folder, build = databases.whole_corpus(inputs, positions=True)
    with lucene.started(inputs, logs, positions=True) as peer, plait.open(folder) as db:
        keyword, rows = partial(db[databases.NAME].keyword, limit=K, select=()), []
        searches = {"and": partial(keyword, operator="and"), "phrase": lambda text: keyword("", phrases=[text])}
        progress("warming up Lucene")
        peer.warm_up([K])
        for log in logs:
            search = searches[log.form]
            times = best_passes({"plait": pass_over(search, log.queries), "lucene": peer.timed_pass(log, K)})
            same = fmean(len(search(q)) == len(hits) for q, hits in zip(log.queries, peer.hits(log, K), strict=True))
            ratio = times["lucene"] / times["plait"]
            rows.append((log.name, times["plait"].cell(), times["lucene"].cell(), f"{ratio:.2f}", f"{same:.1%}"))
            report.figures[log.name] = times
            report.target(f"{log.name} against Lucene", ratio, "at least", 1, "x")
    report.figures["with_positions"] = {"plait": build, "lucene": peer.build}
    report.note(
        f"{build['objects']:,} passages with positions, which make an index of {build['index_bytes'] / 1e6:,.0f} MB "
        f"against Lucene's {peer.build['index_bytes'] / 1e6:,.0f}. {CELLS} for the top {K}."
    )
    report.table(("Queries", "plait", "Lucene", "Lucene / plait", "As many hits"), rows)
