"""A mistake gets a `plait.Error` that names the object and the cause, and stores nothing."""

import math
from datetime import datetime
from functools import reduce

import numpy as np
import pytest
from support import ids

import plait
from plait import F, limits

FIELDS = {"text": str, "shop": plait.Keyword(), "year": int, "price": float, "sold": bool, "at": datetime, "in": dict}
KEPT = {"id": "kept", "text": "elm", "year": 2020}


def nested(depth):
    return reduce(lambda inner, _: {"a": inner}, range(depth), 1)


def negated(depth):
    return reduce(lambda inner, _: ~inner, range(depth), F("year") == 2020)


@pytest.fixture
def docs(make):
    """A collection that the test must leave as it was."""
    collection = make([KEPT], [[1, 0]], FIELDS)
    before = collection.info()
    yield collection
    assert collection.info() == before
    assert list(collection.scan()) == [KEPT]
    assert ids(collection.search("elm oak", vector=[1, 0])) == ["kept"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": 5}, "'text'.*5"),
        ({"text": ["oak", 5]}, "'text'.*5"),
        ({"text": b"oak"}, "'text'.*bytes"),
        ({"text": "\ud800"}, "surrogate"),
        ({"shop": {"a": 1}}, "'shop'.*dict"),
        ({"year": "2020"}, "'year'.*'2020'"),
        ({"year": 1.5}, "'year'.*1.5"),
        ({"year": True}, "'year'.*True"),
        ({"year": -(2**63) - 1}, "'year'.*64 bits"),
        ({"year": 10**5000}, "'year'.*64 bits"),
        ({"price": math.nan}, "'price'.*nan"),
        ({"price": np.float32("inf")}, "'price'.*inf"),
        ({"sold": 1}, "'sold'.*1"),
        ({"at": "yesterday"}, "'at'.*yesterday"),
        ({"at": 1700000000}, "'at'.*1700000000"),
        ({"in": {1: 2}}, "'in'.*key"),
        ({"in": {"a": {1, 2}}}, "'in'.*set"),
        ({"in": nested(limits.MAX_NESTING + 1)}, f"'in'.*{limits.MAX_NESTING}"),
        ({"new": [1, "a"]}, "'new'.*'a'"),
        ({5: "oak"}, "field name.*5"),
        ({"": "oak"}, "field name"),
        ({"n" * (limits.MAX_NAME_LENGTH + 1): 1}, str(limits.MAX_NAME_LENGTH)),
        ({f"f{n}": n for n in range(limits.MAX_FIELDS)}, str(limits.MAX_FIELDS)),
    ],
)
def test_bad_fields(docs, fields, cause):
    with pytest.raises(plait.Error, match=f"'bad'.*{cause}"):
        docs.add([{"id": "kept", "text": "oak", "inferred": 1}, {"id": "bad", **fields}], replace=F("year") > 0)
    with pytest.raises(plait.Error, match=f"'kept'.*{cause}"):
        docs.update("kept", fields)


