"""Eight times the corpus, spliced at random from its sentences: indexing, opening, pruning and too little memory."""

import ctypes
import mmap
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

import plait
from benchmarks import algorithms, databases, machine
from benchmarks.exercise import ALGORITHMS
from benchmarks.inputs import QUESTIONS, Inputs, read_jsonl
from benchmarks.report import Report, Unavailable, progress
from benchmarks.timing import pass_over
from benchmarks.workspace import fingerprint, folder_bytes

TIMES = 8
SENTENCE_END = re.compile(r"(?<=[.!?]) ")
MEMORY_LIMIT = 400 * 2**20
QUERIES, COLD_QUERIES = 40, 10
CGROUPS = Path("/sys/fs/cgroup")


def splice(corpus: Path, folder: Path) -> dict:
    """Each passage has as many sentences as one of the corpus's."""
    passages = [SENTENCE_END.split(" ".join(own["text"].split())) for own in read_jsonl(corpus)]
    sentences, rng = [sentence for own in passages for sentence in own], np.random.default_rng(0)
    ends = np.cumsum([0, *map(len, passages)]).tolist()
    with (folder / "lines.txt").open("w", encoding="utf-8") as file:
        for _ in range(TIMES):
            drawn = [sentences[at] for at in rng.integers(len(sentences), size=len(sentences)).tolist()]
            file.writelines(" ".join(drawn[start:end]) + "\n" for start, end in pairwise(ends))
    return {"passages": len(passages)}


def run(inputs: Inputs, report: Report) -> None:
    if sys.platform != "linux":
        raise Unavailable("this reads Linux's counters")
    databases.compile_kernels()
    source, made = inputs.work.cached(
        f"spliced-{fingerprint(inputs.corpus_digest)}", lambda f: machine.in_own_process(splice, inputs.corpus, f)
    )
    folder, log = inputs.work.scratch("scale"), inputs.log(QUESTIONS)
    progress("indexing eight times the corpus")
    with machine.running_on(machine.ALL_CORES):
        build = machine.in_own_process(
            databases.index_lines, source / "lines.txt", folder, ("text",), False, made["passages"]
        )
    postings = _postings(source / "lines.txt", build["objects"])
    report.note(
        f"{build['objects']:,} passages, spliced at random from the corpus's sentences. Its {TIMES} adds took "
        f"{', '.join(f'{own:.0f}' for own in build['steps'])} s. The folder has {folder_bytes(folder) / 1e6:,.0f} "
        f"MB. The keyword index has {build['index_bytes'] / 1e6:,.0f} MB: {build['index_bytes'] / postings:.2f} bytes "
        f"for each of about {postings / 1e6:,.0f}M postings, where 12 each would take {12 * postings / 1e6:,.0f} MB."
    )
    report.target("Peak memory of indexing", build["peak_rss_bytes"] / 1e9, "under", 2, " GB")
    report.target(
        "The last add's time against the first's", build["steps"][-1] / build["steps"][0], "at most", 1.3, "x"
    )
    for name in ("from disk", "in the page cache"):
        if name == "from disk":
            _evict(folder)
        report.target(
            f"Opening and a first search, {name}", machine.in_own_process(_first_search, folder), "under", 1, " s"
        )
    with plait.open(folder) as db:
        algorithms.compare(docs := db[databases.NAME], log, QUERIES, report)
        expected = [docs.keyword(query) for query in log.queries[:200]]
        cold = [
            (f"`{name}`", f"{_read_cold(docs, folder, log.queries[:COLD_QUERIES], name) / 1e3:,.0f}")
            for name in ALGORITHMS
        ]
    report.table((f"With the index out of the page cache, over {COLD_QUERIES} queries", "kB read a query"), cold)
    _evict(folder)
    with _limited_memory() as group:
        found, timing = machine.in_own_process(_search_within, group, folder, log.queries[:200])
    report.note(
        f"In a control group of {MEMORY_LIMIT >> 20} MiB, which Python's start-up is not counted in, a search for "
        f"ten objects takes {timing} µs."
    )
    report.target(
        "Results that differ with so little memory",
        sum(a != b for a, b in zip(found, expected, strict=True)),
        "at most",
        0,
    )


def _postings(lines: Path, objects: int) -> float:
    """From the first 100,000."""
    with lines.open(encoding="utf-8") as file:
        return objects * fmean(len(set(re.findall(r"[^\W_]+", line.lower()))) for line in islice(file, 100_000))


def _evict(folder: Path) -> None:
    """From this process's mappings, and then from the page cache."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        if str(folder) in line and line.endswith(".index"):
            start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
    is_open = str(folder) in Path("/proc/self/maps").read_text()  # closing any handle of SQLite's files drops its locks
    for path in folder.glob("segments/*") if is_open else filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _bytes_read() -> int:
    return int(re.search(r"^read_bytes: (\d+)", Path("/proc/self/io").read_text(), re.MULTILINE)[1])


def _read_cold(docs: plait.Collection, folder: Path, queries: list[str], algorithm: str) -> float:
    read = 0
    for query in queries:
        _evict(folder)
        before = _bytes_read()
        docs.keyword(query, select=(), algorithm=algorithm)
        read += _bytes_read() - before
    return read / len(queries)


def _first_search(folder: Path) -> float:
    opened = plait.open  # which imports the engine
    start = time.perf_counter()
    with opened(folder) as db:
        db[databases.NAME].keyword("first search")
        return time.perf_counter() - start


@contextmanager
def _limited_memory() -> Iterator[Path]:
    """A control group inside our own."""
    memberships = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    controller = "memory" * (is_version_1 := "memory" in memberships)
    group = CGROUPS / controller / memberships[controller].lstrip("/") / f"plait-benchmark-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        raise Unavailable(f"limiting memory needs a control group: {error}") from None
    try:
        (group / ("memory.limit_in_bytes" if is_version_1 else "memory.max")).write_text(str(MEMORY_LIMIT))
        yield group
    finally:
        group.rmdir()


def _search_within(group: Path, folder: Path, queries: list[str]) -> tuple[list[plait.Results], str]:
    (group / "cgroup.procs").write_text(str(os.getpid()))
    with plait.open(folder) as db:
        found, docs = [], db[databases.NAME]
        docs.keyword("first search")
        return found, pass_over(lambda query: found.append(docs.keyword(query)), queries)().cell()
