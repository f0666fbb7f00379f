"""Field types, vector spaces, and everything else that is set for a collection."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, Literal

import msgspec
from msgspec.structs import force_setattr, replace

from plait import checks
from plait.errors import InvalidInput, shown, unknown
from plait.limits import MAX_FIELDS, MAX_SPACES, MAX_SYNONYMS, MAX_VECTOR_WIDTH

DISTANCES = ("cosine", "dot", "l2-squared", "l2", "manhattan", "hamming")
SCORINGS = ("bm25f", "weaviate")
FUSIONS = ("auto", "cross", "relative", "ranked")
MAX_WEIGHT = 1e6
FUNCTION = "<function>"  # stored in place of an embedder that has no name
UNNAMED = ""  # the space of a collection that was made without `vectors=`


class Text(msgspec.Struct, frozen=True, tag="text"):
    """A string that is searched by its words, and embedded."""

    weight: float = 1
    analyzer: str = "standard"
    language: str = "english"
    stopwords: bool | tuple[str, ...] = True
    positions: bool = True
    fold_accents: bool = False  # for Weaviate's tokenizations; `standard` always folds
    keep_accents: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "weight", checks.number("weight", self.weight, 0, MAX_WEIGHT))
        checks.name("analyzer", self.analyzer)
        checks.name("language", self.language)
        if checks.is_several(self.stopwords):
            words = {checks.text("a stopword", word) for word in self.stopwords}
            force_setattr(self, "stopwords", tuple(sorted(words)))
        else:
            checks.flag("stopwords, unless it is a list of words,", self.stopwords)
        checks.flag("positions", self.positions)
        if checks.flag("fold_accents", self.fold_accents) < bool(checks.text("keep_accents", self.keep_accents)):
            raise InvalidInput("keep_accents applies only with fold_accents=True")
        if self.keep_accents and self.analyzer == "standard":
            raise InvalidInput("the standard analyzer has no keep_accents; its language decides which letters stay")

    @property
    def indexing(self) -> tuple[object, ...]:
        """The settings that shape an index. The others apply when a query runs."""
        return self.analyzer, self.language, self.positions, self.fold_accents, self.keep_accents


class Keyword(msgspec.Struct, frozen=True, tag="keyword"):
    """A string that is only filtered on, as a whole."""


class Plain(msgspec.Struct, frozen=True, tag="plain"):
    """Any other field. One that has held nothing but None is "unset" until it gets a real value."""

    kind: Literal["int", "number", "bool", "datetime", "object", "unset"]


Field = Text | Keyword | Plain
Synonyms = Iterable[Iterable[str]] | Mapping[str, str | Iterable[str]] | None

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


def _indexed_alike(one: Field, other: Field) -> bool:
    return one.indexing == other.indexing if isinstance(one, Text) and isinstance(other, Text) else one == other


class Vector(msgspec.Struct, frozen=True):
    """A *space*: one vector for each object, and how it is made and compared."""

    embedder: Any = "default"  # once stored, a model's full name, FUNCTION or None
    embed: tuple[str, ...] | None = None
    distance: str = "cosine"
    heading: str = ""  # embedded as each object's first line
    labels: dict[str, str] = {}  # embedded before each value of these fields
    width: int | None = None  # the first vector decides
    pieces: bool = True  # a text too long for its model keeps a vector for each piece, beside their mean
    generation: int = 0  # drawn anew when it is embedded again, so that other handles and writes can tell

    def __post_init__(self) -> None:
        if self.embed is not None:
            force_setattr(self, "embed", checks.names("embed", self.embed))
        if checks.choice("distance", self.distance, DISTANCES) == "l2":
            force_setattr(self, "distance", "l2-squared")
        checks.text("heading", self.heading)
        checks.flag("pieces", self.pieces)
        if not isinstance(self.labels, dict) or not all(isinstance(s, str) for p in self.labels.items() for s in p):
            raise InvalidInput(f"labels must be a dict from field names to text, not {shown(self.labels)}")
        if self.width is not None:
            force_setattr(self, "width", checks.whole_number("width", self.width, 1))
        if (self.width or 0) > MAX_VECTOR_WIDTH:
            raise InvalidInput(f"a vector must have 1 to {MAX_VECTOR_WIDTH} dimensions, not {shown(self.width)}")


class Schema(msgspec.Struct, frozen=True):
    """A field's position in `fields` is its number, so fields are only ever appended."""

    fields: dict[str, Field]
    vectors: dict[str, Vector]
    scoring: str = "bm25f"
    k1: float = 1.2
    b: float = 0.75
    notes: dict[str, Any] = {}  # JSON that programs keep with the collection
    synonyms: dict[str, tuple[str, ...]] = {}  # what else a query for some words looks for
    language: str = "english"  # of the text fields that are inferred
    alpha: float = 0.5  # for a hybrid search that gives none
    fusion: str = "auto"

    def __post_init__(self) -> None:
        checks.name("language", self.language)
        force_setattr(self, "alpha", checks.number("alpha", self.alpha, 0, 1))
        checks.choice("fusion", self.fusion, FUSIONS)
        checks.choice("scoring", self.scoring, SCORINGS)
        force_setattr(self, "k1", checks.number("k1", self.k1, 0, 1000))
        force_setattr(self, "b", checks.number("b", self.b, 0, 1))
        if "id" in self.fields:
            raise InvalidInput('"id" is every object\'s identifier, and cannot be declared as a field')
        if len(self.fields) > MAX_FIELDS:
            raise InvalidInput(f"a collection can have {MAX_FIELDS} fields; nest the others in a dict")
        if not 0 < len(self.vectors) <= MAX_SPACES:
            raise InvalidInput(f"a collection can have 1 to {MAX_SPACES} named vectors, not {len(self.vectors)}")
        for name in (*self.fields, *(name for name in self.vectors if name != UNNAMED)):
            checks.name("field or vector", name)

    def text_fields(self) -> dict[str, Text]:
        return {name: field for name, field in self.fields.items() if isinstance(field, Text)}

    def field(self, name: str) -> Field:
        if name not in self.fields:
            raise InvalidInput(unknown("field", name, self.fields))
        return self.fields[name]

    @property
    def default_space(self) -> str | None:
        """The unnamed one, else the only one."""
        return UNNAMED if UNNAMED in self.vectors else None if len(self.vectors) > 1 else next(iter(self.vectors))

    def space(self, name: object = None) -> str:
        """The name of the space that is meant."""
        if name is None and (name := self.default_space) is None:
            raise InvalidInput(f"there are several vectors, so name one: {', '.join(map(repr, self.vectors))}")
        if not isinstance(name, str) or name not in self.vectors:
            raise InvalidInput(unknown("named vector", name, filter(None, self.vectors)))
        return name

    def including(self, fields: Mapping[str, Field], widths: Mapping[str, int]) -> Schema:
        """With what a write has inferred, which another write may have inferred differently meanwhile."""
        merged, spaces = dict(self.fields), dict(self.vectors)
        for name, field in fields.items():
            if merged.setdefault(name, field) == UNSET:
                merged[name] = field
            elif field != UNSET and not _indexed_alike(field, merged[name]):
                if (kind := kind_of(merged[name])) == kind_of(field):
                    raise InvalidInput(f"field {name!r} was given another analyzer during this write; try it again")
                raise InvalidInput(f"field {name!r} holds {kind} values, not {kind_of(field)}")
        for name, width in widths.items():
            if spaces[name].width not in (None, width):
                raise InvalidInput(
                    f"the vectors have {width} dimensions, but the collection's have {spaces[name].width}"
                )
            spaces[name] = replace(spaces[name], width=width)
        return replace(self, fields=merged, vectors=spaces)

    def changed_to(self, wanted: Schema) -> Schema:
        """`wanted`, with all that it leaves out kept, unless what is stored would no longer fit it."""
        for name, old in self.fields.items():
            if old != UNSET and not _indexed_alike(old, wanted.fields.get(name, old)):
                raise InvalidInput(f"field {name!r} exists, and its type and analyzer cannot be changed")
        spaces = {**self.vectors, **wanted.vectors}
        for name, space in self.vectors.items():
            if (spaces[name].embedder, spaces[name].distance) != (space.embedder, space.distance):
                raise InvalidInput(f"the embedder and distance of vector {name!r} cannot be changed; see reembed")
            if space.width and spaces[name].width not in (None, space.width):
                raise InvalidInput(f"vector {name!r} has {space.width} dimensions, which cannot be changed")
            spaces[name] = replace(spaces[name], width=space.width or spaces[name].width, generation=space.generation)
        return replace(wanted, fields={**self.fields, **wanted.fields}, vectors=spaces)


