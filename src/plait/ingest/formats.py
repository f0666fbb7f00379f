"""Which files can be read, and with what."""

import os
from collections.abc import Iterator
from pathlib import Path

from plait.errors import InvalidInput, NotFound
from plait.ingest.json_files import read_json
from plait.ingest.records import Record

JSON_SUFFIXES = tuple(name + packed for name in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz"))
PARQUET_SUFFIX = ".parquet"
SUFFIXES = (*JSON_SUFFIXES, PARQUET_SUFFIX)
READABLE = "JSON, JSON Lines or Parquet"


def read_records(path: Path) -> Iterator[Record]:
    if path.name.lower().endswith(PARQUET_SUFFIX):
        from plait.ingest.parquet import read_parquet

        return read_parquet(path)
    return read_json(path)


def find_files(path: Path) -> list[Path]:
    """The file itself, or the readable files in a folder and below, without the hidden ones."""
    if not path.exists():
        raise NotFound(f"{path}: no such file or folder")
    if not path.is_dir():
        if path.suffix and not path.name.lower().endswith(SUFFIXES):
            raise InvalidInput(f"{path}: plait reads {READABLE} files, named {', '.join(SUFFIXES)}")
        return [path]
    found = []
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name.lower().endswith(SUFFIXES) and not name.startswith(".")]
    if not found:
        raise NotFound(f"{path}: no {READABLE} files in this folder")
    return sorted(found)
