"""Merges change no result, run by themselves, and keep files and disk use bounded."""

import random
import string

import pytest
from storage_kit import Child, Model, disk_use, entries, needs_fork, open_files, settle, stray_files

import plait
from plait.storage.drafts import Drafts

DURING_A_MERGE = {
    "delete": lambda model: model.delete(["1", "25", "41"]),
    "delete all": lambda model: model.delete_where(("n", ">=", 0)),
    "small add": lambda model: model.add(entries([2, 42, 90], 1)),
    "large add": lambda model: model.add(entries(range(10, 60), 1)),
    "update": lambda model: model.update("3", {"text": "yew yew"}),
    "compaction": lambda model: (model.delete(["4"]), model.compact(), model.delete(["5"])),
}


@pytest.mark.parametrize("write", DURING_A_MERGE)
@pytest.mark.parametrize("step", ["add", "finish"])
def test_a_write_that_lands_during_a_merge_is_kept(db, small_thresholds, no_routine_merges, monkeypatch, write, step):
    model = Model.create(db)
    for keys in (range(20), range(20, 40), range(40, 44)):
        model.add(entries(keys))
    model.delete(["0", "40"])
    model.verify()
    before = dict(model.held)
    with plait.open(db.path) as other, monkeypatch.context() as patch:

        def interrupted(*arguments):
            patch.undo()
            model.collection = other["docs"]
            DURING_A_MERGE[write](model)
            model.verify()
            return getattr(Drafts, step)(*arguments)

        patch.setattr(Drafts, step, interrupted)
        db["docs"].compact()
        assert model.held != before
        model.verify(db["docs"])
        model.verify(other["docs"])
    assert stray_files(db) == []


def test_a_sweep_spares_the_files_of_an_unfinished_add(db, small_thresholds, small_builders):
    model, pairs = Model.create(db), entries(range(60))

    def objects():
        for at, (data, _) in enumerate(pairs):
            if at == 50:
                unfinished = stray_files(db)
                db["docs"].compact()
                assert len(unfinished) > 2 and stray_files(db) == unfinished
            yield data

    model.collection.add(objects(), [vector for _, vector in pairs])
    Model(held={data["id"]: (data, vector) for data, vector in pairs}).verify(db["docs"])


def test_a_memory_budget_splits_an_add_and_a_merge(db, monkeypatch, no_routine_merges):
    monkeypatch.setattr("plait.storage.builder.MEMORY_BUDGET", 50_000)
    monkeypatch.setattr("plait.storage.sources.BATCH_OBJECTS", 50)
    monkeypatch.setattr("plait.intake.BATCH_OBJECTS", 50)
    model = Model.create(db)
    model.add(entries(range(600)))
    added = model.collection.info()["segments"]
    assert added > 2
    model.add(entries(range(590, 1000), 1))
    model.verify()
    model.compact()
    model.verify()
    assert model.collection.info()["segments"] > added + 1
    assert model.collection.info()["deleted"] == 0


def test_segments_stay_few_without_compaction(db, small_thresholds):
    model, rng, most = Model.create(db), random.Random(1), 0
    for _ in range(200):
        model.add(entries(rng.sample(range(3000), rng.choice([1, 2, 9, 20])), rng.random()))
        settle(model.collection)
        most = max(most, len(list(db.path.glob("segments/*.index"))))
    assert 2 < most <= 14
    model.verify()


@pytest.mark.parametrize(("count", "size"), [(3000, 5_000), (100, 150_000)])
def test_disk_space_comes_back_without_compaction(path, count, size):
    with plait.open(path) as db:
        docs = db.create("docs", {"blob": dict}, embedder=None)
        docs.add(({"id": n, "blob": {"x": [n + 0.5] * (size // 9)}} for n in range(count)), [[1] * 64] * count)
    full = disk_use(path)
    with plait.open(path) as db:
        db["docs"].delete(range(count * 9 // 10))
    assert disk_use(path) < 0.3 * full


@needs_fork
def test_open_files_and_disk_use_stay_bounded(path):
    def run():
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        rng, sizes = random.Random(18), []
        words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
        with plait.open(path) as db:
            docs = db.create("docs", embedder=None)
            for n in range(6000):
                text = " ".join(rng.choices(words, k=128))
                docs.add([{"id": n % 1000, "text": text}])
                if n % (10 if n < 1000 else 200) == 9:
                    assert docs.keyword(text, limit=1)[0].id == str(n % 1000)
                if n in (999, 5999):
                    docs.compact()
                    sizes.append(disk_use(path))
            docs.delete(range(900))
            docs.compact()
            sizes.append(disk_use(path))
        return sizes, open_files(path)

    (first, rewritten, thinned), left_open = Child(run).result()
    assert rewritten <= 1.2 * first
    assert thinned <= 0.3 * first
    assert left_open == []
