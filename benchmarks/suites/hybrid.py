"""Hybrid search against zvec, qdrant-edge and LanceDB at equal recall, and plait's vector search alone."""

import re
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version

import numpy as np

import plait
from benchmarks import databases, truth
from benchmarks.inputs import Inputs, VectorSet
from benchmarks.peers import tuning
from benchmarks.peers.base import RESULTS, Peer
from benchmarks.report import Report, Unavailable, progress
from benchmarks.timing import RULE, Pass, best_passes, pass_over, stopwatch
from benchmarks.workspace import Workspace
from plait.analysis.stopwords import ENGLISH

DEPTH = 100  # how far plait searches each side
DEPTHS = (DEPTH, RESULTS)


@dataclass(frozen=True)
class Entry:
    """One engine at one setting."""

    engine: str
    depth: int
    aim: float  # the recall that it was tuned for
    setting: str
    recall: float
    cpu_seconds: float
    wall_seconds: float


def run(inputs: Inputs, report: Report) -> None:
    kinds, data = _installed_peers(), inputs.vector_set
    exact = truth.exact_neighbours(data.vectors, data.question_vectors, DEPTH)
    with ExitStack() as stack:
        databases.compile_kernels()
        progress("indexing with plait")
        objects = [{"id": row, "text": text} for row, text in enumerate(data.texts)]
        db = stack.enter_context(plait.open(inputs.work.scratch("hybrid")))
        with stopwatch() as build:
            docs = databases.with_vectors(db, objects, data.vectors)
        found = [docs.nearest(vector, limit=DEPTH) for vector in data.question_vectors]
        recall = databases.recall(found, exact, DEPTH)
        ours = Entry("plait", DEPTH, round(recall, 3), "defaults", recall, **build)
        aims, peers = [(DEPTH, ours.aim), (DEPTH, tuning.RECALL), (RESULTS, tuning.RECALL)], dict[Entry, Pass]()
        for kind in kinds:
            peers |= _peer_entries(kind, aims, data, exact, inputs.work, stack)

        def search(question: tuple[str, np.ndarray]) -> list[tuple[str, str]]:
            return [(hit.id, hit.data["text"]) for hit in docs.search(question[0], vector=question[1])]

        _check_answer("plait", search(data.pairs[0]), data)
        progress("timing hybrid search")
        times = best_passes({ours: pass_over(search, data.pairs)} | peers)
        report.note(
            f"{len(data.texts):,} passages, and {data.questions.name} with each query's vector given. "
            f"Mean µs to return {RESULTS} objects with their text: {RULE}. {inputs.query_source}"
        )
        _tabulate(ours, times, report)
        _cost_of_auto(docs, data, report)
        _vectors_alone(docs, data, report)


def _installed_peers() -> list[type[Peer]]:
    try:
        from benchmarks.peers.lance import LanceGraph, LanceLists
        from benchmarks.peers.qdrant import Qdrant
        from benchmarks.peers.zvec import Zvec
    except ModuleNotFoundError as error:
        raise Unavailable(f"the peer package {error.name} is not installed") from error
    return [Zvec, Qdrant, LanceGraph, LanceLists]


def _peer_entries(
    kind: type[Peer],
    aims: list[tuple[int, float]],
    data: VectorSet,
    exact: list[np.ndarray],
    work: Workspace,
    stack: ExitStack,
) -> dict[Entry, Pass]:
    index, build = tuning.built(kind, data, work)
    efforts = {aim: tuning.cheapest_effort(kind, index, data, exact, *aim, work) for aim in aims}
    progress(f"measuring the recall of {kind.name}")
    peer = stack.enter_context(closing(kind(index)))
    questions = [(_without_stopwords(text), vector) for text, vector in data.pairs]
    entries = {}
    for (depth, aim), effort in efforts.items():

        def search(question: tuple[str, np.ndarray], depth: int = depth, effort: int = effort) -> list:
            return peer.search(*question, depth, effort)

        _check_answer(kind.name, search(questions[0]), data)
        recall = tuning.recall(peer, data, exact, depth, effort)
        entry = Entry(f"{kind.name} {version(kind.package)}", depth, aim, f"{kind.dial} {effort}", recall, **build)
        entries[entry] = pass_over(search, questions)
    return entries


