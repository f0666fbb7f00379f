"""The CPU that the server spends on a gRPC search, beyond what the library spends on the same one."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from weaviate.proto.v1 import search_get_pb2

import plait
from benchmarks import machine
from benchmarks.inputs import VectorSet
from benchmarks.report import Report, progress
from benchmarks.suites.live.searches import SEARCHES
from benchmarks.suites.server.served import NAME, compact, requests, serving
from benchmarks.timing import PASSES, Pass, best_passes, pass_over


def run(folder: Path, data: VectorSet, report: Report) -> None:
    progress("timing the server's own work")
    compact(folder)
    figures = {}
    with serving(folder, workers=1) as server, plait.open(folder) as db, machine.running_on(machine.OTHER_CORES):
        send = server.raw_search()
        for kind, messages in requests(data).items():
            search = partial(SEARCHES[kind], db[NAME], **({"fusion": "relative"} if kind == "search" else {}))
            served = [hit.metadata.id for hit in search_get_pb2.SearchReply.FromString(send(messages[0])).results]
            if served != [hit.id for hit in search(data.pairs[0])]:
                raise RuntimeError(f"the server and the library disagree on a {kind} query")
            over_grpc = pass_over(send, messages)
            figures[kind] = best_passes(
                {
                    "library_cpu_us": _cpu_of(pass_over(search, data.pairs), time.process_time, len(messages)),
                    "server_cpu_us": _cpu_of(over_grpc, server.cpu_seconds, len(messages)),
                    "round_trip_us": over_grpc,
                }
            )
    for row in figures.values():
        row["added_us"] = row["server_cpu_us"] - row["library_cpu_us"]
    report.figures["overhead"] = figures
    report.note(f"Mean µs a search from one client, at the best of {PASSES} passes. CPU is user and system time.")
    report.table(
        ("Search", "Library CPU", "Server CPU", "Round trip", "CPU added"),
        ((kind, *(f"{us:,.0f}" for us in row.values())) for kind, row in figures.items()),
    )
    worst = max(row["added_us"] for row in figures.values())
    report.target("CPU that the server adds, worst kind of search", worst / 1000, "under", 0.5, " ms")


def _cpu_of(timed: Pass, clock: Callable[[], float], queries: int) -> Pass:
    def run() -> float:
        start = clock()
        timed()
        return (clock() - start) * 1e6 / queries

    return run
