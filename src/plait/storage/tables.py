"""All the SQL. Table names come from a collection's number, and everything else is a bound value."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from plait.errors import Damaged, NotFound
from plait.schema import Schema
from plait.storage.connections import Connection
from plait.storage.objects import checksum, decode_object, verified
from plait.values import Object

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"plat")
ROW_SUM_MODULUS = 2**61 - 1
MAX_VARIABLES = 512
SUFFIXES = INDEX_SUFFIX, VECTORS_SUFFIX = ".index", ".vectors"

CATALOG = (
    """CREATE TABLE collections (
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
        version INTEGER NOT NULL DEFAULT 0, next_row INTEGER NOT NULL DEFAULT 1,
        objects INTEGER NOT NULL DEFAULT 0, row_sum INTEGER NOT NULL DEFAULT 0, churn INTEGER NOT NULL DEFAULT 0,
        checksum INTEGER NOT NULL, schema BLOB NOT NULL)""",
    """CREATE TABLE segments (
        collection INTEGER NOT NULL, first_row INTEGER NOT NULL, last_row INTEGER NOT NULL,
        name TEXT NOT NULL, version INTEGER NOT NULL, docs INTEGER NOT NULL, vectors INTEGER NOT NULL,
        load REAL NOT NULL, PRIMARY KEY (collection, first_row)) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
PER_COLLECTION = (
    "CREATE TABLE objects_{0} (row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, checksum INTEGER, body BLOB)",
    "CREATE TABLE vectors_{0} (row INTEGER PRIMARY KEY, checksum INTEGER, vector BLOB)",
    "CREATE TABLE deletions_{0} (row INTEGER PRIMARY KEY, version INTEGER NOT NULL)",
    "CREATE INDEX deletions_{0}_by_version ON deletions_{0} (version)",
)


class State(msgspec.Struct):
    """A collection's line in the catalog."""

    version: int  # rises with every commit
    next_row: int  # row numbers are never reused
    objects: int
    row_sum: int  # with `objects`, lets a reader confirm that its segments hold just the live rows
    churn: int  # a running measure of change, which paces the merges
    schema: Schema


class Span(NamedTuple):
    """A run of rows, and the segment files that index it. Rows that no files index yet have no name."""

    first_row: int
    last_row: int
    name: str = ""
    version: int = 0  # deletions up to this version are not in the files
    docs: int = 0
    vectors: int = 0
    load: float = 0  # the share of a builder's capacity that it took


def collection_numbers(connection: Connection) -> dict[str, int]:
    return dict(connection.execute("SELECT name, number FROM collections ORDER BY name").fetchall())


def find_collection(connection: Connection, name: str) -> int | None:
    found = connection.execute("SELECT number FROM collections WHERE name = ?", (name,)).fetchone()
    return found[0] if found else None


def create_collection(connection: Connection, name: str, schema: Schema) -> int:
    stored = msgspec.json.encode(schema)
    sql = "INSERT INTO collections (name, checksum, schema) VALUES (?, ?, ?)"
    number = connection.execute(sql, (name, checksum(stored), stored)).lastrowid
    assert number is not None
    for statement in PER_COLLECTION:
        connection.execute(statement.format(number))
    return number