def _without_stopwords(text: str) -> str:
    """plait drops these words by default. Peers have shorter lists or none, so they get this done untimed."""
    words = re.findall(r"\w+", text.lower())
    return " ".join([word for word in words if word not in ENGLISH] or words) or text


def _check_answer(engine: str, answer: list, data: VectorSet) -> None:
    if len(answer) != RESULTS or any(text != data.texts[int(row)] for row, text in answer):
        raise RuntimeError(f"{engine} did not return {RESULTS} objects with their text: {answer}")


def _tabulate(ours: Entry, times: dict[Entry, float], report: Report) -> None:
    report.figures["search"] = [asdict(entry) | {"us": us} for entry, us in times.items()]
    entries = sorted(times, key=lambda entry: (-entry.depth, -entry.aim))
    report.table(
        ("Engine", "Depth of each side", "Setting", "Vector recall at that depth", "µs", "Against plait"),
        (
            (
                e.engine,
                e.depth,
                e.setting,
                f"{e.recall:.3f}",
                f"{times[e]:,.0f}",
                f"{times[e] / times[ours]:.2f}",
            )
            for e in entries
        ),
    )
    report.note(
        f"Each peer runs at the least effort that reaches plait's recall on these very queries, and then "
        f"{tuning.RECALL}. The rows of depth {RESULTS} are the peers' best case: they "
        "fuse fewer candidates than plait does."
    )
    equals = [entry for entry in entries if (entry.depth, entry.aim) == (DEPTH, ours.aim)]
    report.table(
        ("Build", "Wall s", "CPU s", "CPU against plait"),
        (
            (
                e.engine,
                f"{e.wall_seconds:.1f}",
                f"{e.cpu_seconds:.1f}",
                f"{e.cpu_seconds / ours.cpu_seconds:.2f}",
            )
            for e in equals
        ),
    )
    report.note("The peers' builds were timed when their indexes were cached.")
    fastest = min((entry for entry in equals if entry != ours), key=times.__getitem__)
    speed, build = times[fastest] / times[ours], fastest.cpu_seconds / ours.cpu_seconds
    report.target(f"`search` against the fastest peer at equal recall, {fastest.engine}", speed, "at least", 1.3, "x")
    report.target("Build CPU time against that peer", build, "at least", 5, "x")


def _cost_of_auto(docs: plait.Collection, data: VectorSet, report: Report) -> None:
    def timed(fusion: str) -> Pass:
        return pass_over(lambda pair: docs.search(pair[0], vector=pair[1], fusion=fusion), data.pairs)

    times = report.figures["fusions"] = best_passes({fusion: timed(fusion) for fusion in ("auto", "cross")})
    report.note(f"The default fusion takes {times['auto']:,.0f} µs, and `cross` {times['cross']:,.0f}.")
    report.target("Time that the default fusion adds", 100 * (times["auto"] / times["cross"] - 1), "at most", 15, "%")


def _vectors_alone(docs: plait.Collection, data: VectorSet, report: Report) -> None:
    progress("timing vector search")
    cells = []
    for name, queries in (
        ("unseen passages", data.unseen_vectors),
        (data.questions.name, data.question_vectors),
    ):
        exact = truth.exact_neighbours(data.vectors, queries, DEPTH)
        for k in sorted(DEPTHS):
            nearest = partial(docs.nearest, limit=k, select=())
            recall = databases.recall([nearest(vector) for vector in queries], exact, k)
            timed = best_passes({"us": pass_over(nearest, list(queries))})
            cells.append({"queries": name, "k": k, "recall": recall, **timed})
    report.figures["nearest"] = cells
    report.table(
        ("plait's `nearest`, ids only", "k", "Recall", "µs"),
        ((cell["queries"], cell["k"], f"{cell['recall']:.3f}", f"{cell['us']:,.0f}") for cell in cells),
    )
    worst = min(cell["recall"] for cell in cells)
    report.target("Default recall of `nearest`, worst case", worst, "at least", tuning.RECALL)
