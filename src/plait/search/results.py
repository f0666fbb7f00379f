"""What a search returns."""

from typing import Any

import msgspec


class Stats(msgspec.Struct, frozen=True):
    """The work of the keyword side: what its terms' lists hold, and how much of that was touched."""

    postings: int = 0
    postings_scored: int = 0
    blocks: int = 0
    blocks_decoded: int = 0


class TermPart(msgspec.Struct):
    term: str
    fields: tuple[str, ...]  # in which it was looked for
    count: int  # in the query
    holders: int  # objects that have it
    idf: float
    score: float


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
                lines += [
                    f"  {part.score:.4f}  {part.term!r} in {', '.join(part.fields)} (idf {part.idf:.2f})"
                    for part in self.terms
                ]
        if self.adjustment:
            lines.append(f"adjusted {self.adjustment:.4f}")
        return "\n".join(lines)


class Hit(msgspec.Struct, gc=False, repr_omit_defaults=True):
    id: str
    score: float  # higher is better
    keyword_score: float | None = None
    distance: float | None = None
    data: dict[str, Any] = {}
    explanation: Explanation | None = None
    vector: Any = None  # as `add` takes it
    group: Any = None


class Results(list[Hit]):
    """Hits, best first."""

    __slots__ = ("stats",)
    stats: Stats
