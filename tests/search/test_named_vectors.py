"""Several vectors for each object, and searches that combine them."""

import json
import random
from functools import partial

import numpy as np
import oracle
import pytest
from support import grow, ids, in_each_state, paged, scored

import plait
from plait import F, Vector

SPACES = {"a": ("cosine", 5), "b": ("l2-squared", 3), "c": ("manhattan", 19), "d": ("hamming", 9), "e": ("dot", 2)}


def letters(texts):
    return [[1 + text.count(letter) for letter in "eoa"] for text in texts]


def listed(vectors):
    return {name: None if vector is None else list(vector) for name, vector in vectors.items()}


def some_vector(rng, name):
    """In eighths, which float32 holds exactly and which make ties."""
    distance, width = SPACES[name]
    return [rng.randrange(2) if distance == "hamming" else rng.randrange(-16, 16, 2) / 8 + 0.125 for _ in range(width)]


def grown(db, rng, count, missing):
    collection = db.create("docs", vectors={name: Vector(None, distance=own[0]) for name, own in SPACES.items()})
    return grow(
        collection,
        rng,
        count,
        lambda: {"n": rng.randrange(4), "text": " ".join(rng.choices(["elm", "oak", "ash"], k=rng.randint(1, 5)))},
        lambda: {name: None if rng.random() < missing else some_vector(rng, name) for name in SPACES},
    )


def distances(vectors, name, query):
    return {key: oracle.distance(SPACES[name][0], own[name], query) for key, own in vectors.items() if own[name]}


def combined(vectors, queries, weights, combine):
    """Scores, which are negated distances."""
    each = {name: distances(vectors, name, query) for name, query in queries.items()}
    complete = set.intersection(*map(set, each.values()))
    if combine == "relative":
        for name, own in each.items():
            least, most = min(own[key] for key in complete), max(own[key] for key in complete)
            each[name] = {key: (value - least) / (most - least) for key, value in own.items()}
    parts = {key: [weights[name] * own[key] for name, own in each.items() if key in own] for key in vectors}
    if combine == "minimum":
        return {key: -min(own) for key, own in parts.items() if own}
    return {key: -sum(parts[key]) / (len(each) if combine == "average" else 1) for key in complete}


def test_each_space_keeps_and_searches_its_own_vectors(db):
    objects, vectors = grown(db, rng := random.Random(1), 200, 0.3)
    for collection in in_each_state(db, "docs"):
        assert {data["id"]: listed(own) for data, own in collection.scan_with_vectors()} == vectors
        assert {key: listed(own) for key, (_, own) in collection.get_many(list(objects), True).items()} == vectors
        for name, (distance, _) in SPACES.items():
            query, own = some_vector(rng, name), {key: each[name] for key, each in vectors.items()}
            scores = oracle.similarities(distance, own, query)
            assert collection.info()["named_vectors"][name]["vectors"] == len(scores)
            for where in (None, ("n", "==", 1)):
                hits = collection.nearest(query, using=name, where=oracle.as_filter(where), limit=30, with_vectors=True)
                oracle.assert_ranking(hits, oracle.passing(scores, objects, where), 30)
                assert [listed(hit.vector) for hit in hits] == [vectors[hit.id] for hit in hits]
    assert db.check().ok


