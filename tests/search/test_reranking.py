"""Boosts and diversity."""

import random
from datetime import date, datetime, timedelta
from functools import partial
from math import isclose, log1p

import oracle
import pytest
from support import grow, ids, paged, scored

from plait import Boost, F

MAY = datetime(2024, 5, 1)


@pytest.fixture
def grown(db):
    rng = random.Random(7)

    def new_object():
        at = MAY + timedelta(hours=rng.randrange(-200, 200))
        return {
            "text": " ".join(rng.choices(["elm", "oak", "ash"], k=rng.randint(1, 9))),
            "n": rng.choice([None, [], [3, 90], -2, *range(10)]),
            "at": rng.choice([None, at, at.isoformat()]),
        }

    collection = db.create("docs", {"at": datetime}, embedder=None)
    return collection, *grow(collection, rng, 300, new_object, lambda: [rng.gauss(0, 1) for _ in range(4)])


def searches(collection):
    return (
        partial(collection.keyword, "elm oak"),
        partial(collection.nearest, [1, 2, 0, -1]),
        partial(collection.search, "elm", vector=[1, 2, 0, -1]),
    )


def scaled(scores):
    least, most = min(scores.values()), max(scores.values())
    return {key: (score - least) / (most - least) if most > least else 1 for key, score in scores.items()}


def rated(hits, name, rate):
    return {hit.id: rate(own[0]) for hit in hits if (own := oracle.items(hit.data[name]))}


def days_off(value):
    return max(abs(datetime.fromisoformat(str(value)) - MAY) / timedelta(days=1) - 1, 0)


BOOSTS = [
    (Boost.where(F("n") > 5), lambda hits: {hit.id: oracle.passes(hit.data, ("n", ">", 5)) for hit in hits}),
    (Boost.high("n", weight=-2), lambda hits: scaled(rated(hits, "n", float))),
    (Boost.high("n", damping="log1p"), lambda hits: scaled(rated(hits, "n", lambda n: log1p(max(n, 0))))),
    (Boost.near("n", 4, 2, decay=0.1), lambda hits: rated(hits, "n", lambda n: 0.1 ** (abs(n - 4) / 2))),
    (Boost.near("n", 4, 2, curve="linear"), lambda hits: rated(hits, "n", lambda n: max(1 - abs(n - 4) / 4, 0))),
    (
        Boost.near("at", date(2024, 5, 1), timedelta(days=2), offset=timedelta(days=1), curve="gauss", weight=3),
        lambda hits: rated(hits, "at", lambda at: 0.5 ** ((days_off(at) / 2) ** 2)),
    ),
]


def test_boosts(grown):
    rng = random.Random(8)
    for search in searches(grown[0]) * 6:
        chosen, share, depth = rng.sample(BOOSTS, rng.randint(1, 3)), rng.choice([0.3, 1]), rng.choice([1, 30, 120])
        before = search(limit=150)
        top, total = before[:depth], sum(abs(boost.weight) for boost, _ in chosen)
        if any(not oracle.items(hit.data["n"]) for hit in top) and depth == 1:
            continue
        rates = [(boost.weight / total, rate(top)) for boost, rate in chosen]
        expected = {
            key: (1 - share) * score + share * sum(weight * own.get(key, 0) for weight, own in rates)
            for key, score in scaled(dict(scored(top))).items()
        }
        boosted = partial(search, boost=[boost for boost, _ in chosen], boost_weight=share, rerank_depth=depth)
        hits = boosted(limit=150, explain=True)
        oracle.assert_ranking(hits[:depth], scaled(expected), depth)
        assert ids(hits[depth:]) == ids(before[depth:])
        assert hits[depth].score < hits[depth - 1].score
        assert scored(paged(boosted, 40, 150)) == scored(hits)
        for hit in hits:
            sides = filter(None, (hit.explanation.keyword, hit.explanation.vector))
            explained = sum(side.contribution for side in sides) + hit.explanation.adjustment
            assert isclose(explained, hit.score, abs_tol=1e-9)


@pytest.mark.parametrize("diversity", [0.3, 1])
def test_diversity(grown, diversity):
    collection, _, vectors = grown
    for search in searches(collection):
        before = search(limit=40)
        waiting, expected = scaled(dict(scored(before[:25]))), []
        while waiting:
            gains = {
                key: (1 - diversity) * relevance
                - diversity * max([0, *(1 - oracle.distance("cosine", vectors[key], vectors[k]) for k in expected)])
                for key, relevance in waiting.items()
            }
            expected.append(max(gains, key=gains.get))
            del waiting[expected[-1]]
        hits = paged(partial(search, diversity=diversity, rerank_depth=25), 7, 40)
        assert ids(hits) == expected + ids(before[25:])
        assert dict(scored(hits)) == dict(scored(before))


def test_a_boost_keeps_the_sort_among_equals(make):
    collection = make([{"id": key, "n": n} for n, key in enumerate("abcd")])
    assert ids(collection.fetch(sort="-n", boost=Boost.where(F("n") < 2))) == ["b", "a", "d", "c"]


def test_boosts_of_extreme_numbers(make):
    collection = make([{"id": "a", "n": -1.7e308}, {"id": "b", "n": 1.7e308}, {"id": "c", "n": 0}])
    assert scored(collection.fetch(boost=Boost.high("n"))) == [("b", 1), ("c", 0.5), ("a", 0)]
    flat = Boost.near("n", 0, 1e-9, curve="linear", decay=1)
    assert scored(collection.fetch(boost=flat)) == [("a", 1), ("b", 1), ("c", 1)]


def test_a_nested_boost_rates_only_values_of_its_kind(make):
    values = {"date": datetime(1970, 1, 1), "number": 0, "bool": False, "text": "0"}
    collection = make([{"id": key, "in": {"x": value}} for key, value in values.items()])
    for key, boost in (
        ("number", Boost.near("in.x", 0, 1)),
        ("date", Boost.near("in.x", values["date"], timedelta(1))),
    ):
        assert [hit.id for hit in collection.fetch(boost=boost) if hit.score] == [key]
