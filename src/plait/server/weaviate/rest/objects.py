"""Objects and references, one at a time and in batches."""

from typing import Any, Literal

import msgspec

from plait.errors import InvalidInput, NotFound, shown, unsupported
from plait.server.weaviate import queries, reads, writes
from plait.server.weaviate.classes import Class
from plait.server.weaviate.definitions import CREATED, UPDATED, Shape, class_name, parsed
from plait.server.weaviate.ids import as_uuid
from plait.server.weaviate.reads import Item
from plait.server.weaviate.rest.routing import Call, Routes
from plait.server.weaviate.tenants import Shard, open_shard, status_of
from plait.server.weaviate.tuning import Json
from plait.server.weaviate.values import link_from, plain, read_beacon

route = Routes()

ONE_OBJECT = "/objects/{cls}/{id}", "/objects/{id}"
ITS_LINKS = tuple(f"{path}/references/{{name}}" for path in ONE_OBJECT)
DEFAULT_LIMIT = 10


class Given(Shape):
    cls: str = msgspec.field(name="class", default="")
    id: str | None = None
    tenant: str | None = None
    properties: Json | None = None
    vector: list[Any] | None = None
    vectors: dict[str, list[Any] | None] | None = None

    def incoming(self) -> writes.Incoming:
        vectors = {name: vector for name, vector in {"": self.vector, **(self.vectors or {})}.items() if vector}
        return writes.Incoming(self.cls, self.tenant or None, self.id, self.properties or {}, vectors)


class GivenLink(Shape):
    source: str = msgspec.field(name="from")
    to: str
    tenant: str | None = None

    def incoming(self) -> writes.IncomingLink:
        if len(source := read_beacon(self.source)) != 3:
            raise InvalidInput(f"'from' must name a class, an id and a property, not {shown(self.source)}")
        *target, key = read_beacon(self.to)
        return writes.IncomingLink(source[0], self.tenant or None, source[1], source[2], "/".join(target), key)


class ObjectBatch(Shape):
    objects: list[Any] | None = None


class Match(Shape):
    cls: str = msgspec.field(name="class")
    where: Any = None


class Deletion(Shape):
    match: Match
    output: Literal["minimal", "verbose"] = "minimal"
    dry_run: bool = False


def as_json(item: Item) -> Json:
    cls, data = item.shard.cls, item.data
    held = (prop for prop in cls.properties.values() if data.get(prop.field) is not None)
    made = {
        "class": cls.name,
        "id": item.uuid,
        "properties": {prop.name: plain(prop, data[prop.field]) for prop in held},
        "creationTimeUnix": data.get(CREATED, 0),
        "lastUpdateTimeUnix": data.get(UPDATED, 0),
        "tenant": item.shard.tenant,
        "vector": item.vectors.get(""),
        "vectors": {name: vector for name, vector in item.vectors.items() if name} or None,
    }
    return {key: value for key, value in made.items() if value is not None}


def _class(call: Call, name: str) -> Class:
    """One that the body names: its absence is a mistake in the request, not a missing page."""
    try:
        return call.catalog.get(name)
    except NotFound as error:
        raise InvalidInput(str(error)) from None


def _classes_with(call: Call, tenant: str | None) -> list[Class]:
    """Those that a request with no class can mean."""
    classes = sorted(call.catalog.all(), key=lambda cls: cls.name)
    if not tenant:
        return [cls for cls in classes if not cls.has_tenants]
    return [cls for cls in classes if cls.has_tenants and status_of(call.catalog, cls, tenant)]


def _locate(call: Call, writing: bool = False, with_vectors: bool = False) -> Item:
    """An older path leaves out the class, so each one is asked."""
    key, tenant = as_uuid(call.path["id"]), call.query.get("tenant")
    classes = [call.cls()] if "cls" in call.path else _classes_with(call, tenant)
    for cls in classes:
        for item in reads.fetch(open_shard(call.catalog, cls, tenant), [key], with_vectors):
            item.shard = open_shard(call.catalog, cls, tenant, writing)
            return item
    raise NotFound(f"no object with id '{key}'")


def _wants_vectors(call: Call) -> bool:
    included = set(call.query.get("include", "").split(","))
    for name in included - {"", "vector"}:
        raise unsupported(f"include={shown(name)}")
    return "vector" in included


def _written(shard: Shard, key: str) -> Json:
    return next(map(as_json, reads.fetch(shard, [key], with_vectors=True)), {"class": shard.cls.name, "id": key})


@route("POST", "/objects")
def create_object(call: Call) -> Json:
    given = call.body(Given)
    if not call.catalog.settings.auto_schema:
        _class(call, given.cls)
    return _written(*writes.write(call.catalog, given.incoming(), "create"))


@route("POST", "/objects/validate")
def validate_object(call: Call) -> None:
    given = call.body(Given)
    if given.id:
        as_uuid(given.id)
    writes.stored_fields(_class(call, given.cls), given.properties or {})


