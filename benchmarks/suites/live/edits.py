"""Searches with a fifth of the objects deleted and edits arriving, against a compacted index."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import fmean

import numpy as np

import plait
from benchmarks import databases, machine
from benchmarks.inputs import Inputs
from benchmarks.report import Report, progress
from benchmarks.suites.live.searches import SEARCHES, Question, Search
from benchmarks.timing import Pass, pass_over

DELETED_SHARE = 0.2
EDITS_A_SECOND = 100
SECONDS = 10  # for each kind of search: long enough for small writes to pile up and be merged


@dataclass
class Editor:
    """Gives a random live object the text and the vector of a random deleted one."""

    ids: list[str]
    texts: list[str]
    vectors: np.ndarray
    rng: random.Random

    def edit(self, docs: plait.Collection) -> None:
        source = self.rng.randrange(len(self.texts))
        docs.update(self.rng.choice(self.ids), {"text": self.texts[source]}, vector=self.vectors[source])


def run(inputs: Inputs, report: Report) -> None:
    data = inputs.vector_set
    progress("timing searches among edits")
    objects = [{"id": row, "text": text} for row, text in enumerate(data.texts)]
    shuffled = np.random.default_rng(0).permutation(len(objects))
    deleted, kept = map(np.sort, np.split(shuffled, [int(DELETED_SHARE * len(objects))]))
    ingredients = ([str(row) for row in kept], [data.texts[row] for row in deleted], data.vectors[deleted])
    folder, questions = inputs.work.scratch("edited"), data.pairs
    figures = {}
    with plait.open(folder) as db, plait.open(inputs.work.scratch("compacted")) as compacted_db:
        compacted = databases.with_vectors(compacted_db, [objects[row] for row in kept], data.vectors[kept])
        live = databases.with_vectors(db, objects, data.vectors)
        live.delete([str(row) for row in deleted])

        def on(docs: plait.Collection) -> dict[str, Pass]:
            return {kind: pass_over(partial(search, docs), questions) for kind, search in SEARCHES.items()}

        for warm_up in (*on(live).values(), *on(compacted).values()):
            warm_up()
        with _writer(folder, Editor(*ingredients, random.Random(1))) as rate:
            figures["Edits from another process"] = _compare(on(live), on(compacted))
        editor = Editor(*ingredients, random.Random(2))
        editing = {kind: partial(_editing_pass, editor, live, SEARCHES[kind], questions) for kind in SEARCHES}
        figures["An edit before every search"] = _compare(editing, on(compacted))

    report.figures["edits"] = figures | rate
    report.note(
        f"### Edits\n\n{len(objects):,} objects with {DELETED_SHARE:.0%} then deleted, against a compacted "
        f"index of the {len(kept):,} that remain. An edit replaces one object's text and vector. The other "
        f"process aimed at {EDITS_A_SECOND} edits a second and made {rate['edits_a_second']:.0f}. Mean µs a "
        "search over all passes, as a best pass would hide merges; the edits themselves are not timed."
    )
    rows = []
    for scenario, kinds in figures.items():
        ratios = {kind: times["live_us"] / times["compacted_us"] for kind, times in kinds.items()}
        cells = (
            f"{times['live_us']:,.0f} / {times['compacted_us']:,.0f} = {ratios[kind]:.2f}"
            for kind, times in kinds.items()
        )
        rows.append((scenario, *cells))
        report.target(f"{scenario}, worst kind of search", max(ratios.values()), "at most", 1.5, "x")
    report.table(("Live / compacted", *SEARCHES), rows)
    report.target("Edits a second from the other process", rate["edits_a_second"], "at least", 95)


def _compare(live: dict[str, Pass], compacted: dict[str, Pass]) -> dict[str, dict[str, float]]:
    figures = {}
    for kind in SEARCHES:
        rounds, end = [], time.monotonic() + SECONDS
        while time.monotonic() < end:
            rounds.append((live[kind](), compacted[kind]()))
        live_us, compacted_us = map(fmean, zip(*rounds, strict=True))
        figures[kind] = {"live_us": live_us, "compacted_us": compacted_us, "passes": len(rounds)}
    return figures


def _editing_pass(editor: Editor, docs: plait.Collection, search: Search, questions: list[Question]) -> float:
    seconds = 0.0
    for question in questions:
        editor.edit(docs)
        start = time.perf_counter()
        search(docs, question)
        seconds += time.perf_counter() - start
    return seconds * 1e6 / len(questions)


@contextmanager
def _writer(folder: Path, editor: Editor) -> Iterator[dict[str, float]]:
    """Keep another process editing. The dict gets the rate that it reached while the block ran."""
    edits, stop = machine.SPAWN.Value("q", 0), machine.SPAWN.Event()
    process = machine.SPAWN.Process(target=_keep_editing, args=(folder, editor, edits, stop))
    with machine.running_on(machine.OTHER_CORES):
        process.start()
    try:
        while not edits.value and process.is_alive():
            time.sleep(0.05)
        rate: dict[str, float] = {}
        first, start = edits.value, time.monotonic()
        yield rate
        rate["edits_a_second"] = (edits.value - first) / (time.monotonic() - start)
    finally:
        stop.set()
        process.join()
    if process.exitcode:
        raise RuntimeError("the editing process failed; its message is above")


def _keep_editing(folder: Path, editor: Editor, edits: Synchronized, stop: Event) -> None:
    with plait.open(folder) as db:
        docs = db[databases.NAME]
        editor.edit(docs)  # the first is slow, and must not leave a backlog to rush through
        start = time.monotonic()
        while not stop.wait(start + edits.value / EDITS_A_SECOND - time.monotonic()):
            editor.edit(docs)
            edits.value += 1
