"""Other terms that may stand for a word of the query: its completions, and the words that it may be a typo of.

Only live objects decide which are chosen, so that scores depend on nothing else.
"""

import unicodedata
from collections.abc import Callable, Set

from plait.analysis.analyzer import AS_WRITTEN
from plait.keyword.spelling import LONGEST_WORD
from plait.search.keyword_plan import Shares
from plait.search.lexicon import Lexicon
from plait.search.request import Words

CountHolders = Callable[[list[str]], list[int]]

MOST_COMPLETIONS, MOST_CORRECTIONS, WORDS_CORRECTED = 1024, 32, 32
LETTERS_PER_EDIT = 4
SHARE_PER_EDIT = 0.8
BELOW_ANY_MATCH = 2**-26  # less than one occurrence in the longest possible text scores
SHORT_PREFIX, PREFIXES_REMEMBERED = 2, 256


def _plain(typed: str) -> str:
    letters = unicodedata.normalize("NFKD", typed[: LONGEST_WORD + 1]).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


class Rivals:
    """For the fields of one analyzer."""

    def __init__(self, lexicon: Lexicon, words: Words, scope: int, count: CountHolders) -> None:
        """`scope` is the first of those in which `count` looks."""
        self._lexicon, self._words, self._scope, self._count = lexicon, words, scope, count
        self._analyzer = lexicon.planner.scopes[scope].analyzer
        self._spellings = self._analyzer.spellings(words.text)

    def held_words(self) -> list[str]:
        """Those of the words to correct that some object has as they are, in a form that all analyzers share."""
        chosen = dict(self._spellings[:WORDS_CORRECTED] if self._words.typos else ())
        counted = zip(chosen, self._count(list(chosen.values())), strict=True)
        return [_plain(typed) for typed, holders in counted if holders]

    def by_term(self, held: Set[str]) -> tuple[dict[str, Shares], str | None]:
        """And the term of the word that is still being typed, if one is. `held` is from every searched analyzer."""
        words, spellings, found, unfinished = self._words, self._spellings, dict[str, Shares](), None
        # A word is unfinished if one more letter would lengthen it.
        if words.prefix and spellings and len(self._analyzer.spellings(words.text + "x")) == len(spellings):
            typed, unfinished = spellings[-1]
            found[unfinished] = self._completions(typed)
        if words.typos:
            for typed, term in dict(spellings[:WORDS_CORRECTED]).items():
                known = found.get(term, {})
                found[term] = self._corrections(typed, BELOW_ANY_MATCH if known or _plain(typed) in held else 1) | known
        return found, unfinished

    def _commonest(self, ranks: dict[str, int], most: int) -> list[str]:
        """Of the terms that live objects hold, by rank and then by their number."""
        counted = zip(ranks, self._count(list(ranks)), strict=True)
        return [term for _, _, term in sorted((ranks[t], -holders, t) for t, holders in counted if holders)[:most]]

    def _completions(self, typed: str) -> Shares:
        """The shorter ones count for more, and all for less than the word itself."""
        known, key = self._lexicon.remembered, (self._scope, typed)
        if (shares := known.get(key)) is None:
            chosen = self._commonest(dict.fromkeys(self._lexicon.starting(self._scope, typed), 0), MOST_COMPLETIONS)
            shares = {term: 0.5 + 0.4 * len(typed) / len(term.removesuffix(AS_WRITTEN) or term) for term in chosen}
            if len(typed) <= SHORT_PREFIX and len(known) < PREFIXES_REMEMBERED:
                known[key] = shares
        return shares

    def _corrections(self, typed: str, share: float) -> Shares:
        most = min(len(typed) // LETTERS_PER_EDIT, self._words.typos)
        if not most or len(typed) > LONGEST_WORD or any(map(str.isdigit, typed)):
            return {}
        edits = self._lexicon.similar(self._scope, typed, most)
        return {term: share * SHARE_PER_EDIT ** edits[term] for term in self._commonest(edits, MOST_CORRECTIONS)}
