"""Objects' vectors, one object at a time and as matrices."""

from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from plait.schema import Schema

Vectors = dict[str, np.ndarray]  # one object's, by space


class PiecedVector(np.ndarray):
    """A long object's vector, which carries those of its pieces. The object is as near as the nearest of them all."""

    pieces: Any = ()  # what is computed from one has none

    def __reduce__(self) -> Any:
        return PiecedVector.of, (list(map(np.asarray, rows_of(self))),)

    def __reduce_ex__(self, _: object) -> Any:
        return self.__reduce__()

    @staticmethod
    def of(rows: Any) -> np.ndarray:
        """From the object's own vector, followed by any pieces."""
        if len(rows) == 1:
            return rows[0]  # type: ignore[no-any-return]
        vector = np.asarray(rows[0]).view(PiecedVector)
        vector.pieces = rows[1:]
        return vector


def rows_of(vector: Any) -> list[Any]:
    return [vector, *vector.pieces] if type(vector) is PiecedVector else [vector]


class Stack(NamedTuple):
    """One space's vectors for some of a run of objects. An object with pieces has its place several times."""

    places: Sequence[int]
    matrix: np.ndarray


def stacked(vectors: Sequence[Mapping[str, np.ndarray | None]]) -> dict[str, Stack]:
    stacks = {}
    for name in dict.fromkeys(chain.from_iterable(filter(None, vectors))):
        if rows := [
            (at, row) for at, own in enumerate(vectors) if own.get(name) is not None for row in rows_of(own[name])
        ]:
            stacks[name] = Stack([at for at, _ in rows], np.array([row for _, row in rows], np.float32))
    return stacks


def unstacked(stacks: Mapping[str, Stack], count: int) -> list[Vectors]:
    vectors: list[Vectors] = [{} for _ in range(count)]
    for name, (places, matrix) in stacks.items():
        end = 0
        for place, run in groupby(places):
            start, end = end, end + len(list(run))
            vectors[place][name] = PiecedVector.of(matrix[start:end])
    return vectors


def as_given(schema: Schema, vectors: Vectors) -> Any:
    """In the form that `add` takes: the vector or None, or a dict of those where there are several spaces."""
    if len(schema.vectors) > 1:
        return {name: vectors.get(name) for name in schema.vectors}
    return next(iter(vectors.values()), None)