@route("GET", "/objects")
def list_objects(call: Call) -> Json:
    paths, orders = (list(filter(None, call.query.get(name, "").split(","))) for name in ("sort", "order"))
    sort = [{"path": path, "order": order} for path, order in zip(paths, orders + ["asc"] * len(paths), strict=False)]
    limit = call.number("limit") or call.catalog.settings.default_limit or DEFAULT_LIMIT
    query = parsed({"sort": sort, "after": call.query.get("after")}, queries.Get, "the order")
    offset, tenant, items = call.number("offset") or 0, call.query.get("tenant"), list[Item]()
    with_vectors = _wants_vectors(call)
    if name := call.query.get("class"):
        classes = [call.catalog.get(name)]
    elif query.after or query.sort:
        raise InvalidInput("after and sort need a class")
    else:
        classes = _classes_with(call, tenant)
    for shard in (open_shard(call.catalog, cls, tenant) for cls in classes):
        query.offset, offset = offset, max(0, offset - len(shard.collection))
        items += reads.get(shard, query, limit - len(items), with_vectors=with_vectors)
    return {"objects": list(map(as_json, items)), "totalResults": len(items), "deprecations": None}


@route("HEAD", *ONE_OBJECT, status=204)
def object_exists(call: Call) -> None:
    _locate(call)


@route("GET", *ONE_OBJECT)
def get_object(call: Call) -> Json:
    return as_json(_locate(call, with_vectors=_wants_vectors(call)))


def _rewrite(call: Call, how: str) -> tuple[Shard, str]:
    item = call.body(Given).incoming()
    if as_uuid(item.id or call.path["id"]) != as_uuid(call.path["id"]):
        raise InvalidInput("an object's id cannot be changed")
    item.cls, item.id = call.path.get("cls", item.cls), call.path["id"]
    item.tenant = item.tenant or call.query.get("tenant")
    return writes.write(call.catalog, item, how)


@route("PUT", *ONE_OBJECT)
def replace_object(call: Call) -> Json:
    return _written(*_rewrite(call, "replace"))


@route("PATCH", *ONE_OBJECT, status=204)
def merge_object(call: Call) -> None:
    _rewrite(call, "merge")


@route("DELETE", *ONE_OBJECT, status=204)
def delete_object(call: Call) -> None:
    item = _locate(call, writing=True)
    item.shard.collection.delete(item.data["id"])


def _links(call: Call, beacons: list[Any]) -> tuple[Item, str, list[str]]:
    item = _locate(call, writing=True)
    if (prop := item.shard.cls.property(call.path["name"])).kind != "reference":
        raise InvalidInput(f"property {prop.name!r} is not a reference")
    return item, prop.field, [link_from(prop, beacon) for beacon in beacons]


@route("POST", *ITS_LINKS)
def add_reference(call: Call) -> None:
    item, field, links = _links(call, [call.json()])
    writes.change_links(item.shard, item.uuid, field, lambda old: old + links)


@route("PUT", *ITS_LINKS)
def replace_references(call: Call) -> None:
    item, field, links = _links(call, call.body(list[Any]))
    writes.change_links(item.shard, item.uuid, field, lambda _: links)


@route("DELETE", *ITS_LINKS, status=204)
def delete_reference(call: Call) -> None:
    item, field, links = _links(call, [call.json()])
    writes.change_links(item.shard, item.uuid, field, lambda old: [link for link in old if link not in links])


def _read_batch(given: list[Any], shape: Any) -> tuple[dict[int, Any], writes.Errors]:
    writes.require_batch_size(len(given))
    items, errors = {}, {}
    for at, each in enumerate(given):
        try:
            items[at] = parsed(each, shape, f"item {at}").incoming()
        except InvalidInput as error:
            errors[at] = str(error)
    return items, errors


def _result(error: str | None) -> Json:
    failure = {"status": "FAILED", "errors": {"error": [{"message": error}]}}
    return {"result": {"status": "SUCCESS"} if error is None else failure}


@route("POST", "/batch/objects")
def batch_objects(call: Call) -> list[Json]:
    given, moment = call.body(ObjectBatch).objects or [], writes.now()
    items, errors = _read_batch(given, Given)
    errors |= writes.write_batch(call.catalog, items)
    times = {"creationTimeUnix": moment, "lastUpdateTimeUnix": moment}
    echoes = {at: given[at] | times | {"class": class_name(item.cls), "id": item.id} for at, item in items.items()}
    return [echoes.get(at, {}) | _result(errors.get(at)) for at in range(len(given))]


@route("POST", "/batch/references")
def batch_references(call: Call) -> list[Json]:
    given = call.body(list[Json])
    items, errors = _read_batch(given, GivenLink)
    errors |= writes.link_batch(call.catalog, items)
    return [each | _result(errors.get(at)) for at, each in enumerate(given)]


@route("DELETE", "/batch/objects")
def batch_delete(call: Call) -> Json:
    given = call.settings(Deletion)
    shard = open_shard(call.catalog, _class(call, given.match.cls), call.query.get("tenant"), writing=True)
    uuids, status = reads.delete_many(shard, given.match.where, given.dry_run), "DRYRUN" if given.dry_run else "SUCCESS"
    results = {
        "matches": len(uuids),
        "limit": reads.MOST_DELETED,
        "successful": 0 if given.dry_run else len(uuids),
        "failed": 0,
        "objects": [{"id": key, "status": status} for key in uuids] if given.output == "verbose" else None,
    }
    return {"match": given.match, "output": given.output, "dryRun": given.dry_run, "results": results}
