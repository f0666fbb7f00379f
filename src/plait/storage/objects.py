"""Check the objects and vectors that users bring, and turn objects into bytes and back."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from enum import Enum
from typing import Any, NamedTuple

import msgspec
import numpy as np
import xxhash

from plait import checks
from plait.errors import Busy, InvalidInput, shown
from plait.limits import MAX_FIELDS, MAX_ID_BYTES, MAX_NESTING, MAX_OBJECT_BYTES, MAX_VECTOR_WIDTH
from plait.schema import BOOL, DATETIME, NUMBER, OBJECT, UNSET, Field, Keyword, Schema, Text, kind_of
from plait.storage.stacks import PiecedVector, Stack, rows_of, stacked
from plait.values import Object, instant, leaves
from plait.vector.exact import narrow_to

DATETIME_CODE, DATE_CODE = 1, 2  # MessagePack extensions, holding ISO 8601 text: its timestamps drop the zone
Ext = msgspec.msgpack.Ext
TEXTUAL_IDS, SMALLEST_ID, LARGEST_ID = (str, uuid.UUID), -(10**40), 10**40

Wanted = dict[str, np.ndarray | None]  # None asks for no vector, where saying nothing leaves it to the embedder

INFERRED: dict[type, Field] = {int: NUMBER, float: NUMBER, bool: BOOL, Ext: DATETIME, dict: OBJECT}
ACCEPTED: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "keyword": (str,),
    "int": (int,),
    "number": (int, float),
    "bool": (bool,),
    "datetime": (Ext, str),
    "object": (dict,),
}


def _read_date(code: int, text: memoryview) -> date:
    return (datetime if code == DATETIME_CODE else date).fromisoformat(str(text, "ascii"))


_encode = msgspec.msgpack.Encoder().encode
decode_object: Callable[[bytes], Object] = msgspec.msgpack.Decoder(ext_hook=_read_date).decode
checksum = xxhash.xxh32_intdigest


def to_json(notes: object) -> bytes:
    try:
        return msgspec.json.encode(notes)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"notes must be JSON: {error}") from None


def intact(stored: Any, expected: int, number: int) -> bool:
    """Checksums are seeded with the number of the row, so that a value cannot pass for another's."""
    return type(stored) is bytes and checksum(stored, number) == expected


class Reembedded(Busy):
    """A write's vectors are those of a model that the collection no longer has."""


class Batch(NamedTuple):
    """Checked objects, their stored form, and their vectors by space."""

    objects: list[Object]
    bodies: list[bytes]
    stacks: dict[str, Stack]


def make_batch(objects: list[Object], bodies: list[bytes], vectors: Sequence[Wanted]) -> Batch:
    return Batch(objects, bodies, stacked(vectors))


def as_id(value: object) -> str:
    if type(value) is int and SMALLEST_ID < value < LARGEST_ID:
        return f"{value}"
    if isinstance(value, (int, np.integer)) and type(value) not in (int, bool):
        return as_id(int(value))
    if not isinstance(value, TEXTUAL_IDS):
        raise InvalidInput(f"an id must be a string or an int, not {shown(value)}")
    text = checks.plain_text(value) if isinstance(value, str) else str(value)
    if not (text and checks.is_unicode(text) and "\0" not in text and len(text.encode()) <= MAX_ID_BYTES):
        raise InvalidInput(f"an id must be text of 1 to {MAX_ID_BYTES} bytes with no NUL, not {shown(value)}")
    return text


def _plain(value: Any, depth: int, dates: list[Any]) -> Any:
    """The value in built-in types that MessagePack keeps exactly. Notes in `dates` any that it wrapped."""
    kind = type(value)
    if value is None or kind is str or kind is bool:
        return value
    if kind is int or kind is float:
        if not (-(2**63) <= value < 2**63 if kind is int else math.isfinite(value)):
            reason = "integers must fit in 64 bits" if kind is int else "use None for a missing number"
            raise InvalidInput(f"holds {shown(value)}; {reason}")
        return value
    if depth > MAX_NESTING:
        raise InvalidInput(f"is nested more than {MAX_NESTING} deep")
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1, dates) for item in value]
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise InvalidInput(f"has a key that is not a string, in {shown(value)}")
        return {checks.plain_text(key): _plain(item, depth + 1, dates) for key, item in value.items()}
    if isinstance(value, date) and value == value:  # pandas' NaT is a date unequal to itself
        dates.append(value)
        return Ext(DATETIME_CODE if isinstance(value, datetime) else DATE_CODE, value.isoformat().encode())
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufUOM":
        return _plain((value.astype("M8[us]") if value.dtype.kind == "M" else value).tolist(), depth + 1, dates)
    if isinstance(value, Enum) and isinstance(value, str | int):
        return _plain(value.value, depth + 1, dates)
    if isinstance(value, str):
        return checks.plain_text(value)
    raise InvalidInput(f"holds a {kind.__name__}, {shown(value)}, which cannot be stored")


