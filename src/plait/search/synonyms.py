"""A collection's synonyms, in the terms of one analyzer."""

from collections.abc import Iterator, Mapping, Sequence

from plait.analysis.analyzer import Analyzer

Terms = tuple[str, ...]


class Thesaurus:
    def __init__(self, synonyms: Mapping[str, Sequence[str]], analyzer: Analyzer, stop_list: frozenset[str]) -> None:
        def terms(text: str) -> Terms:
            found = analyzer.query(text, stop_list)
            return tuple(found.words or found.stopwords)

        self._others: dict[Terms, dict[Terms, None]] = {}
        for text, others in synonyms.items():
            if key := terms(text):
                self._others.setdefault(key, {}).update(
                    (own, None) for own in map(terms, others) if own not in ((), key)
                )
        self._lengths = sorted(set(map(len, self._others)))

    def replacements(self, words: list[str]) -> Iterator[tuple[int, int, Terms]]:
        """Where a run of the words starts and ends, and what may stand in its place."""
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                for other in self._others.get(tuple(words[start : start + length]), ()):
                    yield start, start + length, other