@pytest.mark.parametrize(
    "key", ["", 1.5, True, b"a", ["a"], "a\0", "\ud800", "é" * (limits.MAX_ID_BYTES // 2 + 1)], ids=type
)
def test_bad_ids(docs, key):
    for call in (lambda: docs.add([{"id": key}]), lambda: docs.get(key), lambda: docs.delete(["kept", key])):
        with pytest.raises(plait.Error, match="an id must be"):
            call()


@pytest.mark.parametrize(
    ("vector", "cause"),
    [
        ([1, 0, 0], "3 dim.* 2"),
        ([], "0 dim"),
        ([1, math.nan], "nan"),
        ([1, 1e39], r"1e\+39"),
        ([1e-60, 0], "zeros"),
        ([[1, 0]], r"\(1, 2\)"),
        ([1, [0]], "flat list"),
        (["1", "0"], "numbers"),
        ([1, None], "None"),
        ([1j, 0], "numbers"),
        ({"a": 1}, "named vector 'a'"),
        (5, "numbers"),
    ],
)
def test_bad_vectors(docs, vector, cause):
    with pytest.raises(plait.Error, match=f"'bad'.*{cause}"):
        docs.add([{"id": "good"}, {"id": "bad"}], [[0, 1], vector])
    with pytest.raises(plait.Error, match=f"'kept'.*{cause}"):
        docs.update("kept", {"text": "oak"}, vector)
    with pytest.raises(plait.Error, match=cause):
        docs.nearest(vector)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.add({"text": "oak"}), "list of dicts"),
        (lambda c: c.add(None), "list of dicts"),
        (lambda c: c.add([{}, "oak"]), "number 2.*'oak'"),
        (lambda c: c.add([{}, {"year": "x"}]), "number 2.*'year'"),
        (lambda c: c.add([{"text": "oak"}] * 5000 + [{"year": "x"}]), "number 5001"),
        (lambda c: c.add([{}, {}], [[1, 0]]), "2 objects but 1 vector"),
        (lambda c: c.add(iter([{}, {}]), iter([[1, 0]])), "more objects"),
        (lambda c: c.add(iter([{}]), iter([[1, 0], [1, 0]])), "more vectors"),
        (lambda c: c.add([{}], np.array(5)), "vectors must be"),
        (lambda c: c.add([{}], replace="year > 0"), "replace"),
        (lambda c: c.add([{}], replace=F("yaer") > 0), "yaer"),
        (lambda c: c.add([{}], progress="no"), "progress"),
        (lambda c: c.add([{"id": "big", "shop": "x" * limits.MAX_OBJECT_BYTES}]), f"big.*{limits.MAX_OBJECT_BYTES:,}"),
        (lambda c: c.update("absent", {}), "absent"),
        (lambda c: c.update("kept", {"id": "other"}), "cannot be changed"),
        (lambda c: c.update("kept", "oak"), "changes"),
        (lambda c: c.delete(), "ids or where"),
        (lambda c: c.delete("kept", where=F("year") > 0), "ids or where"),
        (lambda c: c.delete(F("year") > 0), "where="),
        (lambda c: c.delete(where=True), "filter"),
        (lambda c: c.count({"year": 2020}), "filter"),
        (lambda c: list(c.scan(F("yaer") > 0)), "yaer"),
        (lambda c: c.keyword(None), "query.*None"),
        (lambda c: c.keyword("a" * (limits.MAX_QUERY_LENGTH + 1)), f"{limits.MAX_QUERY_LENGTH:,}"),
        (lambda c: c.keyword(" ".join(map(str, range(limits.MAX_QUERY_TERMS + 1)))), f"{limits.MAX_QUERY_TERMS:,}"),
        (lambda c: c.count(negated(limits.MAX_FILTER_DEPTH + 1)), str(limits.MAX_FILTER_DEPTH)),
        (lambda c: c.nearest("elm"), "no embedder"),
        (lambda c: c.search("elm"), "no embedder"),
        (lambda c: plait.fuse([1], {}), "mappings"),
        (lambda c: plait.fuse({"a": math.nan}, {}), "'a'.*nan"),
        (lambda c: plait.fuse({}, {}, fusion="rrf"), "rrf"),
        (lambda c: plait.autocut([3, 2, 1], 0), "jumps"),
        (lambda c: plait.autocut([3, "2", 1], 1), "'2'"),
        (lambda c: plait.autocut(None, 1), "None"),
    ],
)
def test_bad_calls(docs, call, cause):
    with pytest.raises(plait.Error, match=cause):
        call(docs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limit": -1}, "limit.*-1"),
        ({"limit": 2.5}, "limit.*2.5"),
        ({"limit": True}, "limit.*True"),
        ({"offset": None}, "offset.*None"),
        ({"offset": limits.MAX_RESULTS - 9}, f"{limits.MAX_RESULTS:,}"),
        ({"autocut": 0}, "autocut.*0"),
        ({"select": ["txet"]}, "'txet'.*'text'"),
        ({"select": [1]}, "select"),
        ({"explain": "no"}, "explain"),
        ({"where": "year > 1"}, "filter"),
        ({"where": []}, "filter"),
        ({"where": F("year")}, "filter"),
        ({"where": F("yaer") > 1}, "'yaer'.*'year'"),
        ({"where": F("year.a") > 1}, "year.a"),
        ({"where": F("year") > "1"}, "'year'.*'1'"),
        ({"where": F("sold") == 1}, "'sold'.*1"),
        ({"where": F("year").like("2*")}, "'year'.*like"),
        ({"where": F("at") > "soon"}, "'soon'.*'at'"),
        ({"search_in": ["txet"]}, "'txet'.*'text'"),
        ({"search_in": ["shop"]}, "'shop'"),
        ({"search_in": ["text^x"]}, r"text\^x"),
        ({"search_in": ["text^-1"]}, r"text\^-1"),
        ({"search_in": ["text^nan"]}, r"text\^nan"),
        ({"search_in": {"text": 2}}, "search_in"),
        ({"operator": "xor"}, "xor"),
        ({"operator": 0}, "operator.*0"),
        ({"algorithm": "fast"}, "fast"),
        ({"fusion": "rrf"}, "rrf"),
        ({"alpha": "0.5"}, "alpha"),
        ({"alpha": 10**400}, "alpha"),
        ({"exact": "yes"}, "exact"),
        ({"max_distance": math.nan}, "max_distance"),
        ({"max_distance": 10**400}, "max_distance"),
    ],
)
def test_bad_search_options(docs, options, cause):
    with pytest.raises(plait.Error, match=cause):
        docs.search("elm", vector=[1, 0], **options)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": ""}, "name"),
        ({"name": "n" * (limits.MAX_NAME_LENGTH + 1)}, str(limits.MAX_NAME_LENGTH)),
        ({"fields": ["text"]}, "fields"),
        ({"fields": {"id": str}}, "id"),
        ({"fields": {"tags": list}}, "tags"),
        ({"fields": {"text": plait.Text(analyzer="wrod")}}, "'wrod'.*'word'"),
        ({"fields": {"text": plait.Text(language="elvish")}}, "elvish"),
        ({"fields": {f"f{n}": int for n in range(limits.MAX_FIELDS + 1)}}, str(limits.MAX_FIELDS)),
        ({"fields": {"text": str}, "embed": ["txet"]}, "txet"),
        ({"fields": {"year": int}, "embed": ["year"]}, "year"),
        ({"embedder": 5}, "embedder"),
        ({"embedder": ""}, "embedder"),
        ({"distance": "euclid"}, "euclid"),
        ({"scoring": "tfidf"}, "tfidf"),
        ({"k1": -1}, "k1"),
        ({"b": 1.5}, "b must"),
    ],
)
def test_bad_settings(db, settings, cause):
    with pytest.raises(plait.Error, match=cause):
        db.create(**{"name": "docs", "embedder": None, **settings})
    assert db.names() == []


