"""Weaviate's `gse` and `gse_ch`: every dictionary word in a run of Chinese characters, overlaps included."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import pairwise

import regex

from plait.analysis import weaviate
from plait.analysis.analyzer import Analyzer
from plait.errors import missing_extra

try:
    import rjieba
except ImportError:
    raise missing_extra("Chinese segmentation", "chinese") from None

RUN = regex.compile(r"(\p{Han}+)|([\p{Hiragana}\p{Katakana}ー]+)|([^\p{Han}\p{Hiragana}\p{Katakana}ー]+)")


def _dictionary_words(run: str) -> Iterator[str]:
    """In order. rjieba lists every character too, but gse only those that are in no longer word."""
    known = set(rjieba.cut_all(run))
    longest, covered = max(map(len, known), default=1), 0
    for start, character in enumerate(run):
        for end in range(start + 2, min(start + longest, len(run)) + 1):
            if run[start:end] in known:
                covered = max(covered, end)
                yield run[start:end]
        if start >= covered:
            yield character


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for han, kana, other in RUN.findall(text):
        if han:
            terms += _dictionary_words(han)
        elif kana:  # the dictionary has no Japanese
            terms += [first + second for first, second in pairwise(kana)] or [kana]
        else:
            terms += weaviate.words(other)
    return terms


def segmenter(name: str) -> Analyzer:
    analyzer = Analyzer(name, _terms, patterns=weaviate.word_patterns, breaks=lambda c: not c.isalnum())
    analyzer.version += f", rjieba {version('rjieba')}"
    return analyzer
