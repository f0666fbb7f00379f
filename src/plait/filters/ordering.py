"""Order objects by their fields. The columns narrow each segment down, and the objects that remain decide."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plait.filters.columns import Columns, values_in
from plait.schema import DATETIME, Schema
from plait.values import Object, identity, instant, values_at

MISSING, UNRANKED = -1, -2  # the second for lists and long strings, which have no one place in a column


class SortKey(NamedTuple):
    path: str
    descending: bool


def _comparable(value: Any) -> tuple[int, Any]:
    return (4, 0) if isinstance(value, dict) else identity(value.lower() if isinstance(value, str) else value)


def sort_value(data: Object, path: str, schema: Schema) -> Any:
    """Text is compared without case, and lists item by item. No value at all comes before any."""
    if path == "id":
        return data["id"]
    values = values_at(data, path)
    return list(map(instant if schema.fields.get(path) == DATETIME else _comparable, values))


def ranks_of(columns: Columns, path: str) -> np.ndarray:
    """Where each document's value stands among the segment's."""
    by_kind = columns.at(path)
    if path == "id":
        return by_kind["string"]["codes"].astype(np.int32)  # type: ignore[no-any-return]
    ranked = {kind: column for kind, column in by_kind.items() if kind not in ("hash", "object")}
    if len(ranked) == 1 and "string" not in ranked:  # its codes are in the right order already
        places = {kind: np.arange(column["count"]) for kind, column in ranked.items()}
    else:
        keys = {k: list(map(_comparable, values_in(k, c, np.arange(c["count"])))) for k, c in ranked.items()}
        order = {key: place for place, key in enumerate(sorted({key for own in keys.values() for key in own}))}
        places = {kind: np.array([order[key] for key in own]) for kind, own in keys.items()}
    ranks = np.full(columns.doc_count, MISSING, np.int32)
    for kind, column in by_kind.items():
        docs, codes = columns.filled(column)
        ranks[docs] = places[kind][codes] if kind in places else UNRANKED
    ranks[columns.held(path) > 1] = UNRANKED
    return ranks


def contenders(docs: np.ndarray, ranks: Sequence[np.ndarray], keys: Sequence[SortKey], count: int) -> np.ndarray:
    """Those of `docs` that may be among the first `count`. The last key must have no ties."""
    chosen = []
    for own, key in zip(ranks, keys, strict=True):
        places = own[docs]
        if (unranked := places == UNRANKED).any():
            chosen.append(docs[unranked])
            docs, places = docs[~unranked], places[~unranked]
        if len(docs) <= count:
            break
        places = -places if key.descending else places
        last = np.partition(places, count - 1)[count - 1]
        chosen.append(docs[places < last])
        docs, count = docs[places == last], count - len(chosen[-1])
    return np.concatenate([*chosen, docs])
