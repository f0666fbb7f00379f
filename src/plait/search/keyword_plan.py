"""From a schema and a query's text to clauses: which terms to look for, where, and which must match."""

from collections import Counter
from typing import NamedTuple

from plait import checks
from plait.analysis import get_analyzer
from plait.analysis.analyzer import Analyzer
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
    """The scopes that share an analyzer, by their numbers."""

    analyzer: Analyzer
    word_scopes: list[int]
    stopword_scopes: list[int]


# A term, its count in the query, then the fields of `keyword.structs.Clause` after the term's size.
Clause = tuple[str, int, int, int, int, int, bool]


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
        grouped: dict[Analyzer, dict[str, float]] = {}
        fields: dict[str, Text] = schema.text_fields()
        for name, weight in searched_fields(schema, search_in).items():
            if weight > 0:
                grouped.setdefault(get_analyzer(fields[name].analyzer, fields[name].language), {})[name] = weight
        for analyzer, weights in grouped.items():
            keeping = {name: weight for name, weight in weights.items() if not fields[name].stopwords}
            if self.by_field:
                numbers = {n: self._add(Scope(analyzer, {n: 1.0}, weight, n)) for n, weight in weights.items()}
                family = Family(analyzer, list(numbers.values()), [numbers[name] for name in keeping])
            else:
                everywhere = [self._add(Scope(analyzer, weights))]
                some = [self._add(Scope(analyzer, keeping))] if keeping and keeping != weights else []
                family = Family(analyzer, everywhere, everywhere if keeping == weights else some)
            self.families.append(family)
        self.most_fields = max((len(scope.weights) for scope in self.scopes), default=0)

    def _add(self, scope: Scope) -> int:
        self.scopes.append(scope)
        return len(self.scopes) - 1

    def clauses(self, text: str, operator: str | int) -> list[Clause]:
        clauses: list[Clause] = []
        for family in self.families:
            words, stopwords, extras = family.analyzer.query(text)
            if family.stopword_scopes == family.word_scopes:
                words, stopwords = words + stopwords, []
            counted = _counted(words), _counted(stopwords if family.stopword_scopes else []), _counted(extras)
            if operator == "or":  # the usual case: no slots to count
                for counts, scopes in zip(
                    counted, (family.word_scopes, family.stopword_scopes, family.word_scopes), strict=True
                ):
                    clauses += [
                        (term, n, scope, 0, 0, NO_SLOT, False) for scope in scopes for term, n in counts.items()
                    ]
            elif self.by_field and operator != "and-cross":
                for scope in family.word_scopes:
                    kept = [scope] if scope in family.stopword_scopes else []
                    clauses += _group(len(clauses), operator, counted, [scope], kept)
            else:
                clauses += _group(len(clauses), operator, counted, family.word_scopes, family.stopword_scopes)
        if operator != "or" and any(clause[3] for clause in clauses):  # no one group is required
            clauses = [(*clause[:-1], False) for clause in clauses]
        return clauses


def _counted(terms: list[str]) -> dict[str, int]:
    counts = dict.fromkeys(terms, 1)
    if len(counts) > MAX_QUERY_TERMS:
        raise InvalidInput(f"the query has {len(counts):,} different terms, and the limit is {MAX_QUERY_TERMS:,}")
    return counts if len(counts) == len(terms) else Counter(terms)


def _group(
    group: int, operator: str | int, counted: tuple[dict[str, int], ...], scopes: list[int], stopword_scopes: list[int]
) -> list[Clause]:
    """Clauses that count only together: each distinct term is a slot, and the operator says how many must match."""
    words, stopwords, extras = counted
    slots = [(term, count, scopes) for term, count in words.items()]
    optional = [(term, count, scopes) for term, count in extras.items()]
    # A stopword that only some of the fields keep cannot be demanded of an object.
    (slots if stopword_scopes == scopes else optional).extend((t, n, stopword_scopes) for t, n in stopwords.items())
    need = operator if isinstance(operator, int) else len(slots)
    required = need == len(slots) and len(scopes) == 1
    need = need if need > 1 or (optional and slots) else 0
    return [(term, count, scope, group, need, NO_SLOT, False) for term, count, where in optional for scope in where] + [
        (term, count, scope, group, need, slot, required)
        for slot, (term, count, where) in enumerate(slots)
        for scope in where
    ]
