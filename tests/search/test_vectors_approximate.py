"""Recall and paging in collections too large to be searched exactly."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from support import ids, paged, scored, true_distances

import plait
from plait import F
from plait.vector.points import MIDDLE, closest, points_of

COUNT, QUERIES = 16_000, 30


def clustered(rng, count, width):
    return rng.normal(size=(60, width))[rng.integers(60, size=count)] + 0.5 * rng.normal(size=(count, width))


def uniform(rng, count, width):
    return rng.uniform(-1, 1, (count, width))


def off_centre(rng, count, width):
    return 20 + clustered(rng, count, width)


def varied_norms(rng, count, width):
    return clustered(rng, count, width) * rng.lognormal(0, 0.7, (count, 1))


def few_directions(rng, count, width):
    return rng.normal(size=(count, width)) / np.arange(1, width + 1)


@pytest.fixture(
    scope="module",
    params=[
        (clustered, "cosine", 96),
        (clustered, "l2-squared", 3),
        (uniform, "cosine", 33),
        (uniform, "l2-squared", 64),
        (off_centre, "cosine", 48),
        (off_centre, "dot", 48),
        (varied_norms, "dot", 65),
        (varied_norms, "l2-squared", 40),
        (few_directions, "cosine", 130),
    ],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def corpus(request, tmp_path_factory):
    (shape, distance, width), rng = request.param, np.random.default_rng(7)
    vectors, alike = np.split(shape(rng, COUNT + QUERIES, width).astype(np.float32), [COUNT])
    queries = {"like": alike, "unlike": rng.normal(size=alike.shape).astype(np.float32)}
    with plait.open(tmp_path_factory.mktemp("vectors")) as db:
        collection = db.create("vectors", embedder=None, distance=distance)
        collection.add([{"id": n, "n": n % 1000, "text": f"w{n % 7} w{n % 11}"} for n in range(COUNT)], vectors)
        assert collection.info()["vector_index_bytes"] > 0
        truth = {kind: [true_distances(distance, vectors, query) for query in own] for kind, own in queries.items()}
        yield SimpleNamespace(collection=collection, queries=queries, truth=truth)


def recall(hits, distances, allowed, limit):
    found, best = [int(hit.id) for hit in hits], allowed[np.argsort(distances[allowed])[:limit]]
    assert len(found) == len(best) and np.isin(found, allowed).all()
    np.testing.assert_allclose([hit.distance for hit in hits], distances[found], rtol=1e-5, atol=1e-6)
    return np.isin(best, found).mean()


@pytest.mark.parametrize("kind", ["like", "unlike"])
@pytest.mark.parametrize("per_thousand", [1000, 500, 50, 1])
def test_recall(corpus, kind, per_thousand):
    where = None if per_thousand == 1000 else F("n") < per_thousand
    allowed = np.flatnonzero(np.arange(COUNT) % 1000 < per_thousand)
    for limit in (10, 100):
        recalls = [
            recall(corpus.collection.nearest(query, where=where, limit=limit, select=()), distances, allowed, limit)
            for query, distances in zip(corpus.queries[kind], corpus.truth[kind], strict=True)
        ]
        assert np.mean(recalls) >= 0.95, limit


def test_recall_when_the_filter_excludes_the_neighbourhood(corpus):
    recalls = {10: [], 100: []}
    for query, distances in zip(corpus.queries["like"][:10], corpus.truth["like"], strict=False):
        near, far = np.split(np.argsort(distances), [2000])
        where = ~F("id").any_of(near.tolist())
        for limit, own in recalls.items():
            own.append(recall(corpus.collection.nearest(query, where=where, limit=limit), distances, far, limit))
    assert min(map(np.mean, recalls.values())) >= 0.95


def test_recall_rises_with_effort(make):
    vectors, queries = np.split(uniform(np.random.default_rng(1), COUNT + QUERIES, 64).astype(np.float32), [COUNT])
    collection = make([{"id": n} for n in range(COUNT)], vectors)
    truth, everything = [true_distances("cosine", vectors, query) for query in queries], np.arange(COUNT)

    def recall_at(effort):
        found = collection.search_many(queries, mode="vector", limit=100, effort=effort)
        return np.mean([recall(hits, own, everything, 100) for hits, own in zip(found, truth, strict=True)])

    assert recall_at(0.05) < 0.95 < recall_at(1)
    with pytest.raises(plait.InvalidInput, match="effort"):
        collection.nearest(queries[0], effort=0)


def test_exact_search_misses_nothing(corpus):
    for query, distances in zip(corpus.queries["unlike"][:5], corpus.truth["unlike"], strict=False):
        assert recall(corpus.collection.nearest(query, exact=True, limit=100), distances, np.arange(COUNT), 100) == 1


def test_max_distance(corpus):
    recalls = []
    for query, distances in zip(corpus.queries["like"], corpus.truth["like"], strict=True):
        reach = np.sort(distances)[29:31].mean()
        hits = corpus.collection.nearest(query, max_distance=reach, limit=100, select=())
        assert all(hit.distance <= reach + 1e-6 for hit in hits)
        recalls.append(min(len(hits), 30) / 30)
    assert np.mean(recalls) >= 0.95


@pytest.mark.parametrize("mode", ["vector", "hybrid"])
def test_pages_join_into_one_list(corpus, mode):
    collection, query = corpus.collection, corpus.queries["unlike"][0]
    method = partial(collection.nearest, query) if mode == "vector" else partial(collection.search, "w3", vector=query)
    search = partial(method, select=())
    whole = search(limit=10_000)
    assert len(set(ids(whole))) == 10_000
    assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)
    for size, total in [(7, 140), (333, 1332), (3500, 10_000)]:
        assert scored(paged(search, size, total)) == scored(whole[:total])


@pytest.mark.parametrize("distance", ["cosine", "dot", "l2-squared"])
def test_copies_of_a_few_vectors(make, distance):
    vectors = np.eye(3, 8)[np.arange(11_000) % 3]
    hits = make([{"id": n} for n in range(11_000)], vectors, distance=distance).nearest(vectors[1], limit=150)
    assert [int(key) % 3 for key in set(ids(hits))] == [1] * 150


@pytest.mark.parametrize("distance", ["cosine", "dot", "l2-squared"])
@pytest.mark.parametrize(
    "awkward",
    [
        pytest.param(lambda rng: rng.normal(size=(11_020, 1)), id="one dimension"),
        pytest.param(lambda rng: rng.normal(size=(11_020, 16)) * 1e30, id="huge"),
        pytest.param(lambda rng: rng.normal(size=(11_020, 16)) * 1e-30, id="tiny"),
        pytest.param(lambda rng: np.vstack([np.full(32, 1e25), rng.normal(size=(11_019, 32))]), id="outlier"),
        pytest.param(lambda rng: np.maximum(rng.random((11_020, 200)) - 0.97, np.eye(1, 200) / 1e5), id="sparse"),
    ],
)
def test_recall_on_awkward_vectors(make, distance, awkward):
    vectors, queries = np.split(awkward(np.random.default_rng(12)).astype(np.float32), [11_000])
    collection = make([{"id": n} for n in range(len(vectors))], vectors, distance=distance)
    truth = [true_distances(distance, vectors, query) for query in queries]
    for limit in (10, 100):
        close_enough = 0  # counted by distance, since many of these tie
        for query, distances in zip(queries, truth, strict=True):
            found = [int(hit.id) for hit in collection.nearest(query, limit=limit, select=())]
            close_enough += np.sum(distances[found] <= np.sort(distances)[limit - 1])
        assert close_enough >= 0.95 * limit * len(queries)


def test_recall_over_several_segments_with_deletes(make, separate_segments):
    vectors, queries = np.split(clustered(np.random.default_rng(8), COUNT + QUERIES, 32).astype(np.float32), [COUNT])
    collection = make()
    for part in np.split(np.arange(COUNT), [9000, 13_000, 15_500]):
        collection.add([{"id": n} for n in part], vectors[part])
    collection.delete(range(0, COUNT, 5))
    live = np.flatnonzero(np.arange(COUNT) % 5)
    for limit in (10, 100):
        found = [(collection.nearest(q, limit=limit), true_distances("cosine", vectors, q)) for q in queries]
        assert np.mean([recall(hits, distances, live, limit) for hits, distances in found]) >= 0.95


def test_a_group_of_copies_is_found_whole(make):
    """Copies are each other's nearest, so links alone would reach only a few of them."""
    rng = np.random.default_rng(3)
    vectors, queries = np.split(few_directions(rng, COUNT + QUERIES, 48).astype(np.float32), [COUNT])
    vectors[: COUNT // 2] = vectors[COUNT // 2 + rng.integers(40, size=COUNT // 2)]
    collection, close_enough = make([{"id": n} for n in range(COUNT)], vectors), 0
    for query in [*queries, *vectors[:10]]:
        distances = true_distances("cosine", vectors, query)
        found = [int(hit.id) for hit in collection.nearest(query, limit=100, select=())]
        close_enough += np.sum(distances[found] <= np.sort(distances)[99] + 1e-6)
    assert close_enough >= 0.95 * 100 * (QUERIES + 10)


def test_links_find_more_than_lists_alone_for_as_little_effort(make, monkeypatch):
    rng = np.random.default_rng(4)
    vectors, queries = np.split(uniform(rng, COUNT + QUERIES, 32).astype(np.float32), [COUNT])
    truth, everything = [true_distances("cosine", vectors, query) for query in queries], np.arange(COUNT)

    def least_recall():
        collection = make([{"id": n} for n in range(COUNT)], vectors)
        found = collection.search_many(queries, mode="vector", limit=100, effort=0.05)
        return np.mean([recall(hits, own, everything, 100) for hits, own in zip(found, truth, strict=True)])

    linked = least_recall()
    monkeypatch.setattr("plait.vector.builder.SMALLEST_LINKED", COUNT + 1)
    assert linked > least_recall() + 0.1


@pytest.mark.parametrize("extreme", [False, True], ids=["normal", "with the largest sums"])
@pytest.mark.parametrize(("count", "others", "width", "keep"), [(1, 1, 64, 3), (37, 50, 64, 1), (20, 301, 192, 11)])
def test_the_closest_points_are_the_closest_as_they_were_rounded(count, others, width, keep, extreme):
    matrix = np.random.default_rng(width).normal(size=(count + others, width)).astype(np.float32)
    matrix = np.sign(matrix + 2 * matrix[:, :1]) if extreme else matrix
    points, among = points_of(matrix), np.arange(count, count + others)
    steps = points.given["scales"][:, None]
    rounded = (points.given["codes"] - MIDDLE) * steps
    assert (abs(rounded - matrix) <= 0.501 * steps).all()
    for own, found in zip(rounded, closest(points, np.arange(count), points, among, keep), strict=False):
        apart = true_distances("l2-squared", rounded, own)
        np.testing.assert_allclose(apart[found[:others]], np.sort(apart[among])[:keep], rtol=0.001, atol=0.001)
        assert set(found[:others]) <= set(among) and (found[others:] == -1).all()


def test_recall_when_every_vector_has_a_hundred_copies(make):
    rng = np.random.default_rng(1)
    distinct, queries = np.split(rng.normal(size=(800, 24)) @ rng.normal(size=(24, 128)), [600])
    collection = make([{"id": n} for n in range(60_000)], distinct.repeat(100, axis=0))
    found = [int(hits[0].id) // 100 for hits in collection.search_many(queries, mode="vector", select=())]
    assert np.mean(np.equal(found, [true_distances("cosine", distinct, query).argmin() for query in queries])) >= 0.95
