"""Weaviate's v3 Python client, which speaks REST and GraphQL."""

import json
import re
import sys

import pytest
from server_kit import HERE, installed, output_of, uid
from support import shared_file

QUIZ = [
    ("This food is pressed from soybean curd", "tofu"),
    ("A baked Italian dish of dough, tomato and cheese", "pizza"),
    ("The planet closest to the sun", "Mercury"),
    ("It has four strings and is played with a bow", "violin"),
    ("This river flows through Cairo", "the Nile"),
    ("The author of Emma", "Jane Austen"),
]


def run(server, *arguments):
    command = [sys.executable, HERE / "clients" / "v3.py", server.url, *arguments]
    return output_of(command, PYTHONPATH=str(installed("v3")))


def answers(rows):
    return [row["answer"] for row in rows]


def test_a_small_quiz(server, tmp_path):
    (path := tmp_path / "quiz.json").write_text(json.dumps([{"Question": q, "Answer": a} for q, a in QUIZ]))
    seen = run(server, "quiz", path)
    assert seen["bm25"] == [{"question": QUIZ[0][0], "answer": "tofu"}]
    assert (len(seen["near"]), set(answers(seen["near"])[:2])) == (6, {"tofu", "pizza"})
    assert (len(seen["hybrid"]), answers(seen["hybrid"])[:2]) == (5, ["tofu", "pizza"])


def test_the_jeopardy_example(server):
    path = shared_file("data/jeopardy/jeopardy_1k.json")
    seen, rows = run(server, "quiz", path), json.loads(path.read_text())
    with_food = [row["Answer"] for row in rows if re.search(r"\bfood\b", f"{row['Question']} {row['Answer']}", re.I)]
    assert (seen["count"], len(seen["near"]), len(seen["hybrid"])) == (1000, 100, 5)
    assert sorted(answers(seen["bm25"])) == sorted(with_food)
    assert all(row in seen["bm25"] + seen["near"] for row in seen["hybrid"])
    assert seen["bm25"][0] in seen["hybrid"] and seen["near"][0] in seen["hybrid"]


def test_schema_objects_batches_and_queries(server):
    seen = run(server, "shop")
    assert float(seen.pop("ranked")[0]["_additional"]["score"]) == pytest.approx(0.5 / 60 + 0.5 / 62)
    assert seen == {
        "ready": [True, True, "3.26"],
        "and": ["green tea"],
        "through": ["green tea", "black tea leaves"],
        "linked": [{"name": "green tea", "maker": [{"name": "Acme"}]}],
        "sorted": ["rye bread", "green tea"],
        "after": ["black tea leaves"],
        "certain": ["rye bread", "black tea leaves"],
        "object": [{"name": "black tea leaves", "_additional": {"id": uid(1), "vector": [1, 1]}}],
        "groups": [
            {"count": 2, "groupedBy": {"value": "drink"}, "hits": [{"price": 3}, {"price": 5}]},
            {"count": 1, "groupedBy": {"value": "food"}, "hits": [{"price": 4}]},
        ],
        "prices": [
            {"groupedBy": {"value": "drink"}, "price": {"mean": 4, "maximum": 5}},
            {"groupedBy": {"value": "food"}, "price": {"mean": 4, "maximum": 4}},
        ],
        "several": {"Get": {"a": [{"name": "green tea"}], "b": [{"name": "green tea"}]}},
        "generate": "plait does not support _additional { generate }",
        "updated": {"name": "rye bread", "kind": "food", "price": 9},
        "replaced": {"name": "bun"},
        "valid": [True, False],
        "k1": 2,
        "deleted": 2,
        "left": [False, []],
    }
