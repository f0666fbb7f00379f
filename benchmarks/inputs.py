"""What the suites run on: passages, query logs and their vectors."""

import gzip
import hashlib
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.report import Unavailable
from benchmarks.workspace import Workspace, fingerprint

VECTOR_PASSAGES = 200_000
UNSEEN_PASSAGES = 1_000
# A million vectors: those, and the openings of further passages, which take a quarter as long to embed.
OPENINGS, OPENING_WORDS, EMBEDDED_AT_A_TIME = 800_000, 12, 100_000

# Each real log, with the count and the length in words of the queries that stand in for it.
LOG_SHAPES = {
    "short-union": (300, 2),
    "msmarco-dev": (1_000, 6),
    "fever": (500, 9),
    "climate-fever": (500, 20),
}
HELD_OUT = ("scifact", "cranfield")  # relevance sets whose queries no kernel was tuned on
QUESTIONS = "msmarco-dev"
FORMS = {"short-intersection": "and", "short-phrase": "phrase"}


@dataclass(frozen=True)
class Log:
    name: str
    queries: list[str]

    @property
    def form(self) -> str:
        """How its queries are run."""
        return FORMS.get(self.name, "or")


@dataclass(frozen=True)
class VectorSet:
    """Passages with their vectors, where an object's id is its row, and two kinds of query."""

    texts: list[str]
    vectors: np.ndarray
    questions: Log
    question_vectors: np.ndarray
    unseen_vectors: np.ndarray  # of the passages that follow `texts` in the corpus

    @cached_property
    def digest(self) -> str:
        return fingerprint(*self.texts, self.vectors.tobytes())

    @property
    def pairs(self) -> list[tuple[str, np.ndarray]]:
        return list(zip(self.questions.queries, self.question_vectors, strict=True))


@dataclass(eq=False)  # hashed by identity, so that a run can remember what it built from it
class Inputs:
    """The command's options, and the data they lead to, each loaded when a suite first asks."""

    work: Workspace
    corpus_file: Path | None = None
    data: Path | None = None
    java: Path | None = None
    lucene_jar: Path | None = None

    @cached_property
    def corpus(self) -> Path:
        if self.corpus_file:
            return self.corpus_file
        from benchmarks import corpus

        folder, _ = self.work.cached("corpus", corpus.build)
        return folder / corpus.FILE

    @cached_property
    def corpus_digest(self) -> str:
        with self.corpus.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    @property
    def caveat(self) -> str:
        """For each report that times queries."""
        return (
            "" if self.data else "**No `--data` was given, so the queries are seeded runs of words from the corpus.**"
        )

    def log(self, name: str) -> Log:
        if self.data:
            path = self.data / "queries" / f"{name}.txt"
            if not path.is_file():
                raise Unavailable(f"there is no query log at {path}")
            return Log(name, [line for line in path.read_text("utf-8").splitlines() if line.strip()])
        count, length = LOG_SHAPES["short-union" if name in FORMS else name]
        rng = random.Random(name)
        passages = [passage["text"].split() for passage in islice(read_jsonl(self.corpus), 20_000)]
        queries = []
        for words in rng.choices([words for words in passages if words], k=count):
            start = rng.randint(0, max(0, len(words) - length))
            queries.append(" ".join(words[start : start + length]))
        return Log(name if name in FORMS else f"seeded-{length}-words", queries)

    def held_out_logs(self) -> list[Log]:
        files = [self.data / "eval" / name / "queries.jsonl" for name in HELD_OUT] if self.data else []
        return [Log(file.parent.name, [query["text"] for query in read_jsonl(file)]) for file in files if file.exists()]

    @cached_property
    def large_vector_set(self) -> VectorSet:
        first, small = VECTOR_PASSAGES + UNSEEN_PASSAGES, self.vector_set
        passages = islice(read_jsonl(self.corpus), first, first + OPENINGS)
        texts = [" ".join(passage["text"].split()[:OPENING_WORDS]) for passage in passages]
        parts = (self._embed(texts[at : at + EMBEDDED_AT_A_TIME]) for at in range(0, len(texts), EMBEDDED_AT_A_TIME))
        return replace(small, texts=small.texts + texts, vectors=np.concatenate([small.vectors, *parts]))

    @cached_property
    def vector_set(self) -> VectorSet:
        passages = islice(read_jsonl(self.corpus), VECTOR_PASSAGES + UNSEEN_PASSAGES)
        texts = [passage["text"] for passage in passages]
        if len(texts) < 2 * UNSEEN_PASSAGES:
            raise Unavailable(f"vector search needs a corpus of at least {2 * UNSEEN_PASSAGES:,} passages")
        texts, unseen = texts[:-UNSEEN_PASSAGES], texts[-UNSEEN_PASSAGES:]
        questions = self.log(QUESTIONS)
        return VectorSet(texts, self._embed(texts), questions, self._embed(questions.queries), self._embed(unseen))

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        def make(folder: Path) -> dict[str, Any]:
            import plait.models

            with machine.running_on(machine.ALL_CORES):  # slow, and not what is being timed
                vectors = plait.models.load("default").embed(list(texts))
            # At unit length the dot product is the cosine, which the peers and the exact answers rely on.
            np.save(folder / "vectors.npy", vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
            return {"texts": len(texts)}

        folder, _ = self.work.cached(f"vectors-{fingerprint(*texts)}", make)
        return np.load(folder / "vectors.npy")


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    """Stream the objects of a JSON Lines file, which may be compressed."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def write_lines(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines("\t".join(" ".join(text.split()) for text in row) + "\n" for row in rows)
    return path
