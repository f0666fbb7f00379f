"""Build the columns that answer filters: one for each path and kind of value.

A column is its distinct values in order, and for each document the position of its value there, in
the narrowest type that serves. Any comparison is then a range of positions. Where documents have
several values or few have any, a third array says whose each position is. One more column has
the lengths of a field's strings and lists.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from itertools import compress
from operator import not_
from typing import Any

import numpy as np
import xxhash

from plait.filters.columns import LENGTH
from plait.native.strings import pack_strings
from plait.schema import DATETIME, Field, Text
from plait.values import Pile, instant, paths

# Longer strings are kept as hashes, so that prose is not stored twice. Filters confirm them from the objects.
LONG_TEXT, LONG_STRING = 128, 2048
KINDS = {bool: "bool", int: "int", float: "float", str: "string", dict: "object", date: "time", datetime: "time"}


def hashes_of(texts: Iterable[str]) -> list[int]:
    return list(map(xxhash.xxh32_intdigest, map(str.encode, texts)))


class _Values:
    def __init__(self, kind: str) -> None:
        self.docs = array("i")
        self.values: Any = Pile[str]() if kind == "string" else array("d" if kind == "float" else "q")


class ColumnsBuilder:
    def __init__(self) -> None:
        self._columns: dict[tuple[str, str], _Values] = {}
        self.memory = 0

    def add(self, name: str, field: Field, docs: list[int], values: list[Any]) -> None:
        longest = LONG_TEXT if isinstance(field, Text) else LONG_STRING
        types = set(map(type, values))
        if len(types) == 1 and types <= {str, int, float, bool} and field != DATETIME:
            if str in types:
                self._extend(name, LENGTH, docs, list(map(len, values)), longest)
            self._extend(name, KINDS[types.pop()], docs, values, longest)
            return
        found: dict[tuple[str, str], list[tuple[int, Any]]] = defaultdict(list)
        for doc, value in zip(docs, values, strict=True):
            if isinstance(value, list) or (isinstance(value, str) and field != DATETIME):
                found[name, LENGTH].append((doc, len(value)))
            for path, leaf in paths(name, value):
                kind = "time" if field == DATETIME else KINDS[type(leaf)]
                found[path, kind].append((doc, instant(leaf) if kind == "time" else 0 if kind == "object" else leaf))
        for (path, kind), pairs in found.items():
            self._extend(path, kind, [doc for doc, _ in pairs], [value for _, value in pairs], longest)

    def _extend(self, path: str, kind: str, docs: list[int], values: list[Any], longest: int) -> None:
        if kind == "string":
            if any(long := [len(value) > longest for value in values]):
                self._extend(path, "hash", list(compress(docs, long)), hashes_of(compress(values, long)), longest)
                short = list(map(not_, long))
                docs, values = list(compress(docs, short)), list(compress(values, short))
            self.memory += 2 * sum(map(len, values)) + 48 * len(values)
        if docs:
            if (column := self._columns.get((path, kind))) is None:
                column = self._columns[path, kind] = _Values(kind)
                self.memory += 2048
            self.memory += (48 if kind == "string" else 16) * len(values)
            column.docs.fromlist(docs)
            (column.values.extend if kind == "string" else column.values.fromlist)(values)

    def finish(self, renumbered: np.ndarray) -> dict[str, dict[str, Any]]:
        columns: dict[str, dict[str, Any]] = {}
        while self._columns:
            (path, kind), found = self._columns.popitem()
            docs = renumbered[np.frombuffer(found.docs, np.int32)]
            columns.setdefault(path, {})[kind] = _encode(kind, docs, found.values, len(renumbered))
        return columns


def _encode(kind: str, docs: np.ndarray, values: Any, doc_count: int) -> dict[str, Any]:
    stored: Any
    if kind == "string":
        values = values.as_list()
        distinct: Any = sorted(set(values))
        positions = dict(zip(distinct, range(len(distinct)), strict=True))
        stored, codes = pack_strings(distinct), np.fromiter(map(positions.__getitem__, values), np.int64, len(values))
    else:
        stored, codes = np.unique(np.asarray(values), return_inverse=True)
        distinct = stored
    codes = codes.astype(np.min_scalar_type(len(distinct)))
    if 4 * len(docs) < doc_count or np.bincount(docs).max() > 1:
        return {"values": stored, "count": len(distinct), "codes": codes, "docs": docs}
    by_doc = np.full(doc_count, len(distinct), codes.dtype)  # one past the last value stands for none
    by_doc[docs] = codes
    return {"values": stored, "count": len(distinct), "codes": by_doc, "docs": None}


def id_column(ids: list[str], renumbered: np.ndarray) -> dict[str, Any]:
    """The ids as a column whose codes are distinct, so that they also order ties."""
    order = sorted(range(len(ids)), key=ids.__getitem__)
    ranks = np.empty(len(ids), np.uint32)
    ranks[renumbered[order]] = np.arange(len(ids))
    return {"values": pack_strings([ids[i] for i in order]), "count": len(ids), "codes": ranks, "docs": None}
