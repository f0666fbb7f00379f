"""`rerank=`, and the models that it and `embedder=` can name."""

import importlib.util
import json
import random
from pathlib import Path

import numpy as np
import pytest
from hosted_kit import letters
from support import ids, lettered, paged, scored
from test_embedding import TABLE, WORDS, model_folder, protobuf  # noqa: F401

import plait
from plait import Boost, F, models

HAS_TORCH = importlib.util.find_spec("sentence_transformers") is not None
needs_torch = pytest.mark.skipif(not HAS_TORCH, reason="needs the sentence-transformers extra, which brings PyTorch")


def shortest(query, texts):
    return [-len(text) for text in texts]


@pytest.fixture
def trees(make):
    rng = random.Random(3)
    texts = [" ".join(["elm", *rng.choices(["elm", "oak", "birch"], k=rng.randrange(12))]) for _ in range(150)]
    objects = [{"id": f"{n:03}", "text": text, "shelf": n % 7} for n, text in enumerate(texts)]
    return make(objects, embedder=lambda texts: list(map(letters, texts)))


@pytest.mark.parametrize("method", ["keyword", "nearest", "search"])
def test_the_first_results_are_reordered_and_pages_join(trees, method):
    def search(**page):
        return getattr(trees, method)("elm", rerank=shortest, rerank_depth=20, explain=True, **page)

    plain, hits = getattr(trees, method)("elm", limit=150), search(limit=150)
    assert scored(hits[:20]) == sorted(((h.id, -len(h.data["text"])) for h in plain[:20]), key=lambda p: (-p[1], p[0]))
    assert ids(hits[20:]) == ids(plain[20:])
    assert scored(paged(search, 13, 150)) == scored(hits)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        sides = filter(None, (hit.explanation.keyword, hit.explanation.vector))
        assert sum(side.contribution for side in sides) + hit.explanation.adjustment == pytest.approx(hit.score)


def test_the_function_is_called_once_with_the_query_and_all_text(make, trees):
    calls = []

    def noting(query, texts):
        calls.append((query, texts))
        return shortest(query, texts)

    collection = make([{"id": "A", "title": "Elm", "text": "a tree", "year": 2020}])
    assert collection.keyword("absent", rerank=noting) == []
    collection.keyword("elm", rerank=noting, select=())
    assert calls == [("elm", ["Elm\na tree"])]
    assert len(trees.search("elm", rerank=noting, group_by="shelf", limit=50)) == 7 and len(calls) == 2


def test_boosts_apply_to_the_rerankers_scores(make):
    collection, boost = make(lettered("elm elm elm", "elm elm", "elm")), Boost.where(F("id") == "A")
    assert ids(collection.keyword("elm", rerank=shortest, boost=boost, boost_weight=0.4)) == ["C", "A", "B"]
    assert ids(collection.keyword("elm", rerank=False)) == ["A", "B", "C"]


@pytest.mark.parametrize("returned", [None, [1], [1, np.nan], [1, "high"], [[1], [2]]], ids=repr)
def test_a_faulty_reranker_is_refused(make, returned):
    with pytest.raises(plait.ModelError, match="a finite number for each of 2"):
        make(lettered("elm", "elm")).keyword("elm", rerank=lambda query, texts: returned)


def test_what_cannot_be_reranked(trees):
    for search in (trees.fetch, lambda **page: trees.nearest(letters("elm"), **page)):
        with pytest.raises(plait.InvalidInput, match="query's text"):
            search(rerank=shortest)
    for wrong in (3, "default", "openai:tiny"):
        with pytest.raises(plait.InvalidInput, match="cross-encoder"):
            trees.keyword("elm", rerank=wrong)


@pytest.fixture
def folder(request):
    return request.getfixturevalue("model_folder")


