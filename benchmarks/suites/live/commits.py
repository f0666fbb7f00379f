"""One durable `add` against one bare SQLite commit of the same object."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

import plait
from benchmarks import databases
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.report import Report, progress

WRITES = 2_000  # enough for the mean to include checkpoints and flushes
CASES = (
    (1_000, False),
    (1_000, True),
    (1_000_000, False),
)  # objects to start from; whether they have vectors
INSERT = "INSERT INTO objects (body, vector) VALUES (?, ?)"


def run(inputs: Inputs, report: Report) -> None:
    figures, rows = {}, []
    for wanted, has_vectors in CASES:
        progress(f"timing single adds at {wanted:,} objects")
        vectors = inputs.vector_set.vectors if has_vectors else None
        size, ours, bare = _measure(inputs.work.scratch("commits"), inputs.corpus, wanted, vectors)
        name = f"{size:,} objects" + (" with vectors" if has_vectors else "")
        figures[name] = {"plait": _summary(ours), "sqlite": _summary(bare)}
        ratio = float(ours.mean() / bare.mean())
        times = (ours.mean(), np.median(ours), ours.max(), bare.mean())
        rows.append((name, *(f"{us:,.0f}" for us in times), f"{ratio:.2f}"))
        report.target(f"Single `add` against SQLite, {name}", ratio, "at most", 3, "x")
    report.figures["commits"] = figures
    report.note(
        f"### Durable writes\n\nµs for each of {WRITES:,} single-object `add` calls, taking turns with a "
        "one-row commit to an unindexed SQLite table of as many rows (WAL, `synchronous=FULL`)."
    )
    report.table(("Starting from", "plait mean", "median", "worst", "SQLite mean", "plait / SQLite"), rows)


def _measure(folder: Path, corpus: Path, wanted: int, vectors: np.ndarray | None) -> tuple[int, np.ndarray, np.ndarray]:
    """The starting size, and the microseconds of each write to plait and to SQLite."""
    with plait.open(folder / "plait") as db, closing(sqlite3.connect(folder / "bare.sqlite")) as bare:
        bare.execute("PRAGMA journal_mode = WAL")
        bare.execute("PRAGMA synchronous = FULL")
        with bare:
            bare.execute("CREATE TABLE objects (body TEXT, vector BLOB)")
            bare.executemany(INSERT, ((json.dumps(item), None) for item in _objects(corpus, wanted)))
        bare.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        docs = db.create(databases.NAME, embedder=None)
        docs.add(_objects(corpus, wanted), None if vectors is None else vectors[:wanted])
        size = len(docs)

        times = []
        for row, item in zip(range(size, size + WRITES), cycle(_objects(corpus, WRITES))):
            item = item | {"id": str(row)}
            vector = None if vectors is None else vectors[row % len(vectors)]
            values = (json.dumps(item), None if vector is None else vector.tobytes())
            start = time.perf_counter()
            docs.add([item], None if vector is None else [vector])
            middle = time.perf_counter()
            with bare:
                bare.execute(INSERT, values)
            times.append((middle - start, time.perf_counter() - middle))
    ours, theirs = 1e6 * np.array(times).T
    return size, ours, theirs


def _objects(corpus: Path, count: int) -> Iterator[dict[str, Any]]:
    passages = islice(read_jsonl(corpus), count)
    return ({"id": str(row), "text": passage["text"]} for row, passage in enumerate(passages))


def _summary(times: np.ndarray) -> dict[str, float]:
    return {
        "mean_us": float(times.mean()),
        "median_us": float(np.median(times)),
        "max_us": float(times.max()),
    }
