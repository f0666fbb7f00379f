"""A search, as checked plain data."""

import msgspec
import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown
from plait.filters.expression import Filter
from plait.limits import MAX_QUERY_LENGTH, MAX_RESULTS

ALGORITHMS = ("exhaustive", "wand", "blockmax-wand", "maxscore", "auto")
OPERATORS = ("or", "and", "and-cross")


class Words(msgspec.Struct):
    """The keyword side."""

    text: str
    search_in: tuple[str, ...] | None = None
    operator: str | int = "or"
    algorithm: str = "auto"

    def __post_init__(self) -> None:
        self.text = query_text(self.text)
        if self.search_in is not None:
            self.search_in = checks.names("search_in", self.search_in) or None
        if isinstance(self.operator, str):
            checks.choice("operator", self.operator, OPERATORS)
        else:
            self.operator = checks.whole_number("operator, as a least number of terms,", self.operator, 1)
        checks.choice("algorithm", self.algorithm, ALGORITHMS)


class Near(msgspec.Struct):
    """The vector side."""

    vector: np.ndarray | None  # None where the query has nothing to embed
    exact: bool = False
    max_distance: float | None = None

    def __post_init__(self) -> None:
        checks.flag("exact", self.exact)
        if self.max_distance is not None:
            self.max_distance = checks.number("max_distance", self.max_distance)


class Page(msgspec.Struct):
    """Which results are wanted, and with what."""

    limit: int = 10
    offset: int = 0
    where: Filter | None = None
    autocut: int | None = None
    select: tuple[str, ...] | None = None
    explain: bool = False
    with_vectors: bool = False

    def __post_init__(self) -> None:
        if not (type(self.limit) is type(self.offset) is int and self.limit >= 0 <= self.offset):
            self.limit = checks.whole_number("limit", self.limit, 0)
            self.offset = checks.whole_number("offset", self.offset, 0)
        if self.offset + self.limit > MAX_RESULTS:
            raise InvalidInput(
                f"offset plus limit is {self.offset + self.limit:,}, and results go {MAX_RESULTS:,} deep; "
                "use scan to read everything"
            )
        if self.autocut is not None:
            self.autocut = checks.whole_number("autocut", self.autocut, 1)
        if self.select is not None and not (type(self.select) is tuple and not self.select):
            self.select = checks.names("select", self.select)
        checks.flag("explain", self.explain)
        checks.flag("with_vectors", self.with_vectors)


class Request(msgspec.Struct):
    """With both sides it is a hybrid search."""

    page: Page
    words: Words | None = None
    near: Near | None = None
    alpha: float = 0.5
    fusion: str = "cross"


def query_text(text: object) -> str:
    if not isinstance(text, str):
        raise InvalidInput(f"the query must be a string, not {shown(text)}")
    if len(text) > MAX_QUERY_LENGTH:
        raise InvalidInput(f"the query has {len(text):,} characters, and the limit is {MAX_QUERY_LENGTH:,}")
    return text if text.isascii() else text.encode(errors="replace").decode()  # lone surrogates
