"""From a schema and a query's text to clauses: which terms to look for, where, and which must match."""

from array import array
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from plait import checks
from plait.analysis import analyzer_of
from plait.analysis.analyzer import Analyzer, QueryTerms
from plait.errors import InvalidInput, shown
from plait.keyword import structs
from plait.keyword.structs import NO_SLOT
from plait.limits import MAX_QUERY_TERMS
from plait.schema import MAX_WEIGHT, Schema, Text, kind_of
from plait.search.request import Words
from plait.search.synonyms import Thesaurus, rewritten

NO_TERM = "\0\0"  # makes a word one that only its rivals can match
MOST_REWRITES = 16  # of a query, by synonyms of several words


class Scope(NamedTuple):
    """Fields whose frequencies are pooled before they saturate."""

    analyzer: Analyzer
    weights: dict[str, float]
    boost: float = 1.0  # applied after saturation
    counted_field: str | None = None  # a term's holders are counted in this field, or else in any


class Family(NamedTuple):
    """The scopes that share an analyzer and a list of stopwords, by their numbers."""

    analyzer: Analyzer
    stop_list: frozenset[str]
    word_scopes: list[int]
    stopword_scopes: list[int]
    thesaurus: Thesaurus | None


Shares = dict[str, float]  # by term, of the word's weight
NO_RIVALS: Mapping[str, Shares] = {}
Packed = tuple[bytes, int, bytes]  # clauses, their number, and their terms
FindRivals = Callable[[Family], tuple[dict[str, Shares], str | None]]


class Clause(msgspec.Struct, gc=False):
    """A term in a scope. `keyword.structs.Clause` explains the rest."""

    term: str
    count: int  # in the query
    scope: int
    group: int = 0
    need: int = 0
    slot: int = NO_SLOT
    required: bool = False
    rivalry: int = 0
    share: float = 1.0  # of its word's weight


_pack_clause = structs.Clause.layout.pack


def packed(clauses: Sequence[Clause]) -> Packed:
    """As the kernels take them."""
    records, terms = [], []
    for c in clauses:
        terms.append(term := c.term.encode())
        records.append(
            _pack_clause(len(term), c.scope, c.group, c.need, c.slot, c.required, c.rivalry, c.count, c.share)
        )
    return b"".join(records), len(terms), b"".join(terms)


def searched_fields(schema: Schema, search_in: tuple[str, ...] | None) -> dict[str, float]:
    """Names and weights. A boost such as `title^2` takes the place of the field's own weight."""
    weights = {name: field.weight for name, field in schema.text_fields().items()}
    if search_in is None or not schema.fields:
        return weights
    chosen = {}
    for item in search_in:
        name, caret, boost = (item, "", "") if item in schema.fields or "^" not in item else item.rpartition("^")
        if name not in weights and (kind := kind_of(schema.field(name))) != "unset":
            raise InvalidInput(f"field {name!r} holds {kind} values; only Text fields are searched by keyword")
        try:
            weight = float(boost) if caret else weights.get(name, 0)
        except ValueError:
            raise InvalidInput(f"{shown(item)} needs a number after the ^") from None
        chosen[name] = checks.number(f"the boost in {shown(item)}", weight, 0, MAX_WEIGHT)
    return {name: chosen[name] for name in weights if name in chosen}


class Planner:
    """BM25F pools an analyzer's fields in one scope. Weaviate's scoring is a scope for each field."""

    def __init__(self, schema: Schema, search_in: tuple[str, ...] | None) -> None:
        self.by_field = schema.scoring == "weaviate"
        self.all_fields = list(schema.fields)  # by number
        self.scopes: list[Scope] = []
        self.families: list[Family] = []
        grouped: dict[tuple[Analyzer, frozenset[str]], dict[str, float]] = {}
        fields: dict[str, Text] = schema.text_fields()
        searched = {name: weight for name, weight in searched_fields(schema, search_in).items() if weight > 0}
        self.fields = {name: fields[name] for name in searched}
        for name, weight in searched.items():
            analyzer, own = analyzer_of(fields[name]), fields[name].stopwords
            grouped.setdefault((analyzer, analyzer.stop_list(own or True)), {})[name] = weight
        for (analyzer, stop_list), weights in grouped.items():
            keeping = {name: weight for name, weight in weights.items() if not fields[name].stopwords}
            thesaurus = Thesaurus(schema.synonyms, analyzer, stop_list) if schema.synonyms else None
            if self.by_field:
                numbers = {n: self._add(Scope(analyzer, {n: 1.0}, weight, n)) for n, weight in weights.items()}
                family = Family(analyzer, stop_list, list(numbers.values()), [numbers[n] for n in keeping], thesaurus)
            else:
                everywhere = [self._add(Scope(analyzer, weights))]
                some = [self._add(Scope(analyzer, keeping))] if keeping and keeping != weights else []
                family = Family(analyzer, stop_list, everywhere, everywhere if keeping == weights else some, thesaurus)
            self.families.append(family)
        self.family_of = {scope: at for at, family in enumerate(self.families) for scope in family.word_scopes}
        self.boosts = array("d", [scope.boost for scope in self.scopes])
        self.most_fields = max((len(scope.weights) for scope in self.scopes), default=0)

    def _add(self, scope: Scope) -> int:
        self.scopes.append(scope)
        return len(self.scopes) - 1

    def clauses(self, words: Words, find_rivals: FindRivals | None) -> list[Clause]:
        groups, text, operator = [], words.whole, words.operator
        for family in self.families:
            given, scopes = family.analyzer.query(text, family.stop_list), family.word_scopes
            if words.phrases and (words.text or len(words.phrases) > 1 or not given.words):
                given = _with_phrases(given, family, words.phrases)
            widens = find_rivals or family.thesaurus or given.other_stems
            if not (widens or self.by_field):
                groups.append(_group(given, operator, scopes, family.stopword_scopes, NO_RIVALS))
                continue
            readings = _widened(family, given, operator, find_rivals) if widens else [(given, operator, {})]
            for terms, needed, rivals in readings:
                if self.by_field and needed not in ("or", "and-cross"):  # Weaviate asks it of each field alone
                    groups += [_group(terms, needed, [n], [n] * (n in family.stopword_scopes), rivals) for n in scopes]
                else:
                    groups.append(_group(terms, needed, scopes, family.stopword_scopes, rivals))
        if len(groups) == 1:
            return groups[0]
        for number, group in enumerate(groups):
            for clause in group:
                clause.group, clause.required = number, False
                clause.rivalry = clause.rivalry and clause.rivalry * len(groups) + number
        return [clause for group in groups for clause in group]


