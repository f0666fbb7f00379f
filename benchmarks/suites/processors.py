"""The kernels as they are compiled for this processor, for AVX2 alone, and for any x86-64."""

import os
import platform
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from unittest import mock

import plait
from benchmarks import databases, machine
from benchmarks.inputs import LOG_SHAPES, Inputs
from benchmarks.report import Report, Unavailable, progress
from benchmarks.timing import best_passes, pass_over
from benchmarks.workspace import fingerprint

QUERIES = 200
TARGETS = {
    "This processor": {},
    "AVX2 alone": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt"},
    "Generic x86-64": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
}


def run(inputs: Inputs, report: Report) -> None:
    if platform.machine() not in ("x86_64", "AMD64"):
        raise Unavailable("this needs an x86-64 processor")
    folders = databases.whole_corpus(inputs)[0], databases.hybrid_folder(inputs)
    logs, pairs = [inputs.log(name).queries[:QUERIES] for name in LOG_SHAPES], inputs.vector_set.pairs[:QUERIES]
    measured = {}
    for name, variables in TARGETS.items():
        progress(f"compiling and timing for {name}")
        cache = {"NUMBA_CACHE_DIR": str(inputs.work.scratch("kernels"))} if variables else {}
        with mock.patch.dict(os.environ, variables | cache):
            measured[name] = machine.in_own_process(_measure, *folders, logs, pairs)
    header = ("Mean µs for the top 10", "Keyword, in geometric mean over the logs", "Vector", "Hybrid")
    report.table(header, ((name, *(f"{us:,.0f}" for us in times)) for name, (times, _) in measured.items()))
    report.target(
        "Different sets of results, to the last bit", len({digest for _, digest in measured.values()}), "at most", 1
    )


def _measure(words: Path, both: Path, logs: list[list[str]], pairs: list) -> tuple[list[float], str]:
    with plait.open(words) as first, plait.open(both) as second:
        docs = second[databases.NAME]
        searches = [(partial(first[databases.NAME].keyword, select=()), log) for log in logs]
        searches.append((lambda pair: docs.nearest(pair[1], select=()), pairs))
        searches.append((lambda pair: docs.search(pair[0], vector=pair[1]), pairs))
        digest = fingerprint(*(repr(search(query)) for search, queries in searches for query in queries))
        *keyword, vector, hybrid = best_passes(dict(enumerate(pass_over(*pair) for pair in searches))).values()
    return [geometric_mean(keyword), float(vector), float(hybrid)], digest
