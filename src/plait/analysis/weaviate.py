"""Weaviate's tokenizations, with the meaning that they have there."""

import re

from plait.analysis.analyzer import Analyzer
from plait.analysis.stopwords import WEAVIATE_ENGLISH

# Unicode's White_Space. Python's own notion also takes in U+001C to U+001F.
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
NOT_SPACE = re.compile(f"[^{SPACE}]+")
WORD = re.compile(r"[^\W_]+")
WORD_OR_WILDCARD = re.compile(r"(?:[^\W_]|[*?])+")


def lower(text: str) -> str:
    """Lowercase each code point by itself: `str.lower` lengthens İ and reads Σ in context."""
    return text.replace("İ", "i").replace("Σ", "σ").lower()


def words(text: str) -> list[str]:
    return WORD.findall(lower(text))


def word_patterns(text: str) -> list[str]:
    return WORD_OR_WILDCARD.findall(lower(text))


def trigrams(parts: list[str]) -> list[str]:
    joined = "".join(parts)
    return [joined[at : at + 3] for at in range(len(joined) - 2)]


def whole_value(text: str) -> list[str]:
    return [value] if (value := text.strip(SPACE)) else []


TOKENIZATIONS = {
    analyzer.name: analyzer
    for analyzer in (
        Analyzer(
            "word",
            words,
            patterns=word_patterns,
            breaks=lambda c: not c.isalnum(),
            ignores_case=True,
            stopwords=WEAVIATE_ENGLISH,
        ),
        Analyzer("lowercase", lambda t: NOT_SPACE.findall(lower(t)), breaks=SPACE.__contains__, ignores_case=True),
        Analyzer("whitespace", NOT_SPACE.findall, breaks=SPACE.__contains__),
        Analyzer("field", whole_value),
        Analyzer("trigram", lambda t: trigrams(words(t)), patterns=lambda t: trigrams(word_patterns(t))),
    )
}
