"""What one search can ask of the data, whether that is a snapshot or many shards.

An *address* names a document for as long as the search lasts. Vector scores are distances negated.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from plait.filters.expression import Filter
from plait.filters.ordering import SortKey
from plait.native.memory import References
from plait.native.topk import Ranking
from plait.schema import Schema
from plait.search.results import Stats, TermPart
from plait.search.tallies import Tally
from plait.storage import stacks
from plait.values import Object


class Keywords(Protocol):
    stats: Stats

    def best(self, depth: int) -> Ranking: ...
    def scores(self, addresses: np.ndarray) -> np.ndarray: ...
    def singles_out(self, addresses: np.ndarray) -> list[bool]: ...
    def term_parts(self, addresses: np.ndarray) -> list[list[TermPart]]: ...


class Vectors(Protocol):
    exact: bool
    floor: float
    score_offset: float

    def best(self, depth: int) -> Ranking: ...
    def scores(self, addresses: np.ndarray) -> np.ndarray: ...
    def directions(self, addresses: np.ndarray) -> np.ndarray: ...


class HasIds(Protocol):
    @property
    def ids(self) -> References:
        """Of the addresses that have been given out so far."""


class Source(HasIds, Protocol):
    """Its *matches* are all that the search could return."""

    @property
    def schema(self) -> Schema: ...
    @property
    def keywords(self) -> Keywords | None: ...
    @property
    def vectors(self) -> Vectors | None: ...

    def objects(self, addresses: Sequence[int]) -> list[Object]: ...
    def stored_vectors(self, addresses: Sequence[int]) -> list[stacks.Vectors]: ...
    def passes(self, addresses: Sequence[int], where: Filter) -> list[bool]: ...
    def match_only(self, addresses: Sequence[int]) -> None: ...
    def total(self) -> int: ...
    def facet(self, path: str) -> list[Tally]: ...

    def contenders(self, keys: list[SortKey], count: int) -> list[int]:
        """The matches that may be among the first `count` in this order."""

    def weights_by_field(self, text: str) -> dict[str, dict[str, float]]:
        """Of the query's terms, or of this text's if there is no keyword side."""
