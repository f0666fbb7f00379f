"""What a user waits for before the first result: the import, a command, and compilation."""

import os
import shutil
import subprocess
import sys
import sysconfig
import time
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import plait
from benchmarks import databases, machine
from benchmarks.inputs import QUESTIONS, Inputs, read_jsonl
from benchmarks.report import Report, progress

REPEATS = 7
SMALL = 1_000
TIMED_IMPORT = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


class Finished(NamedTuple):
    seconds: float
    stdout: str
    stderr: str


def run(inputs: Inputs, report: Report) -> None:
    large, build = databases.whole_corpus(inputs)
    query = inputs.log(QUESTIONS).queries[0]
    progress("timing the import and the command")
    imported, loaded = _import_seconds("import plait"), _import_seconds("from plait import open")
    searches = {
        f"`plait search --mode keyword`, {size:,} objects": _command_seconds(query, folder)
        for size, folder in ((SMALL, _small_database(inputs)), (build["objects"], large))
    }
    cold, warm = _cold_and_warm(inputs.work.scratch("numba-cache"))

    report.figures |= {
        "import_seconds": imported,
        "import_open_seconds": loaded,
        "search_seconds": searches,
        "cold_seconds": cold.seconds,
        "warm_seconds": warm.seconds,
        "cold_stderr": cold.stderr,
    }
    report.note(
        f"Wall clock. The import and the command are medians of {REPEATS} new processes. Compilation is the "
        f"time that an empty `NUMBA_CACHE_DIR` adds ({cold.seconds:.1f} s against {warm.seconds:.1f} s) to a "
        "process that runs `add`, `keyword` with all four algorithms, `nearest`, `search` and a filter."
    )
    said = cold.stderr.strip().splitlines()
    report.note(f"With the empty cache, standard error began: `{said[0]}`" if said else "Compilation was silent.")
    report.note(f"`import plait` defers the engine. `from plait import open` loads it, and takes {loaded:.2f} s.")
    report.target("`import plait`", imported, "under", 0.2, " s")
    for name, seconds in searches.items():
        report.target(name, seconds, "under", 1.2, " s")
    report.target("First-time compilation", cold.seconds - warm.seconds, "under", 30, " s")


def _import_seconds(statement: str) -> float:
    command = [sys.executable, "-c", TIMED_IMPORT.format(statement)]
    return median(float(_run(command).stdout) for _ in range(REPEATS))


def _small_database(inputs: Inputs) -> Path:
    """With the default embedder, so that a keyword search that loads the model pays for it."""
    folder = inputs.work.scratch("small")
    with machine.running_on(machine.ALL_CORES), plait.open(folder) as db:
        db.create(databases.NAME).add(islice(read_jsonl(inputs.corpus), SMALL))
    return folder


def _command_seconds(query: str, folder: Path) -> float:
    script = shutil.which("plait", path=sysconfig.get_path("scripts"))
    program = [script] if script else [sys.executable, "-m", "plait"]
    command = [*program, "search", "--mode", "keyword", "--db", str(folder), "--", query]
    _run(command)  # the first run may compile, and fills the page cache
    return median(_run(command).seconds for _ in range(REPEATS))


def _cold_and_warm(cache: Path) -> tuple[Finished, Finished]:
    progress("timing compilation from an empty cache")
    command = [sys.executable, "-m", "benchmarks.exercise"]
    cold = _run(command, NUMBA_CACHE_DIR=str(cache))
    if not any(cache.rglob("*.nbc")):
        raise RuntimeError(f"no kernel was cached in {cache}, so this run may not have compiled anything")
    return cold, _run(command, NUMBA_CACHE_DIR=str(cache))


def _run(command: list[str], **environment: str) -> Finished:
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"`{' '.join(command)}` failed:\n{done.stderr}")
    return Finished(time.perf_counter() - start, done.stdout, done.stderr)
