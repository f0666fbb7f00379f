"""A class as Weaviate's schema API writes it: its shape, its defaults, and what plait cannot honour."""

import re
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec
from msgspec import field

from plait import checks
from plait.analysis import ANALYZERS
from plait.errors import InvalidInput, shown, unknown, unsupported
from plait.limits import MAX_NESTING
from plait.server.weaviate.tuning import REPLICATION, SHARDING, Json, index_config, with_defaults
from plait.server.weaviate.vectorizers import check_options

CREATED, UPDATED = "_creationTimeUnix", "_lastUpdateTimeUnix"  # fields of each stored object, in milliseconds
CLASS_NAME, PROPERTY_NAME = re.compile(r"[A-Z][_0-9A-Za-z]{0,254}"), re.compile(r"[_A-Za-z][_0-9A-Za-z]{0,230}")
RESERVED = ("id", "_id", "_additional", CREATED, UPDATED)
LISTABLE = ("text", "int", "number", "boolean", "date", "uuid", "object")
DATA_TYPES = (*LISTABLE, *(f"{kind}[]" for kind in LISTABLE), "geoCoordinates", "phoneNumber", "blob")
PROPERTY_OPTIONS = {"skip": False, "vectorizePropertyName": False}


class Shape(msgspec.Struct, rename="camel", omit_defaults=True):
    """As in Weaviate, keys are matched whatever their case, and unknown ones are ignored."""


@cache
def _keys_of(shape: Any) -> dict[str, tuple[str, Any]]:
    return {each.encode_name.lower(): (each.encode_name, each.type) for each in msgspec.structs.fields(shape)}


def _respelled(given: Any, shape: Any) -> Any:
    """With each key of a `Shape` in its proper case. LangChain, for one, writes "MultiTenancyConfig"."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin is UnionType:  # each of ours is a type or None
        return _respelled(given, inner[0])
    if origin is list and isinstance(given, list) and inner[0] is not Any:
        return [_respelled(item, inner[0]) for item in given]
    if origin is dict and isinstance(given, dict) and inner[1] is not Any:
        return {key: _respelled(value, inner[1]) for key, value in given.items()}
    if isinstance(given, dict) and isinstance(shape, type) and issubclass(shape, Shape):
        keys = _keys_of(shape)
        known = ((keys[key.lower()], value) for key, value in given.items() if key.lower() in keys)
        return {name: _respelled(value, kind) for (name, kind), value in known}
    return given


def parsed[T](given: object, shape: type[T], what: str) -> T:
    try:
        return msgspec.convert(_respelled(given, shape), shape)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid: {str(error)[:300]}") from None


def without_nulls(given: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise InvalidInput(f"a request's JSON can be nested {MAX_NESTING} deep")
    if isinstance(given, dict):
        return {key: without_nulls(value, depth + 1) for key, value in given.items() if value is not None}
    return [without_nulls(item, depth + 1) for item in given] if isinstance(given, list) else given


def class_name(name: str) -> str:
    return name[:1].upper() + name[1:]


def property_name(name: str) -> str:
    return name[:1].lower() + name[1:]


class TextAnalyzer(Shape):
    ascii_fold: bool = False
    ascii_fold_ignore: list[str] = []
    stopword_preset: str | None = None


class PropertyDefinition(Shape):
    name: str
    data_type: list[str]
    description: str | None = None
    tokenization: str | None = None
    index_filterable: bool | None = None
    index_searchable: bool | None = None
    index_range_filters: bool | None = None
    index_inverted: bool | None = None
    module_config: dict[str, Json] = {}
    nested_properties: list[PropertyDefinition] = []
    text_analyzer: TextAnalyzer | None = None

    @property
    def kind(self) -> str:
        return "reference" if self.data_type[0][0].isupper() else self.data_type[0].removesuffix("[]")


class Stopwords(Shape, omit_defaults=False):
    preset: str = "en"
    additions: list[str] | None = None
    removals: list[str] | None = None


class Bm25(Shape, omit_defaults=False):
    b: float = 0.75
    k1: float = 1.2


class InvertedIndex(Shape, omit_defaults=False):
    bm25: Bm25 = field(default_factory=Bm25)
    stopwords: Stopwords = field(default_factory=Stopwords)
    stopword_presets: dict[str, list[str]] | None = None
    cleanup_interval_seconds: int = 60
    index_null_state: bool = False
    index_property_length: bool = False
    index_timestamps: bool = False


class Tenancy(Shape, omit_defaults=False):
    enabled: bool = False
    auto_tenant_creation: bool = False
    auto_tenant_activation: bool = False


class Expiry(Shape, omit_defaults=False):
    enabled: bool = False
    delete_on: str = CREATED
    default_ttl: int = 0
    filter_expired_objects: bool = False


class VectorDefinition(Shape):
    vectorizer: dict[str, Json] = {}
    vector_index_type: str = ""
    vector_index_config: Json = {}


class Definition(Shape):
    name: str = field(name="class")
    description: str | None = None
    properties: list[PropertyDefinition] = []
    vectorizer: str = ""
    vector_index_type: str = ""
    vector_index_config: Json = {}
    vector_config: dict[str, VectorDefinition] = {}
    module_config: dict[str, Json] = {}
    inverted_index_config: InvertedIndex = field(default_factory=InvertedIndex)
    multi_tenancy_config: Tenancy = field(default_factory=Tenancy)
    object_ttl_config: Expiry | None = None
    replication_config: Json = {}
    sharding_config: Json = {}

    def spaces(self) -> dict[str, VectorDefinition]:
        """By the library's names for them."""
        unnamed = {self.vectorizer: self.module_config.get(self.vectorizer, {})}
        first = VectorDefinition(unnamed, self.vector_index_type, self.vector_index_config)
        return ({"": first} if self.vectorizer else {}) | self.vector_config

    def as_json(self) -> Json:
        return {"properties": [], **msgspec.to_builtins(self)}


