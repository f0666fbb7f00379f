"""Keyword search against Lucene, on one field and on two."""

from functools import partial
from statistics import fmean, geometric_mean

import plait
from benchmarks import algorithms, databases, machine
from benchmarks.inputs import LOG_SHAPES, QUESTIONS, Inputs, Log
from benchmarks.peers import lucene
from benchmarks.report import Report, progress
from benchmarks.timing import CELLS, best_passes, pass_over

LIMITS = (10, 100)
TEXT, BOTH = ("text",), ("title", "text")
QUERIES_FOR_BOTH = 60  # of each log: over two fields Lucene would take many minutes for all


def run(inputs: Inputs, report: Report) -> None:
    for fields, count in ((TEXT, None), (BOTH, QUERIES_FOR_BOTH)):
        logs = [Log(log.name, log.queries[:count]) for log in map(inputs.log, LOG_SHAPES)]
        held_out = inputs.held_out_logs() if fields == TEXT else []
        folder, build = databases.whole_corpus(inputs, fields)
        with lucene.started(inputs, logs + held_out, fields) as peer, plait.open(folder) as db:
            against = f"Lucene {peer.version}" + "'s CombinedFieldQuery" * (fields == BOTH)
            against += f", for the first {count} queries of each log" * bool(count)
            report.note(
                f"{CELLS} over the {' and '.join(fields)} of {build['objects']:,} passages, against {against}. "
                f"{inputs.caveat}"
            )
            ratios = _speed(db[databases.NAME], peer, logs, held_out, report)
            shared = min(_shared(db[databases.NAME], peer, log) for log in logs)
            report.note(f"On every log the two share at least {shared:.0%} of their top 10.")
        if fields == TEXT:
            report.lead("Keywords, against Lucene", geometric_mean(ratios), 3.5)
            report.target("The same, on the worst log", min(ratios), "at least", 2, "x")
            _indexing(inputs, build, report)
            with plait.open(folder) as db:
                scored = algorithms.compare(db[databases.NAME], inputs.log(QUESTIONS), 100, report)
            report.target("Postings scored by BlockMax WAND", 100 * scored["blockmax-wand"], "at most", 6.7, "%")
        else:
            report.lead("Keywords in two fields, against Lucene", geometric_mean(ratios), 3)


def _speed(
    docs: plait.Collection, peer: lucene.Lucene, logs: list[Log], held_out: list[Log], report: Report
) -> list[float]:
    progress("warming up Lucene")
    peer.warm_up(LIMITS)
    progress("timing plait and Lucene")
    rows, ratios = [], []
    for log in logs + held_out:
        for k in LIMITS:
            search = partial(docs.keyword, limit=k, select=())
            ours, theirs = best_passes({0: pass_over(search, log.queries), 1: peer.timed_pass(log, k)}).values()
            ratios += [theirs / ours] * (log in logs)
            rows.append(
                (log.name + ", held out" * (log in held_out), k, ours.cell(), theirs.cell(), f"{theirs / ours:.2f}")
            )
    report.table(("Queries", "k", "plait", "Lucene", "Lucene / plait"), rows)
    return ratios


def _shared(docs: plait.Collection, peer: lucene.Lucene, log: Log) -> float:
    """Less than all: Lucene rounds lengths to a byte, and breaks ties in another way."""
    ours = [{int(hit.id) for hit in docs.keyword(query, select=())} for query in log.queries]
    pairs = zip(ours, map(set, peer.hits(log, 10)), strict=True)
    return fmean(len(a & b) / max(len(a), len(b)) if a or b else 1.0 for a, b in pairs)


def _indexing(inputs: Inputs, ours: dict, report: Report) -> None:
    progress("indexing the corpus with Lucene")
    with machine.running_on(machine.ALL_CORES):
        theirs = lucene.build(inputs, TEXT, False, inputs.work.scratch("lucene-build"))
    report.figures["indexing"] = {"plait": ours, "lucene": theirs}
    facts = (
        ("Keyword index, MB", "index_bytes", 1e6),
        ("Seconds, on all cores; only plait stores the text", "wall_seconds", 1),
    )
    report.table(
        ("Indexing", "plait", "Lucene"),
        ((label, *(f"{own[key] / unit:,.1f}" for own in (ours, theirs))) for label, key, unit in facts),
    )
    report.lead("Indexing, against Lucene", theirs["wall_seconds"] / ours["wall_seconds"], 1.5)
    report.target("Index size against Lucene's", ours["index_bytes"] / theirs["index_bytes"], "at most", 1.1, "x")
    report.target("Peak memory of indexing", ours["peak_rss_bytes"] / 1e9, "under", 2, " GB")
