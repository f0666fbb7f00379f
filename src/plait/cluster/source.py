"""A search's source across shards. They stand where segments do, so `search/` merges and fuses as it always does."""

import uuid
from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from plait.cluster import reading
from plait.cluster.calls import Actor, Shards
from plait.cluster.catalog import Behind, Key
from plait.cluster.reading import Candidates, Plan, SearchIn, Statistics
from plait.cluster.shard import Shard
from plait.embedding import Embedder
from plait.filters.builder import id_column
from plait.filters.expression import Filter
from plait.filters.ordering import SortKey
from plait.native.memory import References
from plait.native.topk import Ids, Ranking
from plait.schema import Schema
from plait.search.keyword_plan import Packed, Planner, packed
from plait.search.request import Page, Request, Words
from plait.search.resolve import resolved
from plait.search.results import Stats, TermPart
from plait.search.several_vectors import SeveralVectors, is_single
from plait.search.statistics import weigh
from plait.search.tallies import Tally, merged
from plait.search.vector_side import floor_for, is_exact, score_offset
from plait.storage.snapshot import summed_lengths
from plait.storage.stacks import Vectors
from plait.values import Object
from plait.vector.neighbours import TILE


class Round:
    """One search's hold on one copy of each shard."""

    def __init__(self, shards: Shards, actors: dict[int, Actor], wait: float, key: Key, digest: int) -> None:
        self._shards, self.actors, self._wait, self._key, self._digest = shards, actors, wait, key, digest
        self._token, self._unreleased = uuid.uuid4().hex, actors
        self.statistics: list[Statistics] = []

    def ask[T](self, function: Callable[..., T], *shared: Any, own: Any = None) -> dict[int, T]:
        actors = self.actors if own is None else {shard: self.actors[shard] for shard in own}
        return self._shards.ask(actors, self._wait, function, self._token, *shared, own=own)

    def begin(self, search_in: SearchIn, terms: Packed) -> list[Sequence[int]]:
        """Gather the statistics, and give each shard's count of the terms."""
        self.statistics = list(self.ask(reading.gather_statistics, self._key, self._digest, search_in, terms).values())
        if any(own.schema_digest != self._digest for own in self.statistics):
            raise Behind(
                f"the shards differ on the settings of {self._key.name!r}; if it was being embedded again, repeat that"
            )
        return [own.holders for own in self.statistics]

    def fetch_last(self, own: dict[int, list[int]]) -> dict[int, list[Object]]:
        """Objects by address, when nothing more will be asked. That saves those shards the call to end."""
        answers = self.ask(reading.fetch_and_end, own=own)
        self._unreleased = {shard: actor for shard, actor in self.actors.items() if shard not in own}
        return answers

    def end(self) -> None:
        self._shards.tell(self._unreleased, Shard.end, self._token)


class _Lexicon:
    def __init__(self, held: Round, planner: Planner, search_in: SearchIn) -> None:
        self._round, self.planner, self._search_in = held, planner, search_in
        self.remembered: dict[Any, Any] = {}
        self.total = sum(own.objects for own in held.statistics)

    def _each(self, method: str, *arguments: Any) -> list[Any]:
        if not self._round.statistics:
            self.holders(packed([]))
        return list(self._round.ask(reading.on_lexicon, self._search_in, method, *arguments).values())

    def holders(self, clauses: Packed) -> Sequence[int]:
        counts = (
            self._each("holders", clauses) if self._round.statistics else self._round.begin(self._search_in, clauses)
        )
        self.total = sum(own.objects for own in self._round.statistics)
        return array("q", map(sum, zip(*counts, strict=True)))

    def starting(self, scope: int, prefix: str) -> list[str]:
        return [term for own in self._each("starting", scope, prefix) for term in own]

    def similar(self, scope: int, word: str, most_edits: int) -> dict[str, int]:
        return {term: edits for own in self._each("similar", scope, word, most_edits) for term, edits in own.items()}


