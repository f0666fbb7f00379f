"""Tenants, and the collection that a request is about.

Each tenant is a collection named "Class/tenant", made at its first write. Until then it reads from the
class's own collection, which stays empty.
"""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from plait.collection import Collection
from plait.errors import Error, InvalidInput, shown, unknown, unsupported
from plait.filters.expression import F, Filter
from plait.schema import Schema
from plait.server.weaviate.catalog import Catalog, notes_of
from plait.server.weaviate.classes import Class
from plait.server.weaviate.definitions import CREATED, UPDATED

TENANT_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
HOT, COLD = "HOT", "COLD"
STATUSES = {"HOT": HOT, "ACTIVE": HOT, "COLD": COLD, "INACTIVE": COLD}


class Shard(NamedTuple):
    catalog: Catalog
    cls: Class
    tenant: str | None
    collection: Collection

    @property
    def name(self) -> str:
        return self.tenant or self.cls.name

    def stored_ids(self, uuids: list[str]) -> list[str]:
        return self.catalog.ids.stored(self.collection, uuids)

    def linked(self, name: str) -> Shard | None:
        """Where this shard's references to a class lead."""
        if (cls := self.catalog.find(name)) is None:
            return None
        if cls.has_tenants and not (self.tenant and status_of(self.catalog, cls, self.tenant)):
            return None
        return open_shard(self.catalog, cls, self.tenant if cls.has_tenants else None)


def _key(cls: Class, tenant: str = "") -> str:
    if not cls.has_tenants:
        raise InvalidInput(f"multi-tenancy is not enabled for class {cls.name!r}")
    return f"{notes_of(cls.name)}tenants/{tenant}"


def _checked(tenant: object) -> str:
    if not (isinstance(tenant, str) and TENANT_NAME.fullmatch(tenant)):
        raise InvalidInput(f"a tenant's name is 1 to 64 letters, digits, underscores and hyphens, not {shown(tenant)}")
    return tenant


def tenants_of(catalog: Catalog, cls: Class) -> dict[str, str]:
    return {key.rpartition("/")[2]: status for key, status in catalog.db.notes.starting(_key(cls)).items()}


def status_of(catalog: Catalog, cls: Class, tenant: str) -> str | None:
    return catalog.db.notes.get(_key(cls, tenant)) if TENANT_NAME.fullmatch(tenant) else None


def set_tenants(catalog: Catalog, cls: Class, statuses: Mapping[str, str]) -> None:
    for status in set(statuses.values()) - STATUSES.keys():
        is_offload = status in ("FROZEN", "OFFLOADED")
        raise unsupported("offloading tenants") if is_offload else InvalidInput(unknown("status", status, STATUSES))
    catalog.db.notes.update({_key(cls, _checked(name)): STATUSES[status] for name, status in statuses.items()})


def remove_tenants(catalog: Catalog, cls: Class, names: Iterable[str]) -> None:
    """Their objects go first, so that a tenant made again with the same name never finds them."""
    tenants = [name for name in names if TENANT_NAME.fullmatch(name)]
    keys = [key for name in tenants for key in (_key(cls, name), _frozen_key(cls, name))]

    def drop_objects() -> None:
        for name in {f"{cls.collection.name}/{tenant}" for tenant in tenants}.intersection(catalog.db.names()):
            catalog.drop_collection(name)

    drop_objects()
    catalog.db.notes.update(dict.fromkeys(keys))
    drop_objects()  # a write may have come in between; one that comes later sees that its tenant has gone


def _frozen_key(cls: Class, shard: str) -> str:
    return f"{notes_of(cls.name)}read-only/{shard}"


def is_read_only(catalog: Catalog, cls: Class, shard: str) -> bool:
    return bool(catalog.db.notes.get(_frozen_key(cls, shard)))


def set_read_only(catalog: Catalog, cls: Class, shard: str, read_only: bool) -> None:
    catalog.db.notes.update({_frozen_key(cls, shard): read_only or None})


