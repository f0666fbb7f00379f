"""Find where some terms stand in text as it was written."""

import re
from collections.abc import Iterator, Set
from itertools import accumulate

import regex

from plait.analysis.analyzer import Analyzer
from plait.analysis.standard import UNSPACED, WORD
from plait.analysis.weaviate import NOT_SPACE

Match = tuple[int, int, str]  # start, end and term

ASCII_WORDS = re.compile(r"([A-Za-z0-9]+)")
WORDS = regex.compile(rf"((?:{UNSPACED}\p{{M}}*+)++|{WORD}(?:[\u00ad\u200c\u200d]{WORD})*+)", regex.V1)
STARTS_UNSPACED = regex.compile(UNSPACED, regex.V1).match
BETWEEN_SPACES = re.compile(f"({NOT_SPACE.pattern})")
TOKENS = {"lowercase": BETWEEN_SPACES, "whitespace": BETWEEN_SPACES, "field": re.compile(r"(.+)", re.DOTALL)}


def locate(analyzer: Analyzer, text: str, terms: Set[str]) -> list[Match]:
    """In order. Each distinct word is analysed by itself, so that folding cannot shift an offset."""
    own = TOKENS.get(analyzer.name.partition(":")[0])
    parts = (own or (ASCII_WORDS if text.isascii() else WORDS)).split(text)
    words, indexed = parts[1::2], analyzer.indexed_piece
    held = {word: terms & set(indexed(word).terms) for word in set(words) if not terms.isdisjoint(indexed(word).terms)}
    if not held:
        return []
    starts, matches = list(accumulate(map(len, parts)))[::2], list[Match]()
    for word, start in zip(words, starts, strict=False):
        if word in held:
            inside = (
                [] if own or word.isascii() or not STARTS_UNSPACED(word) else sorted(_within(word, start, held[word]))
            )
            matches += inside or [(start, start + len(word), min(held[word]))]
    return matches


def _within(run: str, start: int, terms: Set[str]) -> Iterator[Match]:
    """A run of a script without spaces holds many words."""
    for term in terms:
        at = -1
        while (at := run.find(term, at + 1)) >= 0:
            yield start + at, start + at + len(term), term