class Checker:
    """Checks one write's objects against a schema, and infers the fields that it lacks."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.fields = schema, dict(schema.fields)
        self.widths = {name: space.width for name, space in schema.vectors.items() if space.width}
        self._string_fields = {"id", *(n for n, field in self.fields.items() if isinstance(field, Text | Keyword))}
        self._accepted = set[tuple[str, type]]()  # kinds of number that a field has taken
        self.count = 0

    def is_outdated(self, schema: Schema) -> bool:
        """Whether the collection has been embedded again since the checks began."""
        return schema is not self.schema and any(
            schema.vectors[name].generation != space.generation for name, space in self.schema.vectors.items()
        )

    def inferred_into(self, schema: Schema) -> Schema:
        """`schema` with what has been inferred here. It may have changed since the checks began."""
        if self.is_outdated(schema):
            raise Reembedded("the collection was embedded again during this write, which stored nothing; try it again")
        inferred = {name: field for name, field in self.fields.items() if self.schema.fields.get(name) is not field}
        widths = {name: width for name, width in self.widths.items() if schema.vectors[name].width != width}
        return schema.including(inferred, widths) if inferred or widths else schema

    def check(self, given: object) -> tuple[Object, bytes]:
        """The object as `get` will return it, and as it is stored."""
        self.count += 1
        if type(given) is not dict and not isinstance(given, Mapping):
            raise InvalidInput(f"object number {self.count} must be a dict, not {shown(given)}")
        data, key = dict(given), given.get("id")
        dates: list[Any] = []
        try:
            data["id"] = str(uuid.uuid4()) if key is None else as_id(key)
            for name, value in data.items():
                if type(value) is not str or name not in self._string_fields:
                    data[name] = self._check_field(name, value, dates)
            body = _encode(data)
            if len(body) > MAX_OBJECT_BYTES:
                raise InvalidInput(f"it takes {len(body):,} bytes, and the limit is {MAX_OBJECT_BYTES:,}")
        except (InvalidInput, UnicodeEncodeError) as error:
            cause = error if isinstance(error, InvalidInput) else "its text has a lone surrogate, so is not Unicode"
            raise InvalidInput(f"object {f'number {self.count}' if key is None else shown(key)}: {cause}") from None
        return decode_object(body) if dates else data, body

    def _check_field(self, name: str, value: Any, dates: list[Any]) -> Any:
        if (name, type(value)) in self._accepted and -(2**63) <= value < 2**63:  # NaN fails that too
            return value
        if name not in self.fields:
            if len(self.fields) == MAX_FIELDS:
                raise InvalidInput(f"a collection can have {MAX_FIELDS} fields; nest the others in a dict")
            self.fields[checks.name("field", name)] = UNSET
        try:
            plain = _plain(value, 1, dates)
            for leaf in leaves(plain):
                self._check_type(name, leaf)
        except InvalidInput as error:
            raise InvalidInput(f"field {name!r} {error}") from None
        if type(value) in (int, float, bool):
            self._accepted.add((name, type(value)))
        return plain

    def _check_type(self, name: str, leaf: Any) -> None:
        if self.fields[name] == UNSET:
            self.fields[name] = INFERRED.get(type(leaf)) or Text(language=self.schema.language)
            if type(leaf) is str:
                self._string_fields.add(name)
        kind = kind_of(self.fields[name])
        if type(leaf) not in ACCEPTED[kind]:
            found = "a date" if type(leaf) is Ext else f"the {type(leaf).__name__} {shown(leaf)}"
            raise InvalidInput(f"holds {kind} values, and cannot take {found}")
        if kind == "datetime" and type(leaf) is str:
            try:
                instant(leaf)
            except ValueError:
                raise InvalidInput(f"holds dates, and {shown(leaf)} is not one such as 2024-12-31") from None

    def check_vectors(self, data: Object, given: object) -> Wanted:
        """From one vector, a dict of them by name, or None for none at all."""
        if given is None:
            return dict.fromkeys(self.schema.vectors)
        wanted: Wanted = {}
        try:
            for given_name, values in given.items() if isinstance(given, dict) else [(None, given)]:
                wanted[name := self.schema.space(given_name)] = None
                if values is not None:
                    rows, distance = [], self.schema.vectors[name].distance
                    for row in rows_of(values):
                        rows.append(as_vector(row, self.widths.get(name), distance))
                        self.widths[name] = len(rows[0])
                    wanted[name] = PiecedVector.of(rows)
        except InvalidInput as error:
            raise InvalidInput(f"object {shown(data['id'])}: {error}") from None
        return wanted

    def check_matrix(self, objects: list[Object], matrix: np.ndarray) -> dict[str, Stack]:
        """A row for each object, in the only space. Just the first row and any doubtful ones are checked singly."""
        with np.errstate(all="ignore"):
            narrow = np.array(matrix, np.float32, order="C")
            squares = np.einsum("ij,ij->i", narrow, narrow)
        for at in (0, *np.flatnonzero(~((squares > 0) & (squares < np.inf)))):
            self.check_vectors(objects[at], matrix[at])
        return {self.schema.space(None): Stack(range(len(objects)), narrow)}


def as_vector(given: object, width: int | None, distance: str) -> np.ndarray:
    try:
        vector = np.asarray(given)
    except ValueError, TypeError:
        vector = np.empty(())
    if vector.dtype.kind not in "fiu" or vector.ndim != 1:
        found = f"an array of shape {vector.shape}" if vector.ndim > 1 else shown(given)
        raise InvalidInput(f"a vector must be a flat list of numbers, not {found}")
    if width and len(vector) != width:
        raise InvalidInput(f"the vector has {len(vector)} dimensions, but the collection's have {width}")
    if not 0 < len(vector) <= MAX_VECTOR_WIDTH:
        raise InvalidInput(f"a vector must have 1 to {MAX_VECTOR_WIDTH} dimensions, not {len(vector)}")
    # Always a copy: a generator may fill the same buffer again, and a caller may change it.
    narrow = np.empty(len(vector), np.float32)
    magnitude = narrow_to(narrow, np.ascontiguousarray(vector, np.float64), len(vector))
    if not magnitude < math.inf:
        raise InvalidInput(f"the vector holds {vector[~np.isfinite(narrow)][0]}; it must be finite as a float32")
    if magnitude == 0 and distance == "cosine":
        raise InvalidInput("the vector is all zeros, so it has no cosine distance")
    return narrow
