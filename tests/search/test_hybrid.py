"""Both sides, fused."""

import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from support import DISTANCES, FUSIONS, ids, lettered, paged, scored

import plait
from plait import F

FIELDS = {"text": plait.Text(analyzer="word")}
COUNT = 1500


@pytest.fixture(scope="module", params=DISTANCES)
def corpus(request, tmp_path_factory):
    """Two segments and some small writes. Some objects have no vector, and some were deleted."""
    rng = np.random.default_rng(2)
    texts = [" ".join(f"w{int(200 ** rng.random())}" for _ in range(rng.integers(1, 30))) for _ in range(COUNT)]
    objects = {str(n): {"id": str(n), "text": text, "n": n % 10} for n, text in enumerate(texts)}
    vectors = {key: None if rng.random() < 0.1 else rng.normal(size=6).astype(np.float32) for key in objects}
    with pytest.MonkeyPatch.context() as patch, plait.open(tmp_path_factory.mktemp("hybrid")) as db:
        patch.setattr("plait.storage.merges.next_merge", lambda parts: ())
        collection = db.create("hybrid", FIELDS, embedder=None, distance=request.param)
        for part in (slice(0, 800), slice(800, 1450), slice(1450, None)):
            collection.add(list(objects.values())[part], list(vectors.values())[part])
        for key in list(objects)[::13]:
            del objects[key], vectors[key]
        collection.delete(range(0, COUNT, 13))
        vector = rng.normal(size=6).astype(np.float32)
        yield SimpleNamespace(
            collection=collection,
            search=partial(collection.search, vector=vector, select=()),
            objects=objects,
            keywords=oracle.Keywords(objects, FIELDS),
            similarities=oracle.similarities(request.param, vectors, vector),
            offset=request.param == "cosine",
        )


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("alpha", [0, 0.3, 0.5, 1])
def test_the_first_tier_matches_the_oracle(corpus, fusion, alpha):
    for query, operator, where in [
        ("w1 w9 w40", "or", None),
        ("w150", "or", None),
        ("w2 w5", "and", ("n", "<", 5)),
        ("w3 w20 w7", 2, ("n", "==", 4)),
        ("absent", "or", None),
    ]:
        sides = corpus.keywords.scores(query, operator=operator), corpus.similarities
        expected = oracle.fuse(*(oracle.passing(side, corpus.objects, where) for side in sides), alpha, fusion, 100)
        options = {"operator": operator, "where": oracle.as_filter(where), "limit": len(expected)}
        hits = corpus.search(query, alpha=alpha, fusion=fusion, **options)
        oracle.assert_ranking(hits, expected, len(expected), tolerance=1e-6)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_deeper_tiers_follow_with_scores_never_rising(corpus, fusion):
    hits = corpus.search("w1 w2 w9", fusion=fusion, limit=10_000)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for tier in oracle.fuse_in_tiers(corpus.keywords.scores("w1 w2 w9"), corpus.similarities, 0.5, fusion):
        own, hits = hits[: len(tier)], hits[len(tier) :]
        lowered = own[0].score - max(tier.values())
        assert lowered < 1e-6
        oracle.assert_ranking(own, {key: score + lowered for key, score in tier.items()}, len(tier), tolerance=1e-6)
    assert hits == []


@pytest.mark.parametrize("fusion", FUSIONS)
def test_pages_join_across_tiers(corpus, fusion):
    search = partial(corpus.search, "w1 w2 w9", fusion=fusion)
    assert scored(paged(search, 97, COUNT)) == scored(search(limit=COUNT))


@pytest.mark.parametrize("fusion", FUSIONS)
def test_explanations_add_up(corpus, fusion):
    keyword_scores = corpus.keywords.scores("w2 w9 w9")
    ranks = {key: rank for rank, key in enumerate(oracle.ranked(corpus.similarities), 1)}
    for hit in corpus.search("w2 w9 w9", alpha=0.4, fusion=fusion, limit=300, explain=True):
        parts = hit.explanation
        shares = [side.contribution for side in (parts.keyword, parts.vector) if side]
        assert sum(shares) + parts.adjustment == pytest.approx(hit.score)
        if parts.keyword:
            assert parts.keyword.score == hit.keyword_score == pytest.approx(keyword_scores.get(hit.id, 0))
            assert sum(term.score for term in parts.terms) == pytest.approx(hit.keyword_score)
        if parts.vector:
            assert parts.vector.score == pytest.approx(corpus.similarities[hit.id], abs=1e-5)
            assert parts.vector.score == pytest.approx(corpus.offset - hit.distance)
            assert parts.vector.rank in (None, ranks[hit.id])
        else:
            assert hit.distance is None


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_max_distance_binds_both_sides(corpus, alpha):
    near = oracle.ranked(corpus.similarities, 300)
    reach, matching = corpus.offset - corpus.similarities[near[-1]], corpus.keywords.scores("w1 w2").keys()
    hits = corpus.search("w1 w2", alpha=alpha, max_distance=reach + 1e-5, limit=1000)
    assert sorted(ids(hits)) == sorted(near if alpha else matching & near)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize(("count", "size"), [(60, 7), (300, 25)])
