"""Live data: searches among edits, searches under filters, and the cost of one durable write."""

from benchmarks import databases
from benchmarks.inputs import Inputs
from benchmarks.report import Report
from benchmarks.suites.live import commits, edits, filters


def run(inputs: Inputs, report: Report) -> None:
    databases.compile_kernels()
    report.note(inputs.caveat)
    for part in (edits, filters, commits):
        part.run(inputs, report)
