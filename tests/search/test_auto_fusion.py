import numpy as np
import pytest
from support import ids, lettered, paged, scored

import plait


@pytest.fixture
def forest(make):
    rng = np.random.default_rng(0)
    vectors = [None if row % 9 == 0 else vector for row, vector in enumerate(rng.normal(size=(400, 21)))]
    texts = [" ".join(rng.choice(["elm", "oak", "ash", "fir"], rng.integers(1, 30))) for _ in vectors]
    return make([{"id": row, "text": text} for row, text in enumerate(texts)], vectors), vectors, rng.normal(size=21)


def test_each_of_the_best_is_blended_with_its_five_nearest_fellows(forest):
    docs, vectors, query = forest
    crossed = scored(docs.search("elm oak", vector=query, fusion="cross", limit=50))
    units = {key: v / np.linalg.norm(v) for key, _ in crossed if (v := vectors[int(key)]) is not None}
    found = docs.search("elm oak", vector=query, limit=50, explain=True)
    for hit in found:
        own = dict(crossed)[hit.id]
        fellows = units.keys() - {hit.id} if hit.id in units else ()
        others = [(units[key] @ units[hit.id], score) for key, score in crossed if key in fellows]
        nearest = [score for _, score in sorted(others, reverse=True)] or [own]
        assert hit.score == pytest.approx(0.65 * own + 0.35 * np.mean(nearest[:5]))
        sides = [side.contribution for side in (hit.explanation.keyword, hit.explanation.vector) if side]
        assert sum(sides) + hit.explanation.adjustment == pytest.approx(hit.score)
    assert ids(found) != [key for key, _ in crossed]


def test_pages_join_and_one_side_alone_is_left_as_it_is(forest):
    docs, _, query = forest
    whole = docs.search("elm oak", vector=query, limit=400)
    assert paged(lambda **page: docs.search("elm oak", vector=query, **page), 37, len(whole)) == whole
    assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)
    assert ids(docs.search("elm oak", vector=query, alpha=0)) == ids(docs.keyword("elm oak"))
    assert ids(docs.search("elm oak", vector=query, alpha=1)) == ids(docs.search("", vector=query))
    assert ids(docs.search("", vector=query)) == ids(docs.nearest(query))


@pytest.mark.parametrize("scoring", ["bm25f", "weaviate"])
def test_an_object_that_the_query_all_but_names_comes_first(make, scoring):
    texts = ["pump halted, code E-1042", "pump E-1043 row 1042", *["pump", "valve"] * 10]
    docs = make(lettered(*texts, title="log"), [[-1, 0], *[[1, 0]] * 21], scoring=scoring)

    def first(query, **options):
        return docs.search(query, vector=[1, 0], **options)[0].id

    assert (first("E-1042"), first("E-1042", fusion="cross"), first("E-1042", alpha=0.6)) == ("A", "B", "B")
    assert first("E-1042", typos=True, prefix=True) == "A"
    assert first("E-1042 valve") != "A"


def test_a_script_that_the_default_model_cannot_read_leans_on_keywords(db):
    docs = db.create("docs")
    docs.add(lettered("明天去图书馆借书", "图书馆在大学旁边, 图书馆很大", "A public library"))
    shares = {
        query: sum(hit.explanation.vector.contribution for hit in docs.search(query, explain=True))
        / sum(hit.explanation.vector.contribution for hit in docs.search(query, fusion="cross", explain=True))
        for query in ("图书馆", "图书馆 abc", "bibliothèque")
    }
    assert list(shares.values()) == pytest.approx([0.05, 0.5, 1])


def test_a_collection_keeps_its_own_defaults(forest):
    docs, _, query = forest
    expected = docs.search("elm", vector=query, alpha=0.8, fusion="ranked")
    docs.configure(alpha=0.8, fusion="ranked")
    assert docs.search("elm", vector=query) == expected != docs.search("elm", vector=query, alpha=0)
    with pytest.raises(plait.InvalidInput, match="unknown fusion 'best'"):
        docs.configure(fusion="best")
