"""The other keyword engines that Python can call. Each gets the same lowercased words, with stopwords and no stems."""

import inspect
import re
import sqlite3
import time
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bm25s
import pandas
import pyterrier_pisa
import tantivy

from benchmarks import machine
from benchmarks.inputs import Inputs, read_jsonl
from benchmarks.timing import Pass, Timing, pass_over, stopwatch
from benchmarks.workspace import fingerprint, folder_bytes

WORD = r"[^\W_]+"


def words(text: str) -> list[str]:
    return re.findall(WORD, text.lower())


class Pisa:
    """MaxScore over SIMD-BP128. Its binding takes a table of queries, so it has no percentiles."""

    name = f"PISA (pyterrier-pisa {version('pyterrier-pisa')})"

    def __init__(self, folder: Path) -> None:
        self.index = pyterrier_pisa.PisaIndex(str(folder), stemmer="none", stops="none", threads=1)

    @classmethod
    def build(cls, folder: Path, texts: Iterable[str]) -> None:
        index = pyterrier_pisa.PisaIndex(str(folder), "text", "none", stops="none", threads=4)  # with one it never ends
        index.index({"docno": str(row), "text": " ".join(words(text))} for row, text in enumerate(texts))
        index.bm25(k1=1.2, b=0.75)  # which compresses the postings, and works out their bounds

    def timed_pass(self, queries: Sequence[str], k: int) -> Pass:
        search = self.index.bm25(k1=1.2, b=0.75, num_results=k, query_algorithm="maxscore", query_weighted=True)
        table = pandas.DataFrame(
            {"qid": list(map(str, range(len(queries)))), "query": [" ".join(words(q)) for q in queries]}
        )

        def run() -> Timing:
            start = time.perf_counter()
            search(table)
            return Timing((time.perf_counter() - start) * 1e6 / len(queries))

        return run


class Tantivy:
    name = f"tantivy {version('tantivy')}"

    def __init__(self, folder: Path) -> None:
        self.index = tantivy.Index.open(str(folder))
        self.searcher = self.index.searcher()

    @classmethod
    def build(cls, folder: Path, texts: Iterable[str]) -> None:
        folder.mkdir()
        schema = tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build()
        writer = tantivy.Index(schema, str(folder)).writer(2_000_000_000, 1)  # room enough for one segment
        for text in texts:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()

    def timed_pass(self, queries: Sequence[str], k: int) -> Pass:
        def search(text: str) -> object:
            return self.searcher.search(self.index.parse_query(text, ["text"]), k, count=False).hits

        return pass_over(search, [" ".join(words(query)) for query in queries])


class Bm25s:
    name = f"bm25s {version('bm25s')}"

    def __init__(self, folder: Path) -> None:
        self.index = bm25s.BM25.load(folder)

    @classmethod
    def build(cls, folder: Path, texts: Iterable[str]) -> None:
        index = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
        index.index(bm25s.tokenize(list(texts), token_pattern=WORD, stopwords=None, show_progress=False), False, False)
        index.save(folder)

    def timed_pass(self, queries: Sequence[str], k: int) -> Pass:
        def search(terms: list[str]) -> object:
            return self.index.retrieve([terms], k=k, n_threads=1, show_progress=False)

        search(["compile"])
        return pass_over(search, list(filter(None, map(words, queries))))  # it refuses a query with no word


class Fts5:
    name = f"SQLite {sqlite3.sqlite_version} FTS5"

    def __init__(self, folder: Path) -> None:
        self.connection = sqlite3.connect(folder / "fts.db")
        self.connection.execute("PRAGMA mmap_size = 2000000000")

    @classmethod
    def build(cls, folder: Path, texts: Iterable[str]) -> None:
        folder.mkdir()
        with sqlite3.connect(folder / "fts.db") as connection:
            connection.execute("CREATE VIRTUAL TABLE docs USING fts5(text, content='')")
            connection.executemany("INSERT INTO docs(rowid, text) VALUES (?, ?)", enumerate(texts))
            connection.execute("INSERT INTO docs(docs) VALUES ('optimize')")

    def timed_pass(self, queries: Sequence[str], k: int) -> Pass:
        def search(match: str) -> object:
            sql = "SELECT rowid, rank FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT ?"
            return self.connection.execute(sql, (match, k)).fetchall()

        return pass_over(search, [" OR ".join(f'"{word}"' for word in words(query)) for query in queries])


ENGINES = (Pisa, Tantivy, Bm25s, Fts5)


def opened(kind: Any, inputs: Inputs) -> Any:
    key = fingerprint(kind.name, inspect.getsource(kind.build), inputs.corpus_digest)
    with machine.running_on(machine.ALL_CORES):
        folder, _ = inputs.work.cached(
            f"{kind.__name__.lower()}-{key}", lambda folder: machine.in_own_process(_build, kind, folder, inputs.corpus)
        )
    return kind(folder / "index")


def _build(kind: Any, folder: Path, corpus: Path) -> dict[str, float]:
    with stopwatch() as spent:
        kind.build(folder / "index", (passage["text"] for passage in read_jsonl(corpus)))
    return spent | {"bytes": folder_bytes(folder)}
