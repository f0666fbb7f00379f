"""Embedding a corpus, against sentence-transformers with the same model. Both use all cores."""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

import plait.models
from benchmarks import machine, truth
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.report import Report, Unavailable, progress
from benchmarks.timing import stopwatch

SETS = ("cranfield", "cacm")
SCRIPT = Path(__file__).parents[1] / "peers" / "sentence_transformers_script.py"


def install(folder: Path) -> dict:
    """Apart, as it needs an older release of tokenizers than plait can have."""
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    pip = [folder / "env/bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "sentence-transformers>=6"], check=True)
    return {}


def run(inputs: Inputs, report: Report) -> None:
    if not inputs.data:
        raise Unavailable("this needs the relevance sets of --data")
    python, scratch = (
        inputs.work.cached("sentence-transformers", install)[0] / "env/bin/python",
        inputs.work.scratch("texts"),
    )
    sets = {
        name: [list(read_jsonl(inputs.data / "eval" / name / file)) for file in ("corpus.jsonl.gz", "queries.jsonl")]
        for name in SETS
    }
    texts = [
        [f"{own.get('title', '')}\n{own['text']}".strip() or "." for own in part]
        for parts in sets.values()
        for part in parts
    ]
    files = [scratch / f"{at}.json" for at in range(len(texts))]
    for file, own in zip(files, texts, strict=True):
        file.write_text(json.dumps(own), "utf-8")
    progress("embedding with plait, and with sentence-transformers")
    with machine.running_on(machine.ALL_CORES):
        (model := plait.models.load("default")).embed(["warm"] * 64)
        with stopwatch() as spent:
            ours = list(map(model.embed, texts))
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(len(machine.ALL_CORES)))
        printed = subprocess.check_output([python, SCRIPT, *files], text=True, env=os.environ | threads)
    seconds = sum(map(float, printed.split()))
    results = {
        "plait (int8 ONNX)": (spent["wall_seconds"], ours),
        "sentence-transformers": (seconds, [np.load(f.with_suffix(".npy")) for f in files]),
    }
    scores = {
        name: [
            _ndcg(inputs.data / "eval" / own, *sets[own], *vectors[2 * at : 2 * at + 2]) for at, own in enumerate(SETS)
        ]
        for name, (_, vectors) in results.items()
    }
    rows = ((name, f"{took:.1f}", *(f"{own:.4f}" for own in scores[name])) for name, (took, _) in results.items())
    report.table((f"{sum(map(len, texts)):,} texts", "Seconds", *(f"nDCG@10 on {name}" for name in SETS)), rows)
    report.lead("Embedding, against sentence-transformers", seconds / spent["wall_seconds"], 2)
    report.target("Difference in mean nDCG@10", abs(np.subtract(*map(fmean, scores.values()))).item(), "at most", 0.005)


def _ndcg(
    folder: Path, corpus: list[dict], queries: list[dict], vectors: np.ndarray, query_vectors: np.ndarray
) -> float:
    gains = defaultdict(dict)
    with (folder / "qrels.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            gains[row["query-id"]][row["corpus-id"]] = float(row["score"])
    pairs = zip(queries, truth.exact_neighbours(vectors, query_vectors, 10), strict=True)
    return fmean(truth.ndcg([corpus[row]["id"] for row in rows], gains[query["id"]]) for query, rows in pairs)
