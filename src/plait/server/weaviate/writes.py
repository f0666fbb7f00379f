"""Objects and references on their way into a class. What is acknowledged is on disk."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from plait.errors import Error, InvalidInput, NotFound, shown
from plait.intake import Edit
from plait.limits import MAX_BATCH_ITEMS
from plait.server.weaviate.auto_schema import class_to_write, covering
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.classes import Class
from plait.server.weaviate.definitions import CREATED, UPDATED
from plait.server.weaviate.ids import as_uuid
from plait.server.weaviate.tenants import Shard, open_shard
from plait.server.weaviate.values import checked, link
from plait.values import Object

Errors = dict[int, str]  # by position in a batch


class Incoming(msgspec.Struct):
    cls: str
    tenant: str | None
    id: str | None
    properties: Object
    vectors: dict[str, Any]  # "" names the class's only or unnamed vector
    times: tuple[int, int] | None = None  # of its creation and last update, for a copy from another server


class IncomingLink(msgspec.Struct):
    cls: str
    tenant: str | None
    id: str
    property: str
    target_class: str | None
    target_id: str


def now() -> int:
    return time.time_ns() // 10**6


def stored_fields(cls: Class, properties: Object) -> Object:
    """A property that was given as null is here as None."""
    fields = {}
    for name, value in properties.items():
        if value is None and name not in cls.properties:
            continue
        prop = cls.property(name)
        try:
            fields[prop.field] = None if value is None else checked(prop, value)
        except InvalidInput as error:
            raise InvalidInput(f"invalid {prop.kind} property {prop.name!r} on class {cls.name!r}: {error}") from None
    return fields


def _stored(fields: Object, created: int, updated: int) -> Object:
    return {**{name: value for name, value in fields.items() if value is not None}, CREATED: created, UPDATED: updated}


def _vectors(cls: Class, item: Incoming) -> dict[str, Any]:
    return {cls.space(name): vector for name, vector in item.vectors.items()}


def _shard_for(catalog: Catalog, name: str, tenant: str | None, items: Sequence[Incoming]) -> Shard:
    cls = open_shard(catalog, class_to_write(catalog, name), tenant, writing=True).cls
    return open_shard(catalog, covering(catalog, cls, (item.properties for item in items)), tenant, writing=True)


def write(catalog: Catalog, item: Incoming, how: str) -> tuple[Shard, str]:
    """`how` is "create", "replace" or "merge". Returns where the object is, and its stored id."""
    if how != "create":
        catalog.get(item.cls)
    shard = _shard_for(catalog, item.cls, item.tenant, [item])
    cls, (key,) = shard.cls, shard.stored_ids([as_uuid(item.id) if item.id else str(uuid.uuid4())])
    fields, vectors = stored_fields(cls, item.properties), _vectors(cls, item)
    if how == "replace":
        vectors = {name: None for name, space in cls.schema.vectors.items() if not space.embedder} | vectors

    def change(_: str, old: Object | None) -> Edit:
        if how == "create" and old is not None:
            raise InvalidInput(f"id '{key}' already exists")
        if how != "create" and old is None:
            raise NotFound(f"no object with id '{key}'")
        new = _merged(cls, old, fields) if old and how == "merge" else fields
        moment = now()
        return Edit(_stored(new, (old or {}).get(CREATED, moment), moment), vectors)

    shard.collection.edit([key], change)
    return shard, key


def _merged(cls: Class, old: Object, fields: Object) -> Object:
    """References are added to, where other properties are replaced."""
    links = [prop.field for prop in cls.properties.values() if prop.kind == "reference" and fields.get(prop.field)]
    return old | fields | {name: [*(old.get(name) or ()), *fields[name]] for name in links}


def change_links(shard: Shard, key: str, field: str, change: Callable[[list[str]], list[str]]) -> None:
    def changed(_: str, old: Object | None) -> Object:
        if old is None:
            raise NotFound(f"no object with id '{key}'")
        return old | {field: change(old.get(field) or []), UPDATED: now()}

    shard.collection.edit(shard.stored_ids([key]), changed)


def require_batch_size(count: int) -> None:
    if count > MAX_BATCH_ITEMS:
        raise InvalidInput(f"the batch has {count:,} items, and the limit is {MAX_BATCH_ITEMS:,}")


def _by_shard[T: (Incoming, IncomingLink)](
    catalog: Catalog, items: dict[int, T], store: Callable[[Catalog, dict[int, T], Errors], None]
) -> Errors:
    groups, errors = defaultdict[tuple[str, str | None], dict[int, T]](dict), Errors()
    for at, item in items.items():
        groups[item.cls, item.tenant][at] = item
    for group in groups.values():
        try:
            store(catalog, group, errors)
        except Error as error:
            errors |= {at: str(error) for at in group if at not in errors}
    return errors


def write_batch(catalog: Catalog, items: dict[int, Incoming]) -> Errors:
    """Each object replaces any with its id, and succeeds or fails by itself. One with no id is given one."""
    return _by_shard(catalog, items, _write_objects)


def _write_objects(catalog: Catalog, items: dict[int, Incoming], errors: Errors) -> None:
    first, moment, ready = next(iter(items.values())), now(), []
    shard = _shard_for(catalog, first.cls, first.tenant, list(items.values()))
    for at, item in items.items():
        try:
            item.id = as_uuid(item.id) if item.id else str(uuid.uuid4())
            data = _stored(stored_fields(shard.cls, item.properties), *(item.times or (moment, moment)))
            ready.append((at, {"id": item.id, **data}, _vectors(shard.cls, item)))
        except InvalidInput as error:
            errors[at] = str(error)
    for (_, data, _), key in zip(ready, shard.stored_ids([data["id"] for _, data, _ in ready]), strict=True):
        data["id"] = key
    _add_what_fits(shard, ready, errors)


def _add_what_fits(shard: Shard, ready: list[tuple[int, Object, dict[str, Any]]], errors: Errors) -> None:
    """The library stores all or nothing, so a refused batch is halved until the bad objects stand alone."""
    try:
        shard.collection.add([data for _, data, _ in ready], [vectors for _, _, vectors in ready], progress=False)
    except Error as error:
        if len(ready) == 1 or not isinstance(error, InvalidInput):
            errors |= {at: str(error) for at, _, _ in ready}
        else:
            for half in (ready[: len(ready) // 2], ready[len(ready) // 2 :]):
                _add_what_fits(shard, half, errors)


def link_batch(catalog: Catalog, items: dict[int, IncomingLink]) -> Errors:
    return _by_shard(catalog, items, _write_links)


def _write_links(catalog: Catalog, items: dict[int, IncomingLink], errors: Errors) -> None:
    first, additions = next(iter(items.values())), defaultdict[str, list[tuple[int, str, str]]](list)
    shard = open_shard(catalog, catalog.get(first.cls), first.tenant, writing=True)
    for at, item in items.items():
        try:
            prop = shard.cls.property(item.property)
            stored = link(prop, item.target_class, item.target_id)
            additions[shard.stored_ids([as_uuid(item.id)])[0]].append((at, prop.field, stored))
        except InvalidInput as error:
            errors[at] = str(error)

    def extended(key: str, old: Object | None) -> Object | None:
        if old is None:
            return None
        for _, field, stored in additions[key]:
            old[field] = old.get(field) or []
            old[field].append(stored)
        return old | {UPDATED: now()}

    for key in additions.keys() - shard.collection.edit(additions.keys(), extended):
        errors |= {at: f"no object with id {shown(key)}" for at, _, _ in additions[key]}
