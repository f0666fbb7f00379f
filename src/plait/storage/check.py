"""Read everything, verify every checksum, and rebuild the indexes that fail."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from plait.errors import Damaged, Error, NotFound
from plait.storage.connections import Connection
from plait.storage.container import Outdated
from plait.storage.folder import Folder
from plait.storage.notes import Notes
from plait.storage.segment import LiveSegment, Segment
from plait.storage.snapshot import Replaced
from plait.storage.sources import read_span
from plait.storage.store import Store
from plait.storage.tables import ROW_SUM_MODULUS, Span
from plait.storage.vector_files import VectorFile, open_vectors

MAX_SQLITE_PROBLEMS = 5


class Report(NamedTuple):
    objects: int
    repaired: list[str]  # what was wrong with each index that has been rebuilt
    problems: list[str]  # what is still wrong

    @property
    def ok(self) -> bool:
        return not self.problems


def check(folder: Folder) -> Report:
    objects, repaired, problems = 0, [], []
    try:
        names = _check_file(folder)
    except Damaged as error:
        return Report(0, [], [str(error)])
    for name in names:
        if not (store := folder.find(name)):
            continue
        try:
            store.merger.wait()
            count, faults, lost = _check_collection(store)
            objects += count
            problems += lost
            for span, fault in faults.items():
                if folder.pool.read_only:
                    problems.append(f"{fault}; open the database for writing to rebuild it")
                else:
                    store.merger.rebuild(span)
                    repaired.append(fault)
        except NotFound:
            pass  # dropped meanwhile
        except Damaged as error:
            problems.append(str(error))
    if not problems and not folder.pool.read_only:
        with suppress(Error):  # a full or busy disk is no reason to withhold the report
            folder.tidy()
    return Report(objects, repaired, problems)


def _check_file(folder: Folder) -> list[str]:
    """The names of the collections, if SQLite finds its file sound."""
    with folder.pool.reading() as connection:
        found = connection.execute(f"PRAGMA integrity_check({MAX_SQLITE_PROBLEMS})").fetchall()
    if found != [("ok",)]:
        details = "; ".join(" ".join(str(line).split()) for (line,) in found)
        raise Damaged(f"{folder.pool.path} is damaged ({details}). Restore it from a backup")
    Notes(folder.pool).starting()
    return folder.names()


def _check_collection(store: Store) -> tuple[int, dict[Span, str], list[str]]:
    """How many objects it has, the indexes that need rebuilding, and the damage to its data."""
    while True:
        with suppress(Replaced), store.pool.reading() as connection:
            return _check_commit(store, connection)


def _check_commit(store: Store, connection: Connection) -> tuple[int, dict[Span, str], list[str]]:
    state, faults, lost, count, row_sum = store.tables.state(connection), {}, [], 0, 0
    vector_files = {}
    # All are opened first, as merges may remove them during the slow part.
    for span in store.tables.spans(connection, state.next_row):
        if span.name and not store.tables.count_live(connection, span):
            continue
        try:
            vector_files[span] = open_vectors(store.folder, span)
        except Damaged as error:
            if not store.is_listed(span.name):
                raise Replaced from error
            lost.append(str(error))
    for span, vectors in vector_files.items():
        try:
            rows, fault = _check_span(store, connection, span, vectors)
        except Damaged as error:
            lost.append(str(error))
            continue
        count, row_sum = count + len(rows), row_sum + sum(rows)
        if fault and store.is_listed(span.name):
            faults[span] = fault
    if not lost and (count, row_sum % ROW_SUM_MODULUS) != (state.objects, state.row_sum):
        lost.append(f"{store.tables.name!r} should hold {state.objects:,} objects, and holds {count:,} or other ones")
        faults.clear()  # the indexes are right, and the only record of what is missing
    return count, faults, lost


def _check_span(store: Store, connection: Connection, span: Span, vectors: VectorFile) -> tuple[list[int], str | None]:
    """The rows of its objects, and what is wrong with its index. Raises if its data is damaged."""
    rows = [row for batch in read_span(store.tables, connection, span, vectors) for row in batch.rows]
    if not span.docs:
        return rows, None
    try:
        segment = Segment.open(store.folder, span, vectors, store.tables.state(connection).schema)
        view = LiveSegment(segment).without(store.tables.deleted_within(connection, span))
    except (Damaged, Outdated) as error:
        return rows, str(error)
    agrees = np.array_equal(view.rows(view.live), rows)
    return rows, None if agrees else f"segment {span.name} disagrees with its objects"
