"""Check a filter against a collection's fields."""

from contextlib import suppress

import msgspec

from plait.errors import InvalidInput, shown, unknown
from plait.filters.expression import Combined, Filter, Operand, Test
from plait.schema import OBJECT, UNSET, Schema, kind_of
from plait.values import instant

OPERAND_KINDS = {
    "id": "string",
    "text": "string",
    "keyword": "string",
    "int": "number",
    "number": "number",
    "bool": "bool",
    "datetime": "time",
}


def bind(where: object, schema: Schema) -> Filter:
    """The same filter, with each operand in the form that its field's column holds."""
    if isinstance(where, Combined):
        return msgspec.structs.replace(where, parts=tuple(bind(part, schema) for part in where.parts))
    if not isinstance(where, Test):
        raise InvalidInput(f'expected a filter such as plait.F("year") > 2020, not {shown(where)}')
    kind = _kind_at(where.path, schema)
    if kind is None:
        return where if where.operator == "like" else _with_dates(where)
    if where.operator == "like" and OPERAND_KINDS.get(kind) != "string":
        raise InvalidInput(f"field {where.path!r} holds {kind} values, and like needs text")
    return Test(where.path, where.operator, tuple(_convert(where.path, kind, o) for o in where.operands))


def _kind_at(path: str, schema: Schema) -> str | None:
    """None where values of any kind may be found."""
    if path == "id":
        return "id"
    if path in schema.fields:
        return None if schema.fields[path] == UNSET else kind_of(schema.fields[path])
    parents = (name for name, field in schema.fields.items() if field in (OBJECT, UNSET))
    if schema.fields and not any(path.startswith(parent + ".") for parent in parents):
        raise InvalidInput(unknown("field", path, ["id", *schema.fields]))
    return None


def _with_dates(test: Test) -> Test:
    """Where any kind may be found, text such as 2024-12-31 is compared with dates as well as with text."""
    dates: list[Operand] = []
    for given, value in test.operands:
        if given == "string":
            with suppress(ValueError):
                dates.append(("time", instant(value)))
    return Test(test.path, test.operator, (*test.operands, *dates))


def _convert(path: str, kind: str, operand: Operand) -> Operand:
    given, value = operand
    if given == OPERAND_KINDS.get(kind):
        return operand
    if kind == "id" and given == "number" and isinstance(value, int):
        return "string", str(value)
    if kind == "datetime" and given == "string":
        try:
            return "time", instant(value)
        except ValueError:
            raise InvalidInput(f"{shown(value)} is not a date such as 2024-12-31, as {path!r} needs") from None
    described = "a date" if given == "time" else shown(value)
    raise InvalidInput(f"field {path!r} holds {kind} values, and cannot be compared with {described}")