@pytest.mark.parametrize("missing", [0.05, 0.7])
def test_combined_distances_are_exact(db, missing):
    objects, vectors = grown(db, rng := random.Random(2), 900, missing)
    for combine in ("minimum", "sum", "average") * 4:
        weights = {name: rng.choice([0, 0.5, 1, 1, 3]) for name in rng.sample(sorted(SPACES), rng.randint(2, 3))}
        queries, where = {name: some_vector(rng, name) for name in weights}, rng.choice([None, ("n", ">", 0)])
        scores = oracle.passing(combined(vectors, queries, weights, combine), objects, where)
        search = partial(db["docs"].nearest, queries, using=weights, combine=combine, where=oracle.as_filter(where))
        oracle.assert_ranking(hits := search(limit=240), scores, 240)
        assert scored(paged(search, 70, 240)) == scored(hits)
        assert scored(search(limit=3)) == scored(hits[:3])
        assert search(limit=0) == []
        furthest = hits[len(hits) // 2].distance
        assert set(ids(search(limit=999, max_distance=furthest))) == {
            key for key, score in scores.items() if -score <= furthest + 1e-6
        }


def test_an_approximate_sum_reads_past_objects_that_lack_a_vector(db, monkeypatch):
    monkeypatch.setattr("plait.search.vector_side.ALWAYS_EXACT", 0)
    collection = db.create("docs", vectors=dict.fromkeys("ab", Vector(None, distance="l2")))
    vectors = [{"ab"[at % 2]: [0]} for at in range(300)] + [{"a": [1], "b": [2]}]
    collection.add([{"id": at} for at in range(301)], vectors)
    assert scored(collection.nearest([0], using=["a", "b"], combine="sum")) == [("300", -5)]


def test_relative_distances_and_hybrid_search(db):
    objects, vectors = grown(db, rng := random.Random(3), 80, 0.2)
    queries, weights = {name: some_vector(rng, name) for name in "bc"}, {"b": 1, "c": 2}
    words = oracle.Keywords(objects, {"text": plait.Text()}).scores("elm")
    for combine in ("relative", "sum", "minimum"):
        scores, options = combined(vectors, queries, weights, combine), {"using": weights, "combine": combine}
        oracle.assert_ranking(db["docs"].nearest(queries, limit=50, **options), scores, 50)
        hits = db["docs"].search("elm", vector=queries, limit=50, **options)
        oracle.assert_ranking(hits, oracle.fuse(words, scores, 0.5, "cross"), 50)


@pytest.mark.parametrize("distance", ["manhattan", "hamming"])
def test_distances_with_no_index_are_exact_in_a_large_collection(make, monkeypatch, distance):
    monkeypatch.setattr("plait.search.vector_side.ALWAYS_EXACT", 0)
    vectors = np.random.default_rng(4).integers(-2, 3, (1500, 11))
    collection = make([{"id": at} for at in range(1500)], vectors, distance=distance)
    scores = oracle.similarities(distance, {str(at): own for at, own in enumerate(vectors)}, [0] * 11)
    oracle.assert_ranking(collection.nearest([0] * 11, limit=300), scores, 300)


def test_every_space_gets_an_index_that_can_be_rebuilt(db, monkeypatch):
    monkeypatch.setattr("plait.search.vector_side.ALWAYS_EXACT", 0)
    rng = np.random.default_rng(13)
    matrices = {"a": rng.normal(size=(1300, 7)), "b": rng.normal(size=(1300, 33))}
    collection = db.create("docs", vectors=dict.fromkeys(matrices, Vector(None)))
    collection.add(
        [{"id": at} for at in range(1300)], [{"a": a, "b": b} for a, b in zip(*matrices.values(), strict=True)]
    )
    db.close()
    for index in db.path.glob("segments/*.index"):
        index.unlink()
    with plait.open(db.path) as again:
        assert again.check().ok
        for name, matrix in matrices.items():
            found = [again["docs"].nearest(matrix[at], using=name)[0].id for at in range(0, 1300, 100)]
            assert found == [str(at) for at in range(0, 1300, 100)]


def test_what_each_space_embeds(db):
    seen = []
    titled = Vector(
        lambda texts: seen.extend(texts) or letters(texts), ["title"], heading="Tree", labels={"title": "t"}
    )
    collection = db.create("docs", vectors={"title": titled, "all": Vector(letters), "own": Vector(None)})

    def vectors():
        return listed(collection.get_many(["x"], with_vectors=True)["x"][1])

    collection.add([{"id": "x", "title": ["elm", "oak"], "text": "ash"}], [{"own": [1, 2]}])
    assert vectors() == {"title": [4, 2, 2], "all": [2, 2, 3], "own": [1, 2]}
    collection.update("x", {"text": "aaa"})
    assert vectors() == {"title": [4, 2, 2], "all": [2, 2, 5], "own": [1, 2]}
    assert seen == ["Tree\nt elm\nt oak"]
    collection.update("x", {"title": "o"}, {"all": [7, 7, 7], "own": None})
    assert vectors() == {"title": [3, 2, 1], "all": [7, 7, 7], "own": None}
    query, blank = collection.embed(["oak", " "], using="all")
    assert (query.tolist(), query.dtype, blank) == ([1, 2, 2], np.float32, None)
    with plait.open(db.path) as again:
        assert ids(again.collection("docs", embedder={"all": letters}).nearest("oak", using="all")) == ["x"]
        with pytest.raises(plait.InvalidInput, match="'title'"):
            again["docs"].nearest("oak", using="title")


def test_a_space_can_be_added_later(make, db):
    collection = make([{"id": "old", "text": "elm"}], [[1, 0]])
    collection.configure(vectors={"late": Vector(letters)})
    collection.add([{"id": "new", "text": "oak"}], [{"": [0, 1]}])
    collection.compact()
    assert ids(collection.nearest([0, 1])) == ids(collection.nearest([0, 1], using="")) == ["new", "old"]
    assert ids(collection.nearest("elm", using="late")) == ["new"]
    collection.add(collection.scan(F("id") == "old"), [{"": [1, 0]}])
    assert ids(collection.nearest("elm", using="late")) == ["old", "new"]


@pytest.mark.parametrize("file", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("names", [["a"], ["", "a"], ["a", "b", "unused"]])
def test_exports_keep_every_space(cli, file, names):
    with plait.open("plait-data") as db:
        fields = {"text": plait.Text(analyzer="word", stopwords=["elm"], fold_accents=True, keep_accents="é")}
        collection = db.create("docs", fields, vectors={name: Vector(None, heading="h") for name in names})
        given = [{name: [at + 1] * (len(name) + 2) for name in names[at:2]} for at in range(3)]
        collection.add([{"id": at, "text": "oak"} for at in range(3)], given)
    cli("export", file)
    cli("index", file, "--db", "copy")
    assert cli("export", "--db", "copy").stdout == cli("export").stdout
    assert cli("info").stdout.count("embedder none") == len(names)


def test_the_command_line_names_a_space(cli):
    with plait.open("plait-data") as db:
        collection = db.create("docs", vectors={name: Vector(embed=[name]) for name in ("title", "text")})
        collection.add([{"id": "a", "title": "tofu", "text": "violin"}, {"id": "b", "title": "violin", "text": "tofu"}])
    for name, best in (("title", "a"), ("text", "b")):
        assert json.loads(cli("search", "food", "--using", name, "-n", "1", "--json").stdout)["id"] == best
    assert "'title', 'text'" in cli("search", "food", status=1).stderr
    assert "did you mean 'title'" in cli("search", "food", "--using", "titel", status=1).stderr
    assert "--using" in cli("search", "food", "--using", "title", "--mode", "keyword", status=2).stderr
