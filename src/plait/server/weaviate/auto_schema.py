"""Infer properties, and the class itself, from the objects that are written."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from plait.errors import InvalidInput
from plait.limits import MAX_FIELDS, MAX_NESTING
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.classes import Class, Property
from plait.server.weaviate.definitions import PROPERTY_NAME, RESERVED, class_name, property_name
from plait.server.weaviate.ids import CANONICAL
from plait.server.weaviate.tuning import Json
from plait.server.weaviate.values import RFC_3339, read_beacon


def class_to_write(catalog: Catalog, name: str) -> Class:
    if (found := catalog.resolve(name)) is None and catalog.settings.auto_schema:
        try:
            return catalog.create({"class": name})
        except InvalidInput:
            if (found := catalog.resolve(name)) is None:  # or else another request made it first
                raise
    return found or catalog.get(name)


def covering(catalog: Catalog, cls: Class, objects: Iterable[Mapping[str, Any]]) -> Class:
    """The class with a property for each value. One that cannot be added is left for its object to be refused."""
    if not catalog.settings.auto_schema:
        return cls
    for properties in objects:
        named = {
            property_name(name): value for name, value in properties.items() if property_name(name) not in RESERVED
        }
        if _has_news(cls.properties, named, 0) and len(cls.properties) < MAX_FIELDS:
            with suppress(InvalidInput):
                cls = catalog.change(cls, partial(_with_properties, named))
    return cls


def _with_properties(values: Json, definition: Json) -> Json:
    return definition | {"properties": _extended(definition["properties"], values, 0)}


def _dicts(value: Any) -> list[Json]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _has_news(known: Mapping[str, Property], values: Json, depth: int) -> bool:
    return depth < MAX_NESTING and any(
        value is not None and PROPERTY_NAME.fullmatch(name)
        if (prop := known.get(name)) is None
        else prop.kind == "object" and any(_has_news(prop.nested, inner, depth + 1) for inner in _dicts(value))
        for name, value in values.items()
    )


def _extended(definitions: list[Json], values: Json, depth: int) -> list[Json]:
    by_name = {each["name"]: each for each in definitions}
    for name, value in values.items():
        if value is not None and PROPERTY_NAME.fullmatch(name) and depth < MAX_NESTING:
            each = by_name.setdefault(name, {"name": name, "dataType": _data_type(value, depth)})
            for inner in _dicts(value) if each["dataType"][0].startswith("object") else ():
                each["nestedProperties"] = _extended(each.get("nestedProperties", []), inner, depth + 1)
    return list(by_name.values())


def _data_type(value: Any, depth: int) -> list[str]:
    if not isinstance(value, list):
        return [_kind(value, special=depth == 0)]
    if value and all(isinstance(item, dict) and "beacon" in item for item in value):
        return sorted({class_name(read_beacon(item["beacon"])[0]) for item in value})
    kinds = {_kind(item, special=False) for item in value}
    return [(kinds.pop() if len(kinds) == 1 else "text") + "[]"]


def _kind(value: Any, special: bool) -> str:
    if isinstance(value, str):
        return "date" if RFC_3339.fullmatch(value) else "uuid" if CANONICAL.fullmatch(value.lower()) else "text"
    if not isinstance(value, dict):
        return "boolean" if isinstance(value, bool) else "number"
    if special and value.keys() == {"latitude", "longitude"}:
        return "geoCoordinates"
    return "phoneNumber" if special and "input" in value and value.keys() <= {"input", "defaultCountry"} else "object"
