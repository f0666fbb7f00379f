"""What every analyzer offers."""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

BREAK = 0xFF  # never part of UTF-8

MAX_ANALYZERS = 64

_numbers: dict[str, int] = {}


class QueryTerms(NamedTuple):
    words: list[str]
    stopwords: list[str]  # searched only in fields that keep them
    extras: list[str]  # they add to a score, but an operator never requires them


class Analyzer:
    """Cuts text into terms.

    `byte_map` lets the index builder cut UTF-8 into pieces in a kernel, and call `terms` once for each
    distinct piece. It sends to BREAK the ASCII bytes that no term can span, and may change the case of others.
    """

    def __init__(
        self,
        name: str,
        terms: Callable[[str], list[str]],
        *,
        breaks: Callable[[str], bool] = lambda _: False,
        ignores_case: bool = False,
        stopwords: frozenset[str] = frozenset(),
    ) -> None:
        self.name, self.terms, self.stopwords = name, terms, stopwords
        self.number = _numbers.setdefault(name, len(_numbers))  # holds within this process only
        self.version = f"1, Unicode {unicodedata.unidata_version}"  # an index made by another is rebuilt
        ascii_bytes = bytes(range(128)).lower() if ignores_case else bytes(range(128))
        self.byte_map = bytes(BREAK if breaks(chr(b)) else b for b in ascii_bytes) + bytes(range(128, 256))

    def query(self, text: str) -> QueryTerms:
        terms, stopwords = self.terms(text), self.stopwords
        if stopwords.isdisjoint(terms):
            return QueryTerms(terms, [], [])
        return QueryTerms([t for t in terms if t not in stopwords], [t for t in terms if t in stopwords], [])
