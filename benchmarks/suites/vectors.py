"""Vector search against faiss's HNSW and SymphonyQG, all at one recall."""

from contextlib import ExitStack, closing
from functools import partial
from statistics import geometric_mean

import plait
from benchmarks import databases
from benchmarks.inputs import Inputs, VectorSet
from benchmarks.peers import tuning
from benchmarks.peers.graphs import Hnsw, Symphony
from benchmarks.report import Report, progress
from benchmarks.timing import CELLS, best_passes, pass_over, stopwatch

LIMITS = (10, 100)


def run(inputs: Inputs, report: Report) -> None:
    databases.compile_kernels()
    rows, builds = [], []
    for data in (inputs.vector_set, inputs.large_vector_set):
        times, seconds = _measure(inputs, data, rows)
        size = f"{len(data.vectors):,} vectors"
        builds.append((size, *(f"{own:,.0f}" for own in seconds)))
        report.lead(f"{size}, against HNSW", geometric_mean(own[Hnsw] / own["tuned"] for _, own in times), 2)
        ahead = geometric_mean(own[Symphony] / own["tuned"] for k, own in times if k == 100)
        report.lead(f"{size}, top 100, against SymphonyQG", ahead, 1)
        report.lead(f"Building {size}, against the quicker", min(seconds[1:]) / seconds[0], 10)
    report.note(
        f"{CELLS}, for ids alone. Each engine is tuned on these very queries to a recall of {tuning.RECALL}, plait by "
        f"its `effort`. {inputs.caveat}"
    )
    report.table(
        ("Vectors", "Queries", "k", "plait's default, and its recall", "plait", Hnsw.name, Symphony.name), rows
    )
    report.table(("CPU seconds to build", "plait", Hnsw.name, Symphony.name), builds)


def _measure(inputs: Inputs, data: VectorSet, rows: list) -> tuple[list, list[float]]:
    with ExitStack() as stack:
        db = stack.enter_context(plait.open(inputs.work.scratch("vectors")))
        progress(f"indexing {len(data.vectors):,} vectors")
        with stopwatch() as build:
            docs = databases.with_vectors(db, [{"id": row} for row in range(len(data.vectors))], data.vectors)
        built = {kind: tuning.built(kind, data, inputs.work) for kind in (Hnsw, Symphony)}
        peers, times = {kind: stack.enter_context(closing(kind(index))) for kind, (index, _) in built.items()}, []
        for name, vectors in (("unseen passages", data.unseen_vectors), (data.questions.name, data.question_vectors)):
            asked = tuning.Questions.of(data, vectors, max(LIMITS))
            for k in LIMITS:
                nearest = partial(docs.nearest, limit=k, select=())
                searches = {
                    "default": nearest,
                    "tuned": partial(nearest, effort=databases.effort_for(docs, asked, k)[0]),
                }
                for kind, peer in peers.items():
                    effort, _ = tuning.tuned(peer, built[kind][0], asked, k, tuning.RECALL, inputs.work)
                    searches[kind] = partial(peer.nearest, depth=k, effort=effort)
                timed = best_passes(
                    {key: pass_over(search, list(vectors)) for key, search in searches.items()}, enough=1.5
                )
                default, *others = (own.cell() for own in timed.values())
                rows.append(
                    (
                        f"{len(data.vectors):,}",
                        name,
                        k,
                        f"{default}, {databases.recall_of(docs, asked, k):.3f}",
                        *others,
                    )
                )
                times.append((k, timed))
    return times, [build["cpu_seconds"], *(record["cpu_seconds"] for _, record in built.values())]
