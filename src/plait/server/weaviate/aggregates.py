"""Weaviate's aggregations, from the library's counts of values."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from plait import checks
from plait.errors import InvalidInput, unsupported
from plait.limits import MAX_RESULTS
from plait.search.request import Page
from plait.search.tallies import Tally
from plait.server.weaviate import queries
from plait.server.weaviate.classes import Property
from plait.server.weaviate.tenants import Shard
from plait.server.weaviate.translation import search_request, where_for
from plait.server.weaviate.values import BEACON, plain

HYBRID_OBJECTS = 100
TOP_OCCURRENCES = 5
GROUPS = 100
ORDERED = ("count", "type", "minimum", "maximum", "median", "mode")
METRICS = {
    "int": (*ORDERED, "sum", "mean"),
    "number": (*ORDERED, "sum", "mean"),
    "date": ORDERED,
    "text": ("count", "type", "topOccurrences"),
    "uuid": ("count", "type", "topOccurrences"),
    "boolean": ("count", "type", "totalTrue", "totalFalse", "percentageTrue", "percentageFalse"),
    "reference": ("count", "type", "pointingTo"),
}


class Aggregation(NamedTuple):
    grouped_by: Property | None
    tallies: list[Tally]

    def value_of(self, tally: Tally) -> Any:
        assert self.grouped_by
        return BEACON + tally.group if self.grouped_by.kind == "reference" else plain(self.grouped_by, tally.group)


def aggregate(shard: Shard, query: queries.Aggregate, properties: Sequence[Property]) -> Aggregation:
    if len(path := queries.listed(query.group_by)) > 1:
        raise unsupported("grouping through a reference")
    by, where, among = shard.cls.property(path[0]) if path else None, where_for(shard, query), None
    for prop in (*properties, *([by] if by else [])):
        if prop.kind not in METRICS:
            raise unsupported(f"aggregating {prop.name!r}, which is of type {prop.kind}")
    if query.near or query.hybrid or query.bm25:
        limit = query.object_limit or (MAX_RESULTS if query.has_threshold else None if query.near else HYBRID_OBJECTS)
        if limit is None:
            raise InvalidInput("aggregating a vector search needs an objectLimit, a distance or a certainty")
        among, where = search_request(shard, query, Page(limit, where=where, select=())), None
    elif query.object_limit:
        raise InvalidInput("objectLimit applies only with a search")
    fields = [each.field for each in properties]
    tallies = shard.collection.tally(fields, by=by.field if by else None, where=where, among=among)
    return Aggregation(by, tallies[: checks.whole_number("limit", query.limit or GROUPS, 1)])


def metrics(prop: Property, tally: Tally, top: int | None = None) -> dict[str, Any]:
    """Every one that the property's type has. Those that no value defines are None."""
    counts = tally.values[prop.field]
    total, found = counts.total(), dict[str, Any].fromkeys(METRICS[prop.kind])
    found |= {"count": total, "type": "cref" if prop.targets else prop.kind + "[]" * prop.is_list}
    if prop.kind == "reference":
        found["pointingTo"] = list(prop.targets)
    elif prop.kind == "boolean":
        for name, value in (("True", True), ("False", False)):
            found |= {f"total{name}": counts[value], f"percentage{name}": counts[value] / total if total else None}
    elif prop.kind in ("text", "uuid"):
        commonest = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[: top or TOP_OCCURRENCES]
        found["topOccurrences"] = [{"value": value, "occurs": occurs} for value, occurs in commonest]
    elif total:
        found |= {name: plain(prop, value) for name, value in _ordered(counts).items()}
        if prop.kind != "date":
            added = (sum if prop.kind == "int" else math.fsum)(value * n for value, n in counts.items())
            found |= {"sum": added, "mean": added / total}
    return found


def _ordered(counts: Counter[Any]) -> dict[str, Any]:
    values = sorted(counts)
    reached = list(accumulate(counts[value] for value in values))
    low, high = (values[bisect_right(reached, at)] for at in ((reached[-1] - 1) // 2, reached[-1] // 2))
    mode = max(values, key=counts.__getitem__)
    return {"minimum": values[0], "maximum": values[-1], "median": low + (high - low) / 2, "mode": mode}
