"""Results, as messages."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np

from plait.errors import InvalidInput
from plait.server.weaviate.aggregates import Aggregation, metrics
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.classes import Class, Property
from plait.server.weaviate.definitions import CREATED, UPDATED
from plait.server.weaviate.grpc.messages import SINGLE, Message, pb
from plait.server.weaviate.reads import Item, Links, as_text
from plait.server.weaviate.values import rfc_3339
from plait.values import leaves

FIELDS = {
    "text": "text",
    "int": "int",
    "number": "number",
    "boolean": "bool",
    "date": "date",
    "uuid": "uuid",
    "blob": "blob",
}
KINDS = {str: "text", bool: "boolean", int: "int", float: "number", dict: "object"}
PACKED = {"int": "<i8", "number": "<f8"}
PHONE_FIELDS = {field.json_name: field.name for field in pb.properties_pb2.PhoneNumber.DESCRIPTOR.fields}

Wanted = list[tuple[Property, "Wanted | None"]]  # with what is wanted of each nested object; None for all of it


def _kind_of(values: list[Any]) -> str:
    """Of what the library stored in a nested object, which has no declared types."""
    kinds = {"date" if isinstance(value, date) else KINDS[type(value)] for value in values}
    return kinds.pop() if len(kinds) == 1 else "number" if kinds == {"int", "number"} else "text"


def _put_object(out: Message, prop: Property | None, value: Mapping[str, Any], wanted: Wanted | None) -> None:
    out.SetInParent()
    for name, own, inner in [(p.name, p, w) for p, w in wanted] if wanted else [(n, None, None) for n in value]:
        if value.get(name) is not None:
            put_value(out.fields[name], own or (prop and prop.nested.get(name)), value[name], inner)


def put_value(out: Message, prop: Property | None, value: Any, wanted: Wanted | None) -> None:
    if value is None:
        out.null_value = 0
    elif isinstance(value, list):
        _put_list(out.list_value, prop, list(leaves(value)), wanted)
    elif (kind := prop.kind if prop else _kind_of([value])) in FIELDS:
        setattr(out, f"{FIELDS[kind]}_value", rfc_3339(value) if kind == "date" else value)
    elif kind == "geoCoordinates":
        out.geo_value.latitude, out.geo_value.longitude = value.get("latitude", 0), value.get("longitude", 0)
    elif kind == "phoneNumber":
        parts = {PHONE_FIELDS[name]: part for name, part in value.items() if name in PHONE_FIELDS}
        out.phone_value.CopyFrom(pb.properties_pb2.PhoneNumber(**parts))
    else:
        _put_object(out.object_value, prop, value, wanted)


def _put_list(out: Message, prop: Property | None, values: list[Any], wanted: Wanted | None) -> None:
    kind = prop.kind if prop else _kind_of(values)
    holder = getattr(out, f"{FIELDS.get(kind, 'object')}_values", out.text_values)
    holder.SetInParent()
    if kind in PACKED:
        holder.values = np.array(values, PACKED[kind]).tobytes()
    elif kind in FIELDS:
        holder.values.extend(values if kind == "boolean" else map(rfc_3339 if kind == "date" else as_text, values))
    else:
        for value in values:
            _put_object(holder.values.add(), prop, value, wanted)


def _nested(prop: Property, name: str) -> Property:
    if name not in prop.nested:
        raise InvalidInput(f"property {prop.name!r} has no nested property {name[:100]!r}")
    return prop.nested[name]


def _wanted_within(prop: Property, request: Message) -> Wanted:
    objects = [(_nested(prop, each.prop_name), each) for each in request.object_properties]
    plain: Wanted = [(_nested(prop, name), None) for name in request.primitive_properties]
    return plain + [(inner, _wanted_within(inner, each)) for inner, each in objects]


def _targets(prop: Property, named: str) -> tuple[str, ...]:
    if not prop.targets or (named and named not in prop.targets):
        raise InvalidInput(f"property {prop.name!r} is not a reference to {named[:300] or 'anything'}")
    return (named,) if named else prop.targets


class Selection:
    """What is wanted of each object of one class. `properties` is None for all but references and blobs."""

    def __init__(self, catalog: Catalog, cls: Class, properties: Message, metadata: Message, links: Links) -> None:
        self._name, self._links = cls.name, links
        self._flags = {field.name for field, value in metadata.ListFields() if value}
        self._spaces = {cls.space(name) for name in metadata.vectors}
        self.wants_vectors = metadata.vector or bool(self._spaces)
        self._values: Wanted = [(prop, None) for prop in cls.values]
        self._references: dict[str, tuple[Property, dict[str, Selection]]] = {}
        if properties is None:
            return
        if not properties.return_all_nonref_properties:
            named = [cls.property(name) for name in properties.non_ref_properties]
            objects = [(cls.property(each.prop_name), each) for each in properties.object_properties]
            self._values = [(prop, None) for prop in named if prop.kind != "reference"]
            self._values += [(prop, _wanted_within(prop, each)) for prop, each in objects]
        for each in properties.ref_properties:
            prop = cls.property(each.reference_property)
            targets = _targets(prop, each.target_collection)
            inner = each.properties if each.HasField("properties") else None
            selections = {name: Selection(catalog, catalog.get(name), inner, each.metadata, links) for name in targets}
            self._references.setdefault(prop.name, (prop, {}))[1].update(selections)

    def fill(self, item: Item, properties: Message, metadata: Message) -> None:
        values, data = properties.non_ref_props, item.data
        properties.target_collection, fields = self._name, values.fields
        for prop, wanted in self._values:
            if prop.kind == "text" and type(value := data.get(prop.field)) is str:
                fields[prop.name].text_value = value
            else:
                put_value(fields[prop.name], prop, data.get(prop.field), wanted)
        values.SetInParent()
        self._fill_metadata(item, metadata)
        for prop, selections in self._references.values():
            properties.ref_props_requested = True
            if data.get(prop.field) is not None:  # links that were removed leave an empty list, as in Weaviate
                holder = properties.ref_props.add(prop_name=prop.name)
                for each in self._links.follow(item, prop, {n: own.wants_vectors for n, own in selections.items()}):
                    selections[each.shard.cls.name].fill(each, out := holder.properties.add(), out.metadata)

    def _fill_metadata(self, item: Item, out: Message) -> None:
        flags = self._flags
        out.id, out.id_as_bytes = item.uuid, bytes.fromhex(item.uuid.replace("-", ""))
        if "score" in flags:
            out.score, out.score_present = item.score, True
        if "distance" in flags and item.distance is not None:
            out.distance, out.distance_present = item.distance, True
        if "certainty" in flags and item.certainty is not None:
            out.certainty, out.certainty_present = item.certainty, True
        if "explain_score" in flags:
            out.explain_score, out.explain_score_present = item.explanation, True
        if "creation_time_unix" in flags:
            out.creation_time_unix, out.creation_time_unix_present = item.data.get(CREATED, 0), True
        if "last_update_time_unix" in flags:
            out.last_update_time_unix, out.last_update_time_unix_present = item.data.get(UPDATED, 0), True
        for name, vector in item.vectors.items():
            if name in self._spaces or ("vector" in flags and not self._spaces):
                if name:
                    out.vectors.add(name=name, vector_bytes=vector.tobytes(), type=SINGLE)
                else:
                    out.vector_bytes = vector.tobytes()


def fill_groups(reply: Message, selection: Selection, groups: dict[str, list[Item]]) -> None:
    for name, members in groups.items():
        distances = [member.distance or 0 for member in members]
        group = reply.group_by_results.add(
            name=name, number_of_objects=len(members), min_distance=min(distances), max_distance=max(distances)
        )
        for member in members:
            selection.fill(member, (result := group.objects.add()).properties, result.metadata)


def fill_aggregation(reply: Message, found: Aggregation, asked: list[tuple[Property, Message]]) -> None:
    if found.grouped_by:
        reply.grouped_results.SetInParent()
    for tally in found.tallies:
        out = reply.grouped_results.groups.add() if found.grouped_by else reply.single_result
        out.objects_count = tally.count
        if by := found.grouped_by:
            out.grouped_by.path.append(by.name)
            slot = by.kind if by.kind in ("int", "number", "boolean") else "text"
            setattr(out.grouped_by, slot, found.value_of(tally))
        for prop, request in asked:
            kind = {"uuid": "text"}.get(prop.kind, prop.kind)
            if (wanted := request.WhichOneof("aggregation")) != kind and {wanted, kind} != {"int", "number"}:
                raise InvalidInput(f"property {prop.name!r} is of type {prop.kind}, not {wanted}")
            values = metrics(prop, tally, request.text.top_occurences_limit)
            holder = getattr(out.aggregations.aggregations.add(property=prop.name), kind)
            _fill_metrics(holder, getattr(request, wanted), values)


def _fill_metrics(out: Message, request: Message, values: dict[str, Any]) -> None:
    out.SetInParent()
    for field, _ in request.ListFields():
        if field.name in ("top_occurences", "top_occurences_limit"):
            out.top_occurences.CopyFrom(type(out.top_occurences)(items=values["topOccurrences"]))
        elif field.name == "pointing_to":
            out.pointing_to.extend(values["pointingTo"])
        elif (value := values[field.json_name]) is not None:
            if isinstance(value, int) and not -(2**63) <= value < 2**63:
                raise InvalidInput(f"the {field.name} does not fit in 64 bits")
            setattr(out, field.name, value)
