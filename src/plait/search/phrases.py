"""A search's phrases narrow it as a filter would: each must be in one of the fields that are searched."""

from functools import reduce
from operator import or_

from plait.filters.binding import phrase_terms
from plait.native.bits import empty_bitmap
from plait.native.memory import References
from plait.search.lexicon import lexicon_of
from plait.search.request import Words
from plait.storage.snapshot import Snapshot


def with_phrases(snapshot: Snapshot, words: Words, allowed: References) -> References:
    fields, bitmaps = lexicon_of(snapshot, words.search_in).planner.fields, list(allowed.items)
    for phrase in words.phrases:
        wanted = {name: terms for name, field in fields.items() if (terms := phrase_terms(name, field, phrase))}
        for number, live in enumerate(snapshot.segments if wanted else ()):
            indexed = live.segment.terms
            each = [indexed[name].holding_phrase(terms) for name, terms in wanted.items() if name in indexed]
            holding = reduce(or_, each) if each else empty_bitmap(live.segment.doc_count)
            bitmaps[number] = holding if bitmaps[number] is None else holding & bitmaps[number]
    return References(bitmaps)
