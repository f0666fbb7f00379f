"""The values that objects hold: walking them, and putting dates on one scale."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from typing import Any

Object = dict[str, Any]

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
EARLIEST, LATEST = ((end.replace(tzinfo=UTC) - EPOCH) // MICROSECOND for end in (datetime.min, datetime.max))


def leaves(value: Any) -> Iterator[Any]:
    """The value itself, or the items of a list of any depth, without the Nones."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield value


def items_of(value: object) -> list[tuple[int | None, str]]:
    """Each text beside its place in the list. Lists within it are flattened."""
    if not isinstance(value, list):
        return [(None, value)] if isinstance(value, str) else []
    flat = (text for item in value for text in (leaves(item) if isinstance(item, list) else [item]))
    return [(at, text) for at, text in enumerate(flat) if text is not None]


def paths(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Every value at or below a field, with its dotted path."""
    for leaf in leaves(value):
        yield path, leaf
        if isinstance(leaf, dict):
            for key, inner in leaf.items():
                yield from paths(f"{path}.{key}", inner)


def values_at(data: Object, path: str) -> Iterator[Any]:
    found = (pair for name in data if path.startswith(name) for pair in paths(name, data[name]))
    return (value for place, value in found if place == path)


def identity(value: Any) -> tuple[int, Any]:
    """Equal for values that filters take as equal, and ordered: True is not 1, and a date is its instant."""
    if isinstance(value, date):
        return 2, instant(value)
    return 3 if isinstance(value, str) else int(not isinstance(value, bool)), value


def moment(microseconds: int) -> datetime:
    """The inverse of `instant`, held within the years that Python knows."""
    return EPOCH + min(max(microseconds, EARLIEST), LATEST) * MICROSECOND


def instant(value: date | str) -> int:
    """Microseconds since 1970. A date is its midnight, and a time with no zone is UTC."""
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND


class Pile[T]:
    """Millions of strings or numbers. The garbage collector would walk through a list of them again and again."""

    def __init__(self) -> None:
        self._parts: list[tuple[T, ...]] = []  # it soon stops looking at these

    def extend(self, items: Iterable[T]) -> None:
        self._parts.append(tuple(items))

    def as_list(self) -> list[T]:
        return list(chain.from_iterable(self._parts))
