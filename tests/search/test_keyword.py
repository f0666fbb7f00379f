"""Keyword search, by example."""

import math

import pytest
from support import ALGORITHMS, FUSIONS, ids, lettered, scored

import plait
from plait import F, Text

WORD = {"text": Text(analyzer="word")}
SPLIT = [{"id": "A", "title": "elm", "text": "elm elm oak"}, {"id": "B", "title": "oak", "text": "ash"}, {"id": "C"}]


def test_bm25f_pools_fields_before_saturating(make):
    (hit,) = make(SPLIT, fields={"title": Text(weight=2), "text": Text()}).keyword("elm")
    pooled = 2 * 1 / 1 + 2 / (0.25 + 0.75 * 3 / 2)
    assert hit.score == hit.keyword_score == pytest.approx(math.log(1 + 2.5 / 1.5) * pooled / (1.2 + pooled))
    assert hit.distance is None


def test_weaviate_scoring_saturates_each_field(make):
    (hit,) = make(SPLIT, fields={"title": Text(weight=2), "text": Text()}, scoring="weaviate").keyword("elm")
    fields = 2 * 1 / (1 + 1.2) + 2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2))
    assert hit.score == pytest.approx(math.log(1 + 2.5 / 1.5) * fields)


@pytest.mark.parametrize(
    ("scoring", "operator", "expected"),
    [
        ("bm25f", "or", {"A", "B"}),
        ("bm25f", "and", {"B"}),
        ("bm25f", 2, {"B"}),
        ("bm25f", 3, set()),
        ("weaviate", "and", set()),
        ("weaviate", 2, set()),
        ("weaviate", "and-cross", {"B"}),
    ],
)
def test_operators_on_terms_split_between_fields(make, scoring, operator, expected):
    assert set(ids(make(SPLIT, scoring=scoring).keyword("oak ash", operator=operator))) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ties_go_by_id_across_segments(make, separate_segments, algorithm):
    collection, keys = make(), [f"{start}{n}" for n in range(200) for start in ("é", "Z", "a", "\U0001f600", "\uffee")]
    for part in (keys[700:], keys[:300], keys[300:700]):
        collection.add({"id": key, "text": "elm"} for key in part)
    for limit in (1, 10, 450, 1000):
        assert ids(collection.keyword("elm", algorithm=algorithm, limit=limit)) == sorted(keys)[:limit]


@pytest.mark.parametrize("query", ["", "   ", "the is a", "#*/"])
def test_queries_with_nothing_to_search_for(make, query):
    collection = make(lettered("the tide is out", "a calm harbour"), [[1, 0], [0, 1]], WORD)
    assert collection.keyword(query) == []
    for fusion in FUSIONS:
        hits = collection.search(query, vector=[0, 1], fusion=fusion)
        assert ids(hits) == ["B", "A"]
        assert all(math.isfinite(hit.score) for hit in hits)


def test_stopwords_can_be_kept(make):
    fields = {"text": Text(analyzer="word", stopwords=False)}
    assert ids(make(lettered("the tide is out", "a calm harbour"), fields=fields).keyword("the")) == ["A"]


def test_standard_stopwords_are_dropped_unless_nothing_else_is_left(make):
    collection = make(lettered("to be or not to be", "the question"))
    assert ids(collection.keyword("to be")) == ["A"]
    assert scored(collection.keyword("to be the question", operator="and")) == scored(collection.keyword("question"))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(["fig"], "A"), (["fig roll", "oat bar"], "A"), (["fig fig fig", "fig fig oat", "fig oat oat"], "ABC")],
)
def test_tiny_collections_score_above_zero(make, texts, expected):
    hits = make(lettered(*texts), fields=WORD).keyword("fig")
    assert ids(hits) == list(expected)
    assert len({hit.score for hit in hits if hit.score > 0}) == len(expected)


