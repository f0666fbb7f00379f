"""Objects that were made from a file, though they came in another way, as from an export."""

from collections.abc import Iterable
from itertools import batched

import msgspec

from plait import checks
from plait.collection import Collection
from plait.filters.expression import F
from plait.ingest.batching import LOOKED_UP
from plait.ingest.formats import DOCUMENTS, TABLES, format_of
from plait.ingest.importing import FILE, has_id_from
from plait.ingest.ledger import Entry, Ledger, digest_of
from plait.ingest.walking import is_within, real_paths
from plait.schema import Keyword, Text


def _names_files(collection: Collection) -> bool:
    return isinstance(collection.schema.fields.get(FILE), Keyword | Text)


def _gives_its_path(file: str) -> bool:
    """To its objects. JSON and Parquet do not, so an object that names such a file is not from it."""
    return (suffix := format_of(file)) in DOCUMENTS or suffix in TABLES


def files_of(collection: Collection, ledger: Ledger) -> set[str]:
    named = collection.tally([FILE])[0].values[FILE] if _names_files(collection) else ()
    return {*ledger.entries, *filter(_gives_its_path, named)}


def within(files: set[str], path: object) -> set[str]:
    """Those at or below a path, which need not exist."""
    roots = real_paths(path)
    return roots & files or {file for file in files if any(is_within(file, root) for root in roots)}


def take_over(collection: Collection, ledger: Ledger, entries: Iterable[Entry]) -> None:
    """Note the objects that were made from these files as theirs. One that only names a file may be a user's own."""
    if not _names_files(collection):
        return
    takers = {entry.file: entry for entry in entries if _gives_its_path(entry.file) and checks.is_unicode(entry.file)}
    if not takers or not (named := set(collection.ids(F(FILE).any_of(list(takers))))):
        return
    givers = [old for file, old in ledger.entries.items() if file not in takers and not named.isdisjoint(old.ids)]
    if not givers:  # so that a file's own objects are not read for nothing
        named.difference_update(*(ledger.entries[file].ids for file in takers.keys() & ledger.entries))
    taken = dict[str, Entry]()
    for keys in batched(named, LOOKED_UP, strict=False):
        for key, data in collection.get_many(keys).items():
            if isinstance(file := data.get(FILE), str) and file in takers and has_id_from(file, key):
                entry = taken.setdefault(file, Entry(file, takers[file].root, [], [], options=takers[file].options))
                entry.ids.append(key)
                entry.digests.append(digest_of(data))
    ids = {key for entry in taken.values() for key in entry.ids}
    digests = {digest for entry in taken.values() for digest in entry.digests}
    left = {
        old.file: msgspec.structs.replace(old, ids=list({*old.ids} - ids), digests=list({*old.digests} - digests))
        for old in givers
    }
    ledger.settle(left | {file: ledger.entries.get(file, entry).joined(entry) for file, entry in taken.items()})
