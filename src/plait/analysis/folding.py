"""Strip accents before one of Weaviate's tokenizations, as its `asciiFold` does."""

import unicodedata
from functools import cache

import regex

from plait.analysis.analyzer import Analyzer

ACCENTED = regex.compile(r"\p{Latin}\p{Mn}++|[\p{Latin}--\p{ASCII}]", regex.V1)
SPELLED = {"ß": "ss", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "ı": "i", "ĸ": "k", "ŉ": "n"}
MODIFIED = regex.compile(r"LATIN \w+ LETTER (\w) WITH ")  # strokes, hooks and tails, which do not decompose


@cache
def _plain(letter: str) -> str:
    base = "".join(part for part in unicodedata.normalize("NFKD", letter) if part.isascii()) or letter
    if not base.isascii():
        base = unicodedata.normalize("NFD", letter)[0]
        named = MODIFIED.match(unicodedata.name(base, ""))
        base = named[1].lower() if named else SPELLED.get(base.lower(), base)
    return base.upper() if letter.isupper() else base


def folding(analyzer: Analyzer, kept: str) -> Analyzer:
    spared = set(unicodedata.normalize("NFC", kept.lower() + kept.upper()))

    def replacement(match: regex.Match[str]) -> str:
        letter = unicodedata.normalize("NFC", match[0][:8])[0]
        return letter if letter in spared else _plain(letter)

    def fold(text: str) -> str:
        return text if text.isascii() else ACCENTED.sub(replacement, text)

    folded = Analyzer(
        f"{analyzer.name}:folded:{kept}",
        lambda text: analyzer.terms(fold(text)),
        patterns=lambda text: analyzer.patterns(fold(text)),
        stopwords=analyzer.stopwords,
    )
    folded.byte_map, folded.version = analyzer.byte_map, analyzer.version
    return folded