def test_an_onnx_cross_encoder_on_the_command_line(cli, folder):
    """Its score is the mean of `token_type_ids`: the share of the tokens that are the document's."""

    def tensor(name, element_type):
        return protobuf((1, name), (2, protobuf((1, protobuf((1, element_type))))))

    to_float, along_tokens = protobuf((1, b"to"), (3, 1), (20, 2)), protobuf((1, b"axes"), (8, 1), (20, 7))
    graph = protobuf(
        (1, protobuf((1, b"token_type_ids"), (2, b"types"), (4, b"Cast"), (5, to_float))),
        (1, protobuf((1, b"types"), (2, b"logits"), (4, b"ReduceMean"), (5, along_tokens))),
        (2, b"share"),
        (11, tensor(b"token_type_ids", 7)),
        (12, tensor(b"logits", 1)),
    )
    (folder / "model.onnx").write_bytes(protobuf((1, 8), (7, graph), (8, protobuf((2, 13)))))
    Path("a.jsonl").write_text("\n".join(map(json.dumps, lettered("elm", "elm oak oak", "elm oak"))))
    cli("index", "a.jsonl", "--no-embed")
    lines = cli("search", "elm", "--reranker", str(folder), "--diversity", "0.1", "--json").stdout.splitlines()
    assert [(hit["id"], hit["score"]) for hit in map(json.loads, lines)] == [("B", 0.75), ("C", 0.5), ("A", 0.25)]


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(("pooling", "pool"), [("max", lambda rows: rows.max(axis=0)), ("last", lambda rows: rows[-1])])
def test_pooling_can_be_set(make, folder, pooling, pool):
    tokens = [[1, 2, 3], [2, 1]]
    collection = make(embedder=plait.model(folder, pooling=pooling))
    vectors = collection.embed([" ".join(WORDS[n] for n in own) for own in tokens])
    np.testing.assert_allclose(vectors, [unit(pool(TABLE[own])) for own in tokens], atol=1e-6)


def test_a_models_own_prefixes_and_pooling_never_change_for_a_collection(make, folder):
    prompts = folder / "config_sentence_transformers.json"
    prompts.write_text(json.dumps({"prompts": {"query": f"{WORDS[1]} ", "passage": f"{WORDS[2]} "}}))
    collection, without = make(embedder=folder), make(embedder=plait.model(folder, query_prefix=""))
    prompts.write_text("{}")
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    models._load.cache_clear()
    collection.add(lettered(WORDS[3]))
    np.testing.assert_allclose(collection.embed([WORDS[3]])[0], unit(TABLE[1] + TABLE[3]), atol=1e-6)
    np.testing.assert_allclose(next(collection.scan_with_vectors())[1], unit(TABLE[2] + TABLE[3]), atol=1e-6)
    np.testing.assert_allclose(without.embed([WORDS[3]])[0], unit(TABLE[3]), atol=1e-6)


def test_a_prefix_leaves_room_for_all_of_a_long_object(make, folder):
    collection = make(embedder=plait.model(folder, max_tokens=16, document_prefix=f"{WORDS[1]} " * 5))
    collection.add(lettered(f"{WORDS[2]} " * 14 + WORDS[3]))
    expected = [unit(5 * TABLE[1] + 8 * TABLE[2]), unit(5 * TABLE[1] + 6 * TABLE[2] + TABLE[3])]
    np.testing.assert_allclose(next(collection.scan_with_vectors())[1].pieces, expected, atol=1e-6)


def test_e5_gets_the_prefixes_that_only_its_card_mentions(folder):
    name = models.pinned(str(folder.rename(folder.with_name("e5-small-v2"))))
    assert name.endswith("e5-small-v2?pooling=mean&query_prefix=query:+&document_prefix=passage:+")


@pytest.mark.skipif(HAS_TORCH, reason="the sentence-transformers extra is installed")
def test_a_model_without_an_onnx_file_names_the_extra(db, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(plait.ModelError, match="'sentence-transformers' extra"):
        db.create("docs", embedder=tmp_path)


@needs_torch
@pytest.mark.filterwarnings("ignore")
def test_a_multilingual_model_finds_across_languages(make):
    name = "sentence-transformers:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    collection = make(
        lettered("Der Zug fährt um zwölf ab", "豆腐是一种大豆食品", "Скрипка имеет четыре струны"), embedder=name
    )
    assert [collection.search(query)[0].id for query in ("railway", "food", "music")] == ["A", "B", "C"]


@needs_torch
@pytest.mark.filterwarnings("ignore")
def test_e5_and_the_default_reranker(make):
    texts = "How many people live in Berlin is a common question", "Berlin has 3.7 million inhabitants", "A violin"
    collection = make(lettered(*texts), embedder="intfloat/e5-small-v2")
    assert "query_prefix=query" in collection.info()["embedder"] and collection.nearest("music")[0].id == "C"
    assert ids(collection.search("population of Berlin", rerank=True)) == ["B", "A", "C"]
