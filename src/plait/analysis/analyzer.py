"""What every analyzer offers."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import count
from typing import NamedTuple

BREAK = 0xFF  # never part of UTF-8
AS_WRITTEN = "\x01"  # ends a term that is a word before stemming
LONGEST_REMEMBERED, PIECES_REMEMBERED = 16, 2**15

Cut = Callable[[str], list[str]]

_numbers: dict[str, int] = {}
_next_number = count()


class Indexed(NamedTuple):
    """The terms of some text: those that follow one another, then those that lie over them, then other spellings."""

    terms: Sequence[str]
    in_sequence: int
    length: int  # all but the other spellings


class QueryTerms(NamedTuple):
    words: list[str]
    stopwords: list[str]  # searched only in fields that keep them
    extras: list[str]  # they add to a score, but an operator never requires them
    other_stems: Mapping[str, str] = {}  # that a word may be indexed under


class Analyzer:
    """Cuts text into terms. `patterns` does the same for text with the wildcards `*` and `?`.

    `byte_map` lets the index builder cut UTF-8 into pieces in a kernel, and call `indexed` once for each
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
        self._recent = lru_cache(PIECES_REMEMBERED)(self.indexed)

    def indexed(self, text: str) -> Indexed:
        terms = self.terms(text)
        return Indexed(terms, len(terms), len(terms))

    def indexed_piece(self, piece: str) -> Indexed:
        """Remembered if it is short: merges and highlights meet the same words again and again."""
        return self._recent(piece) if len(piece) <= LONGEST_REMEMBERED else self.indexed(piece)

    def sequence(self, text: str) -> Sequence[str]:
        """The terms that a phrase is made of."""
        terms, in_sequence, _ = self.indexed(text)
        return terms[:in_sequence]

    def spellings(self, text: str) -> list[tuple[str, str]]:
        """Each word that could be mistyped or unfinished, beside its term."""
        return [(term, term) for term in self.terms(text)]

    def stop_list(self, setting: bool | tuple[str, ...]) -> frozenset[str]:
        """For a field's `stopwords`."""
        return frozenset(setting) if isinstance(setting, tuple) else self.stopwords if setting else frozenset()

    def query(self, text: str, stopwords: Set[str]) -> QueryTerms:
        terms = self.terms(text)
        if stopwords.isdisjoint(terms):
            return QueryTerms(terms, [], [])
        return QueryTerms([t for t in terms if t not in stopwords], [t for t in terms if t in stopwords], [])
