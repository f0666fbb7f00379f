"""A class and the library collection behind it, each in terms of the other."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from plait.analysis.stopwords import WEAVIATE_ENGLISH
from plait.collection import Collection
from plait.errors import InvalidInput, shown, unsupported
from plait.schema import BOOL, DATETIME, INT, NUMBER, OBJECT, Field, Keyword, Schema, Text, Vector, kind_of
from plait.server.settings import Embedders
from plait.server.weaviate.definitions import (
    CREATED,
    RESERVED,
    UPDATED,
    Bm25,
    Definition,
    InvertedIndex,
    PropertyDefinition,
    TextAnalyzer,
    VectorDefinition,
    class_name,
    property_name,
    read_definition,
)
from plait.server.weaviate.vectorizers import LOCAL_VECTORIZERS, embedder_for

NOTE = "weaviate"  # where a collection's schema keeps its class's definition
OWN_ID = "plait_id"  # the property that shows the id of an object in a collection that the library made
FIELDS: dict[str, Field] = {
    "int": INT,
    "number": NUMBER,
    "boolean": BOOL,
    "date": DATETIME,
    **dict.fromkeys(("uuid", "blob", "reference"), Keyword()),
    **dict.fromkeys(("object", "geoCoordinates", "phoneNumber"), OBJECT),
}
KINDS = {"int": "int", "number": "number", "bool": "boolean", "datetime": "date", "object": "object"}
CAMEL_CASE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


class Property(msgspec.Struct):
    name: str
    field: str  # its name in the stored objects
    kind: str
    is_list: bool = False
    targets: tuple[str, ...] = ()
    nested: dict[str, Property] = {}
    searchable: bool = False


def properties_of(definitions: Iterable[PropertyDefinition]) -> dict[str, Property]:
    return {
        each.name: Property(
            each.name,
            each.name,
            each.kind,
            each.kind == "reference" or each.data_type[0].endswith("[]"),
            tuple(each.data_type) if each.kind == "reference" else (),
            properties_of(each.nested_properties),
            bool(each.index_searchable),
        )
        for each in definitions
    }


class Class:
    """A collection as Weaviate's clients see it, for as long as its schema stays the same."""

    def __init__(self, collection: Collection, schema: Schema) -> None:
        self.collection, self.schema, self.name = collection, schema, name_for(collection.name)
        self.is_foreign = NOTE not in schema.notes  # the library made it, so the server only reads it
        self.definition = stored_definition(self.name, schema)
        self.properties = properties_of(self.definition.properties)
        self._show_other_fields()
        self.has_tenants = self.definition.multi_tenancy_config.enabled
        self.values = [each for each in self.properties.values() if each.kind not in ("reference", "blob")]
        self.exact_spaces = {n for n, space in self.definition.spaces().items() if space.vector_index_type == "flat"}

    def _show_other_fields(self) -> None:
        """Those that the library added, under names that Weaviate allows."""
        others = {name: field for name, field in self.schema.fields.items() if name not in self.properties}
        for stored, field in {**others, **({"id": Keyword()} if self.is_foreign else {})}.items():
            if stored in (CREATED, UPDATED):
                continue
            name = OWN_ID if stored == "id" else property_name(_identifier(stored, "_"))
            while name in RESERVED or name.lower() in map(str.lower, self.properties):
                name += "_"
            kind, searchable = KINDS.get(kind_of(field), "text"), isinstance(field, Text)
            self.properties[name] = Property(name, stored, kind, searchable=searchable)
            tokenization = ("word" if searchable else "field") if kind == "text" else None
            self.definition.properties.append(PropertyDefinition(name, [kind], None, tokenization, True, searchable))

    def property(self, name: str) -> Property:
        if found := self.properties.get(name) or self.properties.get(property_name(name)):
            return found
        raise InvalidInput(f"no such prop with name {shown(name)} found in class '{self.name}' in the schema")

    def space(self, name: str | None) -> str:
        """Clients call the unnamed vector "default"."""
        return self.schema.space(None if not name or (name == "default" and name not in self.schema.vectors) else name)

    def require_own(self) -> None:
        if self.is_foreign:
            raise InvalidInput(
                f"class {self.name} is the library's collection {self.collection.name!r}, which Weaviate's API "
                "only reads; change it through the library, the command line or /api"
            )


def _identifier(name: str, prefix: str) -> str:
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)[:200]
    return plain if plain[0].isalpha() else prefix + plain


