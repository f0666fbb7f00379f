"""Count objects and their values, from the columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from plait.filters.binding import kind_at
from plait.filters.columns import Entries
from plait.native.memory import References
from plait.storage.reader import Reader
from plait.values import identity


class Tally(msgspec.Struct):
    """Some objects, and how often each value occurs in each of their fields."""

    count: int
    values: dict[str, Counter[Any]]
    group: Any = None


def _entries(reader: Reader, allowed: References, path: str, number: int) -> Iterator[Entries]:
    return reader.columns(reader.snapshot.segments[number]).entries(path, allowed.items[number])


def _once_each(kinds: Iterable[Entries]) -> Entries:
    """As one, in the order of the documents, with none holding a value twice: 1 and 1.0 are in different kinds."""
    known: dict[Any, tuple[int, Any]] = {}
    pairs = [np.empty(0, np.int64)]
    for docs, codes, values in kinds:
        shared = np.array([known.setdefault(identity(value), (len(known), value))[0] for value in values], np.int64)
        pairs.append(docs.astype(np.int64) << 32 | shared[codes])
    ordered = np.sort(np.concatenate(pairs), kind="stable")  # quick, as most are in order already
    distinct = ordered[np.diff(ordered, prepend=-1) > 0]
    return Entries(distinct >> 32, distinct & 2**32 - 1, [value for _, value in known.values()])


def _counted(entries: Entries) -> Iterator[tuple[Any, int]]:
    return zip(entries.values, np.bincount(entries.codes).tolist(), strict=True)


def tally(reader: Reader, allowed: References, paths: Sequence[str]) -> Tally:
    found = Tally(reader.count(allowed), {path: Counter() for path in paths})
    for path, counter in found.values.items():
        kind_at(path, reader.snapshot.schema)
        for number in range(len(allowed.items)):
            for entries in _entries(reader, allowed, path, number):
                counter.update(dict(_counted(entries)))
    return found


def _pairs(groups: Entries, members: Entries) -> Iterator[tuple[int, Any, int]]:
    """Each group's code beside each value that its documents hold, and how often."""
    starts = np.searchsorted(groups.docs, members.docs)
    sizes = np.searchsorted(groups.docs, members.docs, "right") - starts
    joined = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    width = len(members.values)
    pairs, counts = np.unique(groups.codes[joined] * width + np.repeat(members.codes, sizes), return_counts=True)
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        yield pair // width, members.values[pair % width], count


def tally_by(reader: Reader, allowed: References, paths: Sequence[str], by: str) -> list[Tally]:
    """One for each value of `by`, the largest first. An object with several values is in several groups."""
    for path in (*paths, by):
        kind_at(path, reader.snapshot.schema)
    found: dict[Any, Tally] = {}
    for number in range(len(allowed.items)):
        members = [(path, own) for path in dict.fromkeys(paths) for own in _entries(reader, allowed, path, number)]
        groups, tallies = _once_each(_entries(reader, allowed, by, number)), list[Tally]()
        for value, count in _counted(groups):
            if (key := identity(value)) not in found:
                found[key] = Tally(0, {path: Counter() for path in paths}, value)
            tallies.append(found[key])
            found[key].count += count
        for path, own in members:
            for code, value, count in _pairs(groups, own):
                tallies[code].values[path][value] += count
    return _largest_first(found)


def _largest_first(found: dict[Any, Tally]) -> list[Tally]:
    return [found[key] for key in sorted(found, key=lambda key: (-found[key].count, key))]


def merged(tallies: Iterable[Tally]) -> list[Tally]:
    """Those of several shards, as one for each group."""
    found: dict[Any, Tally] = {}
    for own in tallies:
        whole = found.setdefault(None if own.group is None else identity(own.group), own)
        if whole is not own:
            whole.count += own.count
            for path, counter in own.values.items():
                whole.values[path].update(counter)
    return _largest_first(found)
