"""A search's source in one snapshot: its filter applied, and its sides opened."""

from collections.abc import Sequence

import numpy as np

from plait.filters.expression import Filter
from plait.filters.ordering import SortKey, contenders, ranks_of
from plait.native.bits import set_bits
from plait.native.memory import References
from plait.native.topk import DOC_BITS, DOC_MASK
from plait.search.keyword_side import KeywordSide
from plait.search.lexicon import LocalLexicon, lexicon_of
from plait.search.matches import matching, only
from plait.search.phrases import with_phrases
from plait.search.request import Request, Words
from plait.search.several_vectors import Scale, SeveralVectors, is_single
from plait.search.statistics import NO_QUERY, Query, weigh
from plait.search.tallies import Tally, tally_by
from plait.search.vector_side import VectorSide, floor_for
from plait.storage.reader import Reader
from plait.storage.stacks import Vectors
from plait.values import Object


class LocalSource:
    """The request's targets must already be vectors in named spaces, or None."""

    keywords: KeywordSide | None = None
    vectors: VectorSide | SeveralVectors | None = None
    _matches: References | None = None

    def __init__(
        self,
        reader: Reader,
        request: Request,
        weighed: tuple[LocalLexicon, Query] | None = None,
        scale: Scale | None = None,
    ) -> None:
        """A shard is given what has been `weighed` and measured over the whole collection."""
        snapshot, words, near, where = reader.snapshot, request.words, request.near, request.page.where
        self._reader, self._request, self.schema, self.ids = reader, request, snapshot.schema, snapshot.ids
        allowed = reader.allowed(where)
        if words:
            if words.phrases:
                allowed = with_phrases(snapshot, words, allowed)
            count = reader.count(allowed) if words.phrases or where is not None else snapshot.count
            lexicon, query = weighed or (lexicon_of(snapshot, words.search_in), NO_QUERY)
            # Most phrases are nowhere, and then nothing needs weighing.
            if not weighed and (count or not words.phrases):
                query = weigh(words, lexicon)
            self.keywords = KeywordSide(lexicon, query, words.algorithm, allowed, count / snapshot.doc_count)
        if near and is_single(near):
            self.vectors = VectorSide(snapshot, near, near.targets[0], floor_for(near.max_distance), allowed)
        elif near:
            self.targets = [VectorSide(snapshot, near, target, -np.inf, allowed) for target in near.targets]
            self.vectors = SeveralVectors(snapshot, near, self.targets, scale)
        self._allowed = allowed

    @property
    def matches(self) -> References:
        if self._matches is None:
            self._matches = matching(self._reader.snapshot, self._request, self._allowed, self.keywords, self.vectors)
        return self._matches

    def match_only(self, addresses: Sequence[int]) -> None:
        self._matches = only(self._reader.snapshot, addresses)

    def total(self) -> int:
        return self._reader.count(self.matches)

    def facet(self, path: str) -> list[Tally]:
        return tally_by(self._reader, self.matches, (), path)

    def objects(self, addresses: Sequence[int]) -> list[Object]:
        return self._reader.objects(self._reader.rows_at(addresses))

    def stored_vectors(self, addresses: Sequence[int]) -> list[Vectors]:
        return self._reader.vectors(self._reader.rows_at(addresses))

    def passes(self, addresses: Sequence[int], where: Filter) -> list[bool]:
        bitmaps = self._reader.allowed(where).items
        return [bitmaps[at >> DOC_BITS].item((at & DOC_MASK) >> 6) >> (at & 63) & 1 == 1 for at in addresses]

    def contenders(self, keys: list[SortKey], count: int) -> list[int]:
        reader, addresses = self._reader, list[int]()
        for number, (live, bitmap) in enumerate(zip(reader.snapshot.segments, self.matches.items, strict=True)):
            docs = np.arange(live.segment.doc_count) if bitmap is None else set_bits(bitmap)
            if len(docs) > count > 0:
                known = live.segment.sort_ranks
                for path in {key.path for key in keys} - known.keys():
                    known[path] = ranks_of(reader.columns(live), path)
                docs = contenders(docs, [known[key.path] for key in keys], keys, count)
            addresses += (number << DOC_BITS | docs).tolist() if count else []
        return addresses

    def weights_by_field(self, text: str) -> dict[str, dict[str, float]]:
        words = self._request.words or Words(text)
        lexicon = lexicon_of(self._reader.snapshot, words.search_in)
        return (self.keywords.query if self.keywords else weigh(words, lexicon)).weights_by_field(lexicon.planner)
