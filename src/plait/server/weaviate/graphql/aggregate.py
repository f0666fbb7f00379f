"""`Aggregate`."""

from typing import Any

from plait import checks
from plait.server.weaviate import queries
from plait.server.weaviate.aggregates import METRICS, aggregate, metrics
from plait.server.weaviate.catalog import Catalog
from plait.server.weaviate.graphql.document import Selected, check_selection, merged, no_field, picked, scalars
from plait.server.weaviate.graphql.get import read_arguments
from plait.server.weaviate.reads import as_text
from plait.server.weaviate.tenants import open_shard

OWN = {"meta": ("count",), "groupedBy": ("path", "value")}


def run_aggregate(catalog: Catalog, field: Selected) -> list[Any]:
    cls, query, fields = catalog.get(field.name), read_arguments(field, queries.Aggregate), merged(field.fields)
    for each in fields:
        if each.name not in OWN and each.name not in cls.properties:
            raise no_field(each, f"Aggregate{cls.name}")
        check_selection(each, dict.fromkeys(OWN.get(each.name) or METRICS.get(cls.properties[each.name].kind, ())))
        for metric in each.fields:
            is_top = metric.name == "topOccurrences"
            check_selection(metric, scalars("value", "occurs") if is_top else {}, ["limit"] if is_top else [])
    properties = [cls.properties[each.name] for each in fields if each.name not in OWN]
    found, rows = aggregate(open_shard(catalog, cls, query.tenant), query, properties), []
    for tally in found.tallies:
        group = found.grouped_by and {"path": [found.grouped_by.name], "value": as_text(found.value_of(tally))}
        row = {"meta": {"count": tally.count}, "groupedBy": group}
        values = (row[f.name] if f.name in OWN else metrics(cls.properties[f.name], tally, _top(f)) for f in fields)
        rows.append({each.key: picked(value, each.fields) for each, value in zip(fields, values, strict=True)})
    return rows


def _top(field: Selected) -> int | None:
    limits = (checks.whole_number("limit", f.arguments["limit"], 1) for f in field.fields if "limit" in f.arguments)
    return next(limits, None)
