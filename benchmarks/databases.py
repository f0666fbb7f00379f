"""plait's databases that more than one suite needs. They are built anew in every run."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import plait
from benchmarks import machine, truth
from benchmarks.exercise import exercise
from benchmarks.inputs import Inputs, read_jsonl, write_lines
from benchmarks.peers.base import BUCKETS, Buckets
from benchmarks.peers.tuning import RECALL, Questions, least_effort
from benchmarks.report import progress
from benchmarks.timing import stopwatch

NAME = "docs"


@cache
def compile_kernels() -> None:
    """Compile or load every kernel. The startup suite times that, and no build time should include it."""
    progress("compiling plait's kernels, unless they are cached")
    exercise()


def whole_corpus(
    inputs: Inputs, fields: tuple[str, ...] = ("text",), positions: bool = False
) -> tuple[Path, dict[str, Any]]:
    """The corpus indexed as Lucene indexes it, from the same lines, and what that cost on all cores."""
    return _whole_corpus(inputs, fields, positions)


@cache
def _whole_corpus(inputs: Inputs, fields: tuple[str, ...], positions: bool) -> tuple[Path, dict[str, Any]]:
    compile_kernels()
    folder = inputs.work.scratch("-".join(["corpus", *fields, *["positions"] * positions]))
    lines = write_lines(folder / "lines.txt", ([own[name] for name in fields] for own in read_jsonl(inputs.corpus)))
    progress("indexing the corpus with plait")
    with machine.running_on(machine.ALL_CORES):
        spent = machine.in_own_process(index_lines, lines, folder / "db", fields, positions)
    lines.unlink()
    return folder / "db", spent


def like_lucene(fields: Sequence[str], positions: bool = False) -> dict[str, plait.Text]:
    return dict.fromkeys(fields, plait.Text(analyzer="word", stopwords=False, positions=positions))


@cache
def hybrid_folder(inputs: Inputs) -> Path:
    """The passages that have vectors, each in a bucket."""
    compile_kernels()
    data, folder = inputs.vector_set, inputs.work.scratch("hybrid")
    with plait.open(folder) as db, machine.running_on(machine.ALL_CORES):
        with_vectors(
            db,
            [{"id": row, "text": text, "bucket": row % BUCKETS} for row, text in enumerate(data.texts)],
            data.vectors,
        )
    return folder


def with_vectors(db: plait.Database, objects: list[dict[str, Any]], vectors: np.ndarray) -> plait.Collection:
    """A compacted collection with default settings, and the vectors given."""
    docs = db.create(NAME, embedder=None)
    docs.add(objects, vectors)
    docs.compact()
    return docs


def recall(results: list[plait.Results], exact: list[np.ndarray], k: int) -> float:
    """Recall at `k`, for a collection whose ids are rows."""
    return truth.recall(([int(hit.id) for hit in hits] for hits in results), exact, k)


def index_lines(
    lines: Path, folder: Path, fields: Sequence[str], positions: bool, step: int | None = None
) -> dict[str, Any]:
    """An object's id is its line. With `step`, each `add` takes that many."""
    with plait.open(folder) as db, lines.open(encoding="utf-8") as file:
        docs, steps = db.create(NAME, like_lucene(fields, positions), embedder=None), []
        objects = (dict(zip(fields, line.split("\t"), strict=True), id=row) for row, line in enumerate(file))
        while True:
            with stopwatch() as spent:
                count = len(docs.add(islice(objects, step)))
            if not count:
                break
            steps.append(spent["wall_seconds"])
        return {
            "wall_seconds": sum(steps),
            "steps": steps,
            "objects": len(docs),
            "peak_rss_bytes": machine.peak_rss_bytes(),
            "index_bytes": docs.info()["keyword_index_bytes"],
        }


def effort_for(docs: plait.Collection, asked: Questions, depth: int) -> tuple[float, float]:
    """The least `effort` with the recall that the peers are tuned to, and that recall."""
    recall_at = cache(lambda percent: recall_of(docs, asked, depth, percent / 100))
    return (percent := least_effort(recall_at, RECALL)) / 100, recall_at(percent)


def recall_of(docs: plait.Collection, asked: Questions, depth: int, effort: float = 1) -> float:
    def nearest(vector: np.ndarray, buckets: Buckets) -> list[int]:
        return [
            int(hit.id) for hit in docs.nearest(vector, limit=depth, select=(), effort=effort, where=within(buckets))
        ]

    return asked.recall(nearest, depth)


def within(buckets: Buckets) -> plait.Filter | None:
    return buckets and (plait.F("bucket") >= buckets.start) & (plait.F("bucket") < buckets.stop)