def open_shard(catalog: Catalog, cls: Class, tenant: str | None, writing: bool = False) -> Shard:
    if cls.has_tenants != bool(tenant):
        state = "enabled, but request was without" if cls.has_tenants else "disabled, but request was with"
        raise InvalidInput(f"class {cls.name} has multi-tenancy {state} tenant")
    if writing:
        cls.require_own()
        if is_read_only(catalog, cls, tenant or cls.name):
            raise InvalidInput(f"the shard {shown(tenant or cls.name)} is read-only")
    if not tenant:
        return Shard(catalog, cls, None, cls.collection)
    _require_active(catalog, cls, _checked(tenant), writing)
    name = f"{cls.collection.name}/{tenant}"
    if (collection := catalog.db.find(name)) is None and writing:
        collection = catalog.db.create_from(name, cls.schema, exist_ok=True)
        if not status_of(catalog, cls, tenant):  # it was removed meanwhile
            catalog.drop_collection(name)
            raise InvalidInput(f'tenant not found: "{tenant}"')
    if collection is not None and collection.schema.notes != cls.schema.notes:
        collection.alter(partial(_following, cls))  # a class's changes reach each tenant at its next use
    return Shard(catalog, cls, tenant, cls.collection if collection is None else collection)


def _following(cls: Class, own: Schema) -> Schema:
    """The class's schema, but for a tenant's embedders: each collection is embedded again by itself."""
    spaces = dict((schema := cls.collection.schema).vectors)
    for name in spaces.keys() & own.vectors.keys():
        spaces[name] = replace(spaces[name], embedder=own.vectors[name].embedder, width=None)
    return replace(schema, vectors=spaces)


def _require_active(catalog: Catalog, cls: Class, tenant: str, writing: bool) -> None:
    status, tenancy = status_of(catalog, cls, tenant), cls.definition.multi_tenancy_config
    if status is None and not (writing and tenancy.auto_tenant_creation):
        raise InvalidInput(f'tenant not found: "{tenant}"')
    if status == COLD and not tenancy.auto_tenant_activation:
        raise InvalidInput(f"tenant not active: '{tenant}'")
    if status != HOT:
        set_tenants(catalog, cls, {tenant: HOT})


def shards_of(catalog: Catalog, cls: Class) -> list[Shard]:
    """The active ones, as they are: nothing is made or woken."""
    if not cls.has_tenants:
        return [Shard(catalog, cls, None, cls.collection)]
    active = [name for name, status in tenants_of(catalog, cls).items() if status == HOT]
    found = {name: catalog.db.find(f"{cls.collection.name}/{name}") for name in active}
    return [Shard(catalog, cls, name, cls.collection if own is None else own) for name, own in found.items()]


def expired(cls: Class) -> Filter | None:
    """The objects whose time to live is over, if the class sets one."""
    if not ((expiry := cls.definition.object_ttl_config) and expiry.enabled):
        return None
    cutoff = int(time.time()) - expiry.default_ttl
    if expiry.delete_on in (CREATED, UPDATED):
        return F(expiry.delete_on) < 1000 * cutoff
    return F(expiry.delete_on) < datetime.fromtimestamp(0, UTC) + timedelta(seconds=cutoff)


def delete_expired(catalog: Catalog) -> None:
    """A class or tenant that fails is logged, and left for the next time."""
    with _logging_failure("the database"):
        for name in catalog.collection_names():
            with _logging_failure(name):
                if (cls := catalog.find(name)) and (where := expired(cls)) is not None:
                    _delete_from_shards(catalog, cls, where)


def _delete_from_shards(catalog: Catalog, cls: Class, where: Filter) -> None:
    for shard in shards_of(catalog, cls):
        with _logging_failure(shard.collection.name):
            if len(shard.collection) and not is_read_only(catalog, cls, shard.name):
                open_shard(catalog, cls, shard.tenant).collection.delete(where=where)


@contextmanager
def _logging_failure(place: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        logging.getLogger("plait").warning("plait: expired objects of %s could not be deleted yet: %s", place, error)
