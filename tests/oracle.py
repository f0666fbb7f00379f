"""Slow, obvious answers to hold the engine to. They share nothing with it but `plait.analyze`.

Objects are a dict from ids to dicts, and scores a dict from ids to numbers, where higher is better.
"""

import math
import operator as operators
import re
from collections import Counter
from datetime import UTC, date, datetime

import plait

# Weaviate's list. The standard analyzer's is longer, so queries should avoid other function words.
STOPWORDS = set(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these "
    "they this to was will with".split()
)
TIERS = (100, 1000, 10_000)


def items(value):
    if isinstance(value, list):
        return [item for inner in value for item in items(inner)]
    return [] if value is None else [value]


def ranked(scores, limit=None):
    """Ids, best first, with equal scores by id."""
    return sorted(scores, key=lambda key: (-scores[key], key))[:limit]


def assert_ranking(hits, scores, limit, tolerance=1e-9):
    """`hits` are the best `limit` of `scores`. Only scores that rounding could swap may change places."""
    found, best = [(hit.id, hit.score) for hit in hits], ranked(scores, limit)
    assert len(dict(found)) == len(found) == len(best)
    assert found == sorted(found, key=lambda pair: (-pair[1], pair[0]))
    for (key, score), expected in zip(found, best, strict=True):
        assert key in scores
        assert math.isclose(score, scores[key], rel_tol=tolerance, abs_tol=tolerance), key
        assert math.isclose(score, scores[expected], rel_tol=tolerance, abs_tol=tolerance), (key, expected)


# Keywords


def query_terms(query, analyzer, language):
    """Counts of the words, the stopwords and the whole identifiers. For scripts with spaces only."""
    if analyzer != "standard":
        terms = plait.analyze(query, analyzer)
        stopped = [term for term in terms if analyzer == "word" and term in STOPWORDS]
        return Counter(terms) - Counter(stopped), Counter(stopped), Counter()
    words, stopped = Counter(), Counter()
    for word in re.findall(r"[^\W_]+", query.lower()):
        is_stopword = language == "english" and word in STOPWORDS
        (stopped if is_stopword else words).update(plait.analyze(word, analyzer, language))
    identifiers = Counter(term for term in plait.analyze(query, analyzer, language) if not term.isalnum())
    return (words, stopped, identifiers) if words else (stopped, Counter(), identifiers)


