"""The keyword side of a search: find and score a snapshot's documents, by a query that has been weighed."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np

from plait.analysis.analyzer import AS_WRITTEN
from plait.keyword import kernels
from plait.keyword.inspecting import FIELD_FACTS, describe_fields
from plait.keyword.layout import LADDER
from plait.keyword.scratch import scratch
from plait.native.memory import References
from plait.native.topk import NOTHING, Ranking
from plait.search.keyword_plan import Clause, Packed, packed
from plait.search.lexicon import LocalLexicon
from plait.search.results import FieldPart, Stats, TermPart
from plait.search.statistics import Query

ALGORITHMS = {
    "exhaustive": kernels.EXHAUSTIVE,
    "wand": kernels.WAND,
    "blockmax-wand": kernels.BLOCKMAX_WAND,
    "maxscore": kernels.MAXSCORE,
    "auto": kernels.AUTO,
}


def _rung(depth: int, share: float) -> int:
    """How far down one term's impacts we must go to be fairly sure of `depth` allowed documents."""
    return bisect_left(LADDER, depth if share == 1 else int((depth + 1.5 * (depth * (1 - share)) ** 0.5) / share))


class KeywordSide:
    stats, _found_depth, _found = Stats(), 0, NOTHING
    _find_best, _scratch = staticmethod(kernels.find_best), staticmethod(scratch)  # the lab has its own

    def __init__(self, lexicon: LocalLexicon, query: Query, algorithm: str, allowed: References, share: float) -> None:
        """`share` is the part of all documents that is `allowed`."""
        self.query, self._planner, self._model = query, lexicon.planner, lexicon.model
        self._algorithm, self._allowed, self._share = ALGORITHMS[algorithm], allowed, share
        self._room = len(query.clauses), len(query.clauses) * lexicon.planner.most_fields

    def best(self, depth: int) -> Ranking:
        share, query = self._share, self.query
        if not (depth and share):
            return NOTHING
        if depth == self._found_depth:
            return self._found
        held = self._scratch(*self._room, depth)
        found, *counts = self._find_best(
            held.work,
            self._model,
            *query.packed,
            query.weights,
            query.unit,
            self._allowed,
            depth,
            _rung(depth, share),
            self._algorithm,
        )
        self.stats = Stats(*counts)
        return held.collector.ranking(found)

    @staticmethod
    def find_together(sides: Sequence[KeywordSide], depth: int) -> None:
        """Have `best` ready for sides that differ only in their queries."""
        from plait.keyword.batches import COUNTS, Batch, find_each  # only those who use it wait for its compiling

        first, queries = sides[0], [side.query for side in sides]
        if not (depth and first._share):
            return
        clauses, clause_counts, terms = zip(*(query.packed for query in queries), strict=True)
        scores, addresses = np.empty((len(sides), depth)), np.empty((len(sides), depth), np.int64)
        counts = np.empty((len(sides), COUNTS), np.int64)
        batch = Batch(
            size=len(sides),
            clauses=b"".join(clauses),
            clause_counts=array("q", clause_counts),
            terms=b"".join(terms),
            weights=array("d", chain.from_iterable(query.weights for query in queries)),
            units=array("d", [query.unit for query in queries]),
            scores=scores,
            addresses=addresses,
            counts=counts,
        )
        work = scratch(*max(side._room for side in sides), depth).work
        find_each(work, first._model, batch, first._allowed, depth, _rung(depth, first._share), first._algorithm)
        for at, (side, (found, *own)) in enumerate(zip(sides, counts.tolist(), strict=True)):
            side.stats, side._found_depth = Stats(*own), depth
            side._found = Ranking(scores[at, :found], addresses[at, :found])

    def matches(self, allowed: References) -> References:
        """Narrow these bitmaps to the documents that match."""
        work, query = scratch(*self._room, 1).work, self.query
        kernels.keep_matching(work, self._model, *query.packed, query.weights, allowed)
        return allowed

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        """Of any documents, with zero for those that do not match."""
        return self._score(addresses, self.query.packed, self.query.weights)

    def _score(self, addresses: np.ndarray, clauses: Packed, weights: Sequence[float]) -> np.ndarray:
        scores, work, unit = np.zeros(len(addresses)), scratch(*self._room, 0).work, self.query.unit
        order = addresses.argsort()
        kernels.score_addresses(work, self._model, *clauses, weights, unit, addresses, order, scores, len(order))
        return scores

    def singles_out(self, addresses: np.ndarray) -> list[bool]:
        """Whether each document has every term, when hardly any would by chance."""
        if (demanding := self.query.demanding_all()) is None:
            return [False] * len(addresses)
        return [score > 0 for score in self._score(addresses, demanding.packed, demanding.weights).tolist()]

    def term_parts(self, addresses: np.ndarray) -> list[list[TermPart]]:
        """For each document, the clauses that add to its score."""
        parts: list[list[TermPart]] = [[] for _ in addresses]
        query, end = self.query, 0
        for _, members in groupby(query.clauses, lambda clause: clause.group):
            group = list(members)
            start, end = end, end + len(group)
            group_counts = self._score(addresses, packed(group), query.weights[start:end]) > 0
            leaders: dict[tuple[int, int], tuple[float, int, Packed]] = {}  # by document, and rivalry or clause
            for at, clause in enumerate(group, start):
                alone = packed([Clause(clause.term, clause.count, clause.scope)])
                for hit, score in enumerate(
                    (self._score(addresses, alone, query.weights[at : at + 1]) * group_counts).tolist()
                ):
                    if score > leaders.get(key := (hit, clause.rivalry or -1 - at), (0,))[0]:
                        leaders[key] = score, at, alone
            for (hit, _), leader in leaders.items():
                parts[hit].append(self._term_part(addresses.item(hit), *leader))
        return parts

    def _term_part(self, address: int, score: float, at: int, alone: Packed) -> TermPart:
        clause, holders, names = self.query.clauses[at], self.query.holders[at], self._planner.all_fields
        table, work = np.empty((self._planner.most_fields + 1, FIELD_FACTS)), scratch(*self._room, 0).work
        facts = table[: describe_fields(work, self._model, alone[0], alone[2], address, table)].tolist()
        pooled = sum(impact for *_, impact in facts)
        found_in = [FieldPart(names[int(n)], int(tf), int(length), score * x / pooled) for n, tf, length, x in facts]
        term, fields = clause.term.removesuffix(AS_WRITTEN), tuple(self._planner.scopes[clause.scope].weights)
        return TermPart(term, fields, clause.count, holders, self.query.idf(holders), score, found_in)
