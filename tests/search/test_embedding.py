"""Which text is embedded, and by what."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import ids, lettered

import plait
from plait import models

WORDS = ["[UNK]", "elm", "oak", "ash", "fir"]
TABLE = np.random.default_rng(10).normal(size=(len(WORDS), 6)).astype("<f4")


class Counting:
    """Embeds a text as its counts of three letters, and remembers what it was given."""

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        return [[text.count(letter) for letter in "eoa"] for text in texts]


def test_the_default_model_finds_by_meaning(db):
    collection = db.create("docs")
    collection.add(lettered("Tofu is a soybean curd", "The train leaves at noon", "A violin has four strings", " "))
    assert [collection.search(query)[0].id for query in ("food", "railway", "music")] == ["A", "B", "C"]
    assert collection.keyword("food") == collection.nearest("  ") == []
    facts = collection.info()
    assert (facts["vectors"], facts["vector_width"], facts["embedder"]) == (3, 384, models.DEFAULT_MODEL)


def test_a_vector_does_not_depend_on_the_texts_beside_it():
    texts = ["oak", "hay " * 5000, "a walk by the river", "\0😀", "\u200b"]
    together = models.load("default").embed(texts)
    np.testing.assert_allclose(together, [models.load("default").embed([text])[0] for text in texts], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("method", [None, "embed", "embed_documents", "encode"])
def test_functions_and_objects_embed(make, method):
    embedder = SimpleNamespace(**{method: Counting()}) if method else Counting()
    collection = make(lettered("elm", "oak", "ash", "fir"), embedder=embedder)
    assert ids(collection.nearest("a")) == ["C", "B", "A"]  # "fir" has no direction, and so no vector


def test_a_function_must_be_given_again_after_reopening(tmp_path):
    with plait.open(tmp_path) as db:
        db.create("docs", embedder=Counting()).add(lettered("elm", "oak"))
    with plait.open(tmp_path) as db:
        assert ids(db["docs"].keyword("oak")) == ids(db["docs"].search("oak", alpha=0)) == ["B"]
        with pytest.raises(plait.Error, match=r"db.collection\('docs', embedder="):
            db["docs"].search("oak")
        with pytest.raises(plait.Error, match="not be comparable"):
            db.collection("docs", embedder="default")
        assert ids(db.collection("docs", embedder=Counting()).nearest("o", limit=1)) == ["B"]


@pytest.mark.parametrize(("embed", "expected"), [(None, "elm\noak\nash"), (["shop", "title"], "north\nelm")])
def test_which_fields_are_embedded(make, embed, expected):
    embedder, fields = Counting(), {"title": str, "shop": plait.Keyword()}
    data = {"id": "A", "title": "elm", "shop": "north", "year": 2020, "tags": ["oak", None, "ash"]}
    make([data], fields=fields, embedder=embedder, embed=embed)
    assert embedder.texts == [expected]


def test_a_misspelt_field_to_embed_is_refused(make):
    with pytest.raises(plait.Error, match=r"'txet'.*'text'"):
        make(lettered("elm"), embedder=Counting(), embed=["txet"])


def test_only_new_text_is_embedded(make):
    embedder = Counting()
    collection = make(lettered("elm", "fir"), [[1, 1, 1], None], embedder=embedder)
    collection.update("A", {"year": 2020, "text": "elm"})
    collection.update("A", {"text": "ash"}, vector=[0, 0, 1])
    assert embedder.texts == []
    collection.update("A", {"text": "oak"})
    assert embedder.texts == ["oak"]
    assert [hit.vector.tolist() for hit in collection.nearest([1, 1, 1], with_vectors=True)] == [[0, 1, 1]]
    collection.update("A", {"text": None})
    assert collection.nearest([1, 1, 1]) == []


def test_vectors_stay_with_their_objects_across_batches(make):
    objects = [{"id": n, "text": "" if n % 9 == 0 else "e" + "o" * n} for n in range(700)]
    found = {int(data["id"]): vector for data, vector in make(objects, embedder=Counting()).scan_with_vectors()}
    assert {n: vector[1] for n, vector in found.items() if vector is not None} == {n: n for n in range(700) if n % 9}


@pytest.mark.parametrize(
    "returned",
    [
        None,
        [[1, 0]],
        [1, 0],
        [[1, 0], [1, 0, 0]],
        [[1, 0], [np.nan, 0]],
        [[1, 0], [1, [0]]],
        [["", ""]] * 2,
        np.array(1),
    ],
    ids=repr,
)
def test_a_faulty_embedder_stores_nothing(make, returned):
    collection = make(embedder=lambda texts: returned)
    with pytest.raises(plait.Error, match="vector"):
        collection.add(lettered("elm", "oak"))
    assert len(collection) == 0


def protobuf(*fields):
    """A message, from pairs of a field's number and its int or bytes."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


