"""JSON and JSON Lines, plain or gzipped."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, TextIO

import msgspec
import numpy as np

from plait.errors import InvalidInput
from plait.ingest.records import NOTES, VECTOR, Record, split_off_notes
from plait.limits import MAX_NESTING, MAX_OBJECT_BYTES
from plait.values import Object

MAX_LINE = 8 * MAX_OBJECT_BYTES  # an escape takes up to six characters for a byte
NEARBY = 20  # characters shown on each side of a fault
UNESCAPED_CONTROL = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")  # C1 and bidi, in UTF-8


@contextmanager
def _text_of(path: Path) -> Iterator[TextIO]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as raw:
            yield io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)))
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - NEARBY) : error.end + NEARBY].decode(error.encoding, "replace")
        raise InvalidInput(f"it is not {error.encoding.upper()} text, near {near!r}; save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInput(f"it is not a whole gzip file ({error})") from None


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
    except (ValueError, RecursionError):
        return False


def read_json(path: Path) -> Iterator[Record]:
    """An array of objects, one object, or an object on each line, whichever the file holds."""
    with _text_of(path) as text:
        lines = ((n, line) for n, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1) if line.strip())
        number, first = next(lines, (0, ""))
        if _is_whole_object(first) and (second := next(lines, None)):
            for number, line in chain([(number, first), second], lines):  # noqa: B020
                yield Record(f"line {number}", _parse(line.rstrip("\n"), number))
        elif first:
            whole = _parse(first + text.read(), number)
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
        fields[VECTOR] = vector
        file.write(json_line({**fields, NOTES: notes} if notes else fields))
    return count
