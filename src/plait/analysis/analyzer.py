"""What every analyzer offers."""

import unicodedata
from collections.abc import Callable, Set
from itertools import count
from typing import NamedTuple

BREAK = 0xFF  # never part of UTF-8

Cut = Callable[[str], list[str]]

_numbers: dict[str, int] = {}
_next_number = count()


class QueryTerms(NamedTuple):
    words: list[str]
    stopwords: list[str]  # searched only in fields that keep them
    extras: list[str]  # they add to a score, but an operator never requires them


class Analyzer:
    """Cuts text into terms. `patterns` does the same for text with the wildcards `*` and `?`.

    `byte_map` lets the index builder cut UTF-8 into pieces in a kernel, and call `terms` once for each
    distinct piece. It sends to BREAK the ASCII bytes that no term can span, and may change the case of others.
    """

    def __init__(
        self,
        name: str,
        terms: Cut,
        *,
        patterns: Cut | None = None,
        breaks: Callable[[str], bool] = lambda _: False,
        ignores_case: bool = False,
        stopwords: frozenset[str] = frozenset(),
    ) -> None:
        self.name, self.terms, self.patterns, self.stopwords = name, terms, patterns or terms, stopwords
        self.number = _numbers.setdefault(name, next(_next_number))  # holds within this process only
        self.version = f"1, Unicode {unicodedata.unidata_version}"  # an index made by another is rebuilt
        ascii_bytes = bytes(range(128)).lower() if ignores_case else bytes(range(128))
        self.byte_map = bytes(BREAK if breaks(chr(b)) else b for b in ascii_bytes) + bytes(range(128, 256))

    def stop_list(self, setting: bool | tuple[str, ...]) -> frozenset[str]:
        """For a field's `stopwords`."""
        return frozenset(setting) if isinstance(setting, tuple) else self.stopwords if setting else frozenset()

    def query(self, text: str, stopwords: Set[str]) -> QueryTerms:
        terms = self.terms(text)
        if stopwords.isdisjoint(terms):
            return QueryTerms(terms, [], [])
        return QueryTerms([t for t in terms if t not in stopwords], [t for t in terms if t in stopwords], [])
