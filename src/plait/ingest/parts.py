"""Parts of large files, which can be read apart from each other."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from plait.errors import InvalidInput
from plait.ingest.json_files import read_json, records_of_lines
from plait.ingest.reading import MAX_JSON, Source, require_within
from plait.ingest.records import Record
from plait.ingest.walking import Stamp, stamp_of

SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")


class Part(NamedTuple):
    file: Path
    stamp: Stamp
    start: int  # bytes of JSON Lines, or rows of Parquet
    end: int  # zero for a file that can only be read whole
    first_line: int = 1


def parts_of(file: Path, size: int) -> Iterator[Part]:
    """Each of about so many bytes."""
    stamp, name = stamp_of(file.stat()), file.name.lower()
    if name.endswith(".parquet"):
        from plait.ingest.parquet import count_rows

        rows, unpacked = count_rows(file)
        step = max(1, rows * size // max(unpacked, 1))
        yield from (Part(file, stamp, start, min(start + step, rows)) for start in range(0, rows, step))
        return
    with file.open("rb") as stream:
        if name.endswith(".gz") or not stream.peek().removeprefix(codecs.BOM_UTF8).lstrip().startswith(b'{"'):
            yield Part(file, stamp, 0, 0)  # packed, in another encoding, or not one object on each line
            return
        start, line = 0, 1
        while chunk := stream.read(size) + (rest := stream.readline(MAX_JSON + 1)):
            require_within(len(rest), MAX_JSON, f"a line of {file}")
            yield Part(file, stamp, start, start + len(chunk), line)
            start, line = start + len(chunk), line + chunk.count(b"\n")


def records_in(part: Part) -> Iterator[Record]:
    if part.file.name.lower().endswith(".parquet"):
        from plait.ingest.parquet import read_parquet

        return read_parquet(Source(part.file), range(part.start, part.end))
    if not part.end:
        return read_json(Source(part.file))
    with part.file.open("rb") as stream:
        stream.seek(part.start)
        try:
            lines = stream.read(part.end - part.start).decode("utf-8-sig").split("\n")
        except UnicodeDecodeError as error:
            raise InvalidInput(f"it is not UTF-8 text, near byte {part.start + error.start:,}") from None
    return records_of_lines((number, line) for number, line in enumerate(lines, part.first_line) if line.strip())
