"""Run a request on a snapshot: apply the filter, open the sides, cut the page, and fill in its hits."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from plait.errors import InvalidInput
from plait.native.memory import References
from plait.search.grouping import grouped_page
from plait.search.hybrid import Tier
from plait.search.keyword_side import KeywordSide
from plait.search.listing import sorted_page
from plait.search.pages import Found, hybrid_page, keyword_page, vector_page
from plait.search.request import Page, Request
from plait.search.reranking import reranked
from plait.search.results import Hit, Results, Stats
from plait.search.several_vectors import vector_side
from plait.storage.objects import as_given
from plait.storage.reader import Reader


class Search:
    """The request's targets must already be vectors in named spaces, or None."""

    __slots__ = ("_allowed", "_reader", "_request", "_vectors", "keywords")

    def __init__(self, reader: Reader, request: Request, allowed: References) -> None:
        snapshot, words, near = reader.snapshot, request.words, request.near
        self._reader, self._request, self._allowed = reader, request, allowed
        count = snapshot.count if request.page.where is None or not words else reader.count(allowed)
        self.keywords = KeywordSide(snapshot, words, allowed, count) if words else None
        self._vectors = vector_side(snapshot, near, allowed) if near else None

    def found(self, page: Page) -> Found:
        if page.group_by is not None:
            return grouped_page(self._reader, page, self._best)
        if not page.reranks:
            return self._ranked(page)
        hits, addresses = self._best(page.offset + page.limit)
        return hits[page.offset :], addresses[page.offset :]

    def _best(self, count: int) -> Found:
        page, near = self._request.page, self._request.near
        if not page.reranks:
            return self._ranked(replace(page, offset=0, limit=count))
        found = self._ranked(replace(page, offset=0, limit=max(count, page.rerank_depth)))
        hits, addresses = reranked(self._reader, page, found, near.targets[0].space if near else None)
        return hits[:count], addresses[:count]

    def _ranked(self, page: Page) -> Found:
        keywords, vectors, snapshot = self.keywords, self._vectors, self._reader.snapshot
        if keywords and vectors:
            return hybrid_page(page, partial(Tier, snapshot, self._request, keywords, vectors))
        if keywords:
            return keyword_page(page, keywords, snapshot.ids)
        return vector_page(page, vectors, snapshot.ids) if vectors else sorted_page(self._reader, page, self._allowed)


def run(reader: Reader, request: Request) -> Results:
    schema, page = reader.snapshot.schema, request.page
    if page.select and schema.fields:
        for name in page.select:
            if name != "id":
                schema.field(name)
    if page.sort and (request.words or request.near):
        raise InvalidInput("a search is ordered by its scores, so it cannot also be sorted")
    search = Search(reader, request, reader.allowed(page.where))
    (hits, addresses), keywords = search.found(page), search.keywords

    if page.explain and keywords:
        for hit, terms in zip(hits, keywords.term_parts(np.array(addresses, np.int64)), strict=True):
            if hit.explanation and hit.explanation.keyword:
                hit.explanation.terms = terms
    if page.select != () or page.with_vectors:
        _fill(reader, page, hits, reader.rows_at(addresses))
    results = Results(hits)
    results.stats = keywords.stats if keywords else Stats()
    return results


def _fill(reader: Reader, page: Page, hits: list[Hit], rows: list[int]) -> None:
    if page.select != ():
        for hit, data in zip(hits, reader.objects(rows), strict=True):
            hit.data = data if page.select is None else {name: data[name] for name in page.select if name in data}
    if page.with_vectors:
        for hit, vectors in zip(hits, reader.vectors(rows), strict=True):
            hit.vector = as_given(reader.snapshot.schema, vectors)