def segment_names(connection: Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM segments")}


def segment_files(connection: Connection) -> list[tuple[str, str]]:
    """Each file's name beside its segment's, the small segments first: they are the first to be merged away."""
    found = connection.execute("SELECT name, docs, vectors FROM segments ORDER BY docs").fetchall()
    return [(name, name + suffix) for name, *counts in found for suffix, n in zip(SUFFIXES, counts, strict=True) if n]


def _chunks(items: Sequence[object]) -> Iterator[tuple[str, Sequence[object]]]:
    for at in range(0, len(items), MAX_VARIABLES):
        chunk = items[at : at + MAX_VARIABLES]
        yield "?," * (len(chunk) - 1) + "?", chunk


class Tables:
    """One collection's rows."""

    def __init__(self, number: int, name: str) -> None:
        self.number, self.name = int(number), name
        self.version_query = f"SELECT version FROM collections WHERE number = {self.number}"
        self._objects, self._vectors, self._deletions = (
            f"{t}_{self.number}" for t in ("objects", "vectors", "deletions")
        )
        self._schema: tuple[bytes, Schema] | None = None

    def dropped(self) -> NotFound:
        return NotFound(f"collection {self.name!r} has been dropped")

    def drop(self, connection: Connection) -> None:
        connection.execute("DELETE FROM collections WHERE number = ?", (self.number,))
        connection.execute("DELETE FROM segments WHERE collection = ?", (self.number,))
        for table in (self._objects, self._vectors, self._deletions):
            connection.execute(f"DROP TABLE {table}")

    def state(self, connection: Connection) -> State:
        sql = "SELECT version, next_row, objects, row_sum, churn, checksum, schema FROM collections WHERE number = ?"
        if not (found := connection.execute(sql, (self.number,)).fetchone()):
            raise self.dropped()
        *counts, expected, stored = found
        if not all(type(count) is int and count >= 0 for count in counts):
            raise Damaged(f"the catalog entry of {self.name!r} is damaged. Restore the database from a backup")
        known = self._schema
        if known is None or known[0] != stored:
            schema = msgspec.json.decode(verified(stored, expected, f"the schema of {self.name!r}"), type=Schema)
            known = self._schema = stored, schema
        return State(*counts, known[1])  # type: ignore[call-arg]

    def save_state(self, connection: Connection, state: State) -> None:
        sql = "UPDATE collections SET version = ?, next_row = ?, objects = ?, row_sum = ?, churn = ? WHERE number = ?"
        counts = state.version, state.next_row, state.objects, state.row_sum % ROW_SUM_MODULUS, state.churn
        connection.execute(sql, (*counts, self.number))

    def save_schema(self, connection: Connection, schema: Schema) -> None:
        stored, sql = msgspec.json.encode(schema), "UPDATE collections SET checksum = ?, schema = ? WHERE number = ?"
        connection.execute(sql, (checksum(stored), stored, self.number))

    def spans(self, connection: Connection, next_row: int) -> list[Span]:
        """Every row so far, in order, as named and unnamed spans."""
        sql = f"SELECT {', '.join(Span._fields)} FROM segments WHERE collection = ? ORDER BY first_row"
        spans, row = [], 1
        for span in map(Span._make, connection.execute(sql, (self.number,))):
            typed = list(map(type, span)) == [int, int, str, int, int, int, float] and span.name.isalnum()
            if not (typed and row <= span.first_row <= span.last_row < next_row):
                raise Damaged(f"the segment list of {self.name!r} is damaged. Restore the database from a backup")
            spans += [Span(row, span.first_row - 1), span] if row < span.first_row else [span]
            row = span.last_row + 1
        return [*spans, Span(row, next_row - 1)] if row < next_row else spans

    def put_spans(self, connection: Connection, spans: Sequence[Span]) -> None:
        """Name new segments in place of whatever held their rows."""
        for span in spans:
            rows = span.first_row, span.last_row
            sql = "DELETE FROM segments WHERE collection = ? AND first_row BETWEEN ? AND ?"
            connection.execute(sql, (self.number, *rows))
            connection.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (self.number, *span))
            connection.execute(f"DELETE FROM {self._vectors} WHERE row BETWEEN ? AND ?", rows)
            sql = f"DELETE FROM {self._deletions} WHERE row BETWEEN ? AND ? AND +version <= ?"
            connection.execute(sql, (*rows, span.version))

    def insert(self, connection: Connection, rows: Sequence[int], ids: list[str], bodies: list[bytes]) -> int:
        """Insert the objects whose ids are free, and return how many those were."""
        records = zip(rows, ids, map(checksum, bodies), bodies, strict=True)
        return connection.executemany(f"INSERT OR IGNORE INTO {self._objects} VALUES (?, ?, ?, ?)", records).rowcount

    def insert_vectors(self, connection: Connection, rows: Iterable[int], matrix: np.ndarray) -> None:
        records = ((row, checksum(vector.data), vector.data) for row, vector in zip(rows, matrix, strict=True))
        connection.executemany(f"INSERT INTO {self._vectors} VALUES (?, ?, ?)", records)

    def delete(self, connection: Connection, rows: Sequence[int], version: int) -> None:
        connection.executemany(f"INSERT INTO {self._deletions} VALUES (?, {version:d})", zip(rows))
        for table in (self._objects, self._vectors):
            connection.executemany(f"DELETE FROM {table} WHERE row = ?", zip(rows))

    def rows_of(self, connection: Connection, ids: Sequence[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for marks, chunk in _chunks(ids):
            found.update(connection.execute(f"SELECT id, row FROM {self._objects} WHERE id IN ({marks})", chunk))
        return found

    def object_named(self, connection: Connection, key: str) -> tuple[int, Object] | None:
        sql = f"SELECT row, body, checksum FROM {self._objects} WHERE id = ?"
        if not (found := connection.execute(sql, (key,)).fetchone()):
            return None
        if (data := decode_object(*found[1:]))["id"] != key:
            raise Damaged(f"the id index of {self.name!r} is damaged. Restore the database from a backup")
        return found[0], data

    def objects_at(self, connection: Connection, rows: Sequence[int]) -> dict[int, Object]:
        found = {}
        for marks, chunk in _chunks(rows):
            sql = f"SELECT row, body, checksum FROM {self._objects} WHERE row IN ({marks})"
            for row, body, expected in connection.execute(sql, chunk).fetchall():
                found[row] = decode_object(body, expected)
        return found

    def objects_between(self, connection: Connection, first: int, last: int) -> Iterator[tuple[int, Object, int]]:
        """Each object with its row and its stored size."""
        sql = f"SELECT row, body, checksum FROM {self._objects} WHERE row BETWEEN ? AND ?"
        for row, body, expected in connection.execute(sql, (first, last)):
            yield row, decode_object(body, expected), len(body)

    def vectors_between(self, connection: Connection, first: int, last: int) -> dict[int, np.ndarray]:
        """The vectors that no segment file holds yet."""
        sql = f"SELECT row, vector, checksum FROM {self._vectors} WHERE row BETWEEN ? AND ?"
        found = connection.execute(sql, (first, last))
        return {row: np.frombuffer(verified(v, expected, "a stored vector"), np.float32) for row, v, expected in found}

    def deleted_since(self, connection: Connection, version: int) -> list[int]:
        sql = f"SELECT row FROM {self._deletions} WHERE version > ?"
        return [row for (row,) in connection.execute(sql, (version,))]

    def deleted_within(self, connection: Connection, span: Span) -> list[int]:
        sql = f"SELECT row FROM {self._deletions} WHERE row BETWEEN ? AND ?"
        return [row for (row,) in connection.execute(sql, span[:2])]

    def count_live(self, connection: Connection, span: Span) -> int:
        table = self._deletions if span.name else self._objects
        (count,) = connection.execute(f"SELECT count(*) FROM {table} WHERE row BETWEEN ? AND ?", span[:2]).fetchone()
        return int(span.docs - count if span.name else count)
