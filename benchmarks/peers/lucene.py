"""Lucene in a JVM that stays up, so that its passes can take turns with plait's."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product, takewhile
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs, Log, read_jsonl, write_lines
from benchmarks.peers import jvm
from benchmarks.timing import Pass, Timing
from benchmarks.workspace import fingerprint, folder_bytes

SOURCE = Path(__file__).with_name("Lucene.java")
JVM_OPTIONS = ("-Xms2g", "-Xmx2g", "--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED")
WARM_UP_SECONDS = 25  # the JIT compiler shares one core with the searches


@dataclass
class Lucene:
    process: subprocess.Popen[str]
    logs: Sequence[Log]
    build: dict[str, Any]
    has_titles: bool

    def __post_init__(self) -> None:
        self.version = self._answer()

    def timed_pass(self, log: Log, k: int) -> Pass:
        """The JVM reads the clock itself, so the pipe is not timed."""
        return lambda: Timing.of(json.loads(self._ask("time", log, k)))

    def hits(self, log: Log, k: int) -> list[list[int]]:
        """Each query's best documents, as positions in the corpus."""
        return json.loads(self._ask("hits", log, k))

    def warm_up(self, limits: Sequence[int]) -> None:
        end = time.monotonic() + WARM_UP_SECONDS
        for k, log in takewhile(lambda _: time.monotonic() < end, cycle(product(limits, self.logs))):
            self._ask("time", log, k)

    def _ask(self, verb: str, log: Log, k: int) -> str:
        print(
            verb,
            self.logs.index(log),
            k,
            "combined" if self.has_titles else log.form,
            file=self.process.stdin,
            flush=True,
        )
        return self._answer()

    def _answer(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return line.strip()
        raise RuntimeError(f"the JVM stopped with status {self.process.wait()}; its message is above")


def _command(inputs: Inputs) -> list[str]:
    jar = inputs.lucene_jar or jvm.find_lucene(inputs.work)
    return [str(inputs.java or jvm.find_java(inputs.work)), *JVM_OPTIONS, "-cp", str(jar), str(SOURCE)]


def build(inputs: Inputs, fields: Sequence[str], positions: bool, folder: Path) -> dict[str, Any]:
    """`fields` is the text, after any title."""
    rows = ([passage[field] for field in fields] for passage in read_jsonl(inputs.corpus))
    texts = write_lines(folder / "texts.txt", rows)
    seconds = subprocess.check_output([*_command(inputs), "build", folder / "index", texts, str(positions)])
    texts.unlink()
    return {"wall_seconds": float(seconds), "index_bytes": folder_bytes(folder / "index")}


@contextmanager
def started(
    inputs: Inputs, logs: Sequence[Log], fields: Sequence[str] = ("text",), positions: bool = False
) -> Iterator[Lucene]:
    """Lucene over the corpus, ready to run `logs`."""
    command, scratch = _command(inputs), inputs.work.scratch("lucene")
    key = fingerprint(inputs.corpus_digest, Path(command[-2]).name, SOURCE.read_bytes(), str(positions), *fields)
    folder, record = inputs.work.cached(f"lucene-{key}", partial(build, inputs, fields, positions))
    files = [write_lines(scratch / f"{log.name}.txt", zip(log.queries)) for log in logs]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "serve", folder / "index", *files], **pipes) as process:
        yield Lucene(process, logs, record, len(fields) > 1)
