"""Search messages, as queries."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from plait.errors import InvalidInput, shown, unsupported
from plait.limits import MAX_FILTER_DEPTH
from plait.search.boosts import Boost
from plait.server.weaviate import queries
from plait.server.weaviate.grpc.messages import Message, optional, pb, unpacked, vector_in
from plait.server.weaviate.tenants import Shard
from plait.server.weaviate.tuning import Json
from plait.server.weaviate.where import ANY_TARGET, filter_for

OPERATORS = {
    number: name.removeprefix("OPERATOR_").title().replace("_", "")
    for name, number in pb.base_pb2.Filters.Operator.items()
}
COMBINATIONS: dict[int, Any] = {1: "sum", 3: "average", 4: "relativeScore", 5: "manualWeights"}
KEYWORD_OPERATORS: dict[int, Any] = {2: "And", 3: "AndCross"}
CURVES, DAMPINGS = {1: "gauss", 2: "linear"}, {1: "log1p", 2: "sqrt"}
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
REFUSED = {
    "generative": "generative search",
    "rerank": "reranker modules",
    "vector_index_params": "vector index parameters: there is nothing to tune",
    "vector_index_params_for_targets": "vector index parameters: there is nothing to tune",
    **{f"near_{medium}": f"near_{medium}" for medium in ("image", "audio", "video", "depth", "thermal", "imu")},
}


def where_of(message: Message, depth: int = 0) -> Json:
    """In the JSON form."""
    if depth > MAX_FILTER_DEPTH:
        raise InvalidInput(f"a filter can be nested {MAX_FILTER_DEPTH} deep")
    where = {"operator": OPERATORS.get(message.operator), "operands": [where_of(f, depth + 1) for f in message.filters]}
    if (kind := message.WhichOneof("test_value")) is None:
        return where
    value = getattr(message, kind)
    if kind == "value_geo":
        value = {
            "geoCoordinates": {"latitude": value.latitude, "longitude": value.longitude},
            "distance": {"max": value.distance},
        }
    return where | {
        "path": list(message.on) or _path(message.target),
        "value": list(value.values) if "array" in kind else value,
    }


def _path(target: Message) -> list[str]:
    path = []
    while (kind := target.WhichOneof("target")) in ("single_target", "multi_target"):
        step = getattr(target, kind)
        path += [step.on, step.target_collection if kind == "multi_target" else ANY_TARGET]
        target = step.target
    return [*path, target.count.on if kind == "count" else target.property]


def _aim(message: Message) -> Json:
    if not message.HasField("targets"):
        return {"target_vectors": list(message.target_vectors)}
    given, weights = message.targets, dict[str, Any]()
    for each in given.weights_for_targets:
        weights.setdefault(each.target, []).append(each.weight)
    method = COMBINATIONS.get(given.combination, "minimum")
    return {"targets": queries.Targets(list(given.target_vectors), method, weights)}


def _near(message: Message) -> Json:
    return _aim(message) | {name: optional(message, name) for name in ("certainty", "distance")}


def _one_vector(message: Message) -> Any:
    if message.vectors:
        if (vector := vector_in(message.vectors[0])).ndim > 1:
            raise unsupported("multi-vector (ColBERT) queries")
        return vector
    return unpacked(message.vector_bytes) if message.vector_bytes else list(message.vector) or None


def _near_vector(message: Message) -> queries.NearVector:
    per_target = {name: [unpacked(data)] for name, data in message.vector_per_target.items()}
    for each in message.vector_for_targets:
        for given in [vector_in(own) for own in each.vectors] or [unpacked(each.vector_bytes)]:
            per_target.setdefault(each.name, []).extend(given if given.ndim > 1 else [given])
    return queries.NearVector(vector=_one_vector(message), vector_per_target=per_target, **_near(message))


def _move(message: Message) -> queries.Move | None:
    return message and queries.Move(
        message.force, list(message.concepts), [queries.NearObject(id=key) for key in message.uuids]
    )


def _near_text(message: Message) -> queries.NearText:
    to, away = (_move(optional(message, name)) for name in ("move_to", "move_away"))
    return queries.NearText(concepts=list(message.query), move_to=to, move_away_from=away, **_near(message))


def _near_object(message: Message) -> queries.NearObject:
    return queries.NearObject(id=message.id, **_near(message))


def _operator(message: Message) -> queries.Operator:
    return queries.Operator(KEYWORD_OPERATORS.get(message.operator, "Or"), message.minimum_or_tokens_match)


def _bm25(message: Message) -> queries.Bm25:
    return queries.Bm25(message.query, list(message.properties), _operator(message.search_operator))


def _hybrid(message: Message) -> queries.Hybrid:
    near_vector, near_text = optional(message, "near_vector"), optional(message, "near_text")
    alpha = optional(message, "alpha_param") if message.use_alpha_param else message.alpha
    return queries.Hybrid(
        query=message.query,
        **({} if alpha is None else {"alpha": round(alpha, 7)}),  # 0.4, and not the 32-bit float nearest to it
        vector=_one_vector(message),
        properties=list(message.properties),
        fusion_type="rankedFusion" if message.fusion_type == message.FUSION_TYPE_RANKED else "relativeScoreFusion",
        max_vector_distance=optional(message, "vector_distance"),
        bm25_search_operator=_operator(message.bm25_search_operator),
        searches=queries.Searches(near_vector and _near_vector(near_vector), near_text and _near_text(near_text)),
        **_aim(message),
    )


SHARED: dict[str, tuple[str, Callable[[Message], Any]]] = {
    "filters": ("where", where_of),
    "bm25_search": ("bm25", _bm25),
    "hybrid_search": ("hybrid", _hybrid),
    "hybrid": ("hybrid", _hybrid),
    "near_vector": ("near_vector", _near_vector),
    "near_object": ("near_object", _near_object),
    "near_text": ("near_text", _near_text),
}


def _search(given: Json) -> Json:
    for name in given.keys() & REFUSED.keys():
        raise unsupported(REFUSED[name])
    return {SHARED[name][0]: SHARED[name][1](given[name]) for name in given.keys() & SHARED.keys()}


def get_query(shard: Shard, message: Message, default_limit: int) -> tuple[queries.Get, Json]:
    """With the options of the library's `Page` that only gRPC can ask for."""
    given = {field.name: value for field, value in message.ListFields()}
    query = queries.Get(
        limit=message.limit or None,
        offset=message.offset,
        after=message.after,
        autocut=message.autocut,
        **_search(given),
    )
    query.sort = [queries.Sort(list(each.path), "asc" if each.ascending else "desc") for each in message.sort_by]
    if group := given.get("group_by"):
        query.group_by = queries.GroupBy(list(group.path), group.number_of_groups, group.objects_per_group)
    options = _boosts(shard, given["boost"]) if "boost" in given else {}
    for name in given.keys() & ("hybrid_search", "near_vector", "near_object", "near_text"):
        if given[name].HasField("selection"):
            mmr, depth = given[name].selection.mmr, query.offset + (query.limit or default_limit)
            options = {"rerank_depth": max(depth, mmr.limit)} | options | {"diversity": 1 - mmr.balance}
            query.limit = mmr.limit or query.limit
    return query, options


