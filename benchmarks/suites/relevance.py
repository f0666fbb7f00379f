"""nDCG@10 of each kind of search, with every setting at its default."""

import csv
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

import plait
from benchmarks import machine, truth
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.report import Report, Unavailable, progress

ENGLISH = ("scifact", "cranfield", "cacm")
CHINESE = "cmrc2018"  # kept out of the mean: the default model is English
FUSIONS = ("ranked", "relative", "cross")
DEFAULT = "search"
CREDITS = (
    "SciFact (Wadden et al., 2020), Cranfield (Cleverdon et al., 1966), CACM (Fox and Salton, 1983) "
    "and CMRC 2018 (Cui et al., 2019)"
)


def run(inputs: Inputs, report: Report) -> None:
    if inputs.data is None:
        raise Unavailable("relevance needs judged queries, which a corpus cannot supply; pass --data")
    folders = {name: inputs.data / "eval" / name for name in (*ENGLISH, CHINESE)}
    if missing := [str(folder) for folder in folders.values() if not folder.is_dir()]:
        raise Unavailable(f"these relevance sets are missing: {', '.join(missing)}")
    # Nothing is timed here, so the model may have every core.
    with machine.running_on(machine.ALL_CORES), plait.open(inputs.work.scratch("relevance")) as db:
        scores = {name: _evaluate(db.create(name), folder) for name, folder in folders.items()}
    methods = list(scores[CHINESE])
    mean = {method: fmean(scores[name][method] for name in ENGLISH) for method in methods}
    rows = {name: scores[name] for name in ENGLISH} | {"Mean of the three": mean, CHINESE: scores[CHINESE]}
    report.figures |= {"ndcg_at_10": scores, "mean": mean}
    report.note(f"nDCG@10 with linear gains, on {CREDITS}.")
    report.table(
        ("Set", *methods),
        ((name, *(f"{row[method]:.4f}" for method in methods)) for name, row in rows.items()),
    )
    report.target("Mean nDCG@10 of default `search`", mean[DEFAULT], "at least", 0.583)


def _evaluate(docs: plait.Collection, folder: Path) -> dict[str, float]:
    progress(f"indexing and searching {folder.name}")
    documents = read_jsonl(folder / "corpus.jsonl.gz")
    docs.add({key: document[key] for key in ("id", "title", "text")} for document in documents)
    gains = _judgments(folder / "qrels.tsv")
    queries = [query for query in read_jsonl(folder / "queries.jsonl") if query["id"] in gains]
    methods = {"keyword": docs.keyword, "nearest": docs.nearest, DEFAULT: docs.search}
    methods |= {f"search, {fusion}": partial(docs.search, fusion=fusion) for fusion in FUSIONS}
    return {
        name: fmean(
            truth.ndcg([hit.id for hit in search(query["text"], limit=10)], gains[query["id"]]) for query in queries
        )
        for name, search in methods.items()
    }


def _judgments(path: Path) -> dict[str, dict[str, float]]:
    gains: dict[str, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            gains[row["query-id"]][row["corpus-id"]] = float(row["score"])
    return dict(gains)
