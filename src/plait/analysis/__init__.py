"""Text to terms."""

from functools import cache

from plait.analysis import weaviate
from plait.analysis.analyzer import Analyzer
from plait.errors import InvalidInput, shown, unknown

ANALYZERS = ("standard", *weaviate.TOKENIZATIONS)


@cache
def get_analyzer(name: str, language: str = "english") -> Analyzer:
    if name == "standard":
        from plait.analysis.standard import Standard  # its Unicode tables take a moment to load

        return Standard(language)
    if name not in ANALYZERS:
        raise InvalidInput(unknown("analyzer", name, ANALYZERS))
    return weaviate.TOKENIZATIONS[name]


def analyze(text: str, analyzer: str = "standard", language: str = "english") -> list[str]:
    """The terms that are indexed for `text`, stopwords included."""
    if not isinstance(text, str):
        raise InvalidInput(f"text must be a string, not {shown(text)}")
    return get_analyzer(str(analyzer), str(language)).terms(text)