def _widened(
    family: Family, terms: QueryTerms, operator: str | int, find_rivals: FindRivals | None
) -> list[tuple[QueryTerms, str | int, Mapping[str, Shares]]]:
    """The query with its words' rivals, and then as each synonym of several words would have it."""
    rivals, unfinished = find_rivals(family) if find_rivals else ({}, None)
    words, rewrites = terms.words, list[tuple[list[str], str | int]]()
    # "the" may become "theory", or stay as it is.
    if unfinished and unfinished in terms.stopwords and unfinished not in words:
        terms = terms._replace(extras=[*terms.extras, unfinished + NO_TERM])
        rivals[unfinished + NO_TERM] = {t: share for t, share in rivals.pop(unfinished).items() if t != unfinished}
    for stem, other in terms.other_stems.items():
        rivals[stem] = rivals.get(stem, {}) | {other: 1.0}
    longer = []
    for found in family.thesaurus.replacements(terms) if family.thesaurus else ():
        if found.end - found.start == len(found.terms) == 1:
            rivals[words[found.start]] = rivals.get(words[found.start], {}) | {found.terms[0]: 1.0}
        else:
            longer.append(found)
    if operator in ("or", 1):
        rewrites = [(list(found.terms), "and-cross") for found in longer[:MOST_REWRITES]]
    elif longer:
        rewrites = [(own, _needed(operator, words, own)) for own in rewritten(words, longer, MOST_REWRITES)]
    return [(terms, operator, rivals), *((QueryTerms(own, [], []), needed, rivals) for own, needed in rewrites)]


def _needed(operator: str | int, words: list[str], rewrite: list[str]) -> str | int:
    """A least number counts the query's own words, so "new york" must not count twice for "nyc"."""
    if isinstance(operator, str):
        return operator
    growth = len(set(rewrite)) - (given := len(set(words)))
    return operator + growth if growth > 0 or operator >= given else min(operator, given + growth)


def _with_phrases(given: QueryTerms, family: Family, phrases: tuple[str, ...]) -> QueryTerms:
    """Whatever holds a phrase must match some word of the query, though the phrase be nothing but stopwords."""
    held, added = set(given.words), list[str]()
    for phrase in phrases:
        terms = family.analyzer.query(phrase, family.stop_list)
        if held.isdisjoint(own := terms.words or terms.stopwords):
            added += own
    held.update(added)
    return given._replace(words=given.words + added, stopwords=[term for term in given.stopwords if term not in held])


def _each(terms: list[str], scopes: list[int]) -> list[Clause]:
    """A clause for each distinct term in each scope, in that order."""
    counts = dict.fromkeys(terms, 1)
    if len(counts) > MAX_QUERY_TERMS:
        raise InvalidInput(f"the query has {len(counts):,} different terms, and the limit is {MAX_QUERY_TERMS:,}")
    if len(counts) < len(terms):
        counts = Counter(terms)
    return [Clause(term, count, scope) for term, count in counts.items() for scope in scopes]


def _group(
    terms: QueryTerms, operator: str | int, scopes: list[int], stopword_scopes: list[int], rivals: Mapping[str, Shares]
) -> list[Clause]:
    """Clauses that count only together: each distinct word is a slot, and the operator says how many must match."""
    words, stopwords, extras, _ = terms
    if rivals and stopword_scopes == scopes:  # an unfinished stopword is then a word, which its completions satisfy
        rivals = {term.removesuffix(NO_TERM): shares for term, shares in rivals.items()}
        extras = [term for term in extras if not term.endswith(NO_TERM)]
    optional = _each(extras, scopes) if extras else []
    if stopword_scopes == scopes:
        words = words + stopwords
    elif stopword_scopes:  # a word that only some of the fields keep cannot be demanded of an object
        optional += _each(stopwords, stopword_scopes)
    counted = _each(words, scopes)
    if operator != "or":
        slots = len(counted) // len(scopes)
        need = min(operator, slots + 2) if isinstance(operator, int) else slots
        width, required = len(scopes), need == slots and len(scopes) == 1
        for at, clause in enumerate(counted):
            clause.slot, clause.required = at // width, required
        if need > 1 or (need == 1 and slots and optional):  # otherwise any match will do
            for clause in counted + optional:
                clause.need = need
    return _with_rivals(optional + counted, rivals) if rivals else optional + counted


def _with_rivals(clauses: list[Clause], rivals: Mapping[str, Shares]) -> list[Clause]:
    """Each word comes first among its own."""
    found = []
    for number, clause in enumerate(clauses, 1):
        others = {term: share for term, share in rivals.get(clause.term, {}).items() if term != clause.term}
        if others:
            clause.rivalry, clause.required = number, False
        found += [clause, *(replace(clause, term=term, share=share) for term, share in others.items())]
    return found
