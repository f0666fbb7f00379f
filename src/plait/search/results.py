"""What a search returns."""

from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import Any

import msgspec

from plait import frames


class Stats(msgspec.Struct, frozen=True):
    """The work of the keyword side: what its terms' lists hold, and how much of that was touched."""

    postings: int = 0
    postings_scored: int = 0
    blocks: int = 0
    blocks_decoded: int = 0


class FieldPart(msgspec.Struct):
    field: str
    frequency: int
    length: int  # in terms
    score: float  # its share of the term's, by its weighted and normalised frequency


class TermPart(msgspec.Struct):
    term: str
    fields: tuple[str, ...]  # in which it was looked for
    count: int  # in the query
    holders: int  # objects that have it
    idf: float
    score: float
    found_in: list[FieldPart] = []


class SidePart(msgspec.Struct):
    score: float  # before fusion
    rank: int | None  # from 1; None if this side did not find the object itself
    contribution: float


class Explanation(msgspec.Struct):
    """The score is the sum of the sides' contributions and `adjustment`. The terms sum to the keyword score."""

    fusion: str | None
    keyword: SidePart | None
    vector: SidePart | None
    terms: list[TermPart]
    adjustment: float = 0.0  # from reranking, or to keep a deeper result below those before it

    def __str__(self) -> str:
        lines = []
        for name, side in (("keyword", self.keyword), ("vector", self.vector)):
            if side:
                rank = f"rank {side.rank}" if side.rank else "unranked"
                lines.append(f"{name:8}{side.contribution:.4f}  (raw score {side.score:.4f}, {rank})")
            if name == "keyword":
                for part in self.terms:
                    fields = ", ".join(own.field for own in part.found_in)
                    lines.append(f"  {part.score:.4f}  {part.term!r} in {fields} (idf {part.idf:.2f})")
        if self.adjustment:
            lines.append(f"adjusted {self.adjustment:.4f}")
        return "\n".join(lines)


class Snippet(msgspec.Struct):
    """Part of a field's text. Offsets count characters from the start of the whole text."""

    text: str
    start: int
    spans: list[tuple[int, int]]  # where each match starts and ends
    cut_before: bool
    cut_after: bool
    item: int | None = None  # which text, in a field that holds a list

    def parts(self) -> Iterator[tuple[str, bool]]:
        """The text in turn, each part beside whether it is a match, with an ellipsis where it was cut."""
        edges = [0, *(edge - self.start for span in self.spans for edge in span), len(self.text)]
        yield from [("…", False)] * self.cut_before
        yield from ((self.text[a:b], at % 2 == 1) for at, (a, b) in enumerate(pairwise(edges)) if a < b)
        yield from [("…", False)] * self.cut_after

    @property
    def html(self) -> str:
        """Escaped, with each match in a `mark` element."""
        return "".join(f"<mark>{escape(text)}</mark>" if marked else escape(text) for text, marked in self.parts())

    def as_dict(self) -> dict[str, Any]:
        return {**msgspec.structs.asdict(self), "html": self.html}


class Hit(msgspec.Struct, gc=False, repr_omit_defaults=True):
    id: str
    score: float  # higher is better
    keyword_score: float | None = None
    distance: float | None = None
    data: dict[str, Any] = {}
    explanation: Explanation | None = None
    vector: Any = None  # as `add` takes it
    group: Any = None
    highlights: dict[str, Snippet] | None = None


Found = tuple[list[Hit], list[int]]  # a page, and its documents' addresses


class Results(list[Hit]):
    """Hits, best first."""

    stats: Stats
    total: int | None = None  # of all that the search could return
    facets: dict[str, dict[Any, int]] | None = None  # how many of those have each value, the commonest first
    missing_shards: tuple[int, ...] = ()  # that `partial=True` went without

    def to_frame(self, library: str = "pandas") -> Any:
        """A row for each hit, in a table of "pandas", "polars" or "pyarrow"."""
        return frames.to_frame(self, library)
