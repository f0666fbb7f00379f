"""Add a file's records to a collection, all or none."""

import uuid
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import xxhash

from plait.collection import Collection
from plait.database import Database
from plait.errors import InvalidInput, shown
from plait.ingest.formats import read_records
from plait.ingest.records import NOTES, VECTOR, Record, restore
from plait.schema import Schema, load_schema


class _Source:
    """Records as objects and vectors in step, remembering the place of the one in hand."""

    def __init__(self, records: Iterator[Record], vector_field: str | None) -> None:
        self._records, self._vector_field = records, vector_field
        self._vectors, self._repeats = deque[Any](maxlen=1), Counter[int]()
        self.place: str | None = None

    def objects(self) -> Iterator[Any]:
        for self.place, fields in self._records:  # noqa: B020
            if not isinstance(fields, dict):
                raise InvalidInput(f"expected an object in {{braces}}, not {shown(fields)}")
            if self._vector_field is None and VECTOR in fields:
                raise InvalidInput(
                    f"it has a {VECTOR!r}, but the first record has none; give every record one, or null"
                )
            self._vectors.append(fields.pop(self._vector_field, None))
            data = restore(fields)
            if data.get("id") is None:
                data["id"] = self._id_for(data)
            yield data
            self.place = None

    def vectors(self) -> Iterator[Any]:
        while self._vectors:
            yield self._vectors.pop()

    def _id_for(self, data: dict[str, Any]) -> str:
        """From the content, so that indexing a file again replaces its objects. Identical records stay apart."""
        content = xxhash.xxh3_128_intdigest(ascii(sorted(data.items())).encode())
        self._repeats[content] += 1
        return str(uuid.uuid5(uuid.UUID(int=content), str(self._repeats[content])))


def import_file(db: Database, name: str, path: Path, embed: bool = True, vector_field: str | None = None) -> list[str]:
    """Return the ids. A collection is made if need be: an exported file brings its own settings."""
    created, source = False, None
    try:
        records = read_records(path)
        if (first := next(records, None)) is None:
            return []
        fields = first.fields if isinstance(first.fields, dict) else {}
        if vector_field and vector_field not in fields:
            raise InvalidInput(f"{first.place} has no field {vector_field!r}")
        vector_field = vector_field or (VECTOR if VECTOR in fields else None)
        notes = fields.get(NOTES)
        exported = load_schema(notes["schema"]) if isinstance(notes, dict) and "schema" in notes else None
        created = name not in db
        collection = _collection(db, name, exported, embed and not vector_field)
        source = _Source(chain([first], records), vector_field)
        return collection.add(source.objects(), source.vectors() if vector_field or not embed else None)
    except BaseException as error:
        if created and name in db:
            db.drop(name, if_unused=True)
        if isinstance(error, InvalidInput | OSError):
            place = f"{source.place}: " if source and source.place else ""
            raise InvalidInput(f"{path}: {place}{getattr(error, 'strerror', None) or error}") from error
        raise


def _collection(db: Database, name: str, exported: Schema | None, embed: bool) -> Collection:
    if exported is None:
        return db.create(name, embedder="default" if embed else None, exist_ok=True)
    collection = db.create_from(name, exported, exist_ok=True)
    own = collection.schema
    for space, theirs in exported.vectors.items():
        ours = own.vectors.get(space if len(exported.vectors) > 1 else own.space())
        if theirs.width and theirs.embedder and ours and ours.embedder not in (None, theirs.embedder):
            raise InvalidInput(f"its vectors come from {theirs.embedder}, and those of {name!r} from {ours.embedder}")
    return collection
