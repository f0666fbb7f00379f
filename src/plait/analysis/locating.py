"""Find where some terms stand in text as it was written."""

import re
from collections.abc import Iterable, Iterator, Set

import regex

from plait.analysis.analyzer import Analyzer
from plait.analysis.standard import UNSPACED, WORD
from plait.analysis.weaviate import NOT_SPACE

Match = tuple[int, int, str]  # start, end and term

WORDS = regex.compile(rf"(?:{UNSPACED}\p{{M}}*+)++|{WORD}(?:[\u00ad\u200c\u200d]{WORD})*+", regex.V1)
STARTS_UNSPACED = regex.compile(UNSPACED, regex.V1).match
TOKENS = {"lowercase": NOT_SPACE, "whitespace": NOT_SPACE, "field": re.compile(r".+", re.DOTALL)}
KEEP_BEGINNINGS = ("standard:english", "word")  # a term starts as its word does
NOT_ASCII = b"?"
FLATTENED = bytes(b if bytes([b]).isalnum() or bytes([b]) == NOT_ASCII else ord(" ") for b in range(256)).lower()


class Locator:
    """Each word is analysed by itself, so that folding cannot shift an offset."""

    def __init__(self, analyzer: Analyzer, terms: Set[str]) -> None:
        self._analyzer, self._terms = analyzer, frozenset(terms)
        self._tokens = TOKENS.get(analyzer.name.partition(":")[0])
        # A stem may differ from its word in the last two letters, as "die" does from "dying".
        beginnings = {term[: max(1, min(3, len(term) - 2))] for term in terms}
        self._signs = [NOT_ASCII, *(b" " + start.encode() for start in beginnings)]

    def locate(self, text: str) -> list[Match]:
        """In order."""
        matches = []
        for start, word in self._words(text):
            if held := self._terms.intersection(self._analyzer.indexed_piece(word).terms):
                is_run = not (self._tokens or word.isascii()) and STARTS_UNSPACED(word)
                matches += (is_run and list(_within(word, start, held))) or [(start, start + len(word), min(held))]
        return sorted(matches)

    def _words(self, text: str) -> Iterator[tuple[int, str]]:
        for start, end in self._stretches(text) if self._analyzer.name in KEEP_BEGINNINGS else [(0, len(text))]:
            if (word := text[start:end]).isascii() and word.isalnum():
                yield start, word
            else:
                yield from ((found.start(), found[0]) for found in (self._tokens or WORDS).finditer(text, start, end))

    def _stretches(self, text: str) -> Iterable[tuple[int, int]]:
        """Those that begin as a term does, or are not ASCII. Analysing all the others would take ten times as long."""
        flat, found = b" " + text.encode("ascii", "replace").translate(FLATTENED) + b" ", set()
        for sign in self._signs:
            end = 0
            while (at := flat.find(sign, end)) >= 0:
                end = flat.index(b" ", at + 1)
                found.add((flat.rindex(b" ", 0, at + 1), end - 1))
        return found


def _within(run: str, start: int, terms: Set[str]) -> Iterator[Match]:
    """A run of a script without spaces holds many words."""
    for term in terms:
        at = -1
        while (at := run.find(term, at + 1)) >= 0:
            yield start + at, start + at + len(term), term
