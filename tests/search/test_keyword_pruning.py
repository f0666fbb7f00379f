"""Pruning at the real block size, with enough objects for bitmap lists and many windows."""

import random
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from support import ALGORITHMS, scored

import plait

FIELDS = {"title": plait.Text(weight=3, analyzer="word"), "text": plait.Text(analyzer="word")}
VOCABULARY = 3000
SEGMENTS = [(21_000, 14), (4000, 3), (1000, 150), (30, 10)]  # objects, and their mean length


def zipf_texts(rng, count, mean_length):
    shares = 1 / np.arange(1, VOCABULARY + 1)
    lengths = rng.geometric(1 / mean_length, count)
    words = np.char.add("w", rng.choice(VOCABULARY, lengths.sum(), p=shares / shares.sum()).astype(str))
    return [" ".join(text.tolist()) for text in np.split(words, np.cumsum(lengths)[:-1])]


def queries(count, seed):
    rng = random.Random(seed)
    lengths = (rng.choice([1, 2, 2, 3, 5, 8, 30]) for _ in range(count))
    return [" ".join(f"w{int(VOCABULARY ** rng.random()) - 1}" for _ in range(length)) for length in lengths]


@pytest.fixture(scope="module", params=["bm25f", "bm25f, best deleted", "weaviate"])
def corpus(request, tmp_path_factory):
    rng, objects, scoring = np.random.default_rng(1), {}, request.param.partition(",")[0]
    with pytest.MonkeyPatch.context() as patch, plait.open(tmp_path_factory.mktemp("zipf")) as db:
        patch.setattr("plait.storage.merges.next_merge", lambda parts: ())
        collection = db.create("zipf", FIELDS, embedder=None, scoring=scoring)
        for count, mean_length in SEGMENTS:
            texts = zip(zipf_texts(rng, count, 2), zipf_texts(rng, count, mean_length), strict=True)
            batch = [
                {"id": str(at), "title": title, "text": text, "n": at % 1000, "length": text.count(" ") + 1}
                for at, (title, text) in enumerate(texts, len(objects))
            ]
            collection.add(batch)
            objects |= {data["id"]: data for data in batch}
        if request.param.endswith("deleted"):
            # What the index recorded of each term's best objects is now too hopeful.
            best = {hit.id for n in range(60) for hit in collection.keyword(f"w{n}", limit=150, select=())}
            collection.delete(best)
            objects = {key: data for key, data in objects.items() if key not in best}
        assert collection.info()["segments"] >= 3
        yield SimpleNamespace(collection=collection, objects=objects, oracle=oracle.Keywords(objects, FIELDS, scoring))


@pytest.mark.parametrize("options", [{}, {"operator": "and"}, {"operator": 2}, {"search_in": ["title^0.1", "text^9"]}])
def test_exhaustive_search_matches_the_oracle(corpus, options):
    for query in ["w0", "w1 w7", "w40 w3 w900", "w25 w25 w60 w200 w2999"]:
        hits = corpus.collection.keyword(query, **options, algorithm="exhaustive", limit=300, select=())
        oracle.assert_ranking(hits, corpus.oracle.scores(query, **options), 300)


@pytest.mark.parametrize("operator", ["or", "and", 2])
@pytest.mark.parametrize(
    "where",
    [None, ("n", "<", 500), ("n", "==", 7), ("and", ("length", ">", 25), ("title", "like", "w?? *"))],
    ids=["all", "half", "few", "the worst"],
)
def test_pruning_changes_nothing(corpus, operator, where):
    options = {"operator": operator, "where": oracle.as_filter(where), "select": ()}
    for at, query in enumerate(queries(24, seed=f"{operator} {where}")):
        options["search_in"] = [None, None, ["text"], ["title^0.1", "text^9"]][at % 4]
        expected = scored(corpus.collection.keyword(query, **options, algorithm="exhaustive", limit=1000))
        for limit in (1, 10, 100, 1000):
            for algorithm in ALGORITHMS[1:]:
                hits = corpus.collection.keyword(query, **options, algorithm=algorithm, limit=limit)
                assert scored(hits) == expected[:limit], (query, algorithm, limit)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_filter_that_excludes_the_best_still_fills_the_page(corpus, algorithm):
    scores = corpus.oracle.scores("w2 w30")
    best = oracle.ranked(scores, 500)
    hits = corpus.collection.keyword("w2 w30", where=~plait.F("id").any_of(best), algorithm=algorithm)
    oracle.assert_ranking(hits, {key: scores[key] for key in scores.keys() - best}, 10)


def test_results_go_ten_thousand_deep(corpus):
    hits = corpus.collection.keyword("w0 w1", limit=10_000, select=())
    oracle.assert_ranking(hits, corpus.oracle.scores("w0 w1"), 10_000)
    assert scored(corpus.collection.keyword("w0 w1", offset=9990)) == scored(hits[9990:])


def test_pruning_saves_work(corpus):
    totals = {}
    for algorithm in ALGORITHMS:
        searches = [f"w{n % 5} w{20 + n} w{300 + 7 * n}" for n in range(20)]
        stats = [corpus.collection.keyword(query, algorithm=algorithm, select=()).stats for query in searches]
        assert all(0 < s.postings_scored <= s.postings and 0 <= s.blocks_decoded <= s.blocks for s in stats)
        assert all(s.postings / 128 <= s.blocks <= s.postings for s in stats)
        totals[algorithm] = np.sum([(s.postings, s.postings_scored, s.blocks_decoded) for s in stats], axis=0)
    postings, scored_in_full, decoded_in_full = totals.pop("exhaustive")
    assert scored_in_full > 0.6 * postings
    for algorithm, (own_postings, postings_scored, blocks_decoded) in totals.items():
        assert own_postings == postings
        assert postings_scored < 0.25 * postings, algorithm
        assert blocks_decoded < decoded_in_full, algorithm


def test_long_lists_that_overfill_a_window_or_its_ranks(make):
    """Past 65,536 documents, a bitmap's ranks start again, and several dense terms exceed the room for gathering."""
    counts = np.random.default_rng(2).integers(0, 4, (140_000, 6))
    counts[::2, 0] = 1
    texts = [" ".join(f"w{term} " * count for term, count in enumerate(row)) for row in counts.tolist()]
    docs = make([{"id": f"{at:06}", "text": text} for at, text in enumerate(texts)], None, {"text": FIELDS["text"]})
    lengths, holders = counts.sum(axis=1, keepdims=True), (counts > 0).sum(axis=0)
    impacts = counts / (0.25 + 0.75 * lengths / lengths[lengths > 0].mean())
    scores = (np.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5)) * impacts / (1.2 + impacts)).sum(axis=1)
    hits = docs.keyword("w0 w1 w2 w3 w4 w5", limit=10_000, select=(), total=True)
    assert [hit.score for hit in hits] == pytest.approx(np.sort(scores)[::-1][:10_000].tolist())
    assert [hit.score for hit in hits] == pytest.approx([scores[int(hit.id)] for hit in hits])
    assert hits.total == (lengths > 0).sum()
