"""Property values: checked on the way in, and made plain on the way out."""

import base64
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from typing import Any

import phonenumbers

from plait import checks
from plait.errors import InvalidInput, shown
from plait.limits import MAX_NESTING
from plait.server.weaviate.classes import Property
from plait.server.weaviate.definitions import class_name
from plait.server.weaviate.ids import as_uuid
from plait.values import Object, leaves

RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\d(?:\.\d{1,30})?(?:Z|[+-]\d\d:\d\d)", re.ASCII)
BEACON = "weaviate://localhost/"


def _exactly(kind: type, described: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if type(value) is not kind:
            raise InvalidInput(f"not {described}, but {shown(value)}")
        return value

    return check


def _int(value: Any) -> int:
    """JSON and protobuf may both carry an integer as a float."""
    return int(value) if type(value) is float and value.is_integer() else _exactly(int, "an integer")(value)


def _date(value: Any) -> str:
    try:
        if isinstance(value, str) and RFC_3339.fullmatch(value) and datetime.fromisoformat(value):
            return value
    except ValueError:
        pass
    raise InvalidInput(
        f"requires a string with a RFC3339 formatted date, such as 2024-12-31T00:00:00Z, not {shown(value)}"
    )


def _blob(value: Any) -> str:
    try:
        base64.b64decode(value if isinstance(value, str) else "?", validate=True)
    except ValueError:
        raise InvalidInput(f"not a base64 string, but {shown(value)}") from None
    return value  # type: ignore[no-any-return]


def _place(value: Any) -> Object:
    given = _exactly(dict, "a latitude and a longitude")(value)
    return {
        part: checks.number(part, given.get(part), -most, most) for part, most in (("latitude", 90), ("longitude", 180))
    }


def _phone(value: Any) -> Object:
    given = _exactly(dict, "a phone number")(value)
    text = checks.text("input", given.get("input"))
    country = checks.text("defaultCountry", given.get("defaultCountry") or "")
    try:
        number = phonenumbers.parse(text, country.upper() or None)
    except phonenumbers.NumberParseException as error:
        raise InvalidInput(f"{shown(text)} is not a phone number: {error}") from None
    return {
        "input": text,
        "defaultCountry": country.upper(),
        "countryCode": number.country_code,
        "national": number.national_number,
        "nationalFormatted": phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL),
        "internationalFormatted": phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL),
        "valid": phonenumbers.is_valid_number(number),
    }


SCALARS: dict[str, Callable[[Any], Any]] = {
    "text": _exactly(str, "a string"),
    "int": _int,
    "number": lambda value: checks.number("it", value),
    "boolean": _exactly(bool, "a boolean"),
    "date": _date,
    "uuid": as_uuid,
    "blob": _blob,
    "geoCoordinates": _place,
    "phoneNumber": _phone,
}


def read_beacon(beacon: object) -> list[str]:
    """The parts after the host: an id, a class and an id, or those and a property."""
    if not (isinstance(beacon, str) and (match := re.fullmatch(r"weaviate://[^/]+/(.+)", beacon))):
        raise InvalidInput(f"{shown(beacon)} is not a beacon such as {BEACON}Class/uuid")
    return match[1].split("/")


def link(prop: Property, target: str | None, key: object) -> str:
    """A reference as it is stored: "Class/uuid"."""
    if prop.kind != "reference":
        raise InvalidInput(f"property {prop.name!r} is not a reference")
    name = class_name(target) if target else prop.targets[0] if len(prop.targets) == 1 else None
    if name not in prop.targets:
        raise InvalidInput(f"a reference in {prop.name!r} must name one of the classes {', '.join(prop.targets)}")
    return f"{name}/{as_uuid(key)}"


def link_from(prop: Property, given: object) -> str:
    *target, key = read_beacon(given.get("beacon") if isinstance(given, dict) else given)
    return link(prop, "/".join(target), key)


def checked(prop: Property, value: Any, depth: int = 0) -> Any:
    """As it is stored."""
    if prop.is_list and not isinstance(value, list):
        raise InvalidInput(f"not an array, but {shown(value)}")
    if prop.kind == "reference":
        return [link_from(prop, item) for item in value]
    check = SCALARS.get(prop.kind) or (lambda item: _checked_object(prop, item, depth + 1))
    return list(map(check, value)) if prop.is_list else check(value)


def _checked_object(prop: Property, value: Any, depth: int) -> Object:
    if depth > MAX_NESTING:
        raise InvalidInput(f"it is nested more than {MAX_NESTING} deep")
    found = {}
    for name, inner in _exactly(dict, "an object")(value).items():
        if inner is not None:
            if name not in prop.nested:
                raise InvalidInput(f"unknown nested property {shown(name)}")
            found[name] = checked(prop.nested[name], inner, depth)
    return found


def rfc_3339(value: date | str) -> str:
    if isinstance(value, str) and RFC_3339.fullmatch(value):
        return value
    given = datetime.fromisoformat(value) if isinstance(value, str) else value
    moment = given if isinstance(given, datetime) else datetime(given.year, given.month, given.day)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat().replace("+00:00", "Z")


def plain(prop: Property | None, value: Any) -> Any:
    """As JSON. The library may have stored dates as such, and anything at all in a nested object."""
    if isinstance(value, list):
        return [plain(prop, item) for item in leaves(value)]
    if isinstance(value, Mapping):
        return {name: plain(prop and prop.nested.get(name), inner) for name, inner in value.items()}
    if value is None:
        return None
    if prop and prop.kind == "reference":
        return {"beacon": BEACON + value, "href": f"/v1/objects/{value}"}
    return rfc_3339(value) if isinstance(value, date) or (prop and prop.kind == "date") else value
