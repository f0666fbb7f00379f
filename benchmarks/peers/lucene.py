"""Lucene in a JVM that stays up, so that its passes can take turns with plait's."""

import json
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs, Log, read_jsonl
from benchmarks.peers import jvm
from benchmarks.timing import Pass
from benchmarks.workspace import fingerprint

SOURCE = Path(__file__).with_name("Lucene.java")
JVM_OPTIONS = ("-Xms2g", "-Xmx2g", "--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED")
WARM_UP_SECONDS = 30  # the JIT compiler shares one core with the searches


@dataclass
class Lucene:
    process: subprocess.Popen[str]
    logs: Sequence[Log]
    build: dict[str, Any]

    def __post_init__(self) -> None:
        self.version = self._answer()

    def timed_pass(self, log: Log, k: int) -> Pass:
        """The JVM reads the clock itself, so the pipe is not timed."""
        return lambda: float(self._ask("time", log, k))

    def hits(self, log: Log, k: int) -> list[list[int]]:
        """Each query's best documents, as positions in the corpus."""
        return json.loads(self._ask("hits", log, k))

    def warm_up(self, limits: Sequence[int]) -> None:
        end = time.monotonic() + WARM_UP_SECONDS
        while time.monotonic() < end:
            for log in self.logs:
                for k in limits:
                    self._ask("time", log, k)

    def _ask(self, verb: str, log: Log, k: int) -> str:
        print(verb, self.logs.index(log), k, log.form, file=self.process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return line.strip()
        raise RuntimeError(f"the JVM stopped with status {self.process.wait()}; its message is above")


@contextmanager
def started(inputs: Inputs, logs: Sequence[Log], positions: bool = False) -> Iterator[Lucene]:
    """Lucene over the corpus, ready to run `logs`."""
    work = inputs.work
    jar = inputs.lucene_jar or jvm.find_lucene(work)
    command = [str(inputs.java or jvm.find_java(work)), *JVM_OPTIONS, "-cp", str(jar), str(SOURCE)]

    def build(folder: Path) -> dict[str, Any]:
        texts = _write_lines(folder / "texts.txt", (passage["text"] for passage in read_jsonl(inputs.corpus)))
        seconds = subprocess.check_output([*command, "build", folder / "index", texts, str(positions)])
        texts.unlink()
        size = sum(file.stat().st_size for file in (folder / "index").iterdir())
        return {"wall_seconds": float(seconds), "index_bytes": size}

    key = fingerprint(inputs.corpus_digest, jar.name, SOURCE.read_bytes(), str(positions))
    folder, record = work.cached(f"lucene-{key}", build)
    scratch = work.scratch("lucene")
    files = [_write_lines(scratch / f"{log.name}.txt", log.queries) for log in logs]
    with subprocess.Popen(
        [*command, "serve", folder / "index", *files],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Lucene(process, logs, record)


def _write_lines(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(" ".join(text.split()) + "\n" for text in texts)
    return path
