"""`plait.fuse`."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FUSIONS

import plait

KEYWORD = {1: 5, 0: 2.6, 2: 2.3, 4: 0.2, 3: 0.09}
VECTOR = {2: 0.6, 4: 0.598, 0: 0.596, 1: 0.594, 3: 0.009}

sides = st.dictionaries(st.sampled_from("abcdefg"), st.sampled_from([0.5, 1, 2]) | st.floats(0.001, 100))


def test_worked_example():
    ranked, relative = plait.fuse(KEYWORD, VECTOR, fusion="ranked"), plait.fuse(KEYWORD, VECTOR)
    assert [key for key, _ in ranked] == [2, 1, 0, 4, 3]
    assert ranked[0][1] == pytest.approx(0.5 / 62 + 0.5 / 60)
    assert [(key, round(score, 3)) for key, score in relative] == [
        (1, 0.995),
        (0, 0.752),
        (2, 0.725),
        (4, 0.51),
        (3, 0),
    ]


@pytest.mark.parametrize(
    ("fusion", "expected"),
    [
        ("ranked", {"b": 0.75 / 61 + 0.25 / 60, "a": 0.75 / 60, "c": 0.25 / 61}),
        ("relative", {"a": 0.75, "b": 0.25, "c": 0}),
        ("cross", {"a": 0.75, "b": 0.625, "c": 0}),
    ],
)
def test_objects_that_one_side_missed(fusion, expected):
    fused = dict(plait.fuse({"a": 4, "b": 2}, {"b": 0.9, "c": 0.1}, 0.25, fusion))
    assert list(fused) == list(expected)
    assert fused == pytest.approx(expected)


@settings(max_examples=300)
@given(sides, sides, st.sampled_from([0, 0.3, 0.5, 1]), st.sampled_from(FUSIONS))
def test_fuse_matches_the_oracle(keyword, vector, alpha, fusion):
    fused = dict(plait.fuse(keyword, vector, alpha, fusion))
    assert fused == pytest.approx(oracle.fuse(keyword, vector, alpha, fusion))
    assert list(fused) == oracle.ranked(fused)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, np.int8])
def test_numpy_scores_are_numbers(kind):
    assert plait.fuse({"a": kind(1), "b": kind(3)}, {}, alpha=kind(0)) == [("b", 1), ("a", 0)]
