"""`F("year") > 2020` and the like, as plain hashable data."""

import math
import operator
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Integral, Real
from typing import Any, NoReturn
from uuid import UUID

import msgspec

from plait import checks
from plait.errors import InvalidInput, shown
from plait.limits import MAX_FILTER_DEPTH
from plait.values import instant

# A value beside its kind, which keeps True apart from 1: ("bool" | "number" | "string" | "time", value).
Operand = tuple[str, Any]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _no_truth_value(_: object) -> NoReturn:
    raise InvalidInput(
        "a filter is neither true nor false: combine filters with &, | and ~ rather than and, or and not, "
        "put each comparison in parentheses, and write a range as two comparisons"
    )


def _from_numpy(value: Any) -> Any:
    """A NumPy scalar as a built-in type. Times in nanoseconds would otherwise come out as ints."""
    if getattr(value, "shape", None) != () or not hasattr(value, "dtype"):
        return value
    kind = getattr(value.dtype, "kind", None)
    return (value.astype(f"{kind}8[us]") if kind in ("M", "m") else value).item()


class Filter(msgspec.Struct, frozen=True, cache_hash=True):
    """A condition on objects. Combine filters with `&`, `|` and `~`."""

    __bool__ = _no_truth_value

    def __and__(self, other: Filter) -> Filter:
        return combine("and", [self, other])

    def __or__(self, other: Filter) -> Filter:
        return combine("or", [self, other])

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Filter:
        return combine("not", [self])


class Test(Filter, frozen=True):
    """Some value at the path is "in" the operands, is "<", "<=", ">", ">=" or "like" the one, or "exists".

    It may also be "within" a latitude, a longitude and a distance, "contains" some words, or has a "phrase".
    """

    path: str
    operator: str
    operands: tuple[Operand, ...]
    aspect: str = "value"  # or else the field's "terms", or its "length"


class Combined(Filter, frozen=True):
    operator: str  # "and", "or" or "not"
    parts: tuple[Filter, ...]
    depth: int


def combine(operator: str, filters: Iterable[object]) -> Filter:
    parts: list[Filter] = []
    depth = 1
    for part in filters:
        if not isinstance(part, Filter):
            raise InvalidInput(f"{shown(part)} is not a filter; put each comparison in parentheses")
        # A long chain of | or & stays one level deep.
        flat = isinstance(part, Combined) and part.operator == operator != "not"
        parts += part.parts if flat else [part]  # type: ignore[attr-defined]
        depth = max(depth, part.depth + (not flat) if isinstance(part, Combined) else 1)
    if depth > MAX_FILTER_DEPTH:
        raise InvalidInput(f"a filter can be nested {MAX_FILTER_DEPTH} deep")
    return Combined(operator, tuple(parts), depth)


class F:
    """A field, a dotted path into one, or "id". A field that holds a list passes if any item does."""

    __bool__ = _no_truth_value

    def __init__(self, path: str, _aspect: str = "value") -> None:
        if not isinstance(path, str):
            raise InvalidInput(f"F takes the name of a field, not {shown(path)}")
        self.path, self._aspect = checks.plain_text(path), _aspect

    def __repr__(self) -> str:
        return f"F({self.path!r})" + ("" if self._aspect == "value" else f".{self._aspect}")

    @property
    def terms(self) -> F:
        """The terms that a text field's analyzer made, in place of its value."""
        return self._seen_as("terms")

    @property
    def length(self) -> F:
        """The characters of a string or the items of a list, and 0 for anything else."""
        return self._seen_as("length")

    def _seen_as(self, aspect: str) -> F:
        if self._aspect != "value":
            raise InvalidInput(f"{self!r} has no {aspect}")
        return F(self.path, aspect)

    def __eq__(self, value: object) -> Filter:  # type: ignore[override]
        return self.any_of([value])

    def __ne__(self, value: object) -> Filter:  # type: ignore[override]
        return ~(self == value)

    def __lt__(self, value: object) -> Filter:
        return self._test("<", value)

    def __le__(self, value: object) -> Filter:
        return self._test("<=", value)

    def __gt__(self, value: object) -> Filter:
        return self._test(">", value)

    def __ge__(self, value: object) -> Filter:
        return self._test(">=", value)

    def __and__(self, *_: object) -> NoReturn:
        raise InvalidInput(f"put each comparison in parentheses, as in ({self!r} > 1) & ({self!r} < 5)")

    __rand__ = __or__ = __ror__ = __invert__ = __and__

    def any_of(self, values: Iterable[object]) -> Filter:
        items = self._items(values)
        test = self._test("in", *(item for item in items if item is not None))
        return test | self.is_null() if any(item is None for item in items) else test

    def all_of(self, values: Iterable[object]) -> Filter:
        return combine("and", [self == value for value in self._items(values)])

    def like(self, pattern: str) -> Filter:
        """The whole value matches, where `*` is any text and `?` any one character."""
        if not isinstance(pattern, str):
            raise InvalidInput(f"{self!r}.like takes a string, not {shown(pattern)}")
        return self._test("like", pattern)

    def contains(self, words: str) -> Filter:
        """A text field has all the terms of `words`, in any order. Stopwords count only if there is nothing else."""
        return self._test("contains", checks.text(f"what {self!r} contains", words))

    def has_phrase(self, phrase: str) -> Filter:
        """A text field has the terms of `phrase` one after another, stopwords included."""
        return self._test("phrase", checks.text(f"a phrase in {self!r}", phrase))

    def within(self, latitude: float, longitude: float, metres: float) -> Filter:
        """The field is a dict with a "latitude" and a "longitude", no further than this from a place."""
        place = checks.number("latitude", latitude, -90, 90), checks.number("longitude", longitude, -180, 180)
        return self._test("within", *place, checks.number("the distance in metres", metres, 0, 1e12))

    def is_null(self) -> Filter:
        """The field is missing, None or an empty list."""
        return ~self._test("exists")

    def _items(self, values: object) -> list[object]:
        if not (checks.is_several(values) or isinstance(values, Mapping)):
            raise InvalidInput(f"{self!r} needs a list of values here, not {shown(values)}")
        return list(values)

    def _test(self, operator: str, *values: object) -> Filter:
        return Test(self.path, operator, tuple(map(self._operand, values)), self._aspect)

    def _operand(self, given: object) -> Operand:
        value = _from_numpy(given)
        if isinstance(value, UUID):
            return "string", str(value)
        if isinstance(value, str) and checks.is_unicode(value):
            return "string", checks.plain_text(value)
        if isinstance(value, bool):
            return "bool", value
        if isinstance(value, int | Integral):
            return "number", int(value)
        if isinstance(value, Real) and not math.isnan(value):
            return "number", float(value)
        if isinstance(value, date) and value == value:  # pandas' NaT is a date unequal to itself
            return "time", instant(value)
        hint = "; for several values use any_of or all_of" if isinstance(value, list | tuple | set) else ""
        raise InvalidInput(f"{self!r} cannot be compared with {shown(given)}{hint}")
