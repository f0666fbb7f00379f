"""Write a collection to a file that `index_files` reads back whole."""

import gzip
import os
import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import msgspec

from plait.collection import Collection
from plait.errors import InvalidInput
from plait.filters.expression import Filter
from plait.ingest.formats import format_of
from plait.ingest.json_files import write_json_lines
from plait.storage.connections import exists, storage_errors


def export_lines(collection: Collection, file: IO[bytes], where: Filter | None = None) -> int:
    return write_json_lines(file, collection.scan_with_vectors(where), msgspec.to_builtins(collection.schema))


def export_file(collection: Collection, path: Path, where: Filter | None = None) -> int:
    """Return the number of objects. The file takes its name only when it is whole."""
    if format_of(path.name) not in (".jsonl", ".ndjson", ".parquet"):
        raise InvalidInput(f"{path}: name the file .jsonl, .jsonl.gz or .parquet")
    unfinished = path.with_name(f".{uuid.uuid4().hex}.unfinished")
    with storage_errors(path), ExitStack() as cleanup:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as file:
            cleanup.callback(unfinished.unlink, missing_ok=True)
            if exists(path):  # a private file stays private
                shutil.copymode(path, unfinished)
            count = _write(collection, file, path.name.lower(), where)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    return count


def _write(collection: Collection, file: IO[bytes], name: str, where: Filter | None) -> int:
    if name.endswith(".parquet"):
        from plait.ingest.parquet import usual_shapes, write_parquet

        shapes, schema = usual_shapes(collection.scan(where)), msgspec.to_builtins(collection.schema)
        return write_parquet(file, collection.scan_with_vectors(where), schema, shapes)
    if not name.endswith(".gz"):
        return export_lines(collection, file, where)
    packed: Any
    with gzip.GzipFile("", "wb", 6, file) as packed:
        return export_lines(collection, packed, where)
