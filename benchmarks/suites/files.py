"""`plait index --no-embed`: an unchanged folder again, and how time and memory grow with a file's size."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.inputs import Inputs
from benchmarks.report import Report, progress

FILES, FILES_PER_FOLDER, REPEATS = 10_000, 100, 5
SMALL_BYTES, GROWTH = 4_000_000, 10
WORDS = 20_000
COMMAND = """
import atexit
from benchmarks.machine import peak_rss_bytes
from plait.cli import main
atexit.register(lambda: print(peak_rss_bytes()))
main()
"""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float


def run(inputs: Inputs, report: Report) -> None:
    sentences = _sentences()
    _unchanged_folder(inputs.work.scratch("files-folder"), sentences, report)
    forms: dict[str, tuple[str, Callable[[int], str]]] = {
        "csv": ("price,added,text\n", lambda n: f"{n % 997}.5,2024-01-{n % 28 + 1:02},{next(sentences)}\n"),
        "jsonl": ("", lambda n: f'{{"id": {n}, "text": "{next(sentences)}"}}\n'),
        "md": ("", lambda n: f"## Part {n}\n\n" * (n % 12 == 0) + f"{next(sentences)}\n\n"),
    }
    rows = []
    for suffix, (header, part) in forms.items():
        progress(f"indexing a small and a large .{suffix} file")
        small, large = (
            _one_file(inputs.work.scratch("files-growth") / f"file.{suffix}", header, part, size)
            for size in (SMALL_BYTES, GROWTH * SMALL_BYTES)
        )
        report.figures[suffix] = {"small": small._asdict(), "large": large._asdict()}
        rows.append([suffix, *(f"{done.seconds:.1f} s, {done.peak_mb:.0f} MB" for done in (small, large))])
        report.target(f"A .{suffix} file {GROWTH} times as large", large.seconds / small.seconds, "at most", 12, "×")
    report.note("Wall clock and peak resident memory of the whole command, on generated text.")
    report.table(["Format", *(f"{times * SMALL_BYTES / 1e6:g} MB" for times in (1, GROWTH))], rows)


def _sentences() -> Iterator[str]:
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(WORDS)]
    while True:  # the first words are the commonest
        yield " ".join(words[int(WORDS ** rng.random()) - 1] for _ in range(rng.randint(20, 60))).capitalize() + "."


def _unchanged_folder(folder: Path, sentences: Iterator[str], report: Report) -> None:
    progress(f"indexing {FILES:,} files, and then again")
    for number in range(FILES):
        path = folder / "notes" / str(number // FILES_PER_FOLDER) / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# Note {number}\n\n{next(sentences)}\n\n## More\n\n{next(sentences)}\n")
    (folder / "notes" / ".gitignore").write_text("build/\n*.log\n")
    first, *again = (_index(folder / "notes") for _ in range(1 + REPEATS))
    seconds = median(done.seconds for done in again)
    report.figures["folder"] = {"first": first._asdict(), "again": [done._asdict() for done in again]}
    report.note(
        f"{FILES:,} Markdown files took {first.seconds:.1f} s and {first.peak_mb:.0f} MB to index, and "
        f"{seconds:.2f} s (the median of {REPEATS} runs) and {again[-1].peak_mb:.0f} MB to index again."
    )
    report.target(f"An unchanged folder of {FILES:,} files", seconds, "under", 2, " s")


def _one_file(path: Path, header: str, part: Callable[[int], str], size: int) -> Finished:
    with path.open("w", encoding="utf-8") as file:
        written, number = file.write(header), 0
        while written < size:
            written += file.write(part(number))
            number += 1
    return _index(path)


def _index(path: Path) -> Finished:
    command = [sys.executable, "-c", COMMAND, "index", str(path), "--no-embed", "--db", str(path.with_name("db"))]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"indexing {path} failed:\n{done.stderr}")
    return Finished(time.perf_counter() - start, int(done.stdout) / 1e6)
