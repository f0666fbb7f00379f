"""Keyword search against Lucene, and plait's four algorithms against each other."""

from functools import partial
from statistics import fmean, geometric_mean
from typing import Any

import plait
from benchmarks import databases
from benchmarks.exercise import ALGORITHMS
from benchmarks.inputs import LOG_SHAPES, QUESTIONS, Inputs, Log
from benchmarks.peers import lucene
from benchmarks.report import Report, progress
from benchmarks.timing import RULE, best_passes, pass_over

LIMITS = (10, 100)
COUNTERS = ("postings", "postings_scored", "blocks", "blocks_decoded")


def run(inputs: Inputs, report: Report) -> None:
    logs = [inputs.log(name) for name in LOG_SHAPES]
    with lucene.started(inputs, logs) as peer:
        folder, build = databases.whole_corpus(inputs)
        report.figures |= {"lucene": peer.version, "objects": build["objects"]}
        report.note(
            f"{build['objects']:,} passages, against Lucene {peer.version}. Mean µs a query, parsing "
            f"included: {RULE}. {inputs.query_source}"
        )
        with plait.open(folder) as db:
            docs = db[databases.NAME]
            _speed(docs, peer, logs, report)
            _agreement(docs, peer, logs, report)
            _indexing(build, peer.build, report)
            _algorithms(docs, inputs.log(QUESTIONS), report)


def _speed(docs: plait.Collection, peer: lucene.Lucene, logs: list[Log], report: Report) -> None:
    progress("warming up Lucene")
    peer.warm_up(LIMITS)
    progress("timing plait and Lucene")
    cells = []
    for log in logs:
        for k in LIMITS:
            ours = pass_over(partial(docs.keyword, limit=k, select=()), log.queries)
            times = best_passes({"plait_us": ours, "lucene_us": peer.timed_pass(log, k)})
            cells.append({"log": log.name, "k": k, **times, "ratio": times["lucene_us"] / times["plait_us"]})
    mean = geometric_mean(cell["ratio"] for cell in cells)
    report.figures |= {"speed": cells, "geometric_mean_ratio": mean}
    rows = [
        (
            cell["log"],
            cell["k"],
            f"{cell['plait_us']:,.0f}",
            f"{cell['lucene_us']:,.0f}",
            f"{cell['ratio']:.2f}",
        )
        for cell in cells
    ]
    rows.append(("Geometric mean", "", "", "", f"{mean:.2f}"))
    report.table(("Queries", "k", "plait", "Lucene", "Lucene / plait"), rows)
    report.target("Speed against Lucene, geometric mean", mean, "at least", 2, "x")


def _agreement(docs: plait.Collection, peer: lucene.Lucene, logs: list[Log], report: Report) -> None:
    shared = {}
    for log in logs:
        ours = [{int(hit.id) for hit in docs.keyword(query, select=())} for query in log.queries]
        shared[log.name] = fmean(
            len(a & b) / max(len(a), len(b)) if a or b else 1.0
            for a, b in zip(ours, map(set, peer.hits(log, 10)), strict=True)
        )
    report.figures["top_10_shared"] = shared
    report.note(
        "Share of the top 10 that both return: "
        + ", ".join(f"{name} {share:.1%}" for name, share in shared.items())
        + ". Expect less than 100%: Lucene rounds lengths to a byte and breaks ties differently."
    )
    report.target("Top 10 shared with Lucene, worst log", 100 * min(shared.values()), "at least", 90, "%")


def _indexing(ours: dict[str, Any], theirs: dict[str, Any], report: Report) -> None:
    report.figures["indexing"] = {"plait": ours, "lucene": theirs}
    rows = [
        (label, f"{ours[key] / unit:,.1f}", f"{theirs[key] / unit:,.1f}", f"{ours[key] / theirs[key]:.2f}")
        for label, key, unit in (("Keyword index, MB", "index_bytes", 1e6), ("Build, s", "wall_seconds", 1))
    ]
    rows.append(("Peak RSS after `add`, MB", f"{ours['peak_rss_bytes_after_add'] / 1e6:,.0f}", "", ""))
    rows.append(("Peak RSS after `compact`, MB", f"{ours['peak_rss_bytes'] / 1e6:,.0f}", "", ""))
    report.table(("Indexing", "plait", "Lucene", "plait / Lucene"), rows)
    report.note(
        "plait's build also parses the JSON and stores the objects. Lucene's reads plain lines and stores "
        "nothing; it was timed when its index was cached."
    )
    report.target("Index size against Lucene", ours["index_bytes"] / theirs["index_bytes"], "at most", 1.5, "x")
    report.target("Peak RSS of indexing", ours["peak_rss_bytes"] / 1e9, "under", 2, " GB")


def _algorithms(docs: plait.Collection, log: Log, report: Report) -> None:
    progress("timing the four algorithms")
    searches = {name: partial(docs.keyword, limit=10, select=(), algorithm=name) for name in ALGORITHMS}
    results = {name: [search(query) for query in log.queries] for name, search in searches.items()}
    times = best_passes({name: pass_over(search, log.queries) for name, search in searches.items()})
    figures = {}
    for name, found in results.items():
        totals = {counter: sum(int(getattr(hits.stats, counter)) for hits in found) for counter in COUNTERS}
        figures[name] = totals | {
            "us": times[name],
            "scored": totals["postings_scored"] / totals["postings"],
            "decoded": totals["blocks_decoded"] / totals["blocks"],
            "differing": sum(
                [hit.id for hit in hits] != [hit.id for hit in expected]
                for hits, expected in zip(found, results["exhaustive"], strict=True)
            ),
        }
    report.figures["algorithms"] = figures
    report.note(f"The algorithms on {log.name} at k = 10. Shares are of the totals over the whole log.")
    report.table(
        ("Algorithm", "µs", "Postings scored", "Blocks decoded", "Results unlike exhaustive"),
        (
            (name, f"{row['us']:,.0f}", f"{row['scored']:.2%}", f"{row['decoded']:.2%}", row["differing"])
            for name, row in figures.items()
        ),
    )
    scored = 100 * figures["blockmax-wand"]["scored"]
    report.target("Postings scored by BlockMax WAND", scored, "at most", 6.7, "%")
    report.target("Results unlike exhaustive", sum(row["differing"] for row in figures.values()), "at most", 0)
