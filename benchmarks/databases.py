"""plait's databases that more than one suite needs. They are built anew in every run."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import plait
from benchmarks import machine, truth
from benchmarks.exercise import exercise
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.report import progress
from benchmarks.timing import stopwatch

NAME = "docs"


@cache
def compile_kernels() -> None:
    """Compile or load every kernel. The startup suite times that, and no build time should include it."""
    progress("compiling plait's kernels, unless they are cached")
    exercise()


@cache
def whole_corpus(inputs: Inputs, positions: bool = False) -> tuple[Path, dict[str, Any]]:
    """The corpus indexed as Lucene indexes it, and what that cost. An object's id is its position."""
    compile_kernels()
    corpus, folder = inputs.corpus, inputs.work.scratch("with-positions" if positions else "whole-corpus")
    progress("indexing the corpus with plait")
    return folder, machine.in_own_process(_index_corpus, corpus, folder, positions)


def with_vectors(db: plait.Database, objects: list[dict[str, Any]], vectors: np.ndarray) -> plait.Collection:
    """A compacted collection with default settings, and the vectors given."""
    docs = db.create(NAME, embedder=None)
    docs.add(objects, vectors)
    docs.compact()
    return docs


def recall(results: list[plait.Results], exact: list[np.ndarray], k: int) -> float:
    """Recall at `k`, for a collection whose ids are rows."""
    return truth.recall(([int(hit.id) for hit in hits] for hits in results), exact, k)


def _index_corpus(corpus: Path, folder: Path, positions: bool) -> dict[str, Any]:
    objects = ({"id": row, "text": passage["text"]} for row, passage in enumerate(read_jsonl(corpus)))
    fields = {"text": plait.Text(analyzer="word", stopwords=False, positions=positions)}
    with plait.open(folder) as db:
        with stopwatch() as spent:
            docs = db.create(NAME, fields, embedder=None)
            docs.add(objects)
            peak_after_add = machine.peak_rss_bytes()
            docs.compact()
        return spent | {
            "objects": len(docs),
            "index_bytes": docs.info()["keyword_index_bytes"],
            "peak_rss_bytes_after_add": peak_after_add,
            "peak_rss_bytes": machine.peak_rss_bytes(),
        }
