"""Read a segment's columns. `builder` describes them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from plait.native.bits import set_bits, to_flags
from plait.native.strings import strings_at
from plait.values import Object, moment, values_at

Column = dict[str, Any]
ReadObjects = Callable[[np.ndarray], Iterable[tuple[int, Object]]]

LENGTH = "length"  # the one kind of column that holds no values of the field


class Terms(Protocol):
    """What the keyword index knows of a text field."""

    @property
    def terms(self) -> dict[str, Any]: ...
    def holding(self, terms: list[str]) -> np.ndarray: ...
    def holding_phrase(self, terms: list[str]) -> np.ndarray: ...
    def holding_at(self, positions: Sequence[int]) -> np.ndarray: ...


class Entries(NamedTuple):
    """Document `docs[i]` holds `values[codes[i]]`."""

    docs: np.ndarray
    codes: np.ndarray
    values: list[Any]


class Columns(NamedTuple):
    stored: Mapping[str, Mapping[str, Column]]
    doc_count: int
    terms: Mapping[str, Terms]
    read: ReadObjects  # leaves out deleted documents

    def at(self, path: str) -> dict[str, Column]:
        """By kind of value."""
        return {kind: column for kind, column in self.stored.get(path, {}).items() if kind != LENGTH}

    def filled(self, column: Column, allowed: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A document and a code for each value in the column, or for each that an allowed document has."""
        docs, codes = column["docs"], column["codes"]
        if docs is not None:
            kept = slice(None) if allowed is None else to_flags(allowed)[docs]
            return docs[kept], codes[kept]
        docs = np.arange(len(codes)) if allowed is None else set_bits(allowed)
        codes = codes[docs]
        return docs[kept := codes < column["count"]], codes[kept]

    def held(self, path: str) -> np.ndarray:
        """How many values each document has."""
        docs = [self.filled(column)[0] for column in self.at(path).values()]
        return np.bincount(np.concatenate([np.empty(0, np.int64), *docs]), minlength=self.doc_count)

    def numbers(self, path: str) -> np.ndarray:
        """A number of each document, or NaN."""
        numbers = np.full(self.doc_count, np.nan)
        for kind, column in self.at(path).items():
            if kind in ("int", "float"):
                docs, codes = self.filled(column)
                numbers[docs] = column["values"][codes]
        return numbers

    def entries(self, path: str, allowed: np.ndarray | None) -> Iterator[Entries]:
        """The values of the allowed documents, a kind at a time. Dates come as times in UTC."""
        for kind, column in self.at(path).items():
            docs, codes = self.filled(column, allowed)
            if kind == "hash":
                yield self._long_strings(path, docs)
            elif kind != "object":
                used = np.bincount(codes, minlength=column["count"]) > 0
                yield Entries(docs, np.cumsum(used)[codes] - 1, values_in(kind, column, np.flatnonzero(used)))

    def _long_strings(self, path: str, docs: np.ndarray) -> Entries:
        """The column has only their hashes. They are an object's longest strings, as many as it has hashes."""
        owners, counts = np.unique(docs, return_counts=True)
        hashed, numbers, pairs = dict(zip(owners.tolist(), counts.tolist(), strict=True)), dict[str, int](), []
        for doc, data in self.read(owners):
            texts = sorted((value for value in values_at(data, path) if isinstance(value, str)), key=len)
            pairs += [(doc, numbers.setdefault(text, len(numbers))) for text in texts[-hashed[doc] :]]
        found = np.array(pairs, np.int64).reshape(-1, 2)
        return Entries(found[:, 0], found[:, 1], list(numbers))


def values_in(kind: str, column: Column, codes: np.ndarray) -> list[Any]:
    if kind == "string":
        return strings_at(column["values"], codes)
    values: list[Any] = column["values"][codes].tolist()
    return list(map(moment, values)) if kind == "time" else list(map(bool, values)) if kind == "bool" else values
