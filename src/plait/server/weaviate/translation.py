"""A query in Weaviate's terms becomes the library's request."""

from typing import Any

import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown, unsupported
from plait.filters.expression import F, Filter, combine
from plait.search.request import Near, Page, Request, Target, Words
from plait.server.weaviate import queries
from plait.server.weaviate.definitions import CREATED, UPDATED
from plait.server.weaviate.ids import as_uuid
from plait.server.weaviate.queries import listed
from plait.server.weaviate.tenants import Shard, expired
from plait.server.weaviate.values import read_beacon
from plait.server.weaviate.where import filter_for

FUSIONS = {"rankedFusion": "ranked", "relativeScoreFusion": "relative"}
COMBINATIONS = {"manualWeights": "sum", "relativeScore": "relative"}
OPERATORS = {"And": "and", "AndCross": "and-cross"}


def where_for(shard: Shard, query: queries.Search, *more: Filter) -> Filter | None:
    parts = [*more] if query.where is None else [filter_for(shard, query.where), *more]
    if (expiry := shard.cls.definition.object_ttl_config) and expiry.filter_expired_objects:
        parts += [] if (old := expired(shard.cls)) is None else [~old]
    return None if not parts else parts[0] if len(parts) == 1 else combine("and", parts)


def get_request(shard: Shard, query: queries.Get, default_limit: int, **options: Any) -> Request:
    """`options` are further fields of the library's `Page`."""
    limit, narrowing = default_limit if query.limit is None else query.limit, []
    if query.after:
        if query.sort or query.offset or query.near or query.bm25 or query.hybrid:
            raise InvalidInput("after is a cursor in the order of ids, so it takes no sort, offset or search")
        narrowing.append(F("id") > shard.stored_ids([as_uuid(query.after)])[0])
    if query.sort:
        options["sort"] = [_sort_key(shard, each) for each in listed(query.sort)]
    if group := query.group_by:
        field = _one_property(shard, group.path, "grouping")
        narrowing.append(~F(field).is_null())
        limit, options = group.groups, options | {"group_by": field, "group_size": group.objects_per_group}
    where = where_for(shard, query, *narrowing)
    return search_request(shard, query, Page(limit, query.offset, where, query.autocut or None, **options))


def search_request(shard: Shard, query: queries.Search, page: Page) -> Request:
    if sum(map(bool, (query.bm25, query.hybrid, query.near_vector, query.near_object, query.near_text))) > 1:
        raise InvalidInput("a query takes only one of bm25, hybrid, nearVector, nearObject and nearText")
    if query.near_text and not any(space.embedder for space in shard.cls.schema.vectors.values()):
        raise InvalidInput(
            "this class has no vectorizer, and so no embedder for nearText; make the class again with one, "
            "or on a server started with DEFAULT_VECTORIZER_MODULE=text2vec-transformers"
        )
    if bm25 := query.bm25:
        return Request(page, _words(shard, bm25.query, bm25.properties, bm25.search_operator))
    if hybrid := query.hybrid:
        words = _words(shard, hybrid.query, hybrid.properties, hybrid.bm25_search_operator)
        return Request(page, words, _hybrid_near(shard, hybrid), hybrid.alpha, FUSIONS[hybrid.fusion_type])
    return Request(page, near=_near(shard, query.near, query.near) if query.near else None)


def _one_property(shard: Shard, path: str | list[str], purpose: str) -> str:
    if len(steps := listed(path)) != 1:
        raise unsupported(f"{purpose} by a path of {len(steps)} steps, such as through a reference")
    return shard.cls.property(steps[0]).field


def _sort_key(shard: Shard, sort: queries.Sort) -> str:
    own = {"id": "id", "_id": "id", CREATED: CREATED, UPDATED: UPDATED}.get("/".join(listed(sort.path)))
    return "-" * (sort.order == "desc") + (own or _one_property(shard, sort.path, "sorting"))


def _words(shard: Shard, text: str, properties: Any, operator: queries.Operator | None) -> Words:
    fields = []
    for name, caret, boost in (item.partition("^") for item in listed(properties)):
        if not (prop := shard.cls.property(name)).searchable:
            raise InvalidInput(f"property {prop.name!r} is not searchable text")
        fields.append(prop.field + caret + boost)
    least = operator.minimum_or_tokens_match if operator and operator.minimum_or_tokens_match > 1 else "or"
    return Words(text, tuple(fields) or None, OPERATORS.get(operator.operator, least) if operator else "or")


def _hybrid_near(shard: Shard, hybrid: queries.Hybrid) -> Near:
    given = [own for each in listed(hybrid.searches) for own in (each.near_vector, each.near_text) if own]
    if hybrid.vector is not None and len(listed(hybrid.vector)):
        given.append(queries.NearVector(vector=hybrid.vector))
    if len(given) > 1:
        raise InvalidInput("a hybrid search takes only one of vector, nearVector and nearText")
    side = given[0] if given else queries.NearText(concepts=hybrid.query)
    near = _near(shard, side, hybrid if hybrid.targets or hybrid.target_vectors else side)
    if hybrid.max_vector_distance is None:
        near.bounds_words = False
    elif near.max_distance is None:
        near.max_distance = checks.number("maxVectorDistance", hybrid.max_vector_distance)
    else:
        raise InvalidInput("a hybrid search takes maxVectorDistance or its own search's threshold, not both")
    return near


