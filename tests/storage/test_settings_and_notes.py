"""`configure`, `alter`, `edit` and notes."""

import random
import threading

import oracle
import pytest
from msgspec.structs import replace
from support import grow, in_each_state, lettered

import plait
from plait import Edit, Text, Vector


def test_new_weights_apply_to_old_segments(db):
    rng = random.Random(11)

    def new_object():
        return {name: " ".join(rng.choices(["elm", "oak", "the"], k=rng.randrange(9))) for name in ("title", "text")}

    objects, _ = grow(db.create("docs", embedder=None), rng, 700, new_object)
    assert db["docs"].keyword("elm")
    fields = {"title": Text(weight=7, stopwords=False), "text": Text(weight=0.5)}
    db["docs"].configure(fields, k1=3, b=0.1)
    scores = oracle.Keywords(objects, fields, k1=3, b=0.1).scores("the elm oak")
    for collection in in_each_state(db, "docs"):
        oracle.assert_ranking(collection.keyword("the elm oak"), scores, 10)


def test_configure_declares_what_has_no_type_yet(make):
    collection = make([{"id": "a", "shop": None}])
    collection.configure({"shop": plait.Keyword(), "year": int}, vectors={"": Vector(None, ["shop"], width=2)})
    assert [field["type"] for field in collection.info()["fields"].values()] == ["keyword", "int"]
    with pytest.raises(plait.InvalidInput, match="3 dimensions"):
        collection.add([{}], [[1, 2, 3]])


@pytest.mark.parametrize(("field", "stored"), [(Text(weight=2), 1), (Text(analyzer="word"), 0)])
def test_a_field_declared_during_a_write(make, field, stored):
    collection = make()

    def objects():
        yield {"text": "elm"}
        collection.configure({"text": field})

    if stored:
        collection.add(objects())
    else:
        with pytest.raises(plait.InvalidInput, match="another analyzer"):
            collection.add(objects())
    assert (len(collection.keyword("elm")), collection.schema.fields) == (stored, {"text": field})


def test_alter_cannot_slip_a_change_past_its_checks(make):
    collection = make(lettered("elm"))

    def in_place(schema):
        schema.fields["text"] = plait.Keyword()
        return schema

    with pytest.raises(plait.InvalidInput, match="cannot be changed"):
        collection.alter(in_place)
    collection.alter(lambda old: replace(old, notes={"mine": [1]}))
    assert (collection.schema.fields, collection.schema.notes) == ({"text": Text()}, {"mine": [1]})


def test_edit_makes_changes_and_skips(make):
    collection = make(lettered("elm", "oak", "ash"), [[1, 0], [0, 1], [1, 1]])
    changes = {"A": {"n": 1}, "B": None, "C": Edit({"n": 3}, None), "D": Edit({"n": 4}, [2, 1])}
    assert collection.edit([*changes, "A"], lambda key, _: changes[key]) == ["A", "C", "D"]
    found = collection.get_many([*changes, "absent"], with_vectors=True)
    assert [(data, None if own is None else own.tolist()) for data, own in found.values()] == [
        ({"id": "A", "n": 1}, [1, 0]),
        ({"id": "B", "text": "oak"}, [0, 1]),
        ({"id": "C", "n": 3}, None),
        ({"id": "D", "n": 4}, [2, 1]),
    ]
    assert collection.get_many(["B", 7]) == {"B": {"id": "B", "text": "oak"}}


def test_an_overtaken_edit_runs_once_more(make):
    collection, seen = make([{"id": "a", "n": 0}]), []

    def add_one(_, old):
        seen.append(old["n"])
        if len(seen) == 1:
            collection.update("a", {"n": 10})
        return {"n": old["n"] + 1}

    collection.edit(["a"], add_one)
    assert (seen, collection.get("a")["n"]) == ([0, 10], 11)


def test_concurrent_edits_lose_nothing(make):
    collection = make()

    def count():
        for _ in range(15):
            collection.edit(["a", "b"], lambda _, old: {"n": old["n"] + 1 if old else 1})

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [data["n"] for data in collection.scan()] == [60, 60]


def test_a_note_of_any_depth_is_stored_or_refused(db):
    """The encoder, the decoder and a comparison each run out of stack at a depth of their own."""
    note = []
    for key in "abcdefghij":
        for _ in range(10_000):
            note = [note]
        try:
            db.notes.update({key: note})
        except plait.InvalidInput:
            assert db.notes.get(key) is None
        else:
            assert type(db.notes.get(key)) is list


def test_notes(db, tmp_path):
    rng, model = random.Random(12), {}
    keys = ["", "a", "a/", "a/é", "a/😀", "a\0b", "a%", "b", "A"]
    for _ in range(25):
        changes = {key: rng.choice([None, 0, False, "", [1.5, None], {"k": 2**63}]) for key in rng.sample(keys, 3)}
        db.notes.update(changes)
        model = {key: value for key, value in sorted((model | changes).items()) if value is not None}
        for key in keys:
            assert db.notes.get(key) == model.get(key)
            assert list(db.notes.starting(key).items()) == [pair for pair in model.items() if pair[0].startswith(key)]
    db.backup(tmp_path / "copy")
    with plait.open(tmp_path / "copy", read_only=True) as copy:
        assert copy.notes.starting() == model
        with pytest.raises(plait.Error, match="read"):
            copy.notes.update({"a": 1})


def test_find(db):
    assert db.find("docs") is None
    assert db.create("docs", embedder=None) is db.find("docs")
    db.drop("docs")
    assert db.find("docs") is None
