"""Find where some terms stand in text as it was written."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

import regex

from plait.analysis.analyzer import Analyzer
from plait.analysis.standard import UNSPACED, WORD
from plait.analysis.weaviate import NOT_SPACE

Match = tuple[int, int, str]  # start, end and term

WORDS = regex.compile(rf"(?:{UNSPACED}\p{{M}}*+)++|{WORD}(?:[\u00ad\u200c\u200d]{WORD})*+", regex.V1)
STARTS_UNSPACED = regex.compile(UNSPACED, regex.V1).match
LETTER = regex.compile(r"[\u1100-\u115f][\u1160-\u11ff]{1,2}|.[\p{M}\uff9e\uff9f]{0,30}")  # as much as composes
TOKENS: dict[str, Any] = {
    "word": regex.compile(r"[\p{L}\p{N}\p{M}]+"),
    "lowercase": NOT_SPACE,
    "whitespace": NOT_SPACE,
    "field": re.compile(r".+", re.DOTALL),
}
SIGN = re.compile(r"\+\+|#")
MOST_TERMS_TRIED = 200_000
ROOM_PER_TERM = 64  # characters, beyond which some words are too far apart to be worth testing as a phrase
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
                end, term = start + len(word), min(held)
                if (sign := SIGN.match(text, end)) and term + sign[0] in self._terms:
                    end, term = sign.end(), term + sign[0]
                matches += (is_run and list(_within(word, start, held))) or [(start, end, term)]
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
    edges: Sequence[int] = range(start, start + len(run) + 1)
    if not unicodedata.is_normalized("NFKC", run):  # as with half-width kana, and Thai's vowel "am"
        letters = [(found.start(), unicodedata.normalize("NFKC", found[0])) for found in LETTER.finditer(run)]
        edges = [*(start + at for at, letter in letters for _ in letter), start + len(run)]
        run = "".join(letter for _, letter in letters)
    for term in terms:
        at = -1
        while (at := run.find(term, at + 1)) >= 0:
            yield edges[at], edges[bisect_right(edges, edges[at + len(term) - 1])], term


def locate_phrase(analyzer: Analyzer, terms: Sequence[str], words: list[Match], text: str) -> Iterator[tuple[int, int]]:
    """`words` is where a `Locator` of these terms alone finds them."""
    wanted, at = list(terms), 0
    # Each try reads a phrase's worth of text, so a long phrase in a long, repetitive text is given up on.
    while at + len(wanted) <= len(words) and at * len(wanted) < MOST_TERMS_TRIED:
        start, end = words[at][0], words[at + len(wanted) - 1][1]
        if end - start <= ROOM_PER_TERM * len(wanted) and list(analyzer.sequence(text[start:end])) == wanted:
            yield start, end
            at += len(wanted) - 1
        at += 1