class ClusterSource:
    """An address here is a position in the list of the documents that the shards have offered."""

    def __init__(
        self,
        held: Round,
        schema: Schema,
        planner_for: Callable[[SearchIn], Planner],
        request: Request,
        embedder: Embedder,
    ) -> None:
        self._round, self.schema, self._planner_for = held, schema, planner_for
        words = request.words
        self._query = weigh(words, self._lexicon(words)) if words else None
        if not held.statistics:
            held.begin(None, packed([]))
        counts = {name: sum(own.vector_counts[name] for own in held.statistics) for name in schema.vectors}
        self.request = request = resolved(request, schema, any(counts.values()), embedder)

        self._places: list[tuple[int, int]] = []  # a shard, and its own address
        self._numbers: dict[tuple[int, int], int] = {}
        self._keys: list[str] = []
        self._counted: list[Candidates] = []  # answers that have totals and facets
        self._gathered: tuple[list[str], int] = [], 0
        self._sides: dict[str, _Side] = {}
        self.keywords = self._side("keywords") if words else None
        self.vectors: _Side | None = None
        self._plan: Plan | None = self._planned(None)
        if near := request.near:
            spaces = [target.space or "" for target in near.targets]
            if is_single(near):
                self.vectors = self._side("vectors", is_exact(near, counts[spaces[0]]), score_offset(schema, spaces[0]))
            else:
                targets = [self._side(str(at), is_exact(near, counts[space])) for at, space in enumerate(spaces)]
                several = SeveralVectors(self, near, targets)
                if near.combine == "relative":
                    self._plan = self._planned(several.measure_scale())
                self.vectors = self._side("vectors", several.exact)
            self.vectors.floor = floor_for(near.max_distance)

    def _lexicon(self, words: Words) -> _Lexicon:
        return _Lexicon(self._round, self._planner_for(words.search_in), words.search_in)

    def _side(self, name: str, exact: bool = True, offset: float = 0.0) -> _Side:
        side = self._sides[name] = _Side(self, name, exact, offset)
        return side

    def _planned(self, scale: Any) -> Plan:
        page = self.request.page  # the rest of it may hold functions, and is for the merge alone
        sent = msgspec.structs.replace(
            self.request, page=Page(where=page.where, total=page.total, facets=page.facets, sort=page.sort)
        )
        return Plan(sent, self._query, summed_lengths(own.lengths for own in self._round.statistics), scale)

    def _ask_all[T](self, function: Callable[..., T], *arguments: Any) -> dict[int, T]:
        plan, self._plan = self._plan, None
        return self._round.ask(function, plan, *arguments)

    @cached_property
    def ids(self) -> References:
        column = id_column(self._keys, np.arange(len(self._keys)))
        return References([Ids(ranks=column["codes"], **column["values"])])

    def _enlist(self, shard: int, addresses: list[int], ids: list[str]) -> dict[int, int]:
        """Ours, by the shard's."""
        for address, key in zip(addresses, ids, strict=True):
            if self._numbers.setdefault((shard, address), len(self._keys)) == len(self._keys):
                self._places.append((shard, address))
                self._keys.append(key)
        vars(self).pop("ids", None)
        return {address: self._numbers[shard, address] for address in addresses}

    def best(self, name: str, depth: int) -> Ranking:
        """One request to each shard finds both sides of a hybrid search."""
        alpha, names = self.request.alpha, [name]
        if self.keywords and self.vectors and not name.isdecimal() and 0 < alpha < 1:
            names = ["keywords", "vectors"]
        if self._gathered != (names, depth):
            self._gather(names, depth)
        side = self._sides[name]
        best = sorted(side.ranked, key=lambda address: (-side.known[address], self._keys[address]))[:depth]
        return Ranking(np.array([side.known[address] for address in best], float), np.array(best, np.int64))

    def _gather(self, names: list[str], depth: int) -> None:
        answers, self._gathered = self._ask_all(reading.find_candidates, names, depth), (names, depth)
        for name in names:
            self._sides[name].ranked = []
        for shard, found in answers.items():
            ours = self._enlist(shard, found.addresses, found.ids)
            for name in names:
                self._sides[name].ranked += [ours[address] for address in found.ranked[name]]
                self._sides[name].known |= {ours[address]: score for address, score in found.scores[name].items()}
            if found.directions is not None:
                self._sides["vectors"].rows |= dict(zip(ours.values(), found.directions, strict=False))
                self._sides["keywords"].singled |= {
                    ours[address]: is_so for address, is_so in found.singled_out.items()
                }
        self._counted = self._counted or [own for own in answers.values() if own.total is not None or own.facets]
        if self.keywords:
            counts = (msgspec.structs.astuple(own.stats) for own in answers.values())
            self.keywords.stats = Stats(*map(sum, zip(*counts, strict=True)))

    def for_each(self, side: str, method: str, addresses: Sequence[int], *more: Any) -> list[Any]:
        return self._dealt(addresses, lambda own: self._round.ask(reading.on_addresses, side, method, more, own=own))

    def _dealt[T](self, addresses: Sequence[int], ask: Callable[[dict[int, list[int]]], dict[int, list[T]]]) -> list[T]:
        """Ask the shards that hold these documents, and give the answers in the documents' order."""
        wanted: dict[int, list[int]] = {}
        for shard, address in map(self._places.__getitem__, addresses):
            wanted.setdefault(shard, []).append(address)
        answers = {shard: iter(own) for shard, own in ask(wanted).items()}
        return [next(answers[self._places[address][0]]) for address in addresses]

    def objects(self, addresses: Sequence[int]) -> list[Object]:
        page = self.request.page
        if page.reorders or page.highlight or page.with_vectors or page.facets or (page.total and not self._counted):
            return self.for_each("", "objects", addresses)
        return self._dealt(addresses, self._round.fetch_last)

    def stored_vectors(self, addresses: Sequence[int]) -> list[Vectors]:
        return self.for_each("", "stored_vectors", addresses)

    def passes(self, addresses: Sequence[int], where: Filter) -> list[bool]:
        return self.for_each("", "passes", addresses, where)

    def match_only(self, addresses: Sequence[int]) -> None:
        places = [self._places[address] for address in addresses]
        own = {shard: [address for holder, address in places if holder == shard] for shard in self._round.actors}
        self._round.ask(reading.on_side, self._plan, "", "match_only", own=own)
        self._plan = None

    def total(self) -> int:
        totals = [own.total or 0 for own in self._counted] or self._ask_all(reading.on_side, "", "total").values()
        return sum(totals)

    def facet(self, path: str) -> list[Tally]:
        each = [own.facets.pop(path) for own in self._counted if path in own.facets]
        return merged(
            tally for own in each or self._ask_all(reading.on_side, "", "facet", path).values() for tally in own
        )

    def contenders(self, keys: list[SortKey], count: int) -> list[int]:
        answers = self._ask_all(reading.find_contenders, keys, count)
        return [address for shard, found in answers.items() for address in self._enlist(shard, *found).values()]

    def weights_by_field(self, text: str) -> dict[str, dict[str, float]]:
        lexicon = self._lexicon(words := self.request.words or Words(text))
        return (self._query or weigh(words, lexicon)).weights_by_field(lexicon.planner)


