"""Which objects came from which file, kept in the database's notes.

Notes and objects are committed apart, so the order matters. Objects are *claimed* before they are written, and a file
is *settled*, with its stamp, only after its old objects are gone. Wherever a run stops, every object that it wrote is
claimed, and every file that it did not finish will be read again.
"""

import uuid
from collections.abc import Mapping
from functools import cached_property

import msgspec
import xxhash

from plait.database import Database
from plait.ingest.reading import Options
from plait.ingest.walking import Stamp
from plait.values import Object


class Entry(msgspec.Struct, omit_defaults=True):
    file: str
    root: str  # the path that was asked for
    ids: list[str] = []
    digests: list[int] = []  # tell these objects from others that have since taken their ids
    stamp: Stamp | None = None  # None until all of the file has been read without a fault
    embedded: bool = False
    options: Options = Options()

    def joined(self, other: Entry) -> Entry:
        ids, digests = list({*self.ids, *other.ids}), list({*self.digests, *other.digests})
        return Entry(self.file, self.root, ids, digests, options=self.options if self.stamp else other.options)


def digest_of(data: Object) -> int:
    return xxhash.xxh3_64_intdigest(msgspec.json.encode(data, order="sorted"))


class Ledger:
    def __init__(self, db: Database, collection: str) -> None:
        self._notes, self._prefix = db.notes, f"files of {collection!r} "
        self.entries: dict[str, Entry] = {}
        self._keys: dict[str, list[str]] = {}
        for key, note in self._notes.starting(self._prefix).items():
            entry = msgspec.convert(note, Entry)
            earlier = self.entries.get(entry.file)
            self.entries[entry.file] = earlier.joined(entry) if earlier else entry
            self._keys.setdefault(entry.file, []).append(key)

    @cached_property
    def owners(self) -> dict[str, str]:
        """The file that each id came from."""
        return {key: entry.file for entry in self.entries.values() for key in entry.ids}

    def claim(self, entries: list[Entry]) -> None:
        """Each is a note of its own, so that a large file's list is not written again with every batch."""
        if entries:
            self._notes.update({self._new_key(entry.file): _as_note(entry) for entry in entries})

    def settle(self, entries: Mapping[str, Entry | None]) -> None:
        """Put each in place of all that is noted of its file. None forgets the file."""
        notes: dict[str, object] = {key: None for file in entries for key in self._keys.pop(file, ())}
        for file, entry in entries.items():
            self.entries.pop(file, None)
            if entry:
                self.entries[file], notes[self._new_key(file)] = entry, _as_note(entry)
        if notes:
            self._notes.update(notes)

    def _new_key(self, file: str) -> str:
        self._keys.setdefault(file, []).append(key := self._prefix + uuid.uuid4().hex)
        return key


def _as_note(entry: Entry) -> object:
    return msgspec.json.decode(msgspec.json.encode(entry))
