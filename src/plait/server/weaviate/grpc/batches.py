"""Batch messages, as writes."""

from collections.abc import Sequence
from typing import Any

from plait.errors import InvalidInput, unsupported
from plait.server.weaviate import writes
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.grpc.messages import Message, unpacked, vector_in
from plait.server.weaviate.values import BEACON
from plait.values import Object


def _plain(value: Message) -> Any:
    """Protobuf's own conversion refuses NaN without saying which object holds it."""
    kind = value.WhichOneof("kind")
    if kind == "struct_value":
        return {name: _plain(inner) for name, inner in value.struct_value.fields.items()}
    if kind == "list_value":
        return list(map(_plain, value.list_value.values))
    return None if kind in (None, "null_value") else getattr(value, kind)


def _properties(message: Message) -> Object:
    found: Object = {}
    for field, given in message.ListFields():
        match field.name:
            case "non_ref_properties":
                found |= {name: _plain(value) for name, value in given.fields.items()}
            case "empty_list_props":
                found |= {name: [] for name in given}
            case "number_array_properties":
                found |= {e.prop_name: unpacked(e.values_bytes, "<f8").tolist() or list(e.values) for e in given}
            case "object_properties":
                found |= {each.prop_name: _properties(each.value) for each in given}
            case "object_array_properties":
                found |= {each.prop_name: list(map(_properties, each.values)) for each in given}
            case "single_target_ref_props" | "multi_target_ref_props":
                for each in given:
                    owner = f"{each.target_collection}/" if "multi" in field.name else ""
                    found.setdefault(each.prop_name, []).extend({"beacon": BEACON + owner + key} for key in each.uuids)
            case _:
                found |= {each.prop_name: list(each.values) for each in given}
    return found


def _incoming(message: Message) -> writes.Incoming:
    vectors: dict[str, Any] = {each.name: vector_in(each) for each in message.vectors}
    if any(vector.ndim > 1 for vector in vectors.values()):
        raise unsupported("multi-vector (ColBERT) embeddings")
    if message.vector_bytes or message.vector:
        vectors[""] = unpacked(message.vector_bytes) if message.vector_bytes else list(message.vector)
    return writes.Incoming(
        message.collection, message.tenant or None, message.uuid, _properties(message.properties), vectors
    )


def write_objects(catalog: Catalog, messages: Sequence[Message]) -> writes.Errors:
    writes.require_batch_size(len(messages))
    items, errors = {}, {}
    for at, message in enumerate(messages):
        try:
            items[at] = _incoming(message)
        except InvalidInput as error:
            errors[at] = str(error)
    return errors | writes.write_batch(catalog, items)


def write_links(catalog: Catalog, messages: Sequence[Message]) -> writes.Errors:
    writes.require_batch_size(len(messages))
    links = (
        writes.IncomingLink(m.from_collection, m.tenant or None, m.from_uuid, m.name, m.to_collection, m.to_uuid)
        for m in messages
    )
    return writes.link_batch(catalog, dict(enumerate(links)))


def beacon_of(link: Message) -> str:
    """How a stream names a reference."""
    return f"{BEACON}{link.from_collection}/{link.from_uuid}/{link.name}"
