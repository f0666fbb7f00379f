"""The objects that a file stands for: its records, its rows, or the pieces of its text."""

import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import xxhash

from plait.errors import InvalidInput, shown
from plait.ingest.columns import Column
from plait.ingest.formats import DOCUMENTS, TABLES, format_of, reader_for
from plait.ingest.reading import Source
from plait.ingest.records import NOTES, VECTOR, Record, restore, with_pieces
from plait.ingest.tables import Table
from plait.ingest.target import HOLDERS, Target
from plait.limits import MAX_NESTING
from plait.schema import Schema, load_schema
from plait.values import Object

FILE, SHEET = "file", "sheet"
TO_EMBED = object()  # in place of a vector that the file does not speak of
VECTOR_FORMATS = "--vector-field reads only JSON and Parquet"

Prepare = Callable[[Schema | None, bool], object]  # is told of any exported settings, and whether there are vectors


class Item(NamedTuple):
    place: str
    data: Object | InvalidInput
    vector: Any = TO_EMBED


def read_items(source: Source, target: Target, owners: Mapping[str, str]) -> Iterator[Item]:
    """`owners` gives the file that an id came from."""
    suffix = format_of(source.path.name)
    if suffix in DOCUMENTS:
        return _pieces(source, target)
    if suffix in TABLES:
        return _rows(source, target, owners)
    return read_records(reader_for(source.path.name)(source), source, target.open)


def has_id_from(file: str, key: str) -> bool:
    """Whether it is one that `_Ids.in_file` would give."""
    name, _, digest = key.rpartition("#")
    return len(digest) == 16 and name.endswith(os.path.basename(file))


class _Ids:
    """Ids from content, so that an object keeps its own wherever it moves in its file. Identical ones stay apart."""

    def __init__(self, source: Source) -> None:
        self._source, self._repeats = source, Counter[int]()

    def in_file(self, content: object) -> str:
        digest = xxhash.xxh3_64_intdigest(ascii((self._source.name, content)).encode())
        self._repeats[digest] += 1
        return f"{self._source.path.name}#{(digest + self._repeats[digest]) % 2**64:016x}"

    def anywhere(self, data: Object, part: int) -> str:
        digest = xxhash.xxh3_128_intdigest(ascii(sorted(data.items())).encode())
        self._repeats[digest] += 1
        return str(uuid.uuid5(uuid.UUID(int=digest), str(self._repeats[digest]) + f" from {part}" * bool(part)))


def _pieces(source: Source, target: Target) -> Iterator[Item]:
    blocks, ids = reader_for(source.path.name)(source), _Ids(source)
    kinds = {FILE: "keyword", "title": "text", "heading": "text", "page": "number", "text": "text"}
    names: dict[str, str] = {}
    for number, piece in enumerate(target.chunker.pieces(blocks, source.path.stem), 1):
        values = (source.name, piece.title, piece.heading, piece.page, piece.text)
        data: Object = {"id": ids.in_file((piece.heading, piece.text))}
        for (field, kind), value in zip(kinds.items(), values, strict=True):
            if value:
                data[names.get(field) or names.setdefault(field, target.field_for(field, kind, source))] = value
        yield Item(f"piece {number}", data)


def _rows(source: Source, target: Target, owners: Mapping[str, str]) -> Iterator[Item]:
    ids, used, file = _Ids(source), set[str](), source.name
    for sheet in reader_for(source.path.name)(source):
        origin = {FILE: file} if sheet.name is None else {FILE: file, SHEET: sheet.name}
        table = Table(sheet, source, tuple(origin))
        if vector_field := source.options.vector_field:
            if any(column.name == vector_field for column in table.columns):
                raise InvalidInput(f"column {vector_field!r} cannot give vectors: {VECTOR_FORMATS}")
            source.remark(f"no vectors are taken from it: {VECTOR_FORMATS}")
        origin = {target.field_for(name, "keyword", source): value for name, value in origin.items()}
        for column in table.columns:
            _fit(column, target, source)
        for place, fields in table.records():
            if isinstance(fields, InvalidInput):
                yield Item(place, fields)
                continue
            key = fields.pop("id", None)
            if key is None:
                key = ids.in_file((sheet.name, sorted(fields.items())))
            elif key in used or owners.get(key, file) != file:  # many tables count their rows from 1
                source.remark("some of its ids belong to other rows, so they are stored with the file's name added")
                key = f"{key}@{ids.in_file((sheet.name, key))}"
            else:
                used.add(key)
            yield Item(place, {"id": key, **origin, **fields})


def _fit(column: Column, target: Target, source: Source) -> None:
    """Give way to what the collection's field of that name already holds."""
    held = target.kind_of(column.name)
    if column.reading and held in HOLDERS["text"]:
        if column.kind != "keyword":
            source.remark(f"column {column.name!r} is kept as text, which that field already holds")
        column.reading = None
    if column.kind:
        column.name = target.field_for(column.name, column.kind, source)
    else:
        column.is_void = held not in (None, *HOLDERS["text"])


def read_records(records: Iterator[Record], source: Source, prepare: Prepare, part: int = 0) -> Iterator[Item]:
    """Exactly as they are written, with no field added, so that an export comes back the same.

    `part` keeps apart identical objects with no id, in parts of a file that are read by themselves.
    """
    ids = _Ids(source)
    for first in records:
        if isinstance(first.fields, dict):
            break
        yield Item(first.place, _fault(first.fields))
    else:
        return
    if (vector_field := source.options.vector_field) and vector_field not in first.fields:
        raise InvalidInput(f"{first.place} has no field {vector_field!r}")
    vector_field = vector_field or (VECTOR if VECTOR in first.fields else None)
    notes = first.fields.get(NOTES)
    exported = load_schema(notes["schema"]) if isinstance(notes, dict) and "schema" in notes else None
    prepare(exported, bool(vector_field))
    for place, fields in chain([first], records):
        try:
            if not isinstance(fields, dict):
                raise _fault(fields)
            if vector_field is None and VECTOR in fields:
                raise InvalidInput(f"it has a {VECTOR!r}, but the first record has none; give each one, or null")
            vector = with_pieces(fields.pop(vector_field, None), fields) if vector_field else TO_EMBED
            if (data := restore(fields)).get("id") is None:
                data["id"] = ids.anywhere(data, part)
            yield Item(place, data, vector)
        except InvalidInput as error:
            yield Item(place, error)
        except RecursionError:  # the parser can go deeper than `ascii`
            yield Item(place, InvalidInput(f"nested more than {MAX_NESTING} deep"))


def _fault(found: object) -> InvalidInput:
    if isinstance(found, InvalidInput):
        return found
    return InvalidInput(f"expected an object in {{braces}}, not {shown(found)}")
