"""What a query pays for the fan-out, and throughput and load time on one shard and on two."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import ray

import plait
import plait.cluster
from benchmarks import databases, machine
from benchmarks.inputs import Inputs
from benchmarks.report import Report, progress
from benchmarks.suites.live.searches import SEARCHES
from benchmarks.timing import Timing, best_passes, pass_over, stopwatch
from benchmarks.workspace import folder_bytes
from plait.cluster.runtime import connected

OBJECTS, QUERIES, THREADS = 100_000, 200, 4


def run(inputs: Inputs, report: Report) -> None:
    databases.compile_kernels()
    data, scratch, rows = inputs.vector_set, inputs.work.scratch("cluster"), []
    texts, vectors, pairs = data.texts[:OBJECTS], data.vectors[:OBJECTS], data.pairs[:QUERIES]
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(
        pa.table({"id": range(len(texts)), "text": texts, "v": column}), scratch / "in.parquet", row_group_size=10_000
    )
    with machine.running_on(machine.ALL_CORES):
        with plait.open(scratch / "single") as db:
            with stopwatch() as spent:
                docs = databases.with_vectors(
                    db, [{"id": row, "text": text} for row, text in enumerate(texts)], vectors
                )
            rows.append(("One folder, filled by `add`", f"{spent['wall_seconds']:.0f}", *_timed(docs, pairs)))
            sizes = {name: own / len(texts) for name, own in docs.info().items() if name.endswith("_bytes")}
        sizes["folder"] = folder_bytes(scratch / "single") / len(texts)
        with connected(None):
            bare = _bare_call()
            for shards in (1, 2):
                progress(f"loading and timing {shards} shards")
                with plait.cluster.open(scratch / str(shards), shards) as db:
                    with stopwatch() as spent:
                        plait.cluster.load(db, scratch / "in.parquet", vector_field="v")
                    db["docs"].compact()
                    rows.append(
                        (
                            f"{shards} shard{'s' * (shards > 1)}, filled by `load`",
                            f"{spent['wall_seconds']:.0f}",
                            *_timed(db["docs"], pairs),
                        )
                    )
    report.note(
        f"{len(texts):,} passages with their vectors. Searches return ten objects, in mean µs (p50, p99). Ray, the "
        f"shards and the caller share the cores. A call to an actor that does nothing takes {bare.cell()}."
    )
    report.table(
        ("Database", "Seconds to fill", "Keyword", "Vector", "Hybrid", f"Hybrid a second, from {THREADS} threads"), rows
    )
    report.note(
        "Bytes for each object: "
        + ", ".join(f"{name.removesuffix('_bytes').replace('_', ' ')} {own:,.0f}" for name, own in sizes.items())
        + "."
    )


def _bare_call() -> Timing:
    @ray.remote(max_concurrency=2)
    class Idle:
        def call(self, message: bytes) -> bytes:
            return message

    actor = Idle.remote()
    return best_passes({0: pass_over(lambda sent: ray.get(actor.call.remote(sent)), [b""] * QUERIES)}, enough=10)[0]


def _timed(docs: plait.Collection, pairs: list) -> list[str]:
    times = best_passes({name: pass_over(partial(search, docs), pairs) for name, search in SEARCHES.items()}, enough=2)
    with ThreadPoolExecutor(THREADS) as pool:
        start = time.perf_counter()
        count = len(list(pool.map(partial(SEARCHES["search"], docs), pairs * 2)))
        return [*(own.cell() for own in times.values()), f"{count / (time.perf_counter() - start):,.0f}"]
