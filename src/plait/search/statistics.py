"""The first step of a keyword search: weigh its terms, by the statistics of every segment and shard."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import msgspec

from plait.keyword.kernels import POINT_BITS, idf, weigh_terms
from plait.search.keyword_plan import Clause, Family, FindRivals, Packed, Planner, packed
from plait.search.lexicon import Lexicon
from plait.search.request import Words
from plait.search.rivals import Rivals

FEW = 5  # objects
ZERO = array("d", [0])

_rivalry_of = attrgetter("rivalry")


class Query(msgspec.Struct, gc=False):
    """Plain data, which gives the same scores wherever it is searched."""

    clauses: list[Clause]
    packed: Packed
    holders: Sequence[int]  # of each clause's term,
    total: int  # among so many objects
    weights: Sequence[float]  # in points
    unit: float  # the score of one point

    def idf(self, holders: int) -> float:
        return idf(holders, self.total)

    def demanding_all(self) -> Query | None:
        """One that matches only with every term, if hardly any object would have them all by chance."""
        rivalries = [0, *map(_rivalry_of, self.clauses)]
        counted = zip(self.clauses, self.holders, rivalries, strict=False)
        own = [(clause, count) for clause, count, before in counted if not 0 < clause.rivalry == before]  # no rivals
        holders = {clause.term: count for clause, count in own if count}
        by_chance = self.total * math.prod(count / self.total for count in holders.values())
        if by_chance > FEW or any(clause.term not in holders for clause, _ in own):
            return None
        slots = {term: slot for slot, term in enumerate(holders)}
        each = sorted((clause for clause, _ in own), key=lambda clause: slots[clause.term])
        clauses = [Clause(c.term, 1, c.scope, 0, len(slots), slots[c.term]) for c in each]
        return Query(clauses, packed(clauses), (), self.total, array("d", [2**POINT_BITS] * len(each)), 1)

    def weights_by_field(self, planner: Planner) -> dict[str, dict[str, float]]:
        found: dict[str, dict[str, float]] = defaultdict(dict)
        for clause, weight in zip(self.clauses, self.weights, strict=True):
            for name in planner.scopes[clause.scope].weights if weight else ():
                found[name][clause.term] = weight
        return found


NO_QUERY = Query([], packed([]), (), 0, ZERO * 0, 1)


def weigh(words: Words, lexicon: Lexicon) -> Query:
    planner = lexicon.planner
    clauses = planner.clauses(words, _rivals(words, lexicon) if words.prefix or words.typos else None)
    if words.most_terms:
        clauses = _most_telling(clauses, words.most_terms, lexicon)
    holders = lexicon.holders(records := packed(clauses))
    if planner.by_field:
        holders = _averaged(clauses, holders, planner.family_of)
    weights = ZERO * len(clauses)
    unit = weigh_terms(records[0], len(clauses), holders, lexicon.total, planner.boosts, weights)
    return Query(clauses, records, holders, lexicon.total, weights, unit)


def _rivals(words: Words, lexicon: Lexicon) -> FindRivals:
    def count(family: Family, terms: list[str]) -> list[int]:
        counts = lexicon.holders(packed([Clause(term, 1, scope) for scope in family.word_scopes for term in terms]))
        return [sum(counts[at :: len(terms)]) for at in range(len(terms))]

    planner = lexicon.planner
    rivals = [Rivals(lexicon, words, family.word_scopes[0], partial(count, family)) for family in planner.families]
    held = {typed for own in rivals for typed in own.held_words()}
    return lambda family: rivals[planner.family_of[family.word_scopes[0]]].by_term(held)


def _most_telling(clauses: list[Clause], most: int, lexicon: Lexicon) -> list[Clause]:
    """Of a text that one object holds. A term that no other has can find nothing."""
    counted = zip(clauses, lexicon.holders(packed(clauses)), strict=True)
    worth = [clause.count * idf(holders, lexicon.total) * (holders > 1) for clause, holders in counted]
    return [clauses[at] for at in sorted(sorted(range(len(worth)), key=lambda at: -worth[at])[:most])]


def _averaged(clauses: list[Clause], holders: Sequence[int], family_of: dict[int, int]) -> Sequence[int]:
    """Weaviate takes the mean, rounded down, over the searched fields that have the term."""
    keys = [(family_of[clause.scope], clause.term) for clause in clauses]
    counts = defaultdict(list)
    for key, count in zip(keys, holders, strict=True):
        if count:
            counts[key].append(count)
    return array(
        "q", [count and sum(counts[key]) // len(counts[key]) for key, count in zip(keys, holders, strict=True)]
    )
