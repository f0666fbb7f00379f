"""The keyword side of a search: gather its terms' statistics, then find and score documents."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

import numpy as np

from plait.analysis.analyzer import AS_WRITTEN
from plait.keyword import kernels, structs
from plait.keyword.inspecting import FIELD_FACTS, describe_fields
from plait.keyword.layout import LADDER, NEARLY_ZERO, length_norm
from plait.keyword.scratch import scratch
from plait.native.memory import References
from plait.native.topk import NOTHING, Ranking
from plait.search.keyword_plan import Clause, Family, FindRivals, Planner
from plait.search.request import Words
from plait.search.results import FieldPart, Stats, TermPart
from plait.search.rivals import Rivals
from plait.storage.snapshot import Snapshot

ALGORITHMS = {
    "exhaustive": kernels.EXHAUSTIVE,
    "wand": kernels.WAND,
    "blockmax-wand": kernels.BLOCKMAX_WAND,
    "maxscore": kernels.MAXSCORE,
    "auto": kernels.AUTO,
}
POINT_BITS = 44  # a query's total weight is below 2**44 points: fine steps, yet far from float64's last bit
MODELS_REMEMBERED = 64
FEW = 5  # objects
ZERO = array("q", [0])

Packed = tuple[bytes, int, bytes]  # clauses, their number, and their terms

_pack_clause, _rivalry_of = structs.Clause.layout.pack, attrgetter("rivalry")


def model_for(snapshot: Snapshot, search_in: tuple[str, ...] | None) -> tuple[Planner, structs.Model]:
    known: tuple[Planner, structs.Model] | None = snapshot.derived.get(search_in)
    if known:
        return known
    schema, planner = (
        snapshot.schema,
        snapshot.derived_from_schema.get(search_in) or Planner(snapshot.schema, search_in),
    )
    numbers = {name: number for number, name in enumerate(schema.fields)}
    scopes = [
        structs.Scope(
            analyzer=scope.analyzer.number,
            weights=array("d", [scope.weights.get(name, 0) for name in numbers]),
            counted_field=structs.ANY_FIELD if scope.counted_field is None else numbers[scope.counted_field],
        )
        for scope in planner.scopes
    ]
    model = structs.Model(
        segments=References([live.keyword_struct for live in snapshot.segments]),
        ids=snapshot.ids,
        segment_count=len(snapshot.segments),
        scopes=References(scopes),
        slopes=array("d", [length_norm(schema.b, snapshot.mean_length(name))[1] for name in numbers]),
        base=length_norm(schema.b, 1)[0],
        k1=max(schema.k1, NEARLY_ZERO**2),
    )
    if len(snapshot.derived) < MODELS_REMEMBERED:
        snapshot.derived[search_in] = planner, model
    if len(snapshot.derived_from_schema) < MODELS_REMEMBERED:
        snapshot.derived_from_schema[search_in] = planner
    return planner, model


def packed(clauses: Sequence[Clause]) -> Packed:
    records, terms = [], []
    for c in clauses:
        terms.append(term := c.term.encode())
        records.append(_pack_clause(len(term), c.scope, c.group, c.need, c.slot, c.required, c.rivalry))
    return b"".join(records), len(terms), b"".join(terms)


def idf(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _shared(clauses: list[Clause], weights: list[float]) -> list[float]:
    """A rival is never worth more than its word or, if no object has that, than the commonest rival."""
    shared = []
    for rivalry, members in groupby(zip(clauses, weights, strict=True), lambda pair: pair[0].rivalry):
        pairs = list(members)
        most = (pairs[0][1] or min((weight for _, weight in pairs if weight), default=0)) if rivalry else math.inf
        shared += [clause.share * min(weight, most) for clause, weight in pairs]
    return shared


class KeywordSide:
    stats = Stats()
    _find_best, _scratch = staticmethod(kernels.find_best), staticmethod(scratch)  # the lab has its own

    def __init__(self, snapshot: Snapshot, words: Words, allowed: References, allowed_count: int) -> None:
        planner, self._model = model_for(snapshot, words.search_in)
        self._allowed, self._allowed_share = allowed, allowed_count / snapshot.doc_count
        self._scopes, self._total, self._algorithm = planner.scopes, snapshot.count, ALGORITHMS[words.algorithm]
        self._fields, self._most_fields, clauses = snapshot.schema.fields, planner.most_fields, []
        if allowed_count or not words.phrases:  # most phrases are nowhere, and then nothing needs planning
            find_rivals = self._rivals(snapshot, words, planner) if words.prefix or words.typos else None
            clauses = planner.clauses(words, find_rivals)
        if words.most_terms:
            clauses = self._most_telling(clauses, words.most_terms)
        self._clauses, self._query = clauses, packed(clauses)
        self._room = len(clauses), len(clauses) * planner.most_fields

        self._holders = self._count_holders(self._query) if clauses else []
        if planner.by_field:
            self._holders = self._averaged(self._holders, planner.family_of)
        weights = [
            idf(holders, snapshot.count) * clause.count * planner.scopes[clause.scope].boost if holders else 0.0
            for clause, holders in zip(clauses, self._holders, strict=True)
        ]
        if any(map(_rivalry_of, clauses)):
            weights = _shared(clauses, weights)
        self._unit = unit = math.ldexp(1, max(math.frexp(sum(weights))[1] - POINT_BITS, -1000))
        self._weights = array("d", [weight / unit for weight in weights])

    def _count_holders(self, query: Packed) -> list[int]:
        holders = ZERO * query[1]
        kernels.count_terms(scratch(1, self._most_fields, 0).work, self._model, *query, holders)
        return holders.tolist()

    def _rivals(self, snapshot: Snapshot, words: Words, planner: Planner) -> FindRivals:
        def count(family: Family, terms: list[str]) -> list[int]:
            each = (self._count_holders(packed([Clause(term, 1, n) for term in terms])) for n in family.word_scopes)
            return list(map(sum, zip(*each, strict=True)))

        rivals = [Rivals(snapshot, words, f.analyzer, f.word_scopes[0], partial(count, f)) for f in planner.families]
        held = {typed for own in rivals for typed in own.held_words()}
        return lambda family: rivals[planner.family_of[family.word_scopes[0]]].by_term(held)

    def _most_telling(self, clauses: list[Clause], most: int) -> list[Clause]:
        """Of a text that one object holds. A term that no other has can find nothing."""
        counted = zip(clauses, self._count_holders(packed(clauses)), strict=True)
        worth = [clause.count * idf(holders, self._total) * (holders > 1) for clause, holders in counted]
        return [clauses[at] for at in sorted(sorted(range(len(worth)), key=lambda at: -worth[at])[:most])]

    def _averaged(self, holders: list[int], family_of: dict[int, int]) -> list[int]:
        """Weaviate takes the mean, rounded down, over the searched fields that have the term."""
        keys = [(family_of[clause.scope], clause.term) for clause in self._clauses]
        counts = defaultdict(list)
        for key, count in zip(keys, holders, strict=True):
            if count:
                counts[key].append(count)
        return [count and sum(counts[key]) // len(counts[key]) for key, count in zip(keys, holders, strict=True)]

    def best(self, depth: int) -> Ranking:
        share = self._allowed_share
        if not (depth and share):
            return NOTHING
        # How far down one term's impacts we must go to be fairly sure of `depth` allowed documents.
        rung = bisect_left(LADDER, depth if share == 1 else int((depth + 1.5 * (depth * (1 - share)) ** 0.5) / share))
        held = self._scratch(*self._room, depth)
        found, *counts = self._find_best(
            held.work, self._model, *self._query, self._weights, self._unit, self._allowed, depth, rung, self._algorithm
        )
        self.stats = Stats(*counts)
        return held.collector.ranking(found)

    def matches(self, allowed: References) -> References:
        """Narrow these bitmaps to the documents that match."""
        work, weighted = scratch(*self._room, 1).work, (self._weights, self._unit)
        kernels.find_best(work, self._model, *self._query, *weighted, allowed, 1, len(LADDER), kernels.MATCHES)
        return allowed

    def weights_by_field(self) -> dict[str, dict[str, float]]:
        found: dict[str, dict[str, float]] = defaultdict(dict)
        for clause, weight in zip(self._clauses, self._weights, strict=True):
            for name in self._scopes[clause.scope].weights if weight else ():
                found[name][clause.term] = weight
        return found

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        """Of any documents, with zero for those that do not match."""
        return self._score(addresses, self._query, self._weights)

    def _score(self, addresses: np.ndarray, query: Packed, weights: "array[float]") -> np.ndarray:
        order, points, scores = addresses.argsort(), np.zeros(len(addresses)), np.empty(len(addresses))
        work = scratch(*self._room, 0).work
        kernels.score_addresses(work, self._model, *query, weights, addresses[order], points, len(order))
        scores[order] = points * self._unit
        return scores

    def singles_out(self, address: np.ndarray) -> bool:
        """Whether a document has every term, when hardly any would by chance."""
        rivalries = [0, *map(_rivalry_of, self._clauses)]
        counted = zip(self._clauses, self._holders, rivalries, strict=False)
        own = [(clause, count) for clause, count, before in counted if not 0 < clause.rivalry == before]  # no rivals
        holders = {clause.term: count for clause, count in own if count}
        by_chance = self._total * math.prod(count / self._total for count in holders.values())
        if by_chance > FEW or any(clause.term not in holders for clause, _ in own):
            return False
        slots = {term: slot for slot, term in enumerate(holders)}
        each = sorted((clause for clause, _ in own), key=lambda clause: slots[clause.term])
        demanding = packed([Clause(c.term, 1, c.scope, 0, len(slots), slots[c.term]) for c in each])
        return bool(self._score(address, demanding, array("d", [2**POINT_BITS] * len(each)))[0] > 0)

    def term_parts(self, addresses: np.ndarray) -> list[list[TermPart]]:
        """For each document, the clauses that add to its score."""
        parts: list[list[TermPart]] = [[] for _ in addresses]
        end = 0
        for _, members in groupby(self._clauses, lambda clause: clause.group):
            group = list(members)
            start, end = end, end + len(group)
            group_counts = self._score(addresses, packed(group), self._weights[start:end]) > 0
            leaders: dict[tuple[int, int], tuple[TermPart, Packed]] = {}  # by document, and rivalry or clause
            for at, clause in enumerate(group, start):
                alone = packed([Clause(clause.term, clause.count, clause.scope)])
                scores = self._score(addresses, alone, self._weights[at : at + 1]) * group_counts
                term, holders = clause.term.removesuffix(AS_WRITTEN), self._holders[at]
                facts = term, tuple(self._scopes[clause.scope].weights), clause.count, holders
                for hit in np.flatnonzero(scores).tolist():
                    key = hit, clause.rivalry or -1 - at
                    if key not in leaders or scores[hit] > leaders[key][0].score:
                        leaders[key] = TermPart(*facts, idf(holders, self._total), float(scores[hit])), alone
            for (hit, _), (part, alone) in leaders.items():
                part.found_in = self._field_parts(alone, addresses.item(hit), part.score)
                parts[hit].append(part)
        return parts

    def _field_parts(self, query: Packed, address: int, score: float) -> list[FieldPart]:
        facts, work = np.empty((self._most_fields + 1, FIELD_FACTS)), scratch(*self._room, 0).work
        facts = facts[: describe_fields(work, self._model, query[0], query[2], address, facts)]
        names, pooled = list(self._fields), facts[:, 3].sum().item()
        return [FieldPart(names[int(n)], int(tf), int(size), score * x / pooled) for n, tf, size, x in facts.tolist()]