def declared_fields(fields: object) -> dict[str, Field]:
    if not isinstance(fields, Mapping | None):
        raise InvalidInput(f"fields must be a dict from names to types, not {shown(fields)}")
    return {checks.name("field", name): _declared(name, given) for name, given in (fields or {}).items()}


def declared_synonyms(given: object) -> dict[str, tuple[str, ...]]:
    """From groups whose members all mean the same, or a dict that leads one way."""
    if isinstance(given, Mapping | None):
        pairs = [(text, checks.names("a word's synonyms", others)) for text, others in (given or {}).items()]
    else:
        groups = list(given) if checks.is_several(given) else [given]
        if not all(map(checks.is_several, groups)):
            raise InvalidInput(f'synonyms must be groups such as [["tv", "television"]], not {shown(given)}')
        pairs = [(text, own) for own in (checks.names("synonyms", group) for group in groups) for text in own]
    found: dict[str, tuple[str, ...]] = {}
    for text, others in pairs:
        if len(others) > MAX_SYNONYMS:
            raise InvalidInput(f"{shown(text)} has {len(others):,} synonyms, and the limit is {MAX_SYNONYMS}")
        known = found.get(checks.text("a synonym", text), ())
        found[text] = tuple(checks.text("a synonym", own) for own in dict.fromkeys(known + others) if own != text)
    return found


def _declared(name: str, given: object) -> Field:
    if isinstance(given, Text | Keyword):
        return given
    if isinstance(given, type) and given in DECLARED:
        return DECLARED[given]
    raise InvalidInput(
        f"field {shown(name)} is declared as {shown(given)}; "
        "use plait.Text(), plait.Keyword(), int, float, bool, datetime or dict"
    )


def load_schema(stored: object) -> Schema:
    """From the built-in types that `msgspec.to_builtins` makes of one, checked as a user's would be."""
    try:
        schema = msgspec.convert(stored, Schema)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"the collection's settings cannot be read: {error}") from None
    for space in schema.vectors.values():
        if space.embedder is not None:
            checks.text("embedder", space.embedder)
    return schema


def as_stored(schema: object) -> Schema:
    """A copy by way of JSON. A schema that could be written but not read would lock its collection for good."""
    if not isinstance(schema, Schema):
        raise InvalidInput(f"expected a collection's schema, not {shown(schema)}")
    try:
        stored = msgspec.json.decode(msgspec.json.encode(schema))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the collection's settings cannot be stored: {error}") from None
    return load_schema(stored)
