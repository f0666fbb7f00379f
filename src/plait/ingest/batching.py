"""Commit the objects of many files together, or of one file in parts, writing only those that differ."""

from collections import Counter
from itertools import batched
from typing import Any, NamedTuple

import msgspec

from plait.ingest.importing import FILE, TO_EMBED
from plait.ingest.ledger import Entry, Ledger, digest_of
from plait.ingest.target import Target
from plait.values import Object

BATCH_BYTES = 16 * 2**20
BATCH_OBJECTS = 20_000
BATCH_TO_EMBED = 512  # some seconds of work, which is all that an interruption loses
LOOKED_UP = 1_000


class _Waiting(NamedTuple):
    entry: Entry
    data: Object
    digest: int
    vector: Any


class Batcher:
    def __init__(self, target: Target, ledger: Ledger) -> None:
        self._target, self._ledger = target, ledger
        self._waiting, self._bytes, self._to_embed = list[_Waiting](), 0, 0
        self._finished: dict[str, Entry | None] = {}
        self.written, self.removed = Counter[str](), Counter[str]()  # objects, by file

    def put(self, entry: Entry, data: Object, vector: Any, size: int) -> None:
        """`data` and `vector` must have been checked."""
        entry.ids.append(data["id"])
        entry.digests.append(digest := digest_of(data))
        self._waiting.append(_Waiting(entry, data, digest, vector))
        self._bytes += size
        self._to_embed += entry.embedded and vector is TO_EMBED
        if self._bytes >= BATCH_BYTES or len(self._waiting) >= BATCH_OBJECTS or self._to_embed >= BATCH_TO_EMBED:
            self.commit()

    def finish(self, file: str, entry: Entry | None) -> None:
        """The file's objects are now those of `entry`, and its others are to go."""
        self._finished[file] = entry

    def commit(self) -> None:
        if changed := self._changed():
            claims: dict[str, Entry] = {}
            for entry, data, digest, _ in changed:
                if entry.file not in claims:
                    claims[entry.file] = msgspec.structs.replace(entry, ids=[], digests=[], stamp=None)
                claims[entry.file].ids.append(data["id"])
                claims[entry.file].digests.append(digest)
            self._ledger.claim([claim for claim in claims.values() if claim.file])
            # An empty dict of vectors leaves them all to the embedders.
            vectors: list[Any] = [
                w.vector if w.vector is not TO_EMBED else {} if w.entry.embedded else None for w in changed
            ]
            self._target.open().add([waiting.data for waiting in changed], vectors, progress=False)
            self.written.update(waiting.entry.file for waiting in changed)
        self._remove_old()
        self._ledger.settle(self._finished)
        self._waiting, self._bytes, self._to_embed, self._finished = [], 0, 0, {}

    def _changed(self) -> list[_Waiting]:
        """Compared with the objects themselves, so that no note can make one pass for stored."""
        changed, latest = [], {waiting.data["id"]: waiting for waiting in self._waiting}.values()
        for part in batched(latest, LOOKED_UP, strict=False):
            stored = self._target.open().get_many([waiting.data["id"] for waiting in part], with_vectors=True)
            for waiting in part:
                old, vector = stored.get(waiting.data["id"], (None, None))
                vectors = vector.values() if isinstance(vector, dict) else [vector]
                lacks_vector = waiting.entry.embedded and all(own is None for own in vectors)
                if old is None or lacks_vector or waiting.vector is not TO_EMBED or digest_of(old) != waiting.digest:
                    changed.append(waiting)
        return changed

    def _remove_old(self) -> None:
        """Spare an object that `add` has replaced, or that another file holds too."""
        entries, collection = self._ledger.entries, self._target.existing
        gone = {
            file: keys
            for file, entry in self._finished.items()
            if file in entries and (keys := set(entries[file].ids).difference(entry.ids if entry else ()))
        }
        if not gone or collection is None:
            return
        wanted = {digest for entry in (entries | self._finished).values() if entry for digest in entry.digests}
        wanted.update(waiting.digest for waiting in self._waiting)
        doomed = []
        for file, keys in gone.items():
            own = set(entries[file].digests)
            for part in batched(keys, LOOKED_UP, strict=False):
                for key, data in collection.get_many(part).items():
                    if (digest := digest_of(data)) not in wanted and (digest in own or data.get(FILE) == file):
                        doomed.append(key)
                        self.removed[file] += 1
        collection.delete(doomed)