@pytest.mark.parametrize("options", [{"weight": -1}, {"weight": math.inf}, {"stopwords": "a"}, {"analyzer": None}])
def test_bad_text_options(options):
    with pytest.raises(plait.Error, match=next(iter(options))):
        plait.Text(**options)


def test_a_refused_write_does_not_fix_the_width(make):
    collection = make()
    with pytest.raises(plait.Error, match=f"'wide'.*{limits.MAX_VECTOR_WIDTH}"):
        collection.add([{"id": "wide"}], [np.ones(limits.MAX_VECTOR_WIDTH + 1)])
    with pytest.raises(plait.Error, match=r"3 dim.* 2"):
        collection.add([{}, {}], [[1, 0], [1, 0, 0]])
    collection.add([{"id": "wide"}], [np.ones(limits.MAX_VECTOR_WIDTH)])
    assert ids(collection.nearest(np.ones(limits.MAX_VECTOR_WIDTH))) == ["wide"]


def test_the_limits_themselves_are_allowed(make):
    data = {"id": "i" * limits.MAX_ID_BYTES, "n" * limits.MAX_NAME_LENGTH: nested(limits.MAX_NESTING), "year": 2020}
    data |= {f"f{n}": f"w{n}" for n in range(limits.MAX_FIELDS - 2)}
    collection = make([data])
    query = " ".join(f"w{n}" for n in range(limits.MAX_QUERY_TERMS)).ljust(limits.MAX_QUERY_LENGTH)
    (hit,) = collection.keyword(query, where=negated(limits.MAX_FILTER_DEPTH), limit=limits.MAX_RESULTS)
    assert hit.data == data
    assert hit.score == pytest.approx((limits.MAX_FIELDS - 2) * math.log(1 + 0.5 / 1.5) / 2.2)


def test_more_terms_demanded_than_any_query_has(docs):
    assert docs.keyword("elm", operator=2) == docs.keyword("elm", operator=10**30) == []