@pytest.fixture
def model_folder(tmp_path):
    """An ONNX model whose state for each token is that token's row of TABLE."""

    def tensor(name, element_type):
        return protobuf((1, name), (2, protobuf((1, protobuf((1, element_type))))))

    float32, int64 = 1, 7
    graph = protobuf(
        (1, protobuf((1, b"table"), (1, b"input_ids"), (2, b"states"), (4, b"Gather"))),
        (2, b"lookup"),
        (5, protobuf((1, len(TABLE)), (1, TABLE.shape[1]), (2, float32), (8, b"table"), (9, TABLE.tobytes()))),
        (11, tensor(b"input_ids", int64)),
        (12, tensor(b"states", float32)),
    )
    vocabulary = {"type": "WordLevel", "vocab": {word: n for n, word in enumerate(WORDS)}, "unk_token": WORDS[0]}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary}
    folder = tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "model.onnx").write_bytes(protobuf((1, 8), (7, graph), (8, protobuf((2, 13)))))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.mark.parametrize(
    ("file", "settings", "tokens_read"),
    [
        ("config.json", {}, 256),
        ("sentence_bert_config.json", {"max_seq_length": 5}, 5),
        ("1_Pooling/config.json", {"pooling_mode_cls_token": True}, 1),
    ],
)
def test_a_folder_model_embeds_in_padded_batches(make, model_folder, file, settings, tokens_read):
    (model_folder / file).write_text(json.dumps(settings))
    rng = np.random.default_rng(11)
    tokens = [rng.integers(1, len(WORDS), length) for length in [*rng.integers(1, 40, 300), 400]]
    vectors = make(embedder=model_folder).embed([" ".join(WORDS[n] for n in own) for own in tokens])
    sums = np.array([TABLE[own[:tokens_read]].sum(axis=0) for own in tokens])
    np.testing.assert_allclose(vectors, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("file", ["model.onnx", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json"])
@pytest.mark.parametrize("content", ["{ broken", "[]"])
def test_a_broken_model_folder_is_refused_by_name(db, model_folder, file, content):
    (model_folder / file).write_text(content)
    with pytest.raises(plait.ModelError, match=model_folder.parent.name):
        db.create("docs", embedder=model_folder)
    assert db.names() == []


def test_settings_that_cannot_be_looked_up_are_not_taken_as_absent(db, model_folder):
    (model_folder / "1_Pooling/config.json").symlink_to("x" * 300)  # too long a name fails even for root
    with pytest.raises(plait.ModelError, match=r"cannot read .*1_Pooling"):
        db.create("docs", embedder=model_folder)


@pytest.mark.parametrize("name", ["absent", "./absent"])
def test_a_missing_model_folder_is_not_looked_for_online(db, tmp_path, name):
    with pytest.raises(plait.ModelError, match=r"absent.* must hold tokenizer\.json"):
        db.create("docs", embedder=name if name.startswith(".") else tmp_path / name)


def test_a_model_that_is_partly_cached_is_not_used_without_its_settings(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    cache, commit = tmp_path / "models--some--model", "a" * 40
    snapshot = shutil.copytree(model_folder, cache / "snapshots" / commit)
    files = {name: {"size": 1, "blob_id": "0"} for name in ("tokenizer.json", "model.onnx", "1_Pooling/config.json")}
    (cache / "trees").mkdir()
    (cache / "trees" / f"{commit}.json").write_text(json.dumps({"format_version": 1, "files": files}))
    with pytest.raises(plait.ModelError, match="could not be fetched"):
        models.pinned(f"some/model@{commit}")
    (snapshot / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    assert models.pinned(f"some/model@{commit}").endswith("pooling=cls")


def test_onnx_runtime_is_told_not_to_report_before_it_is_imported(model_folder):
    script = f"""if True:
        import os, sys
        from plait import models

        def stop_at_import(event, about):
            if event == "import" and about[0] == "onnxruntime":
                os._exit(0 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)

        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        sys.addaudithook(stop_at_import)
        models.load({str(model_folder)!r})
        sys.exit("it was never imported")"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_with_no_network_the_message_says_how_to_go_on(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "elm"}')
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGINGFACE_"))}
    environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "plait", "index", "a.jsonl", "--db", "db"]
    refused = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "not cached" in refused.stderr and "--no-embed" in refused.stderr and "Traceback" not in refused.stderr
    assert subprocess.run([*command, "--no-embed"], cwd=tmp_path, env=environment).returncode == 0
