"""All the SQL. Table names come from a collection's number, and everything else is a bound value.

SQLite has no checksums, so what is read from it is verified here. No cursor is kept in a variable: an exception
could keep it alive, and with it the transaction of a connection that has gone back to the pool.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from plait.errors import Damaged, NotFound, shown
from plait.schema import Schema
from plait.storage.connections import Connection
from plait.storage.objects import checksum, decode_object, intact, to_json
from plait.storage.stacks import PiecedVector, Vectors, rows_of
from plait.values import Object

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"plat")
ROW_SUM_MODULUS = 2**61 - 1
MAX_VARIABLES, SIDE_BY_SIDE = 512, 16
INDEX_SUFFIX, VECTORS_SUFFIX = ".index", ".vectors"

Entry = tuple[str, int]  # an id and its row

CATALOG = (
    """CREATE TABLE collections (
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
        version INTEGER NOT NULL DEFAULT 0, next_row INTEGER NOT NULL DEFAULT 1,
        objects INTEGER NOT NULL DEFAULT 0, row_sum INTEGER NOT NULL DEFAULT 0, churn INTEGER NOT NULL DEFAULT 0,
        counts_checksum INTEGER, segments_checksum INTEGER, schema_checksum INTEGER, schema BLOB)""",
    """CREATE TABLE segments (
        collection INTEGER NOT NULL, first_row INTEGER NOT NULL, last_row INTEGER NOT NULL,
        name TEXT NOT NULL, version INTEGER NOT NULL, docs INTEGER NOT NULL, vectors INTEGER NOT NULL,
        load REAL NOT NULL, PRIMARY KEY (collection, first_row)) WITHOUT ROWID""",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, checksum INTEGER, value BLOB) WITHOUT ROWID",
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


def _damaged(what: str) -> Damaged:
    return Damaged(f"{what} is damaged. Restore the database from a backup")


def _checksum_of(values: object, number: int) -> int:
    return checksum(msgspec.msgpack.encode(values), number)


def collection_numbers(connection: Connection) -> dict[str, int]:
    indexed = connection.execute("SELECT name, number FROM collections ORDER BY name").fetchall()
    if set(indexed) != set(connection.execute("SELECT name, number FROM collections NOT INDEXED")):
        raise _damaged("the list of collections")
    return dict(indexed)


def verify_definitions(connection: Connection) -> None:
    """SQLite accepts a column type with a wrong letter, and then compares its values differently."""
    found = {" ".join(str(sql).split()) for (sql,) in connection.execute("SELECT sql FROM sqlite_master").fetchall()}
    own = [sql.format(number) for number in collection_numbers(connection).values() for sql in PER_COLLECTION]
    if not found.issuperset(" ".join(sql.split()) for sql in (*CATALOG, *own) if sql.startswith("CREATE")):
        raise _damaged("the definition of a table")


def find_collection(connection: Connection, name: str) -> int | None:
    sql = "SELECT a.number FROM collections a CROSS JOIN collections b USING (number) WHERE a.name = ? AND +b.name = ?"
    found = connection.execute(sql, (name, name)).fetchone()
    return found[0] if found else collection_numbers(connection).get(name)


def create_collection(connection: Connection, name: str, schema: Schema) -> int:
    number = connection.execute("INSERT INTO collections (name) VALUES (?)", (name,)).lastrowid
    assert number is not None
    for statement in PER_COLLECTION:
        connection.execute(statement.format(number))
    tables = Tables(number, name)
    tables.save_state(connection, State(version=0, next_row=1, objects=0, row_sum=0, churn=0, schema=schema))
    tables.save_schema(connection, schema)
    tables.save_segments_checksum(connection)
    return number


def notes_between(connection: Connection, first: str, last: str) -> list[tuple[str, bytes]]:
    sql = "SELECT key, value, checksum FROM notes WHERE key BETWEEN ? AND ? ORDER BY key"
    found = connection.execute(sql, (first, last)).fetchall()
    if any(_checksum_of((key, value), 0) != expected for key, value, expected in found):
        raise _damaged("a note")
    return [(key, value) for key, value, _ in found]


def put_notes(connection: Connection, notes: dict[str, bytes | None]) -> None:
    connection.executemany("DELETE FROM notes WHERE key = ?", zip(notes))
    records = [(key, _checksum_of((key, value), 0), value) for key, value in notes.items() if value is not None]
    connection.executemany("INSERT INTO notes VALUES (?, ?, ?)", records)


def _all_segments(connection: Connection) -> list[Span]:
    collections = collection_numbers(connection).items()
    return [span for name, number in collections for span in Tables(number, name).segments(connection)]


def segment_names(connection: Connection) -> set[str]:
    return {span.name for span in _all_segments(connection)}


def segment_files(connection: Connection) -> list[tuple[str, str]]:
    """Each file's name beside its segment's, the small segments first: they are the first to be merged away."""
    return [
        (span.name, span.name + suffix)
        for span in sorted(_all_segments(connection), key=lambda span: span.docs)
        for suffix, count in ((INDEX_SUFFIX, span.docs), (VECTORS_SUFFIX, span.vectors))
        if count
    ]


def _chunks(items: Sequence[object], mark: str = "?", width: int = 1) -> Iterator[tuple[str, Sequence[object]]]:
    for at in range(0, len(items), MAX_VARIABLES):
        chunk = items[at : at + MAX_VARIABLES]
        yield ",".join([mark] * (len(chunk) // width)), chunk


@lru_cache(256)
def _side_by_side(table: str, count: int) -> str:
    columns, copies, tests = zip(
        *((f"t{n}.body, t{n}.checksum", f"{table} t{n}", f"t{n}.row = ?") for n in range(count)), strict=True
    )
    return f"SELECT {', '.join(columns)} FROM {' CROSS JOIN '.join(copies)} WHERE {' AND '.join(tests)}"


def _packed(vectors: Vectors) -> dict[str, list[bytes]]:
    return {name: [row.tobytes() for row in rows_of(vector)] for name, vector in vectors.items()}


def _unpacked(packed: dict[str, list[bytes]]) -> Vectors:
    return {name: PiecedVector.of([np.frombuffer(row, np.float32) for row in rows]) for name, rows in packed.items()}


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
        if not connection.execute("DELETE FROM collections WHERE number = ?", (self.number,)).rowcount:
            raise self.dropped()
        connection.execute("DELETE FROM segments WHERE collection = ?", (self.number,))
        for table in (self._objects, self._vectors, self._deletions):
            connection.execute(f"DROP TABLE {table}")

    def state(self, connection: Connection) -> State:
        sql = """SELECT version, next_row, objects, row_sum, churn, counts_checksum, schema_checksum, schema
            FROM collections WHERE number = ?"""
        if not (found := connection.execute(sql, (self.number,)).fetchone()):
            raise self.dropped()
        *counts, counts_checksum, schema_checksum, stored = found
        if _checksum_of(counts, self.number) != counts_checksum:
            raise _damaged(f"the catalog entry of {self.name!r}")
        known = self._schema
        if known is None or known[0] != stored:
            if not intact(stored, schema_checksum, self.number):
                raise _damaged(f"the schema of {self.name!r}")
            known = self._schema = stored, msgspec.json.decode(stored, type=Schema)
        return State(*counts, known[1])  # type: ignore[call-arg]

    def save_state(self, connection: Connection, state: State) -> None:
        sql = """UPDATE collections
            SET version = ?, next_row = ?, objects = ?, row_sum = ?, churn = ?, counts_checksum = ? WHERE number = ?"""
        counts = state.version, state.next_row, state.objects, state.row_sum % ROW_SUM_MODULUS, state.churn
        connection.execute(sql, (*counts, _checksum_of(counts, self.number), self.number))

    def save_schema(self, connection: Connection, schema: Schema) -> None:
        stored = to_json(schema)
        sql = "UPDATE collections SET schema_checksum = ?, schema = ? WHERE number = ?"
        connection.execute(sql, (checksum(stored, self.number), stored, self.number))

    def _segment_rows(self, connection: Connection) -> list[tuple[Any, ...]]:
        sql = f"SELECT {', '.join(Span._fields)} FROM segments WHERE collection = ? ORDER BY first_row"
        return connection.execute(sql, (self.number,)).fetchall()

    def save_segments_checksum(self, connection: Connection) -> None:
        sql = "UPDATE collections SET segments_checksum = ? WHERE number = ?"
        connection.execute(sql, (_checksum_of(self._segment_rows(connection), self.number), self.number))

    def segments(self, connection: Connection) -> list[Span]:
        """The named spans. Files that are not among them get removed, so the list must be beyond doubt."""
        rows, sql = self._segment_rows(connection), "SELECT segments_checksum FROM collections WHERE number = ?"
        if not (found := connection.execute(sql, (self.number,)).fetchone()):
            raise self.dropped()
        if _checksum_of(rows, self.number) != found[0]:
            raise _damaged(f"the segment list of {self.name!r}")
        return list(map(Span._make, rows))

    def spans(self, connection: Connection, next_row: int) -> list[Span]:
        """Every row so far, in order, as named and unnamed spans."""
        spans, row = [], 1
        for span in self.segments(connection):
            spans += [Span(row, span.first_row - 1), span] if row < span.first_row else [span]
            row = span.last_row + 1
        return [*spans, Span(row, next_row - 1)] if row < next_row else spans

    def put_spans(self, connection: Connection, spans: Sequence[Span]) -> None:
        """Name new segments in place of whatever held their rows."""
        self.segments(connection)  # a new checksum must not vouch for old damage
        for span in spans:
            rows = span.first_row, span.last_row
            sql = "DELETE FROM segments WHERE collection = ? AND first_row BETWEEN ? AND ?"
            connection.execute(sql, (self.number, *rows))
            connection.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (self.number, *span))
            connection.execute(f"DELETE FROM {self._vectors} WHERE row BETWEEN ? AND ?", rows)
            sql = f"DELETE FROM {self._deletions} WHERE row BETWEEN ? AND ? AND +version <= ?"
            connection.execute(sql, (*rows, span.version))
        self.save_segments_checksum(connection)

    def insert(self, connection: Connection, rows: Sequence[int], ids: list[str], bodies: list[bytes]) -> int:
        """Insert the objects whose ids are free, and return how many those were."""
        values = list(
            chain.from_iterable(zip(rows, ids, map(checksum, bodies, rows, strict=True), bodies, strict=True))
        )
        # Many rows to a statement, as each statement costs about as much as a row.
        sql, chunks = f"INSERT OR IGNORE INTO {self._objects} VALUES", _chunks(values, "(?,?,?,?)", 4)
        return sum(connection.execute(f"{sql} {marks}", chunk).rowcount for marks, chunk in chunks)

    def insert_vectors(self, connection: Connection, vectors: Iterable[tuple[int, Vectors]]) -> None:
        """An object with no vector gets a row too, so that one which is lost is missed."""
        stored = [(row, msgspec.msgpack.encode(_packed(own))) for row, own in vectors]
        records = [(row, checksum(vector, row), vector) for row, vector in stored]
        connection.executemany(f"INSERT INTO {self._vectors} VALUES (?, ?, ?)", records)

    def delete(self, connection: Connection, rows: Sequence[int], version: int) -> None:
        connection.executemany(f"INSERT INTO {self._deletions} VALUES (?, {version:d})", zip(rows))
        for table in (self._objects, self._vectors):
            connection.executemany(f"DELETE FROM {table} WHERE row = ?", zip(rows))

    def stored_size(self, connection: Connection, rows: Sequence[int]) -> int:
        sql = f"SELECT total(length(body)) FROM {self._objects} WHERE row IN"
        return sum(int(connection.execute(f"{sql} ({marks})", chunk).fetchone()[0]) for marks, chunk in _chunks(rows))

    def rows_of(self, connection: Connection, ids: Sequence[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        for marks, chunk in _chunks(ids):
            found.update(self._id_entries(connection, f"IN ({marks})", chunk))
        for key in set(ids) - found.keys():
            self._confirm_absent(connection, key)
        return found

    def _id_entries(self, connection: Connection, condition: str, arguments: Sequence[object]) -> list[Entry]:
        """Entries of SQLite's index of ids, each confirmed by the row that it leads to."""
        sql = f"""SELECT a.id, a.row, b.id FROM {self._objects} a
            LEFT JOIN {self._objects} b ON b.row = a.row WHERE a.id {condition}"""
        entries = connection.execute(sql, arguments).fetchall()
        if any(key != stored or type(key) is not str for key, _, stored in entries):
            raise _damaged(f"the id index of {self.name!r}")
        return [(key, row) for key, row, _ in entries]

    def _confirm_absent(self, connection: Connection, key: str) -> None:
        """A binary search that a damaged entry has misled ends next to that entry."""
        before = self._id_entries(connection, "<= ? ORDER BY a.id DESC LIMIT 2", (key,))
        after = self._id_entries(connection, ">= ? ORDER BY a.id LIMIT 2", (key,))
        keys = [near for near, _ in (*reversed(before), (key, 0), *after)]
        if keys != sorted(set(keys)):
            raise _damaged(f"the id index of {self.name!r}")

    def _damaged_object(self, connection: Connection, row: int) -> Damaged:
        found = connection.execute(f"SELECT id FROM {self._objects} WHERE row = ?", (row,)).fetchone()
        what = f"object {shown(found[0])}" if found else "an object"
        return Damaged(f"{what} of {self.name!r} is damaged. Add it again, delete it, or restore a backup")

    def object_named(self, connection: Connection, key: str) -> tuple[int, Object] | None:
        sql = f"SELECT row, body, checksum FROM {self._objects} WHERE id = ?"
        if not (found := connection.execute(sql, (key,)).fetchone()):
            self._confirm_absent(connection, key)
            return None
        row, body, expected = found
        if not intact(body, expected, row):
            raise self._damaged_object(connection, row)
        if (data := decode_object(body))["id"] != key:
            raise _damaged(f"the id index of {self.name!r}")
        return row, data

    def objects_at(self, connection: Connection, rows: Sequence[int]) -> list[Object] | None:
        """None if one is missing. Side by side, they come in one step: each step lets go of the GIL."""
        found = []
        for at in range(0, len(rows), SIDE_BY_SIDE):
            chunk = rows[at : at + SIDE_BY_SIDE]
            if not (stored := connection.execute(_side_by_side(self._objects, len(chunk)), chunk).fetchall()):
                return None
            for row, body, expected in zip(chunk, stored[0][::2], stored[0][1::2], strict=True):
                if not intact(body, expected, row):
                    raise self._damaged_object(connection, row)
                found.append(decode_object(body))
        return found

    def objects_between(self, connection: Connection, first: int, last: int) -> Iterator[tuple[int, Object, int]]:
        """Each object with its row and its stored size."""
        sql = f"SELECT row, body, checksum FROM {self._objects} WHERE row BETWEEN ? AND ?"
        for row, body, expected in connection.execute(sql, (first, last)):
            if not intact(body, expected, row):
                raise self._damaged_object(connection, row)
            yield row, decode_object(body), len(body)

    def vectors_at(self, connection: Connection, rows: Sequence[int]) -> list[Vectors]:
        """The vectors of live rows, in ascending order, that no segment file holds yet."""
        sql = f"SELECT row, vector, checksum FROM {self._vectors} WHERE row BETWEEN ? AND ?"
        stored = connection.execute(sql, (rows[0], rows[-1])).fetchall()
        sound = {row: vector for row, vector, expected in stored if intact(vector, expected, row)}
        if lost := set(rows) - sound.keys():
            raise self._damaged_object(connection, min(lost))
        packed = (msgspec.msgpack.decode(sound[row]) for row in rows)
        return list(map(_unpacked, packed))

    def deleted_since(self, connection: Connection, version: int) -> list[int]:
        sql = f"SELECT row FROM {self._deletions} WHERE version > ?"
        return [row for (row,) in connection.execute(sql, (version,)).fetchall()]

    def deleted_within(self, connection: Connection, span: Span) -> list[int]:
        sql = f"SELECT row FROM {self._deletions} WHERE row BETWEEN ? AND ?"
        return [row for (row,) in connection.execute(sql, span[:2]).fetchall()]

    def count_live(self, connection: Connection, span: Span) -> int:
        table = self._deletions if span.name else self._objects
        (count,) = connection.execute(f"SELECT count(*) FROM {table} WHERE row BETWEEN ? AND ?", span[:2]).fetchone()
        return int(span.docs - count if span.name else count)
