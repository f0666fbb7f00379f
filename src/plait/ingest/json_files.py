"""JSON and JSON Lines, plain or gzipped."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import msgspec
import numpy as np

from plait.errors import InvalidInput
from plait.ingest.formats import format_of
from plait.ingest.reading import MAX_JSON, NEARBY, Source, lines_of, require_within, text_of
from plait.ingest.records import NOTES, VECTOR, Record, pieces_note, split_off_notes
from plait.limits import MAX_NESTING
from plait.values import Object

UNESCAPED_CONTROL = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")  # C1 and bidi, in UTF-8


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        near = " ".join(text[max(0, error.pos - NEARBY) : error.pos + NEARBY].split())
        raise InvalidInput(f"{place}: not valid JSON ({error.msg.removesuffix(' at')}), near {near!r}") from None
    except RecursionError:
        raise InvalidInput(f"from line {first_line}: nested more than {MAX_NESTING} deep") from None
    except ValueError as error:
        raise InvalidInput(f"from line {first_line}: {str(error).partition(';')[0]}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Object:
    data = dict(pairs)
    if len(data) < len(pairs):
        repeated = next(key for key, _ in pairs if data.pop(key, pairs) is pairs)
        raise ValueError(f"the key {repeated!r} appears twice in one object")
    return data


def _is_whole_object(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(json.loads(line), dict)
    except ValueError, RecursionError:
        return False


def _are_lines(start: list[str], suffix: str | None) -> bool:
    """Whether a file that starts so has an object on each line. Its first line may be a broken one."""
    if _is_whole_object(start[0]):
        return len(start) > 1 or suffix in (".jsonl", ".ndjson")
    return suffix != ".json" and not start[0].lstrip().startswith("[") and _is_whole_object(start[-1])


def records_of_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    for number, line in lines:
        try:
            yield Record(f"line {number}", _parse(line.rstrip("\n"), number))
        except InvalidInput as error:
            yield Record("", error)


def read_json(source: Source) -> Iterator[Record]:
    """An array of objects, one object, or an object on each line, whichever the file holds."""
    with text_of(source, json.detect_encoding) as text:
        lines = ((number, line) for number, line in enumerate(lines_of(text, MAX_JSON), 1) if not line.isspace())
        if not (start := list(islice(lines, 2))):
            return
        (number, first), (last_number, last) = start[0], start[-1]
        if _are_lines([line for _, line in start], format_of(source.path.name)):
            yield from records_of_lines(chain(start, lines))
            return
        rest = "\n" * (last_number - number - 1) + last + text.read(MAX_JSON) if len(start) == 2 else ""
        require_within(len(first) + len(rest), MAX_JSON, "unlike JSON Lines, an array is read whole, and this one")
        whole = _parse(first + rest, number)
        for position, item in enumerate(whole if isinstance(whole, list) else _unwrapped(whole), 1):
            yield Record(f"object {position}", item)


def _unwrapped(whole: Any) -> list[Any]:
    """An export such as `{"count": 2, "rows": [{...}, {...}]}` could mean one object or several."""
    if isinstance(whole, dict) and "id" not in whole:
        tables = [
            name for name, v in whole.items() if isinstance(v, list) and v and all(isinstance(i, dict) for i in v)
        ]
        if tables and len(whole) == 1:
            return list(whole[tables[0]])
        if tables or (len(whole) > 1 and all(isinstance(value, dict) for value in whole.values())):
            inside = f"the list under {tables[0]!r}" if tables else "its values"
            raise InvalidInput(
                f"it is one object, which seems to wrap others; save {inside} as an array to index those, "
                "or put the whole in [brackets] to index it as one"
            )
    return [whole]


def json_line(value: object) -> bytes:
    """Safe to show in a terminal: the controls that JSON would let through are escaped too."""
    line = msgspec.json.encode(value, enc_hook=np.ndarray.tolist) + b"\n"
    return line if line.isascii() else UNESCAPED_CONTROL.sub(lambda m: b"\\u%04x" % ord(m[0].decode()), line)


def write_json_lines(file: IO[bytes], items: Iterator[tuple[Object, Any]], schema: Object) -> int:
    count = 0
    for count, (data, vector) in enumerate(items, 1):
        fields, notes = split_off_notes(data)
        if count == 1:
            notes["schema"] = schema
        fields[VECTOR], notes = vector, notes | pieces_note(vector)
        file.write(json_line({**fields, NOTES: notes} if notes else fields))
    return count
