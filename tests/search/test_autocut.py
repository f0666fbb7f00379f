"""Cutting results where their scores jump."""

import math
from functools import partial

import pytest
from support import ids, lettered, paged

import plait


@pytest.mark.parametrize(
    ("scores", "kept"),
    [
        ([9, 8.9, 8.8, 5, 4.9, 1], [3, 5, 6]),
        ([0.1, 0.11, 0.12, 0.5, 0.51, 0.9], [3, 5, 6]),
        ([10, 2, 1.9, 1.8], [1, 4, 4]),
        ([4, 3, 2, 1, 0], [5, 5, 5]),
        ([3, 3, 3, 3], [4, 4, 4]),
        ([100, 1], [2, 2, 2]),
        ([1], [1, 1, 1]),
        ([], [0, 0, 0]),
    ],
)
def test_results_kept_for_one_two_and_three_jumps(scores, kept):
    assert [plait.autocut(scores, jumps) for jumps in (1, 2, 3)] == kept


@pytest.mark.parametrize(("jumps", "expected"), [(1, "ABC"), (2, "ABCDE"), (3, "ABCDEF")])
def test_searches_stop_at_a_jump_in_distance(make, jumps, expected):
    vectors = [[1 - d, math.sqrt(1 - (1 - d) ** 2)] for d in (0.10, 0.11, 0.12, 0.50, 0.51, 0.90)]
    collection = make(lettered(*["elm"] * 6), vectors)
    assert ids(collection.nearest([1, 0], autocut=jumps)) == list(expected)
    assert ids(collection.search("elm", vector=[1, 0], alpha=1, fusion="relative", autocut=jumps)) == list(expected)


@pytest.mark.parametrize("mode", ["keyword", "nearest", "search"])
def test_the_cut_does_not_depend_on_the_page(make, mode):
    objects = [{"id": f"{n:03}", "text": "elm oak" if n < 17 else "elm ash"} for n in range(250)]
    collection = make(objects, [[1, 0 if n < 17 else 1] for n in range(250)])
    search = {
        "keyword": partial(collection.keyword, "elm oak", autocut=1),
        "nearest": partial(collection.nearest, [1, 0], autocut=1),
        "search": partial(collection.search, "elm oak", vector=[1, 0], autocut=1),
    }[mode]
    for size in (2, 10, 17, 200):
        assert ids(paged(search, size, 200)) == [data["id"] for data in objects[:17]]
