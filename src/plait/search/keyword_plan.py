"""From a schema and a query's text to clauses: which terms to look for, where, and which must match."""

from collections import Counter
from typing import NamedTuple

import msgspec

from plait import checks
from plait.analysis import analyzer_of
from plait.analysis.analyzer import Analyzer, QueryTerms
from plait.errors import InvalidInput, shown
from plait.keyword.structs import NO_SLOT
from plait.limits import MAX_QUERY_TERMS
from plait.schema import MAX_WEIGHT, Schema, Text, kind_of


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


class Clause(msgspec.Struct, gc=False):
    """A term in a scope. `keyword.structs.Clause` explains the rest."""

    term: str
    count: int  # in the query
    scope: int
    group: int = 0
    need: int = 0
    slot: int = NO_SLOT
    required: bool = False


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
        self.scopes: list[Scope] = []
        self.families: list[Family] = []
        grouped: dict[tuple[Analyzer, frozenset[str]], dict[str, float]] = {}
        fields: dict[str, Text] = schema.text_fields()
        for name, weight in searched_fields(schema, search_in).items():
            if weight > 0:
                analyzer, own = analyzer_of(fields[name]), fields[name].stopwords
                grouped.setdefault((analyzer, analyzer.stop_list(own or True)), {})[name] = weight
        for (analyzer, stop_list), weights in grouped.items():
            keeping = {name: weight for name, weight in weights.items() if not fields[name].stopwords}
            if self.by_field:
                numbers = {n: self._add(Scope(analyzer, {n: 1.0}, weight, n)) for n, weight in weights.items()}
                family = Family(analyzer, stop_list, list(numbers.values()), [numbers[name] for name in keeping])
            else:
                everywhere = [self._add(Scope(analyzer, weights))]
                some = [self._add(Scope(analyzer, keeping))] if keeping and keeping != weights else []
                family = Family(analyzer, stop_list, everywhere, everywhere if keeping == weights else some)
            self.families.append(family)
        self.family_of = {scope: at for at, family in enumerate(self.families) for scope in family.word_scopes}
        self.most_fields = max((len(scope.weights) for scope in self.scopes), default=0)

    def _add(self, scope: Scope) -> int:
        self.scopes.append(scope)
        return len(self.scopes) - 1

    def clauses(self, text: str, operator: str | int) -> list[Clause]:
        groups = []
        for analyzer, stop_list, scopes, stopword_scopes in self.families:
            terms = analyzer.query(text, stop_list)
            if self.by_field and operator not in ("or", "and-cross"):  # Weaviate asks it of each field alone
                groups += [_group(terms, operator, [n], [n] if n in stopword_scopes else []) for n in scopes]
            else:
                groups.append(_group(terms, operator, scopes, stopword_scopes))
        if len(groups) == 1:
            return groups[0]
        for number, group in enumerate(groups):
            for clause in group:
                clause.group, clause.required = number, False
        return [clause for group in groups for clause in group]


def _each(terms: list[str], scopes: list[int]) -> list[Clause]:
    """A clause for each distinct term in each scope, in that order."""
    counts = dict.fromkeys(terms, 1)
    if len(counts) > MAX_QUERY_TERMS:
        raise InvalidInput(f"the query has {len(counts):,} different terms, and the limit is {MAX_QUERY_TERMS:,}")
    if len(counts) < len(terms):
        counts = Counter(terms)
    return [Clause(term, count, scope) for term, count in counts.items() for scope in scopes]


def _group(terms: QueryTerms, operator: str | int, scopes: list[int], stopword_scopes: list[int]) -> list[Clause]:
    """Clauses that count only together: each distinct word is a slot, and the operator says how many must match."""
    words, stopwords, extras = terms
    optional = _each(extras, scopes) if extras else []
    if stopword_scopes == scopes:
        words = words + stopwords
    elif stopword_scopes:  # a word that only some of the fields keep cannot be demanded of an object
        optional += _each(stopwords, stopword_scopes)
    counted = _each(words, scopes)
    if operator != "or":
        slots = len(counted) // len(scopes)
        need = min(operator, slots + 2) if isinstance(operator, int) else slots
        for at, clause in enumerate(counted):
            clause.slot, clause.required = at // len(scopes), need == slots and len(scopes) == 1
        if need > 1 or (need == 1 and slots and optional):  # otherwise any match will do
            for clause in counted + optional:
                clause.need = need
    return optional + counted
