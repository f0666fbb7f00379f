"""A page of objects in the order of their fields."""

import numpy as np

from plait.filters.binding import kind_at
from plait.filters.ordering import SortKey, sort_value
from plait.native.topk import ids_at
from plait.schema import Schema
from plait.search.request import Page
from plait.search.results import Found, Hit
from plait.search.source import Source

BY_ID = SortKey("id", False)


def sort_keys(schema: Schema, sort: tuple[str, ...]) -> list[SortKey]:
    """`-year` is `year` descending. Ids break ties."""
    keys = [
        SortKey(item[1:], True) if item.startswith("-") and item not in schema.fields else SortKey(item, False)
        for item in sort
    ]
    for key in keys:
        kind_at(key.path, schema)
    return [*keys, BY_ID]


def sorted_page(source: Source, page: Page) -> Found:
    schema, end = source.schema, page.offset + page.limit
    addresses = source.contenders(keys := sort_keys(schema, page.sort or ()), end)
    ids = ids_at(source.ids, np.array(addresses, np.int64))
    order = list(range(len(ids)))
    objects = source.objects(addresses) if any(key.path != "id" for key in keys) else []
    for path, descending in reversed(keys):
        values = ids if path == "id" else [sort_value(data, path, schema) for data in objects]
        order.sort(key=values.__getitem__, reverse=descending)
    shown = order[page.offset : end]
    return [Hit(ids[at], 0.0) for at in shown], [addresses[at] for at in shown]
