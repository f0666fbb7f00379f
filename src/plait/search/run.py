"""Run a request on a snapshot: apply the filter, open the sides, cut the page, and fill in its hits."""

from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from plait.native.memory import References
from plait.search.grouping import grouped_page
from plait.search.hybrid import Tier
from plait.search.keyword_side import KeywordSide
from plait.search.listing import sorted_page
from plait.search.matches import matching, only
from plait.search.pages import Found, hybrid_page, keyword_page, vector_page
from plait.search.phrases import with_phrases
from plait.search.request import Page, Request, Words
from plait.search.reranking import Reranker, reranked
from plait.search.results import Explanation, Hit, Results, SidePart, Stats
from plait.search.several_vectors import vector_side
from plait.search.tallies import tally_by
from plait.storage.reader import Reader
from plait.storage.stacks import as_given


class Search:
    """The request's targets must already be vectors in named spaces, or None."""

    def __init__(self, reader: Reader, request: Request) -> None:
        snapshot, words, near, where = reader.snapshot, request.words, request.near, request.page.where
        self._reader, self._request, self._allowed = reader, request, reader.allowed(where)
        self.keywords: KeywordSide | None = None
        if words:
            if words.phrases:
                self._allowed = with_phrases(snapshot, words, self._allowed)
            count = reader.count(self._allowed) if words.phrases or where is not None else snapshot.count
            self.keywords = KeywordSide(snapshot, words, self._allowed, count)
        self._vectors = vector_side(snapshot, near, self._allowed) if near else None

    @cached_property
    def matches(self) -> References:
        """Nearly everything matches by meaning, so a sorted search by meaning takes only its best."""
        if self._vectors and self._request.page.sort:
            return only(self._reader.snapshot, list(self._to_sort))
        return matching(self._reader.snapshot, self._request, self._allowed, self.keywords, self._vectors)

    def found(self, page: Page) -> Found:
        if page.group_by is not None:
            return grouped_page(self._reader, page, self._best)
        if not page.reranks:
            return self._sorted(page) if page.sort else self._ranked(page)
        hits, addresses = self._best(page.offset + page.limit)
        return hits[page.offset :], addresses[page.offset :]

    def _best(self, count: int) -> Found:
        page, near = self._request.page, self._request.near
        ordered = self._sorted if page.sort else self._ranked
        if not page.reranks:
            return ordered(replace(page, offset=0, limit=count))
        found = ordered(replace(page, offset=0, limit=max(count, page.rerank_depth)))
        hits, addresses = reranked(self._reader, page, found, near.targets[0].space if near else None, self._reranker)
        return hits[:count], addresses[:count]

    @cached_property
    def _reranker(self) -> Reranker | None:
        return None if self._request.page.rerank is None else Reranker(self._reader, self._request)

    def _ranked(self, page: Page) -> Found:
        keywords, vectors, snapshot = self.keywords, self._vectors, self._reader.snapshot
        if keywords and vectors:
            return hybrid_page(page, partial(Tier, snapshot, self._request, keywords, vectors))
        if keywords:
            return keyword_page(page, keywords, snapshot.ids)
        return vector_page(page, vectors, snapshot.ids) if vectors else sorted_page(self._reader, page, self._allowed)

    @cached_property
    def _to_sort(self) -> dict[int, Hit]:
        page = self._request.page
        hits, addresses = self._ranked(replace(page, offset=0, limit=page.rerank_depth))
        return dict(zip(addresses, hits, strict=True))

    def _sorted(self, page: Page) -> Found:
        hits, addresses = sorted_page(self._reader, page, self.matches)
        if self._vectors:
            return [self._to_sort[address] for address in addresses], addresses
        if self.keywords:
            for hit, score in zip(hits, self.keywords.scores(np.array(addresses, np.int64)).tolist(), strict=True):
                hit.score = hit.keyword_score = score
                hit.explanation = Explanation(None, SidePart(score, None, score), None, []) if page.explain else None
        return hits, addresses


def run(reader: Reader, request: Request) -> Results:
    schema, page = reader.snapshot.schema, request.page
    if page.select and schema.fields:
        for name in page.select:
            if name != "id":
                schema.field(name)
    search = Search(reader, request)
    (hits, addresses), keywords = search.found(page), search.keywords
    results = Results(hits)
    results.stats = keywords.stats if keywords else Stats()

    if page.explain and keywords:
        for hit, terms in zip(hits, keywords.term_parts(np.array(addresses, np.int64)), strict=True):
            if hit.explanation and hit.explanation.keyword:
                hit.explanation.terms = terms
    if page.select != () or page.with_vectors or page.highlight:
        _fill(reader, request, keywords, hits, reader.rows_at(addresses))
    if page.total:
        results.total = reader.count(search.matches)
    if page.facets:
        tallies = {path: tally_by(reader, search.matches, (), path) for path in page.facets}
        results.facets = {path: {each.group: each.count for each in own} for path, own in tallies.items()}
    return results


def _fill(reader: Reader, request: Request, keywords: KeywordSide | None, hits: list[Hit], rows: list[int]) -> None:
    snapshot, page = reader.snapshot, request.page
    objects = reader.objects(rows) if page.select != () or page.highlight else []
    for hit, data in zip(hits, objects, strict=False):
        hit.data = data if page.select is None else {name: data[name] for name in page.select if name in data}
    if page.highlight:
        from plait.search.highlights import Highlighter  # its Unicode tables take a moment to load

        text = request.near.targets[0].text if request.near else ""
        weights = (keywords or KeywordSide(snapshot, Words(text), snapshot.live, snapshot.count)).weights_by_field()
        highlighter = Highlighter(
            snapshot.schema, page.highlight, weights, request.words.phrases if request.words else ()
        )
        for hit, data in zip(hits, objects, strict=True):
            hit.highlights = highlighter.snippets(data)
    if page.with_vectors:
        for hit, vectors in zip(hits, reader.vectors(rows), strict=True):
            hit.vector = as_given(snapshot.schema, vectors)
