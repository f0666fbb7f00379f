"""An object and its vector as one flat record, in a form from which both come back exactly.

A record is the object's own fields, with dates as ISO 8601 text, and up to two more:

    _vector   the vector, or null; with several named vectors, those by name
    _plait    "dates": the paths of strings that were dates
              "fields": values that could not stand under their own names
              "pieces": the vectors of a long object's pieces, by name where there are several
              "schema": the collection's settings, in the first record
"""

from datetime import date, datetime
from typing import Any, NamedTuple

from plait.errors import InvalidInput
from plait.storage.stacks import PiecedVector, rows_of
from plait.values import Object

VECTOR, NOTES = "_vector", "_plait"
NOT_AS_WRITTEN = f"its {NOTES!r} field is not as `plait export` wrote it"


class Record(NamedTuple):
    place: str  # in its file, for messages
    fields: Any  # or the InvalidInput that says why there are none


def _without_dates(value: Any, path: list[str | int], dates: list[list[str | int]]) -> Any:
    if isinstance(value, dict):
        return {key: _without_dates(item, [*path, key], dates) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_dates(item, [*path, at], dates) for at, item in enumerate(value)]
    if isinstance(value, date):
        dates.append(path)
        return value.isoformat()
    return value


def split_off_notes(data: Object) -> tuple[Object, Object]:
    """The fields as JSON can hold them, and the notes that undo that."""
    dates: list[list[str | int]] = []
    fields = _without_dates(data, [], dates)
    notes = {"dates": dates, "fields": {name: fields.pop(name) for name in (VECTOR, NOTES) if name in fields}}
    return fields, {name: note for name, note in notes.items() if note}


def pieces_note(vector: Any) -> Object:
    named = vector if isinstance(vector, dict) else {"": vector}
    pieces = {name: [row.tolist() for row in rows] for name, own in named.items() if (rows := rows_of(own)[1:])}
    return {"pieces": pieces} if pieces else {}


def with_pieces(vector: Any, fields: Object) -> Any:
    """A record's vector, with the pieces that its notes hold."""
    if not (isinstance(notes := fields.get(NOTES), dict) and "pieces" in notes):
        return vector
    try:
        named = dict(vector) if isinstance(vector, dict) else {"": vector}
        named |= {name: PiecedVector.of([named[name], *rows]) for name, rows in notes["pieces"].items()}
    except AttributeError, LookupError, TypeError, ValueError:
        raise InvalidInput(NOT_AS_WRITTEN) from None
    return named if isinstance(vector, dict) else named[""]


def restore(fields: Object) -> Object:
    """The object that a record stands for. Its vector must have been taken out."""
    if NOTES not in fields:
        return fields
    try:
        notes = fields.pop(NOTES)
        fields.update(notes.get("fields", {}))
        for *parents, last in notes.get("dates", ()):
            holder = fields
            for step in parents:
                holder = holder[step]
            holder[last] = (datetime if "T" in holder[last] else date).fromisoformat(holder[last])
    except AttributeError, LookupError, TypeError, ValueError:
        raise InvalidInput(NOT_AS_WRITTEN) from None
    return fields