def _near(shard: Shard, given: queries.Near, aimed: queries.Aimed) -> Near:
    chosen = aimed.targets or queries.Targets()
    per_target = given.vector_per_target if isinstance(given, queries.NearVector) else {}
    names = dict.fromkeys(listed(chosen.target_vectors or aimed.target_vectors) or per_target or [""])
    weighted, targets = chosen.combination_method in COMBINATIONS, []
    if isinstance(given, queries.NearVector) and given.vector is not None and names.keys() <= per_target.keys():
        raise InvalidInput("nearVector takes vector or vectorPerTarget, not both")
    if chosen.weights and not weighted:
        raise InvalidInput(f"weights go with manualWeights or relativeScore, not {chosen.combination_method}")
    for name in (chosen.weights.keys() | per_target.keys()) - names.keys():
        raise InvalidInput(f"there is a weight or a vector for {shown(name)}, which is not among the targets")
    for name in names:
        own = _several(per_target[name]) if name in per_target else [_query(shard, given, name)]
        weights = listed(chosen.weights.get(name, 1)) if weighted else [1]
        if len(weights) not in (1, len(own)):
            raise InvalidInput(f"target {shown(name)} has {len(own)} vectors but {len(weights)} weights")
        space = shard.cls.space(name) if name else None
        targets += [Target(query, space, weights[at % len(weights)]) for at, query in enumerate(own)]
    exact = bool(flat := shard.cls.exact_spaces) and all(shard.cls.space(each.space) in flat for each in targets)
    method = COMBINATIONS.get(chosen.combination_method, chosen.combination_method)
    return Near(targets, exact, _threshold(shard, given, targets), method)


def _several(vectors: Any) -> list[Any]:
    is_list = isinstance(vectors, list) and vectors and isinstance(vectors[0], list | np.ndarray)
    return [_numbers(vector) for vector in (vectors if is_list else [vectors])]


def _numbers(vector: Any) -> Any:
    """The library would embed a string."""
    if not isinstance(vector, list | np.ndarray):
        raise InvalidInput(f"a vector must be a list of numbers, not {shown(vector)}")
    return vector


def _threshold(shard: Shard, given: queries.Near, targets: list[Target]) -> float | None:
    if given.certainty is None:
        return given.distance
    if given.distance is not None or not has_certainty(shard, targets):
        raise InvalidInput("certainty needs one target with the cosine distance, and excludes a distance")
    return 2 * (1 - checks.number("certainty", given.certainty))


def has_certainty(shard: Shard, targets: list[Target]) -> bool:
    return len(targets) == 1 and shard.cls.schema.vectors[shard.cls.space(targets[0].space)].distance == "cosine"


def _query(shard: Shard, given: queries.Near, name: str | None) -> Any:
    if isinstance(given, queries.NearVector):
        return _numbers(given.vector)
    if isinstance(given, queries.NearObject):
        return _vector_of(shard, given, name)
    assert isinstance(given, queries.NearText)
    if len(concepts := listed(given.concepts)) == 1 and not (given.move_to or given.move_away_from):
        return concepts[0]
    vector = _mean(shard, name, concepts, [])
    for move, direction in ((given.move_to, 1), (given.move_away_from, -1)):
        if move:
            force = checks.number("a move's force", move.force, 0, 1 if direction == 1 else 1e6)
            vector += direction * force / 2 * (_mean(shard, name, listed(move.concepts), listed(move.objects)) - vector)
    return vector


def _mean(shard: Shard, name: str | None, concepts: list[str], objects: list[queries.NearObject]) -> np.ndarray:
    if len(concepts) + len(objects) > 100:
        raise InvalidInput("nearText takes 100 concepts and objects at most")
    embedded = shard.collection.embed(concepts, using=shard.cls.space(name))
    vectors = [vector for vector in embedded if vector is not None] + [_vector_of(shard, own, name) for own in objects]
    if len({len(vector) for vector in vectors}) != 1:
        raise InvalidInput("nearText and its moves each need concepts or objects, with vectors of one width")
    return np.mean(vectors, axis=0, dtype=float)


def _vector_of(shard: Shard, given: queries.NearObject, name: str | None) -> np.ndarray:
    if given.id and given.beacon:
        raise InvalidInput("an object is named by an id or by a beacon, not both")
    *owner, key = [given.id] if given.id else read_beacon(given.beacon)
    source = shard.linked(owner[0]) if owner else shard
    found = source.collection.get_many(source.stored_ids([as_uuid(key)]), with_vectors=True) if source else {}
    for _, vectors in found.values():
        if (vector := vectors.get(shard.cls.space(name)) if isinstance(vectors, dict) else vectors) is not None:
            return vector  # type: ignore[no-any-return]
    raise InvalidInput(f"object {shown(key)} does not exist, or has no vector")
