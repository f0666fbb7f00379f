"""The calls of `weaviate.v1.Weaviate`."""

import time
from collections.abc import Iterator

from plait.server.weaviate import reads, tenants
from plait.server.weaviate.aggregates import aggregate
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.grpc import batches, replies, requests
from plait.server.weaviate.grpc.messages import Message, optional, pb
from plait.server.weaviate.tenants import Shard, open_shard
from plait.server.weaviate.writes import Errors

DEFAULT_LIMIT = 10
STREAM_BATCH = 1000  # objects that a streaming client is asked to send at a time


def _shard(catalog: Catalog, request: Message, writing: bool = False) -> Shard:
    return open_shard(catalog, catalog.get(request.collection), request.tenant, writing)


def search(catalog: Catalog, request: Message) -> Message:
    started, shard, reply = time.perf_counter(), _shard(catalog, request), pb.search_get_pb2.SearchReply()
    limit, metadata = catalog.settings.default_limit or DEFAULT_LIMIT, request.metadata
    query, options = requests.get_query(shard, request, limit)
    selection = replies.Selection(catalog, shard.cls, optional(request, "properties"), metadata, reads.Links())
    items = reads.get(
        shard, query, limit, with_vectors=selection.wants_vectors, explain=metadata.explain_score, **options
    )
    if query.group_by:
        replies.fill_groups(reply, selection, reads.groups_of(items))
    else:
        for item in items:
            selection.fill(item, (result := reply.results.add()).properties, result.metadata)
    reply.took = time.perf_counter() - started
    if metadata.query_profile:
        profile = reply.query_profile.shards.add(name=shard.name, node=catalog.settings.node_name)
        kinds = ["keyword"] * bool(query.bm25 or query.hybrid) + ["vector"] * bool(query.near or query.hybrid)
        for kind in kinds or ["object"]:
            profile.searches[kind].details["total_took"] = f"{1000 * reply.took:.3f}ms"
    return reply


def aggregation(catalog: Catalog, request: Message) -> Message:
    shard, reply = _shard(catalog, request), pb.aggregate_pb2.AggregateReply()
    asked = [(shard.cls.property(each.property), each) for each in request.aggregations]
    replies.fill_aggregation(reply, aggregate(shard, requests.aggregate_query(request), [p for p, _ in asked]), asked)
    return reply


def _listed(errors: Errors) -> list[dict[str, object]]:
    return [{"index": at, "error": error} for at, error in sorted(errors.items())]


def batch_objects(catalog: Catalog, request: Message) -> Message:
    return pb.batch_pb2.BatchObjectsReply(errors=_listed(batches.write_objects(catalog, request.objects)))


def batch_references(catalog: Catalog, request: Message) -> Message:
    return pb.batch_pb2.BatchReferencesReply(errors=_listed(batches.write_links(catalog, request.references)))


def batch_delete(catalog: Catalog, request: Message) -> Message:
    where = requests.where_of(request.filters) if request.HasField("filters") else None
    uuids = reads.delete_many(_shard(catalog, request, writing=True), where, request.dry_run)
    objects = [{"uuid": bytes.fromhex(key.replace("-", "")), "successful": True} for key in uuids if request.verbose]
    return pb.batch_delete_pb2.BatchDeleteReply(matches=len(uuids), successful=len(uuids), objects=objects)


def tenants_get(catalog: Catalog, request: Message) -> Message:
    cls = catalog.get(request.collection)
    if request.HasField("names"):
        found = {name: status for name in request.names.values if (status := tenants.status_of(catalog, cls, name))}
    else:
        found = tenants.tenants_of(catalog, cls)
    listed = [{"name": name, "activity_status": f"TENANT_ACTIVITY_STATUS_{status}"} for name, status in found.items()]
    return pb.tenants_pb2.TenantsGetReply(tenants=listed)


def batch_stream(catalog: Catalog, stream: Iterator[Message]) -> Iterator[Message]:
    """An acknowledgement lets the client prepare its next batch. A success is sent once the write is on disk."""
    reply = pb.batch_pb2.BatchStreamReply
    for request in stream:
        if request.HasField("start"):
            yield reply(started={})
            yield reply(backoff={"batch_size": STREAM_BATCH})
        elif request.HasField("data"):
            objects, links = request.data.objects.values, request.data.references.values
            names = {"uuid": [each.uuid for each in objects], "beacon": list(map(batches.beacon_of, links))}
            yield reply(acks={"uuids": names["uuid"], "beacons": names["beacon"]})
            failures = {"uuid": batches.write_objects(catalog, objects), "beacon": batches.write_links(catalog, links)}
            outcomes = [(kind, name, failures[kind].get(at)) for kind in names for at, name in enumerate(names[kind])]
            errors = [{kind: name, "error": error} for kind, name, error in outcomes if error]
            successes = [{kind: name} for kind, name, error in outcomes if not error]
            yield reply(results={"errors": errors, "successes": successes})
        else:
            return
