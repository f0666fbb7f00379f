"""Field types, and everything else that is fixed about a collection."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, Literal

import msgspec

from plait import checks
from plait.errors import InvalidInput, shown, unknown
from plait.limits import MAX_FIELDS

DISTANCES = {"cosine": "cosine", "dot": "dot", "l2-squared": "l2-squared", "l2": "l2-squared"}
SCORINGS = ("bm25f", "weaviate")
MAX_WEIGHT = 1e6
FUNCTION = "<function>"  # stored in place of an embedder that has no name


class Text(msgspec.Struct, frozen=True, tag="text"):
    """A string that is searched by its words, and embedded."""

    weight: float = 1
    analyzer: str = "standard"
    language: str = "english"
    stopwords: bool = True
    positions: bool = True

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "weight", checks.number("weight", self.weight, 0, MAX_WEIGHT))
        checks.name("analyzer", self.analyzer)
        checks.name("language", self.language)
        checks.flag("stopwords", self.stopwords)
        checks.flag("positions", self.positions)


class Keyword(msgspec.Struct, frozen=True, tag="keyword"):
    """A string that is only filtered on, as a whole."""


class Plain(msgspec.Struct, frozen=True, tag="plain"):
    """Any other field. One that has held nothing but None is "unset" until it gets a real value."""

    kind: Literal["int", "number", "bool", "datetime", "object", "unset"]


Field = Text | Keyword | Plain

INT, NUMBER, BOOL, DATETIME = Plain("int"), Plain("number"), Plain("bool"), Plain("datetime")
OBJECT, UNSET = Plain("object"), Plain("unset")
DECLARED: dict[Any, Field] = {
    str: Text(),
    Text: Text(),
    Keyword: Keyword(),
    int: INT,
    float: NUMBER,
    bool: BOOL,
    datetime: DATETIME,
    date: DATETIME,
    dict: OBJECT,
}


def kind_of(field: Field) -> str:
    return field.kind if isinstance(field, Plain) else type(field).__name__.lower()


class Schema(msgspec.Struct, frozen=True):
    """A field's position in `fields` is its number, so fields are only ever appended."""

    fields: dict[str, Field]
    embedder: str | None
    embed: tuple[str, ...] | None
    distance: str
    scoring: str
    k1: float
    b: float
    width: int | None = None  # of the vectors; the first one decides

    def text_fields(self) -> dict[str, Text]:
        return {name: field for name, field in self.fields.items() if isinstance(field, Text)}

    def field(self, name: str) -> Field:
        if name not in self.fields:
            raise InvalidInput(unknown("field", name, self.fields))
        return self.fields[name]

    def including(self, fields: Mapping[str, Field], width: int | None) -> "Schema":
        """With what a write has inferred, which another write may have inferred differently meanwhile."""
        merged = dict(self.fields)
        for name, field in fields.items():
            if merged.setdefault(name, field) == UNSET:
                merged[name] = field
            elif field not in (UNSET, merged[name]):
                raise InvalidInput(f"field {name!r} holds {kind_of(merged[name])} values, not {kind_of(field)}")
        if len(merged) > MAX_FIELDS:
            raise InvalidInput(f"a collection can have {MAX_FIELDS} fields; nest the others in a dict")
        if width and self.width and width != self.width:
            raise InvalidInput(f"the vectors have {width} dimensions, but the collection's have {self.width}")
        return msgspec.structs.replace(self, fields=merged, width=self.width or width)


def _declare(name: object, declaration: object) -> tuple[str, Field]:
    if name == "id":
        raise InvalidInput('"id" is every object\'s identifier, and cannot be declared as a field')
    if isinstance(declaration, Text | Keyword):
        return checks.name("field", name), declaration
    if isinstance(declaration, type) and declaration in DECLARED:
        return checks.name("field", name), DECLARED[declaration]
    raise InvalidInput(
        f"field {shown(name)} is declared as {shown(declaration)}; "
        "use plait.Text(), plait.Keyword(), int, float, bool, datetime or dict"
    )


def make_schema(
    fields: object, embedder: str | None, embed: object, distance: object, scoring: object, k1: object, b: object
) -> Schema:
    if not isinstance(fields, Mapping | None):
        raise InvalidInput(f"fields must be a dict from names to types, not {shown(fields)}")
    declared = dict(_declare(*item) for item in (fields or {}).items())
    embedded = None if embed is None else checks.names("embed", embed)
    for name in embedded or ():
        if declared and name not in declared:
            raise InvalidInput(unknown("field to embed", name, declared))
        if declared and isinstance(declared[name], Plain):
            raise InvalidInput(f"field {name!r} holds {kind_of(declared[name])} values, which cannot be embedded")
    return Schema(
        fields={},
        embedder=embedder,
        embed=embedded,
        distance=DISTANCES[checks.choice("distance", distance, DISTANCES)],
        scoring=checks.choice("scoring", scoring, SCORINGS),
        k1=checks.number("k1", k1, 0, 1000),
        b=checks.number("b", b, 0, 1),
    ).including(declared, None)


def load_schema(stored: object) -> Schema:
    """From the built-in types that `msgspec.to_builtins` makes of one, checked as a user's would be."""
    try:
        given = msgspec.convert(stored, Schema)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"the collection's settings cannot be read: {error}") from None
    bare = make_schema(None, given.embedder, given.embed, given.distance, given.scoring, given.k1, given.b)
    fields = {_declare(name, Keyword)[0]: field for name, field in given.fields.items()}
    return bare.including(fields, None if given.width is None else checks.whole_number("width", given.width, 1))