def every_property(properties: list[PropertyDefinition], within: str = "") -> Iterator[tuple[str, PropertyDefinition]]:
    """With its dotted path."""
    for each in properties:
        yield within + each.name, each
        yield from every_property(each.nested_properties, f"{within}{each.name}.")


def read_definition(given: object, default_vectorizer: str) -> Definition:
    """Checked, with every default filled in."""
    made = parsed(without_nulls(given), Definition, "the class")
    made.name = class_name(made.name)
    if not CLASS_NAME.fullmatch(made.name):
        raise InvalidInput(f"{shown(made.name)} is not a valid class name")
    _complete_vectors(made, default_vectorizer)
    made.properties = _completed(made.properties, [next(iter(s.vectorizer)) for s in made.spaces().values()])
    made.replication_config = with_defaults(made.replication_config, REPLICATION) | {"asyncEnabled": False}
    if made.replication_config["factor"] not in (0, 1):
        raise unsupported("replication: the factor must be 1")
    made.sharding_config = with_defaults(made.sharding_config, SHARDING)
    presets = {"en", "none", *(made.inverted_index_config.stopword_presets or ())}
    analyzers = (each.text_analyzer for _, each in every_property(made.properties) if each.text_analyzer)
    for preset in (made.inverted_index_config.stopwords.preset, *(own.stopword_preset for own in analyzers)):
        if preset and preset not in presets:
            raise InvalidInput(unknown("stopword preset", preset, sorted(presets)))
    if (expiry := made.object_ttl_config) and expiry.enabled:
        dates = [each.name for each in made.properties if each.data_type == ["date"]]
        checks.choice("deleteOn", expiry.delete_on, [CREATED, UPDATED, *dates])
        checks.number("defaultTtl", expiry.default_ttl, -1e10 if expiry.delete_on in dates else 60, 1e10)
    return made


def _complete_vectors(made: Definition, default_vectorizer: str) -> None:
    if made.vectorizer or not made.vector_config:
        made.vectorizer = made.vectorizer or default_vectorizer
        options = _vectorizer_options(made.vectorizer, made.module_config.get(made.vectorizer, {}))
        made.module_config |= {made.vectorizer: options} if options else {}
        made.vector_index_type = made.vector_index_type or "hnsw"
        made.vector_index_config = index_config(made.vector_index_type, made.vector_index_config)
    for name, space in made.vector_config.items():
        if not PROPERTY_NAME.fullmatch(name) or len(space.vectorizer) > 1:
            raise InvalidInput(f"named vector {shown(name)} needs a valid name and one vectorizer")
        ((module, options),) = (space.vectorizer or {"none": {}}).items()
        space.vectorizer = {module: _vectorizer_options(module, options)}
        space.vector_index_type = space.vector_index_type or "hnsw"
        space.vector_index_config = index_config(space.vector_index_type, space.vector_index_config)


def _vectorizer_options(module: str, options: Json) -> Json:
    if module == "none":
        return options
    check_options(module, options)
    parsed(options.get("properties", []), list[str], "a vectorizer's list of properties")
    return with_defaults(options, {"vectorizeClassName": True})


def _completed(properties: list[PropertyDefinition], modules: list[str]) -> list[PropertyDefinition]:
    seen = set[str]()
    for each in properties:
        each.name = property_name(each.name) if modules else each.name  # nested names keep their case
        if not PROPERTY_NAME.fullmatch(each.name) or (modules and each.name in RESERVED):
            raise InvalidInput(f"{shown(each.name)} is not a valid property name")
        if each.name.lower() in seen:
            raise InvalidInput(f"the property {each.name!r} exists already")
        seen.add(each.name.lower())
        _complete_type(each)
        indexed = each.index_inverted is not False
        each.index_inverted, each.index_range_filters = None, bool(each.index_range_filters)
        if each.index_filterable is None:
            each.index_filterable = indexed and each.kind != "blob"
        each.index_searchable = each.kind == "text" and indexed and each.index_searchable is not False
        each.text_analyzer = None if each.text_analyzer == TextAnalyzer() else each.text_analyzer
        for module in set(modules) - {"none"}:
            each.module_config[module] = with_defaults(each.module_config.get(module, {}), PROPERTY_OPTIONS)
        each.nested_properties = _completed(each.nested_properties, [])
    return properties


def _complete_type(each: PropertyDefinition) -> None:
    if each.data_type in (["string"], ["string[]"]):  # the name that text had before version 1.19
        each.data_type = [each.data_type[0].replace("string", "text")]
        each.tokenization = "field" if each.tokenization == "field" else "whitespace"
    is_reference = each.data_type and all(map(CLASS_NAME.fullmatch, each.data_type))
    if not is_reference and (len(each.data_type) != 1 or each.data_type[0] not in DATA_TYPES):
        raise unsupported(f"the data type {shown(each.data_type)}, in property {each.name!r}")
    if each.kind == "text":
        each.tokenization = each.tokenization or "word"
        if each.tokenization not in ANALYZERS[1:]:
            raise unsupported(f"the tokenization {shown(each.tokenization)}; choose from {', '.join(ANALYZERS[1:])}")
    elif each.tokenization:
        raise InvalidInput(f"property {each.name!r} is not text, so it takes no tokenization")
