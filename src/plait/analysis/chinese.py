"""Weaviate's `gse` and `gse_ch`: every dictionary word in a run of Chinese characters, overlaps included."""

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


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for han, kana, other in RUN.findall(text):
        if han:
            words = rjieba.cut_all(han)
            known = set("".join(words))
            terms += words + [character for character in han if character not in known]
        elif kana:  # the dictionary has no Japanese
            terms += [first + second for first, second in pairwise(kana)] or [kana]
        else:
            terms += weaviate.words(other)
    return terms


def segmenter(name: str) -> Analyzer:
    analyzer = Analyzer(name, _terms, patterns=weaviate.word_patterns, breaks=lambda c: not c.isalnum())
    analyzer.version += f", rjieba {version('rjieba')}"
    return analyzer
