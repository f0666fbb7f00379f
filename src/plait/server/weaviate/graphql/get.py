"""`Get`. The selection is checked once, and turned into a function from a result to its JSON."""

from collections.abc import Callable
from typing import Any

from plait.errors import InvalidInput, unsupported
from plait.limits import MAX_RESULTS
from plait.server.weaviate import queries, reads
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.classes import Class, Property
from plait.server.weaviate.definitions import CREATED, UPDATED, parsed
from plait.server.weaviate.graphql.document import Offered, Selected, check_selection, merged, no_field, picked, scalars
from plait.server.weaviate.reads import Item, Links, short
from plait.server.weaviate.tenants import open_shard
from plait.server.weaviate.tuning import Json
from plait.server.weaviate.values import plain

Render = Callable[[Item], Any]

DEFAULT_LIMIT = 100
ADDITIONAL: dict[str, Render] = {
    "id": lambda item: item.uuid,
    "vector": lambda item: item.vectors.get("", []),
    "vectors": lambda item: item.vectors,
    "distance": lambda item: item.distance,
    "certainty": lambda item: item.certainty,
    "score": lambda item: short(item.score),
    "explainScore": lambda item: item.explanation,
    "creationTimeUnix": lambda item: str(item.data.get(CREATED, 0)),
    "lastUpdateTimeUnix": lambda item: str(item.data.get(UPDATED, 0)),
    "isConsistent": lambda _: True,
}
PHONE = ("input", "defaultCountry", "countryCode", "national", "nationalFormatted", "internationalFormatted", "valid")
PARTS = {"geoCoordinates": scalars("latitude", "longitude"), "phoneNumber": scalars(*PHONE)}
GROUP = scalars("id", "count", "minDistance", "maxDistance") | {"groupedBy": scalars("value", "path"), "hits": None}
MODULES = ("generate", "rerank", "answer", "summary", "tokens", "spellCheck", "featureProjection", "classification")
OTHER_SEARCHES = ("nearImage", "nearAudio", "nearVideo", "nearDepth", "nearThermal", "nearIMU", "ask", "group")


def read_arguments(field: Selected, shape: Any) -> Any:
    for name in field.arguments.keys() & OTHER_SEARCHES:
        raise unsupported(f"the argument {name}")
    return parsed(field.arguments, shape, f"an argument of {field.name}")


def run_get(catalog: Catalog, field: Selected, links: Links) -> list[Any]:
    cls, query = catalog.get(field.name), read_arguments(field, queries.Get)
    selection = Selection(catalog, cls, field.fields, links)
    limit = ((query.offset or query.autocut) and catalog.settings.default_limit) or DEFAULT_LIMIT
    if query.near and query.has_threshold:
        limit = max(0, MAX_RESULTS - query.offset)
    options = {"with_vectors": selection.wants_vectors, "explain": "explainScore" in selection.additional}
    items = reads.get(open_shard(catalog, cls, query.tenant), query, limit, **options)
    if not query.group_by:
        return list(map(selection.render, items))
    path, rendered = queries.listed(query.group_by.path), []
    for number, (value, members) in enumerate(reads.groups_of(items).items()):
        selection.group = members, {"id": number, "groupedBy": {"value": value, "path": path}, "count": len(members)}
        rendered.append(selection.render(members[0]))
    return rendered


class Selection:
    def __init__(self, catalog: Catalog, cls: Class, fields: list[Selected], links: Links) -> None:
        self._catalog, self._cls, self._links = catalog, cls, links
        self.additional = set[str]()
        self.group: tuple[list[Item], Json] | None = None  # the one that is being rendered
        if not fields:
            raise InvalidInput(f"a query of {cls.name} must select some fields")
        self._parts = [(each.key, self._part(each)) for each in merged(fields)]

    @property
    def wants_vectors(self) -> bool:
        return not self.additional.isdisjoint(("vector", "vectors"))

    def render(self, item: Item) -> Json:
        return {key: part(item) for key, part in self._parts}

    def _part(self, field: Selected) -> Render:
        if field.name == "__typename":
            return lambda _: self._cls.name
        if field.name == "_additional":
            check_selection(field, dict.fromkeys(each.name for each in field.fields))
            parts = [(each.key, self._additional(each)) for each in merged(field.fields)]
            return lambda item: {key: part(item) for key, part in parts}
        if (prop := self._cls.properties.get(field.name)) is None:
            raise no_field(field, self._cls.name)
        if prop.kind == "reference":
            return self._reference(prop, field)
        check_selection(field, _offered(prop, field))
        return lambda item: picked(plain(prop, item.data.get(prop.field)), field.fields)

    def _additional(self, field: Selected) -> Render:
        self.additional.add(field.name)
        if field.name == "group":
            return self._group(field)
        if field.name not in ADDITIONAL:
            refused = field.name in MODULES
            raise unsupported(f"_additional {{ {field.name} }}") if refused else no_field(field, "Additional")
        check_selection(field, scalars(*self._cls.schema.vectors) if field.name == "vectors" else {})
        return lambda item: picked(ADDITIONAL[field.name](item), field.fields)

    def _group(self, field: Selected) -> Render:
        check_selection(field, GROUP)
        asked = merged(field.fields)
        hits = {f.key: Selection(self._catalog, self._cls, f.fields, self._links) for f in asked if f.name == "hits"}
        self.additional.update(*(selection.additional for selection in hits.values()))

        def render(_: Item) -> Json | None:
            if self.group is None:
                return None
            members, facts = self.group
            distances = [member.distance for member in members if member.distance is not None]
            span = {"minDistance": min(distances, default=None), "maxDistance": max(distances, default=None)}
            summary: Json = picked(facts | span, asked)
            return summary | {key: list(map(own.render, members)) for key, own in hits.items()}

        return render

    def _reference(self, prop: Property, field: Selected) -> Render:
        check_selection(field, dict.fromkeys(each.name for each in field.fields))
        selections = {}
        for target in dict.fromkeys(each.on for each in field.fields if each.name != "__typename"):
            if target not in prop.targets:
                raise InvalidInput(f"select from {prop.name} with '... on {prop.targets[0]} {{ }}'")
            fields = [each for each in field.fields if each.on in (target, None)]
            selections[target] = Selection(self._catalog, self._catalog.get(target), fields, self._links)

        def render(item: Item) -> list[Json] | None:
            linked = self._links.follow(item, prop, {name: own.wants_vectors for name, own in selections.items()})
            return [selections[each.shard.cls.name].render(each) for each in linked] or None

        return render


def _offered(prop: Property, field: Selected) -> Offered:
    if prop.kind == "object" and not prop.nested:  # the library's, which can hold anything
        return dict.fromkeys(each.name for each in field.fields)
    return _parts_of(prop)


def _parts_of(prop: Property) -> Offered:
    return PARTS.get(prop.kind) or {name: _parts_of(inner) for name, inner in prop.nested.items()}
