"""Run a request on a snapshot: apply the filter, open the sides, cut the page, and fill in its hits."""

import numpy as np

from plait.search.hybrid import Tier
from plait.search.keyword_side import KeywordSide
from plait.search.pages import hybrid_page, keyword_page, vector_page
from plait.search.request import Page, Request
from plait.search.results import Hit, Results, Stats
from plait.search.vector_side import VectorSide
from plait.storage.reader import Reader


def run(reader: Reader, request: Request) -> Results:
    snapshot, page, words, near = reader.snapshot, request.page, request.words, request.near
    if page.select and snapshot.schema.fields:
        for name in page.select:
            if name != "id":
                snapshot.schema.field(name)
    allowed = reader.allowed(page.where)
    count = snapshot.count if page.where is None or not words else reader.count(allowed)
    keywords = KeywordSide(snapshot, words, allowed, count) if words else None
    vectors = VectorSide(snapshot, near, allowed) if near else None
    if keywords and vectors:
        weaviate = snapshot.schema.scoring == "weaviate"
        hits, addresses = hybrid_page(page, lambda depth: Tier(request, keywords, vectors, depth, weaviate))
    elif keywords:
        hits, addresses = keyword_page(page, keywords)
    else:
        assert vectors
        hits, addresses = vector_page(page, vectors)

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
        for hit, vector in zip(hits, reader.vectors(rows), strict=True):
            hit.vector = vector