def aggregate_query(message: Message) -> queries.Aggregate:
    given = {field.name: value for field, value in message.ListFields()}
    by = message.group_by.property or None
    return queries.Aggregate(
        group_by=by, limit=given.get("limit"), object_limit=given.get("object_limit"), **_search(given)
    )


def _boosts(shard: Shard, message: Message) -> Json:
    options = {"boost_weight": optional(message, "weight"), "rerank_depth": message.depth or None}
    boosts = [_boost(shard, condition) for condition in message.conditions]
    return {"boost": boosts} | {name: value for name, value in options.items() if value is not None}


def _boost(shard: Shard, condition: Message) -> Boost:
    kind, weight = condition.WhichOneof("condition") or "filter", condition.weight or 1
    given = getattr(condition, kind)
    if kind == "filter":
        return Boost.where(filter_for(shard, where_of(given)), weight=weight)
    field = shard.cls.property(given.property).field
    if kind == "property_value":
        return Boost.high(field, damping=DAMPINGS.get(given.modifier, "none"), weight=weight)
    origin, scale, offset = given.origin, given.scale, given.offset
    if kind == "time_decay":
        origin, scale, offset = _moment(origin), _duration(scale), _duration(offset or "0s")
    curve = CURVES.get(given.curve, "exponential")
    return Boost.near(field, origin, scale, offset=offset, curve=curve, decay=given.decay_value or 0.5, weight=weight)


def _moment(text: str) -> datetime:
    try:
        return datetime.now(UTC) if text in ("", "now") else datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(f"a decay's origin must be 'now' or a date, not {shown(text)}") from None


def _duration(text: str) -> timedelta:
    part = r"(\d{1,8}(?:\.\d{1,9})?)(ms|[smhd])"
    if not re.fullmatch(f"(?:{part}){{1,5}}", text):
        raise InvalidInput(f"{shown(text)} is not a duration such as 7d or 1h30m")
    return timedelta(seconds=sum(float(count) * SECONDS[unit] for count, unit in re.findall(part, text)))
