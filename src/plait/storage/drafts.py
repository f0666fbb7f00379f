"""Segment files on their way to a commit, and the removal of those that no commit names."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from plait.errors import Error, StorageError
from plait.schema import Field, Schema
from plait.storage.builder import SegmentBuilder
from plait.storage.connections import Pool, storage_errors
from plait.storage.container import Tree, write_tree
from plait.storage.locks import try_lock
from plait.storage.segment import INDEX_FORMAT
from plait.storage.stacks import Stack
from plait.storage.tables import FORMAT, INDEX_SUFFIX, VECTORS_SUFFIX, Span, segment_names
from plait.storage.vector_files import VECTORS_FORMAT
from plait.values import Object

LOCK_SUFFIX = ".lock"
FAMILY_LENGTH = 24  # a segment's name is its family's random name, then a count


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and does not need to
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def scratch_file(folder: Path) -> Iterator[BinaryIO]:
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # closing flushes, which on a full disk fails again
            file.close()


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # Windows keeps a mapped file; the next sweep tries again
            path.unlink()


def _write_index(path: Path, index: Callable[[], Tree]) -> None:
    with path.open("wb") as file:
        write_tree(file, {**index(), "name": path.stem}, INDEX_FORMAT)
    sync_folder(path.parent)


class Drafts:
    """The segments of one write or merge, covering consecutive rows. Get one from `drafting`."""

    def __init__(self, folder: Path, schema: Schema, first_row: int) -> None:
        self._folder, self._schema, self.family = folder, schema, uuid.uuid4().hex[-FAMILY_LENGTH:]
        self._files, self._paths = ExitStack(), list[Path]()
        self._builder: SegmentBuilder | None = None
        self._helper = ThreadPoolExecutor(1, "plait-index")
        self._last_task: Callable[[], object] = lambda: None  # waits until the other thread has done it
        self.may_be_named = False
        self.first_row = first_row  # of the segment being built
        self.spans: list[Span] = []

    def close(self) -> None:
        self._helper.shutdown()
        with suppress(OSError):
            self._files.close()
        if not self.may_be_named:
            _remove(self._paths)

    def add(
        self, fields: Mapping[str, Field], rows: Sequence[int], objects: list[Object], stacks: dict[str, Stack]
    ) -> None:
        """They are indexed in another thread, while the caller makes the next batch."""
        self._last_task()
        if self._builder and self._builder.load >= 1:
            self.finish(rows[0] - 1)
        if self._builder is None:
            self._sink = self._files.enter_context(self._new_path(VECTORS_SUFFIX).open("w+b"))
            self._builder = SegmentBuilder(self._schema, self._sink, self._spare_file)
        counted = [row - self.first_row for row in rows]
        self._last_task = self._start(self._builder.add, dict(fields), counted, objects, stacks)

    def _start(self, function: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
        try:
            return self._helper.submit(function, *arguments).result
        except RuntimeError:  # no thread starts while the interpreter exits, or past a limit on them
            self._helper.shutdown(cancel_futures=True)  # the task is queued already, and must not run twice
            result = function(*arguments)
            return lambda: result

    def finish(self, last_row: int) -> None:
        """Write and sync the segment being built. With no objects it is a span with no files."""
        self.begin_finishing(last_row)
        self._last_task()

    def begin_finishing(self, last_row: int) -> None:
        """As `finish`, but the other thread may still be at the index, which `hand_over` waits for."""
        self._last_task()
        span, builder = Span(self.first_row, last_row, self._name(), load=0.0), self._builder
        if builder:
            span = span._replace(docs=builder.doc_count, vectors=builder.vector_count, load=builder.load)
            index, vectors = builder.begin_finishing(self._start)
            if vectors:
                write_tree(self._sink, {"spaces": vectors, "name": span.name}, VECTORS_FORMAT)
            self._files.close()
            if not vectors:
                _remove([self._paths.pop()])
            self._last_task = self._start(_write_index, self._new_path(INDEX_SUFFIX), index)
        self.spans.append(span)
        self.first_row, self._builder = last_row + 1, None

    def hand_over(self) -> None:
        """Call last before the commit. Even one that fails may reach the disk, so the files then stay."""
        self._last_task()
        if missing := [path for path in self._paths if not path.exists()]:
            raise StorageError(f"{missing[0]} was removed while it was being written; nothing was stored")
        self.may_be_named = True

    def _spare_file(self) -> BinaryIO:
        return self._files.enter_context(scratch_file(self._folder))

    def _name(self) -> str:
        return f"{self.family}{len(self.spans)}"

    def _new_path(self, suffix: str) -> Path:
        self._paths.append(self._folder / (self._name() + suffix))
        return self._paths[-1]


@contextmanager
def drafting(pool: Pool, folder: Path, schema: Schema, first_row: int) -> Iterator[Drafts]:
    """Drafts under a lock that keeps `sweep` off their files. A failure gives back the disk space that it took."""
    drafts = Drafts(folder, schema, first_row)
    try:
        with ExitStack() as stack:
            with storage_errors(folder):
                while not stack.enter_context(try_lock(folder / (drafts.family + LOCK_SUFFIX))):
                    pass  # a sweep took the new file for one left behind
            stack.callback(drafts.close)
            yield drafts
    except BaseException:
        pool.release_log()
        if drafts.may_be_named:
            with suppress(Error):
                tidy(pool, folder)
        raise


def tidy(pool: Pool, folder: Path) -> None:
    """Sweep, after a commit that overwrites whatever a failed one may have left in the log."""
    with pool.writing() as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT}")
    with storage_errors(folder):
        sweep(pool, folder)


def sweep(pool: Pool, folder: Path) -> None:
    """Remove the files of merged segments and of writers that died. Call it only after a commit."""
    with pool.reading() as connection:
        named = segment_names(connection)
    families: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        is_segment = path.suffix in (INDEX_SUFFIX, VECTORS_SUFFIX) and len(path.stem) > FAMILY_LENGTH
        if (is_segment and path.stem not in named) or path.suffix == LOCK_SUFFIX:
            families.setdefault(path.stem[:FAMILY_LENGTH], []).append(path)
    for family, paths in families.items():
        with try_lock(lock_path := folder / (family + LOCK_SUFFIX)) as abandoned:
            if abandoned:
                with pool.reading() as connection:  # its writer may have committed since the first look
                    named = segment_names(connection)
                _remove([path for path in paths if path.stem not in named and path != lock_path])
