"""Cases from Weaviate's own tests, which are kept outside the repository."""

import json
from collections import Counter

import numpy as np
import pytest
from support import ALGORITHMS, scored, shared_file

import plait
from plait.analysis.weaviate import word_patterns
from plait.fusion.candidates import candidates
from plait.native.memory import References
from plait.native.topk import Ids, Ranking

GOLDEN = json.loads(shared_file("weaviate/golden.json").read_bytes())
OPERATORS = {"Or": "or", "And": "and", "AndCross": "and-cross"}


def cases(*kinds):
    chosen = [case for case in GOLDEN["cases"] if case["kind"] in kinds]
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


def assert_results(found, expected):
    assert len(found) == expected.get("count", len(found))
    for column, name in enumerate(["order", "scores"]):
        if name in expected:
            leading = [pair[column] for pair in found[: len(expected[name]) or None]]
            assert leading == (pytest.approx(expected[name], abs=1e-5) if column else list(map(str, expected[name])))


def test_no_kind_of_case_is_left_out():
    known = {"tokenize", "term_counts", "bm25", "fusion_relative", "fusion_ranked", "autocut"}
    assert {case["kind"] for case in GOLDEN["cases"]} == known


@cases("tokenize", "term_counts")
def test_tokens(case):
    given = case["input"]
    text = given["text"]
    tokens = word_patterns(text) if given.get("wildcards") else plait.analyze(text, given["tokenization"])
    assert case["expected"] == ({"tokens": tokens} if case["kind"] == "tokenize" else {"counts": Counter(tokens)})


@cases("bm25")
def test_keyword_scores(make, case):
    given = case["input"]
    corpus = GOLDEN["corpora"][given["corpus"]]
    fields = {name: plait.Text(analyzer=how, stopwords=False) for name, how in corpus["properties"].items()}
    objects = [{"id": at, **data} for at, data in enumerate(corpus["documents"])]
    collection = make(objects, fields=fields, scoring="weaviate", k1=given["k1"], b=given["b"])
    for algorithm in ALGORITHMS:
        hits = collection.keyword(
            given["query"],
            search_in=given["properties"],
            operator=given.get("minimum_match") or OPERATORS[given.get("operator", "Or")],
            algorithm=algorithm,
            limit=given["limit"],
            autocut=given.get("autocut"),
        )
        assert_results(scored(hits), case["expected"])


@cases("fusion_relative", "fusion_ranked")
def test_fusion(case):
    (vector, keyword), (alpha, _) = case["input"]["lists"], case["input"]["weights"]
    keys = sorted({key for key, _ in vector + keyword})

    def ranking(pairs, offset):
        addresses = np.array([keys.index(key) for key, _ in pairs], np.int64)
        return Ranking(np.array([score + offset for _, score in pairs], float), addresses)

    pool = candidates(ranking(keyword, 0), ranking(vector, -1))  # plait's vector scores are distances negated
    ids = References([Ids(ranks=np.arange(len(keys), dtype=np.int32))])
    pool.share_out(case["kind"].removeprefix("fusion_"), alpha)
    (scores, addresses), _ = pool.best_as_weaviate(ids, len(keys))
    assert_results([(keys[at], score) for at, score in zip(addresses, scores, strict=True)], case["expected"])


@cases("autocut")
def test_autocut(case):
    assert plait.autocut(case["input"]["values"], case["input"]["jumps"]) == case["expected"]["keep"]