def test_pages_of_ties_neither_repeat_nor_skip(tmp_path, fusion, count, size):
    with plait.open(tmp_path) as db:
        objects = [{"id": i, "text": "kite " * (1 + i % 3)} for i in range(count)]
        db.create("kites", FIELDS, embedder=None).add(objects, [[1, i % 5 / 10] for i in range(count)])
        whole = scored(db["kites"].search("kite", vector=[1, 0], fusion=fusion, limit=count))
    assert len(dict(whole)) == count
    with plait.open(tmp_path) as db:
        assert scored(paged(partial(db["kites"].search, "kite", vector=[1, 0], fusion=fusion), size, count)) == whole


def test_the_filter_comes_before_the_limit(make):
    north = [{"text": "lamp lamp", "shop": "north"}] * 500
    south = lettered(*["lamp beside long brass shelf"] * 3, shop="south")
    collection = make(north + south, [[1, i / 1000] for i in range(500)] + [[-1, j / 10] for j in range(3)])
    page = {"where": F("shop") == "south", "limit": 3}
    hybrids = [collection.search("lamp", vector=[1, 0], fusion=fusion, **page) for fusion in FUSIONS]
    for hits in [collection.keyword("lamp", **page), collection.nearest([1, 0], **page), *hybrids]:
        assert sorted(ids(hits)) == ["A", "B", "C"]


@pytest.mark.parametrize("fusion", ["relative", "cross"])
def test_a_lone_hit_or_equal_hits_earn_the_whole_weight(make, fusion):
    search = {"query": "kettle", "vector": [0, 1], "alpha": 0.4, "fusion": fusion}
    lone = make(lettered("red kettle", "blue teapot", "green mug"), [[1, 0], [0, 1], [0.6, 0.8]])
    assert dict(scored(lone.search(**search))) == pytest.approx({"A": 0.6, "B": 0.4, "C": 0.32})
    equal = make(lettered("kettle one", "kettle two", "kettle six"), [[1, 0]] * 3)
    assert scored(equal.search(**search)) == [("A", 1), ("B", 1), ("C", 1)]


@pytest.mark.parametrize("fusion", FUSIONS)
def test_alpha_zero_and_one_mean_what_they_say(make, fusion):
    collection = make(lettered("otter otter river", "otter bank mud", "heron reed marsh"), [[0, 1], [0.6, 0.8], [1, 0]])
    search = partial(collection.search, "otter", vector=[1, 0], fusion=fusion)
    assert ["".join(ids(search(alpha=alpha))) for alpha in (0, 0.0, 1)] == ["AB", "AB", "CBA"]
    for alpha in (-0.1, 1.1, math.nan):
        with pytest.raises(plait.Error, match=f"alpha.*{alpha}"):
            search(alpha=alpha)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_an_object_without_a_vector(make, fusion):
    collection = make(lettered("walnut desk", "pine shelf", "oak stool"), [None, [1, 0], [0, 1]])
    assert (ids(collection.keyword("walnut")), ids(collection.nearest([1, 0]))) == (["A"], ["B", "C"])
    hits = collection.search("walnut", vector=[1, 0], fusion=fusion)
    assert {hit.id: hit.distance for hit in hits} == {"A": None, "B": 0, "C": 1}
    collection.update("A", {}, vector=[0.8, 0.6])
    assert ids(collection.nearest([1, 0])) == ["B", "A", "C"]


def test_with_no_vectors_it_is_keyword_search(make):
    collection = make(lettered("elm oak", "elm", "ash"))
    assert scored(collection.search("elm")) == scored(collection.keyword("elm")) != []


@pytest.mark.parametrize(("scoring", "expected"), [("bm25f", ["A", "B"]), ("weaviate", ["B", "A"])])
def test_fused_ties_go_by_id_except_in_weaviate_scoring(make, scoring, expected):
    collection = make(lettered("elm oak", "elm elm"), [[1, 0], [0, 1]], scoring=scoring)
    assert scored(collection.search("elm", vector=[1, 0], fusion="relative")) == [(key, 0.5) for key in expected]