def test_scores_do_not_depend_on_history(tmp_path):
    a, b, c = lettered("plum jam", "plum plum tart", "pear tart")
    with plait.open(tmp_path) as db:
        fresh, edited = (db.create(name, WORD, embedder=None) for name in ("fresh", "edited"))
        fresh.add([a, b, c])
        expected = scored(fresh.keyword("plum tart"))
        added = edited.add([a, c, {**b, "text": "quince paste"}, *[{"text": "plum stone plum stone plum"}] * 50])
        edited.delete(added[3:])
        edited.update("B", {"text": b["text"]})
        for _ in range(10):
            edited.add([a])
        assert scored(edited.keyword("plum tart")) == expected
    for _ in ("reopened", "compacted"):
        with plait.open(tmp_path) as db:
            assert scored(db["edited"].keyword("plum tart")) == expected
            assert db["edited"].keyword("quince stone") == []
            db["edited"].compact()


@pytest.mark.parametrize("analyzer", ["word", "standard"])
def test_punctuation_is_text_and_never_syntax(make, analyzer):
    texts = lettered("valve under the sink", "sink under the valve", "valve under old sink")
    collection = make(texts, [[1, 0], [0, 1], [1, 1]], {"text": Text(analyzer=analyzer)})
    plain = scored(collection.keyword("valve")), scored(collection.search("valve", vector=[1, 0]))
    assert len(plain[0]) == 3
    for query in ["valve:", '"valve', "(valve", "valve AND", "-valve", "valve^", "{valve}?", "valve\\", "valve\0"]:
        assert (scored(collection.keyword(query)), scored(collection.search(query, vector=[1, 0]))) == plain


@pytest.mark.parametrize("analyzer", ["word", "standard"])
def test_very_long_tokens_and_documents(make, analyzer):
    texts = ["z" * 299 + "1", "z" * 299 + "2", "hay " * 65536 + "needle", "hay straw straw"]
    collection = make(lettered(*texts), fields={"text": Text(analyzer=analyzer)})
    assert [ids(collection.keyword(query)) for query in (texts[0], "needle", "hay")] == [["A"], ["C"], ["C", "D"]]
    pooled = 65536 / (0.25 + 0.75 * 65537 / (65542 / 4))
    assert collection.keyword("hay")[0].score == pytest.approx(math.log(2) * pooled / (1.2 + pooled), rel=1e-9)


def test_lists_of_text_and_nulls(make):
    collection = make(
        [
            {"id": "A", "title": None, "tags": ["sea salt", "pepper"]},
            {"id": "B", "title": "pepper mill", "tags": []},
            {"id": "C", "title": "salt cellar"},
        ]
    )
    found = [set(ids(collection.keyword(query))) for query in ("pepper", "salt", "saltpepper none null")]
    assert found == [{"A", "B"}, {"A", "C"}, set()]
    assert [data["id"] for data in collection.scan(F("title").is_null())] == ["A"]
    collection.update("B", {"title": None})
    assert ids(collection.keyword("pepper")) == ["A"]
    assert [data["id"] for data in collection.scan(F("title").is_null())] == ["A", "B"]


def test_keyword_fields_and_ids_are_not_searched(make):
    collection = make([{"id": "elm", "shop": "elm", "text": "oak"}], fields={"shop": plait.Keyword()})
    assert (ids(collection.keyword("elm")), ids(collection.keyword("oak"))) == ([], ["elm"])


@pytest.mark.parametrize("emptied", [False, True])
def test_an_empty_collection_finds_nothing(make, emptied):
    collection = make(lettered("elm"), [[1, 0]]) if emptied else make()
    collection.delete("A")
    for _ in ("as it is", "compacted"):
        assert collection.keyword("elm") == collection.nearest([1, 0]) == collection.search("elm", vector=[1, 0]) == []
        collection.compact()


def test_select_chooses_the_data(make):
    collection = make(SPLIT)
    found = [collection.keyword("elm", select=select)[0].data for select in (None, (), "title", ["id", "text"])]
    assert found == [SPLIT[0], {}, {"title": "elm"}, {"id": "A", "text": "elm elm oak"}]
    assert collection.keyword("elm", limit=0) == collection.keyword("elm", offset=1) == []


def test_stats_count_the_postings_and_blocks_of_the_terms(make):
    stats = make([{"text": "elm oak" if n % 3 else "elm"} for n in range(600)]).keyword("elm oak", limit=1).stats
    assert (stats.postings, stats.blocks) == (600 + 400, 5 + 4)