def name_for(collection: str) -> str:
    return class_name(_identifier(collection, "C"))


def stored_definition(name: str, schema: Schema) -> Definition:
    made = read_definition({**(schema.notes.get(NOTE) or _foreign_definition(schema)), "class": name}, "none")
    made.inverted_index_config.bm25 = Bm25(b=schema.b, k1=schema.k1)  # the library can change these too
    return made


def _foreign_definition(schema: Schema) -> dict[str, Any]:
    spaces: dict[str, Any] = {
        _identifier(name, "_") if name else "": {
            "vectorizer": {LOCAL_VECTORIZERS[0]: {"vectorizeClassName": False}} if space.embedder else {"none": {}},
            "vectorIndexConfig": {"distance": space.distance},
        }
        for name, space in schema.vectors.items()
    }
    if made := spaces.pop("", {}):
        made |= {"vectorizer": next(iter(made["vectorizer"])), "moduleConfig": made["vectorizer"]}
    return {**made, "vectorConfig": spaces}


def text_field(tokenization: str, analyzer: TextAnalyzer | None, index: InvertedIndex, searchable: bool = True) -> Text:
    analyzer, stopwords = analyzer or TextAnalyzer(), index.stopwords
    presets = {"en": WEAVIATE_ENGLISH, "none": (), **(index.stopword_presets or {})}
    if (preset := analyzer.stopword_preset or stopwords.preset or "en") not in presets:
        raise InvalidInput(f"there is no stopword preset {shown(preset)}")
    words = set(presets[preset])
    if not analyzer.stopword_preset:
        words = words.union(stopwords.additions or ()).difference(stopwords.removals or ())
    return Text(
        weight=float(searchable),
        analyzer=tokenization,
        stopwords=tokenization != "word" or words == WEAVIATE_ENGLISH or tuple(words),
        positions=False,
        fold_accents=analyzer.ascii_fold,
        keep_accents="".join(analyzer.ascii_fold_ignore),
    )


def _fields(definition: Definition) -> dict[str, Field]:
    index, fields = definition.inverted_index_config, dict[str, Field]({CREATED: INT, UPDATED: INT})
    for each in definition.properties:
        if each.tokenization:
            fields[each.name] = text_field(each.tokenization, each.text_analyzer, index, bool(each.index_searchable))
        else:
            fields[each.name] = FIELDS[each.kind]
    return fields


def schema_for(definition: Definition, embedders: Embedders, old: Schema | None = None) -> Schema:
    """`embedders` are what the text2vec modules stand for, except in the spaces that `old` already has."""
    fields, bm25, notes = _fields(definition), definition.inverted_index_config.bm25, {NOTE: definition.as_json()}
    known = {name: space.embedder for name, space in old.vectors.items()} if old else {}
    spaces = {n: _space(definition, given, known.get(n), embedders) for n, given in definition.spaces().items()}
    if old is None:
        return Schema(fields, spaces, "weaviate", bm25.k1, bm25.b, notes)
    # The other fields stay as they are, with any weight that `plait tune` has given them.
    before = _fields(stored_definition(definition.name, old))
    changed = {name: field for name, field in fields.items() if field != before.get(name)}
    return replace(old, fields=old.fields | changed, vectors=spaces, k1=bm25.k1, b=bm25.b, notes=old.notes | notes)


def _space(definition: Definition, given: VectorDefinition, known: str | None, embedders: Embedders) -> Vector:
    """As in Weaviate, the text is the class's name and then the properties in the order of their names."""
    ((module, options),), distance = given.vectorizer.items(), given.vector_index_config["distance"]
    if module == "none":
        return Vector(known, distance=distance)  # `reembed` may have given it an embedder
    embedder = known or embedder_for(module, options, embedders)
    sources = [property_name(name) for name in options.get("properties", ())]
    for each in definition.properties:
        if each.name in sources and each.kind != "text":
            raise unsupported(f"vectorizing {each.name!r}, which is not text")
    settings = {each.name: each.module_config[module] for each in definition.properties if each.kind == "text"}
    names = sorted(name for name, own in settings.items() if (name in sources if sources else not own["skip"]))
    labels = {name: _in_words(name) for name in names if settings[name]["vectorizePropertyName"]}
    heading = _in_words(definition.name) if options["vectorizeClassName"] else ""
    return Vector(embedder, tuple(names), distance, heading, labels, pieces=False)


def _in_words(name: str) -> str:
    return " ".join(CAMEL_CASE.findall(name))
