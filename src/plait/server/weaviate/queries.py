"""A query in Weaviate's terms. GraphQL's arguments have this very shape, and gRPC's messages are put into it."""

from typing import Any, Literal

import msgspec


class Arguments(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """In GraphQL one value can stand for a list of one."""


def listed(given: Any) -> list[Any]:
    return [] if given is None else given if isinstance(given, list) else [given]


class Targets(Arguments):
    target_vectors: str | list[str] | None = None
    combination_method: Literal["minimum", "sum", "average", "manualWeights", "relativeScore"] = "minimum"
    weights: dict[str, float | list[float]] = {}


class Aimed(Arguments):
    target_vectors: str | list[str] | None = None
    targets: Targets | None = None


class Near(Aimed):
    certainty: float | None = None
    distance: float | None = None


class NearVector(Near):
    vector: Any = None
    vector_per_target: dict[str, Any] = {}  # a vector, or a list of them


class NearObject(Near):
    id: str | None = None
    beacon: str | None = None


class Move(Arguments):
    force: float
    concepts: str | list[str] | None = None
    objects: NearObject | list[NearObject] | None = None


class NearText(Near, kw_only=True):
    concepts: str | list[str]
    move_to: Move | None = None
    move_away_from: Move | None = None
    autocorrect: Literal[False] = False


class Operator(Arguments):
    operator: Literal["Or", "And", "AndCross"] = "Or"
    minimum_or_tokens_match: int = 0


class Bm25(Arguments):
    query: str = ""
    properties: str | list[str] | None = None
    search_operator: Operator | None = None


class Searches(Arguments):
    near_vector: NearVector | None = None
    near_text: NearText | None = None


class Hybrid(Aimed):
    query: str = ""
    alpha: float = 0.75
    vector: Any = None
    properties: str | list[str] | None = None
    fusion_type: Literal["rankedFusion", "relativeScoreFusion"] = "relativeScoreFusion"
    max_vector_distance: float | None = None
    bm25_search_operator: Operator | None = None
    searches: Searches | list[Searches] | None = None


class Sort(Arguments):
    path: str | list[str]
    order: Literal["asc", "desc"] = "asc"


class GroupBy(Arguments):
    path: str | list[str]
    groups: int
    objects_per_group: int


class Search(Arguments):
    """What `Get` and `Aggregate` share."""

    tenant: str | None = None
    where: Any = None
    bm25: Bm25 | None = None
    hybrid: Hybrid | None = None
    near_vector: NearVector | None = None
    near_object: NearObject | None = None
    near_text: NearText | None = None
    limit: int | None = None

    @property
    def near(self) -> Near | None:
        return self.near_vector or self.near_object or self.near_text

    @property
    def has_threshold(self) -> bool:
        if self.near:
            return self.near.distance is not None or self.near.certainty is not None
        return self.hybrid is not None and self.hybrid.max_vector_distance is not None


class Get(Search):
    offset: int = 0
    after: str | None = None
    autocut: int | None = None
    sort: Sort | list[Sort] | None = None
    group_by: GroupBy | None = None
    consistency_level: Literal["ONE", "QUORUM", "ALL"] | None = None  # one copy meets them all


class Aggregate(Search):
    group_by: str | list[str] | None = None
    object_limit: int | None = None