class Keywords:
    """Both scorings, over the live objects. `fields` maps the name of each text field to its `plait.Text`."""

    def __init__(self, objects, fields, scoring="bm25f", k1=1.2, b=0.75):
        self.fields, self.scoring, self.k1, self.b, self.count = fields, scoring, k1, b, len(objects)
        self.frequencies = {name: {} for name in fields}  # field, term, id
        self.lengths = {name: {} for name in fields}  # field, id
        for key, data in objects.items():
            for name in fields:
                terms = [t for text in items(data.get(name)) for t in plait.analyze(text, *self._analysis(name))]
                if terms:
                    self.lengths[name][key] = len(terms)
                for term, frequency in Counter(terms).items():
                    self.frequencies[name].setdefault(term, {})[key] = frequency
        self.means = {name: sum(own.values()) / len(own) for name, own in self.lengths.items() if own}

    def _analysis(self, name):
        field = self.fields[name]
        return field.analyzer, field.language if field.analyzer == "standard" else "english"

    def _holders(self, term, names):
        return {key for name in names for key in self.frequencies[name].get(term, ())}

    def _idf(self, holders):
        return math.log(1 + (self.count - holders + 0.5) / (holders + 0.5))

    def _impact(self, term, name, key):
        frequency = self.frequencies[name].get(term, {}).get(key)
        return frequency / (1 - self.b + self.b * self.lengths[name][key] / self.means[name]) if frequency else 0

    def term_scores(self, term, weights, searched):
        """In the fields that `weights` names. `searched` are all in which the query looks for the term."""
        scores = Counter()
        if self.scoring == "bm25f":
            alike = [name for name in self.fields if self._analysis(name) == self._analysis(searched[0])]
            idf = self._idf(len(self._holders(term, alike)))
            for key in self._holders(term, weights):
                pooled = sum(weight * self._impact(term, name, key) for name, weight in weights.items())
                scores[key] = idf * pooled / (self.k1 + pooled)
            return scores
        counts = [count for name in searched if (count := len(self._holders(term, [name])))]
        for name, weight in weights.items():
            for key in self._holders(term, [name]):
                impact = self._impact(term, name, key)
                scores[key] += weight * self._idf(sum(counts) // len(counts)) * impact / (self.k1 + impact)
        return scores

    def _weights(self, search_in):
        weights = {} if search_in else {name: field.weight for name, field in self.fields.items()}
        for item in search_in or ():
            name, _, boost = item.partition("^")
            weights[name] = float(boost) if boost else self.fields[name].weight
        return {name: weight for name, weight in weights.items() if weight}

    def scores(self, query, search_in=None, operator="or"):
        """Of every object that matches. The operator is met by one analyzer's fields, or in Weaviate by one field."""
        weights, total = self._weights(search_in), Counter()
        for analysis in dict.fromkeys(map(self._analysis, weights)):
            family = [name for name in weights if self._analysis(name) == analysis]
            keeping = [name for name in family if not self.fields[name].stopwords]
            words, stopwords, identifiers = query_terms(query, *analysis)
            apart = self.scoring == "weaviate" and operator != "and-cross"
            for group in [[name] for name in family] if apart else [family]:
                required = set(words) | set(stopwords if set(group) <= set(keeping) else ())
                scores, matched = Counter(), Counter()
                for terms, searched in ((words, family), (stopwords, keeping), (identifiers, family)):
                    within = {name: weights[name] for name in group if name in searched}
                    for term, count in terms.items() if within else ():
                        for key, score in self.term_scores(term, within, searched).items():
                            scores[key] += count * score
                            matched[key] += term in required
                least = {"or": 0, "and": len(required), "and-cross": len(required)}.get(operator, operator)
                if least == 1 and not required:
                    least = 0
                total.update({key: score for key, score in scores.items() if matched[key] >= least})
        return dict(total)


# Vectors and fusion


def distance(metric, first, second):
    pairs = [(float(x), float(y)) for x, y in zip(first, second, strict=True)]
    if metric == "l2-squared":
        return math.fsum((x - y) ** 2 for x, y in pairs)
    if metric == "manhattan":
        return math.fsum(abs(x - y) for x, y in pairs)
    if metric == "hamming":
        return sum(x != y for x, y in pairs)
    dot = math.fsum(x * y for x, y in pairs)
    return -dot if metric == "dot" else 1 - dot / math.hypot(*first) / math.hypot(*second)


def similarities(metric, vectors, query):
    """The scores that `nearest` gives, from a dict of vectors in which None is no vector."""
    offset = 1 if metric == "cosine" else 0
    return {key: offset - distance(metric, vector, query) for key, vector in vectors.items() if vector is not None}


def fuse(keyword, vector, alpha, fusion, depth=None):
    """Fused scores, from each side's scores for all the objects that it can find."""
    found = [ranked(keyword, depth) if alpha < 1 else [], ranked(vector, depth) if alpha > 0 else []]
    fused = dict.fromkeys(found[0] + found[1], 0.0)
    true_scores = [{key: keyword.get(key, 0) for key in fused}, {key: vector[key] for key in fused if key in vector}]
    for own, scores, weight in zip(found, true_scores, (1 - alpha, alpha), strict=True):
        if not own:
            continue
        scaled = scores if fusion == "cross" else {key: scores[key] for key in own}
        worst, best = min(scaled.values()), max(scaled.values())
        for rank, (key, score) in enumerate(scaled.items()):
            if fusion == "ranked":
                fused[key] += weight / (60 + rank)
            else:
                fused[key] += weight * ((score - worst) / (best - worst) if best > worst else 1)
    return fused


def fuse_in_tiers(keyword, vector, alpha, fusion):
    """The fused scores of each tier, less the objects of the tiers before it."""
    tiers, earlier = [], set()
    for depth in TIERS:
        tiers.append({k: score for k, score in fuse(keyword, vector, alpha, fusion, depth).items() if k not in earlier})
        earlier |= tiers[-1].keys()
    return tiers


# Filters, written as ("year", ">", 2020), ("year", "is_null"), ("not", one), ("and", one, other) and ("or", ...)

COMPARISONS = {"==": operators.eq, "<": operators.lt, "<=": operators.le, ">": operators.gt, ">=": operators.ge}


def values_at(data, path):
    values = [data]
    for step in path.split("."):
        values = [item for value in values if isinstance(value, dict) for item in items(value.get(step))]
    return values


def _comparable(value):
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return datetime, moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return float if type(value) is int else type(value), value


def _is_like(text, pattern):
    ends = {0}  # of the beginnings of the text that the pattern so far can match
    for sign in pattern:
        if sign == "*":
            ends = set(range(min(ends), len(text) + 1)) if ends else ends
        else:
            ends = {end + 1 for end in ends if end < len(text) and sign in ("?", text[end])}
    return len(text) in ends


def passes(data, where):
    match where:
        case ("not", tuple(inner)):
            return not passes(data, inner)
        case ("and" | "or" as how, tuple(first), tuple(second)):
            return (all if how == "and" else any)(passes(data, part) for part in (first, second))
        case (path, "is_null") | (path, "==", None):
            return not values_at(data, path)
        case (path, "!=", operand):
            return not passes(data, (path, "==", operand))
        case (path, "any_of" | "all_of" as how, operands):
            return (all if how == "all_of" else any)(passes(data, (path, "==", operand)) for operand in operands)
        case (path, "like", pattern):
            return any(isinstance(value, str) and _is_like(value, pattern) for value in values_at(data, path))
    path, how, operand = where
    kind, operand = _comparable(operand)
    found = map(_comparable, values_at(data, path))
    return any(own_kind is kind and COMPARISONS[how](value, operand) for own_kind, value in found)


def as_filter(where):
    """The same filter as plait takes it."""
    match where:
        case None:
            return None
        case ("not", tuple(inner)):
            return ~as_filter(inner)
        case ("and" | "or" as how, tuple(first), tuple(second)):
            return (operators.and_ if how == "and" else operators.or_)(as_filter(first), as_filter(second))
    path, how, *operands = where
    compare = {**COMPARISONS, "!=": operators.ne}.get(how) or getattr(plait.F, how)
    return compare(plait.F(path), *operands)


def passing(scores, objects, where):
    """The scores of the objects that pass a filter, or all of them for None."""
    return {key: score for key, score in scores.items() if where is None or passes({**objects[key], "id": key}, where)}
