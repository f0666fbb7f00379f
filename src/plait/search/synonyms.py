"""A collection's synonyms, in the terms of one analyzer."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from plait.analysis.analyzer import Analyzer, QueryTerms

Terms = tuple[str, ...]
SIGNS = ("+", "#")


class Replacement(NamedTuple):
    """Where a run of a query's words starts and ends, and what may stand in its place."""

    start: int
    end: int
    terms: Terms


class Thesaurus:
    def __init__(self, synonyms: Mapping[str, Sequence[str]], analyzer: Analyzer, stop_list: frozenset[str]) -> None:
        def terms(text: str) -> tuple[Terms, Terms]:
            """Its words, and the other terms that tell "vitamin A" from "vitamin", or "C++" from "C"."""
            words, stopwords, extras, _ = analyzer.query(text, stop_list)
            signed = tuple(extra for extra in extras if extra.endswith(SIGNS))
            return (tuple(words), (*stopwords, *signed)) if words else (tuple(stopwords), signed)

        self._others: dict[Terms, dict[Terms, dict[Terms, None]]] = {}
        for text, others in synonyms.items():
            words, marks = terms(text)
            if words:
                found = (own + own_marks for own, own_marks in map(terms, others))
                known = self._others.setdefault(words, {}).setdefault(marks, {})
                known.update((own, None) for own in found if own not in ((), words + marks))
        self._lengths = sorted(set(map(len, self._others)))

    def replacements(self, query: QueryTerms) -> Iterator[Replacement]:
        """For the first place at which each run stands."""
        words, present, seen = query.words, {*query.stopwords, *query.extras}, set[Terms]()
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                if (run := tuple(words[start : start + length])) in self._others and run not in seen:
                    seen.add(run)
                    for marks, others in self._others[run].items():
                        if present.issuperset(marks):
                            yield from (Replacement(start, start + length, other) for other in others)


def rewritten(words: list[str], replacements: list[Replacement], most: int) -> list[list[str]]:
    """The words with one replacement made, then with two that do not overlap, and so on."""
    ordered = sorted(replacements[:most])
    chosen: list[tuple[Replacement, ...]] = [(one,) for one in ordered]
    for some in chosen:  # which grows
        chosen += islice(((*some, more) for more in ordered if more.start >= some[-1].end), most - len(chosen))
    found = []
    for some in chosen:
        found.append(own := list(words))
        for start, end, terms in reversed(some):
            own[start:end] = terms
    return found
