"""`plait serve` over gRPC: its own cost, its use of two cores, and a minute under load."""

import sys

from benchmarks import databases, machine
from benchmarks.inputs import Inputs
from benchmarks.report import Report, Unavailable, progress
from benchmarks.suites.server import load, overhead
from benchmarks.suites.server.served import OBJECTS, fill, serving


def run(inputs: Inputs, report: Report) -> None:
    if sys.platform != "linux" or len(machine.ALL_CORES) < 2:
        raise Unavailable("several workers need Linux and two cores")
    databases.compile_kernels()
    data, folder = inputs.vector_set, inputs.work.scratch("served")
    progress("filling the server through Weaviate's client")
    with machine.running_on(machine.ALL_CORES), serving(folder, workers=1) as server:
        report.figures["objects_a_second"] = rate = fill(server, data)
    report.note(
        f"{min(OBJECTS, len(data.texts)):,} passages with vectors, written through Weaviate's Python client at "
        f"{rate:,.0f} a second. Each search returns ten objects with their text. {inputs.caveat}"
    )
    overhead.run(folder, data, report)
    load.scaling(folder, data, report)
    load.soak(folder, data, report)
