"""Weaviate's filters, as JSON, in terms of the library's."""

import operator
import re
from datetime import datetime
from typing import Any

from plait import checks
from plait.analysis import analyzer_of
from plait.errors import InvalidInput, shown, unsupported
from plait.filters.expression import F, Filter, combine
from plait.limits import MAX_FILTER_DEPTH
from plait.schema import Text
from plait.server.weaviate.classes import Property
from plait.server.weaviate.definitions import CREATED, UPDATED
from plait.server.weaviate.ids import as_uuid, uuid_for
from plait.server.weaviate.queries import listed
from plait.server.weaviate.tenants import Shard
from plait.server.weaviate.values import SCALARS
from plait.values import instant

RANGES = {
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
}
CONTAINS = ("ContainsAny", "ContainsAll", "ContainsNone")
BRANCHES = ("And", "Or", "Not")
OPERATORS = (*BRANCHES, "Equal", "NotEqual", *RANGES, *CONTAINS, "Like", "IsNull", "WithinGeoRange")
LENGTH = re.compile(r"len\((.+)\)")
ANY_TARGET = ""  # in a path, in place of the class that a reference points to


def filter_for(shard: Shard, where: object, depth: int = 0) -> Filter:
    if depth > MAX_FILTER_DEPTH:
        raise InvalidInput(f"a filter can be nested {MAX_FILTER_DEPTH} deep")
    if not isinstance(where, dict):
        raise InvalidInput(f"a filter must be an object with an operator, not {shown(where)}")
    how = checks.choice("operator", where.get("operator"), OPERATORS)
    values = [value for key, value in where.items() if key.startswith("value") and value is not None]
    for key in where.keys() - ("operator", "operands", "path"):
        if not key.startswith("value"):
            raise InvalidInput(f"a filter has no part called {shown(key)}")
    if how in BRANCHES:
        if values or where.get("path"):
            raise InvalidInput(f"{how} takes operands, and no path or value")
        operands = where.get("operands")
        parts = [filter_for(shard, part, depth + 1) for part in listed(operands)]
        if not parts or (how == "Not" and len(parts) > 1):
            raise InvalidInput(f"{how} needs {'one operand' if how == 'Not' else 'operands'}")
        return combine(how.lower(), parts)
    if where.get("operands"):
        raise InvalidInput(f"{how} takes a path and a value, and no operands")
    path = checks.names("a filter's path", where.get("path"))
    if len(values) != 1 or not len(path) % 2 or len(path) > 2 * MAX_FILTER_DEPTH:
        raise InvalidInput(f"the filter on {shown(list(path))} needs one value, and a path that ends in a property")
    return _along(shard, path, how, values[0])


def _along(shard: Shard, path: tuple[str, ...], how: str, value: Any) -> Filter:
    """A path of more than one step follows a reference: [property, class, ...]."""
    if len(path) == 1:
        return _leaf(shard, path[0], how, value)
    prop, links = shard.cls.property(path[0]), list[str]()
    if prop.kind != "reference" or path[1] not in (ANY_TARGET, *prop.targets):
        raise InvalidInput(f"property {prop.name!r} is not a reference to {shown(path[1] or 'another class')}")
    for name in [path[1]] if path[1] else prop.targets:
        if target := shard.linked(name):
            links += [f"{name}/{uuid_for(key)}" for key in target.collection.ids(_along(target, path[2:], how, value))]
    return F(prop.field).any_of(links)


def _subject(shard: Shard, name: str) -> tuple[Property, F]:
    if name in ("id", "_id"):
        return Property(name, "id", "id"), F("id")
    if name in (CREATED, UPDATED):
        return Property(name, name, "time"), F(name)
    if match := LENGTH.fullmatch(name):
        return Property(name, name, "int"), F(shard.cls.property(match[1]).field).length
    if "." in name:
        raise unsupported(f"filters on nested properties, such as {shown(name)}")
    prop = shard.cls.property(name)
    return prop, F(prop.field)


def _leaf(shard: Shard, name: str, how: str, value: Any) -> Filter:
    prop, subject = _subject(shard, name)
    if how == "IsNull":
        empty = subject.is_null() | (subject == "") if prop.kind == "text" and not prop.is_list else subject.is_null()
        return empty if checks.flag("IsNull's value", value) else ~empty
    if how == "WithinGeoRange":
        if prop.kind != "geoCoordinates" and not shard.cls.is_foreign:
            raise InvalidInput(f"WithinGeoRange needs geoCoordinates, which {name!r} is not")
        return _within(subject, value)
    if prop.kind == "reference":  # it stands for the number of its links
        prop, subject = Property(name, name, "int"), subject.length
    if how not in CONTAINS and isinstance(value, list) and len(value) != 1:
        raise InvalidInput(f"{how} on {name!r} takes one value; for several use ContainsAny or ContainsAll")
    operands = [_operand(prop, item, how) for item in (value if isinstance(value, list) else [value])]
    if prop.kind == "id" and how != "Like":
        operands = shard.stored_ids(operands)
    field = shard.cls.schema.fields.get(prop.field)
    if isinstance(field, Text):
        return _on_terms(subject, field, how, operands)
    if how in RANGES:
        return RANGES[how](subject, operands[0])  # type: ignore[no-any-return]
    if how == "Like":
        return subject.like(operands[0])
    found = subject.all_of(operands) if how == "ContainsAll" else subject.any_of(operands)
    return ~found if how in ("NotEqual", "ContainsNone") else found


def _on_terms(subject: F, field: Text, how: str, texts: list[str]) -> Filter:
    """Each of a text's terms must pass. A text with none is compared with the whole value."""
    analyzer = analyzer_of(field)
    if how == "Like":
        patterns = analyzer.patterns(checks.query_text(texts[0]))
        return combine("and", map(subject.terms.like, dict.fromkeys(patterns))) if patterns else subject.like(texts[0])
    if how in RANGES:
        terms = dict.fromkeys(analyzer.terms(checks.query_text(texts[0])) or texts)
        return combine("and", [RANGES[how](subject.terms, term) for term in terms])
    found = combine("and" if how == "ContainsAll" else "or", map(subject.contains, texts))
    return ~found if how in ("NotEqual", "ContainsNone") else found


def _operand(prop: Property, value: Any, how: str) -> Any:
    try:
        if prop.kind == "id":
            return checks.text("it", value) if how == "Like" else as_uuid(value)
        if prop.kind == "time":
            return _milliseconds(value)
        if prop.kind not in ("text", "int", "number", "boolean", "date", "uuid"):
            raise InvalidInput(f"a {prop.kind} cannot be compared")
        return SCALARS[prop.kind](value)
    except InvalidInput as error:
        raise InvalidInput(f"invalid {how} filter on {prop.name!r}: {error}") from None


def _milliseconds(value: Any) -> int:
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if type(value) is int else instant(datetime.fromisoformat(SCALARS["date"](value))) // 1000


def _within(subject: F, value: Any) -> Filter:
    try:
        place = value["geoCoordinates"]
        return subject.within(place["latitude"], place["longitude"], value["distance"]["max"])
    except KeyError, TypeError:
        raise InvalidInput("WithinGeoRange takes {geoCoordinates: {latitude, longitude}, distance: {max}}") from None
