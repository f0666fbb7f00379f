"""Count objects and their values, from the columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from plait.filters.binding import kind_at
from plait.filters.columns import Entries
from plait.native.memory import References
from plait.storage.reader import Reader


class Tally(msgspec.Struct):
    """Some objects, and how often each value occurs in each of their fields."""

    count: int = 0
    values: dict[str, Counter[Any]] = msgspec.field(default_factory=lambda: defaultdict(Counter))
    group: Any = None


def _entries(reader: Reader, allowed: References, path: str, number: int) -> Iterator[Entries]:
    return reader.columns(reader.snapshot.segments[number]).entries(path, allowed.items[number])


def _once_each(entries: Entries) -> Entries:
    """With no document holding a value twice, in the order of the documents."""
    width = max(len(entries.values), 1)
    docs, codes = np.divmod(np.unique(entries.docs.astype(np.int64) * width + entries.codes), width)
    return Entries(docs, codes, entries.values)


def _counted(entries: Entries) -> dict[Any, int]:
    return dict(zip(entries.values, np.bincount(entries.codes).tolist(), strict=True))


def tally(reader: Reader, allowed: References, paths: Sequence[str], repeats: bool = True) -> Tally:
    """Without `repeats`, a value counts once for each object that has it."""
    found = Tally(reader.count(allowed), {path: Counter() for path in paths})
    for path, counter in found.values.items():
        kind_at(path, reader.snapshot.schema)
        for number in range(len(allowed.items)):
            for entries in _entries(reader, allowed, path, number):
                counter.update(_counted(entries if repeats else _once_each(entries)))
    return found


def _pairs(groups: Entries, members: Entries) -> Iterator[tuple[Any, Any, int]]:
    """Each group's value beside each value that its documents hold, and how often."""
    starts = np.searchsorted(groups.docs, members.docs)
    sizes = np.searchsorted(groups.docs, members.docs, "right") - starts
    joined = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    width = len(members.values)
    pairs, counts = np.unique(groups.codes[joined] * width + np.repeat(members.codes, sizes), return_counts=True)
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        yield groups.values[pair // width], members.values[pair % width], count


def tally_by(reader: Reader, allowed: References, paths: Sequence[str], by: str) -> list[Tally]:
    """One for each value of `by`, the largest first. An object with several values is in several groups."""
    for path in (*paths, by):
        kind_at(path, reader.snapshot.schema)
    found: dict[Any, Tally] = {}
    for number in range(len(allowed.items)):
        members = [(path, own) for path in dict.fromkeys(paths) for own in _entries(reader, allowed, path, number)]
        for groups in map(_once_each, _entries(reader, allowed, by, number)):
            for value, count in _counted(groups).items():
                found.setdefault(value, Tally(group=value)).count += count
            for path, own in members:
                for group, value, count in _pairs(groups, own):
                    found[group].values[path][value] += count
    return sorted(found.values(), key=lambda each: (-each.count, type(each.group) is str, str(each.group)))