class _Side:
    """The keyword side, the vector side or one of its targets. It asks the shards only what they have not told."""

    def __init__(self, source: ClusterSource, name: str, exact: bool, offset: float) -> None:
        self._source, self._name = source, name
        self.exact, self.floor, self.score_offset, self.stats = exact, -np.inf, offset, Stats()
        self.ranked: list[int] = []
        self.known: dict[int, float] = {}
        self.rows: dict[int, np.ndarray] = {}
        self.singled: dict[int, bool] = {}

    def best(self, depth: int) -> Ranking:
        return self._source.best(self._name, depth)

    def _filled(self, known: dict[int, Any], method: str, addresses: np.ndarray) -> list[Any]:
        if missed := [address for address in addresses.tolist() if address not in known]:
            known.update(zip(missed, self._source.for_each(self._name, method, missed), strict=True))
        return [known[address] for address in addresses.tolist()]

    def scores(self, addresses: np.ndarray) -> np.ndarray:
        return np.array(self._filled(self.known, "scores", addresses), float)

    def directions(self, addresses: np.ndarray) -> np.ndarray:
        return np.pad(self._filled(self.rows, "directions", addresses), [(0, TILE), (0, 0)])

    def singles_out(self, addresses: np.ndarray) -> list[bool]:
        return self._filled(self.singled, "singles_out", addresses)

    def term_parts(self, addresses: np.ndarray) -> list[list[TermPart]]:
        return self._source.for_each(self._name, "term_parts", addresses.tolist())
