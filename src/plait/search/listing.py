"""A page of objects in the order of their fields."""

import numpy as np

from plait.filters.binding import kind_at
from plait.filters.ordering import SortKey, contenders, ranks_of, sort_value
from plait.native.bits import set_bits
from plait.native.memory import References
from plait.native.topk import DOC_BITS
from plait.schema import Schema
from plait.search.pages import Found
from plait.search.request import Page
from plait.search.results import Hit
from plait.storage.reader import Reader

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


def sorted_page(reader: Reader, page: Page, allowed: References) -> Found:
    schema, end = reader.snapshot.schema, page.offset + page.limit
    keys, addresses = sort_keys(schema, page.sort or ()), list[int]()
    for number, (live, bitmap) in enumerate(zip(reader.snapshot.segments, allowed.items, strict=True)):
        docs = np.arange(live.segment.doc_count) if bitmap is None else set_bits(bitmap)
        if len(docs) > end > 0:
            known = live.segment.sort_ranks
            for path in {key.path for key in keys} - known.keys():
                known[path] = ranks_of(reader.columns(live), path)
            docs = contenders(docs, [known[key.path] for key in keys], keys, end)
        addresses += (number << DOC_BITS | docs).tolist() if end else []

    ids = reader.ids_at(addresses)
    order = list(range(len(ids)))
    objects = reader.objects(reader.rows_at(addresses)) if any(key.path != "id" for key in keys) else []
    for path, descending in reversed(keys):
        values = ids if path == "id" else [sort_value(data, path, schema) for data in objects]
        order.sort(key=values.__getitem__, reverse=descending)
    shown = order[page.offset : end]
    return [Hit(ids[at], 0.0) for at in shown], [addresses[at] for at in shown]
