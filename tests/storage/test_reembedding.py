"""Embedding a collection again."""

import random
from pathlib import Path

import numpy as np
import pytest
from hosted_kit import letters
from support import grow, ids, in_each_state, lettered

import plait
from plait import Vector


def narrow(texts):
    return [letters(text, 5) for text in texts]


def wide(texts):
    return [letters(text) for text in texts]


def contents(collection):
    return [(data, repr(vector)) for data, vector in collection.scan_with_vectors()]


def meanwhile(*actions):
    """As `wide`, but each of its first calls lets something else happen."""
    waiting = list(actions)

    def embedder(texts):
        if waiting:
            waiting.pop(0)()
        return wide(texts)

    return embedder


def assert_all_wide(db, texts):
    for collection in in_each_state(db, "docs"):
        found = {data["id"]: (data["text"], vector) for data, vector in collection.scan_with_vectors()}
        assert {key: text for key, (text, _) in found.items()} == texts
        np.testing.assert_allclose([v for _, v in found.values()], wide(t for t, _ in found.values()), atol=1e-6)
    assert db.check().ok


def test_only_the_chosen_vectors_change(db):
    rng, spaces = random.Random(5), {"words": Vector(narrow), "photo": Vector(None, distance="dot")}
    collection = db.create("docs", vectors=spaces, k1=2, synonyms=[["elm", "tree"]])
    objects, vectors = grow(
        collection, rng, 300, lambda: {"text": rng.choice(["elm", "oak ash", "fir"])}, lambda: {"photo": [rng.random()]}
    )
    before, hits = list(collection.scan()), collection.keyword("tree", limit=500)
    collection.reembed(wide, using="words")
    assert ids(collection.nearest("fir", using="words", limit=1)) == [
        min(k for k in objects if objects[k]["text"] == "fir")
    ]
    for state in in_each_state(db, "docs"):
        assert (list(state.scan()), state.keyword("tree", limit=500)) == (before, hits)
        for data, own in state.scan_with_vectors():
            np.testing.assert_allclose(own["words"], letters(data["text"]), atol=1e-6)
            np.testing.assert_allclose(own["photo"], vectors[data["id"]]["photo"], atol=1e-6)


@pytest.mark.parametrize("later", [3, 600])
def test_writes_and_merges_made_meanwhile_are_kept(db, later):
    db.create("docs", embedder=narrow).add([{"id": n, "text": "elm"} for n in range(600)])
    with plait.open(db.path) as second:
        other = second.collection("docs", embedder=narrow)

        def write():
            other.delete([0, 599])
            other.update(1, {"text": "oak", "year": 2020})
            other.add([{"id": f"new{n}", "text": "fir"} for n in range(later)])
            other.configure(k1=3)

        db["docs"].reembed(meanwhile(write, other.compact, lambda: other.delete(2)))
        assert other.info()["vector_width"] == 26 and other.schema.k1 == 3 and ids(other.keyword("oak")) == ["1"]
        with pytest.raises(plait.InvalidInput, match="embeds with a function"):
            other.nearest("elm")
    assert_all_wide(
        db, {"1": "oak"} | {str(n): "elm" for n in range(3, 599)} | {f"new{n}": "fir" for n in range(later)}
    )


@pytest.mark.parametrize("write", ["add", "update", "stream"])
def test_a_write_that_began_before_never_stores_the_old_models_vectors(db, write):
    waiting = []

    def overtaken(texts):
        if waiting:
            waiting.pop().reembed(wide)
        return [vector[::-1] for vector in wide(texts)]

    collection = db.create("docs", embedder=overtaken)
    collection.add(lettered("elm"))
    waiting.append(collection)
    if write == "stream":
        with pytest.raises(plait.Busy, match="embedded again"):
            collection.add(iter(lettered("oak")))
    else:
        collection.add(lettered("oak")) if write == "add" else collection.update("A", {"text": "oak"})
    assert_all_wide(db, {"A": "elm" if write == "stream" else "oak"})


@pytest.mark.parametrize("error", [KeyboardInterrupt, ConnectionError])
def test_a_failure_leaves_everything_as_it_was(db, error):
    collection = db.create("docs", embedder=narrow)
    collection.add([{"id": n, "text": "elm"} for n in range(600)])
    collection.compact()

    def state():
        files = sorted(path for path in (db.path / "segments").iterdir() if path.suffix != ".lock")
        return contents(collection), collection.schema, files, collection.nearest("elm")

    def fail():
        raise error

    before = state()
    with pytest.raises(error):
        collection.reembed(meanwhile(int, int, fail))
    assert state() == before


def test_of_two_at_once_the_first_to_finish_stands(db):
    collection = db.create("docs", embedder=narrow)
    collection.add(lettered("elm"))
    with pytest.raises(plait.Busy, match="changed"):
        collection.reembed(meanwhile(lambda: collection.reembed(narrow)))
    assert (collection.info()["vector_width"], ids(collection.nearest("elm"))) == (5, ["A"])


@pytest.mark.parametrize(("embedder", "text"), [(None, "elm"), (narrow, "")])
def test_vectors_that_were_brought_go_only_on_request(make, embedder, text):
    collection = make(lettered(text), [[1, 2]], embedder=embedder)
    with pytest.raises(plait.InvalidInput, match=r"'A'.*discard=True"):
        collection.reembed(wide)
    collection.reembed(wide, discard=True)
    assert collection.info()["vector_width"] == (26 if text else None)


def test_an_empty_collection_and_a_vector_that_was_added_later(db):
    collection = db.create("docs", embedder=None)
    with pytest.raises(plait.InvalidInput, match="no embedder"):
        collection.reembed()
    collection.reembed(narrow)
    collection.add(lettered("elm", "oak"))
    collection.configure(vectors={"second": Vector(wide)})
    collection.reembed(using="second")
    assert ids(collection.nearest("oak", using="second")) == ["B", "A"]


def test_the_command_gives_vectors_to_a_collection_without(cli):
    Path("a.jsonl").write_text('{"id": "a", "text": "A violin"}\n{"id": "b", "text": "Tofu is a soybean curd"}')
    cli("index", "a.jsonl", "--no-embed")
    assert "embedded 2 objects" in cli("embed", "default").stderr
    assert '"id":"b"' in cli("search", "food", "--json", "-n", "1").stdout.replace(" ", "")
