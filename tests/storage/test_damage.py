"""Damaged files give the right answer or a `plait.Error`, and `check` finds them."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from storage_kit import (
    DIRECTION,
    QUERY,
    Child,
    Model,
    contents,
    entries,
    entry,
    needs_fork,
    settle,
    stray_files,
)

import plait
from plait import F
from plait.analysis import analyzer_of
from plait.storage import segment

PAGE = 4096
FLIPS = int(os.environ.get("PLAIT_FLIPS", "400"))


@pytest.fixture
def model(path, small_thresholds, no_routine_merges):
    """Two segments, the smaller with deletions, and pending rows, in a closed database."""
    with plait.open(path) as db:
        model = Model.create(db)
        model.add(entries(range(70)))
        model.add(entries(range(70, 90)))
        model.add(entries([73, 90, 91, 92], 1))
        model.delete(["71", "80"])
    return model


def largest(path, kind):
    return max(path.glob(f"segments/*.{kind}"), key=lambda file: file.stat().st_size)


def run_sql(path, statement):
    with closing(sqlite3.connect(path / "plait.db")) as connection, connection:
        connection.execute(statement)


def flip(file, at, mask=0xFF):
    data = bytearray(file.read_bytes())
    data[at] ^= mask
    file.write_bytes(data)


def zero(file, at, size):
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(bytes(min(size, file.stat().st_size - at)))


def answers(path, read_only=True):
    """What each kind of read gives. Those that raise a `plait.Error` are left out."""
    reads = {
        "names": lambda db: db.names(),
        "len": lambda db: len(db["docs"]),
        "schema": lambda db: db["docs"].schema,
        "get": lambda db: list(map(db["docs"].get, range(95))),
        "scan": lambda db: list(contents(db["docs"]).items()),
        "count": lambda db: db["docs"].count(F("n") > 4),
        "keyword": lambda db: db["docs"].keyword(QUERY, limit=100, select=()),
        "nearest": lambda db: db["docs"].nearest(DIRECTION, limit=100, select=()),
        "hybrid": lambda db: db["docs"].search(QUERY, vector=DIRECTION, where=F("tag") == "x"),
        "sound": lambda db: db.check().ok,
    }
    found = {}
    try:
        db = plait.open(path, read_only=read_only, timeout=0)
    except plait.Error:
        return found
    with db:
        for name, read in reads.items():
            try:
                found[name] = read(db)
            except plait.Error as error:
                print(name, error)
    return found


def wrong_answers(found, expected):
    """`check` counts as wrong if it passes a database that fails a read."""
    if found.get("sound"):
        return [name for name in expected if found.get(name) != expected[name]]
    return [name for name in found if name != "sound" and found[name] != expected[name]]


HARMS = {
    "first byte": lambda file: flip(file, 0),
    "middle byte": lambda file: flip(file, file.stat().st_size // 2),
    "last byte": lambda file: flip(file, -1),
    "zeroed start": lambda file: zero(file, 0, 100),
    "zeroed half": lambda file: zero(file, file.stat().st_size // 2, 10**6),
    "all zeros": lambda file: zero(file, 0, 10**6),
    "emptied": lambda file: os.truncate(file, 0),
    "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
    "a byte short": lambda file: os.truncate(file, file.stat().st_size - 1),
    "deleted": lambda file: file.unlink(),
    "swapped": lambda file: shutil.copy(
        min(set(file.parent.glob(f"**/*{file.suffix}")) - {file} or file.parent.glob("*/*.index")), file
    ),
}


@needs_fork
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", ["index", "vectors", "db"])
def test_a_damaged_file(path, model, kind, harm):
    expected, file = answers(path), path / "plait.db" if kind == "db" else largest(path, kind)
    sound, segment_files = file.read_bytes(), set(path.glob("segments/*"))
    HARMS[harm](file)
    found = Child(answers, path).result()
    assert wrong_answers(found, expected) == []
    if kind == "index":
        assert found == expected | {"sound": False}
        with plait.open(path) as db:
            report = db.check()
            assert report.ok and len(report.repaired) == 1 and file.name in report.repaired[0]
            assert db.check() == (len(model.held), [], [])
    else:
        assert wrong_answers(Child(answers, path, False).result(), expected) == []
        assert kind == "db" or found["sound"] is False
        assert set(path.glob("segments/*")) >= segment_files - {file}
        file.write_bytes(sound)
    assert answers(path) == expected


@needs_fork
@pytest.mark.parametrize(("kind", "count"), [("index", FLIPS // 10), ("vectors", FLIPS // 4), ("db", FLIPS)])
def test_flipped_bits(path, model, kind, count):
    def run():
        expected, file = answers(path), path / "plait.db" if kind == "db" else largest(path, kind)
        rng, sound, wrong, noticed = random.Random(0), file.read_bytes(), [], 0
        used = [at for at in range(len(sound)) if any(sound[at : at + 4])]
        pages = [[at for at in used if at // PAGE == page] for page in range(used[-1] // PAGE + 1)]
        for _ in range(count):
            # Pages are drawn first, as the emptier ones hold the catalog.
            flip(file, at := rng.choice(rng.choice(pages) or used), mask := 1 << rng.randrange(8))
            found = answers(path)
            noticed += not found.get("sound")
            wrong += [(at // PAGE, at % PAGE, mask, name) for name in wrong_answers(found, expected)]
            file.write_bytes(sound)
        return wrong, noticed

    wrong, noticed = Child(run).result()
    assert not wrong, str(wrong)
    assert noticed > count // 2 if kind == "db" else noticed == count


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE collections SET objects = objects + 1",
        "UPDATE collections SET next_row = next_row - 1",
        "UPDATE segments SET vectors = 0",
        "UPDATE segments SET name = name || 'x'",
        "DELETE FROM segments WHERE first_row = 1",
        "DELETE FROM vectors_1",
        "UPDATE vectors_1 SET row = row + 100",
        "DELETE FROM deletions_1",
        "UPDATE deletions_1 SET row = row + 1 WHERE row = 72",
    ],
)
def test_changed_bookkeeping_is_noticed_and_costs_no_vector_file(path, model, statement):
    expected, files = answers(path), set(path.glob("segments/*.vectors"))
    run_sql(path, statement)
    found = answers(path)
    assert wrong_answers(found, expected) == [] and not found.get("sound")
    with plait.open(path) as db:
        db.create("other", embedder=None)
        db.drop("other")  # which sweeps
        assert set(path.glob("segments/*.vectors")) == files
        db.drop("docs")
        assert db.check().ok and stray_files(db) == []


def test_a_damaged_id_index_neither_hides_an_object_nor_deletes_another(path):
    with plait.open(path) as db:
        db.create("docs", embedder=None).add({"id": f"key-{n}"} for n in range(1, 10))
    with closing(sqlite3.connect(file := path / "plait.db")) as connection:
        sql = "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'objects_1' AND type = 'index'"
        page = connection.execute(sql).fetchone()[0] - 1
    flip(file, file.read_bytes().index(b"key-2", page * PAGE), 0x10)
    flip(file, file.read_bytes().index(b"key-8", page * PAGE) + 5, 1)  # its row, now that of key-9
    with plait.open(path) as db:
        for call in (db["docs"].get, db["docs"].delete):
            for key in ("key-2", "key-8"):
                with pytest.raises(plait.Damaged):
                    call(key)
        assert len(db["docs"]) == 9


@pytest.mark.parametrize("remedy", ["delete", "add"])
@pytest.mark.parametrize("place", ["object", "pending object", "vector", "pending vector"])
def test_one_damaged_object_is_named_and_can_be_removed(path, model, place, remedy):
    pending = place.startswith("pending")
    key = next(key for key, (_, vector) in list(model.held.items())[-4 if pending else 0 :] if vector)
    if place == "vector":
        file = largest(path, "vectors")
        flip(file, 12 * sum(entry(n)[1] is not None for n in range(int(key))))
    else:
        table, column = ("objects_1", "body") if place.endswith("object") else ("vectors_1", "vector")
        row = f"(SELECT row FROM objects_1 WHERE id = '{key}')"
        run_sql(path, f"UPDATE {table} SET {column} = zeroblob(12) WHERE row = {row}")
    with plait.open(path, timeout=0) as db, plait.open(path, timeout=0) as other:
        (problem,) = db.check().problems
        assert f"object '{key}'" in problem
        with pytest.raises(plait.Damaged) as kept:  # while it lives, it must not pin a transaction
            db["docs"].compact()
        model.collection = other["docs"]
        model.delete([key]) if remedy == "delete" else model.add(entries([key], 2))
        model.collection = db["docs"]
        model.verify()
        model.compact()
        assert db.check() == (len(model.held), [], [])
        assert f"object '{key}'" in str(kept.value)


@pytest.mark.parametrize("loss", ["delete", "add"])
def test_the_objects_of_a_lost_vector_file_can_be_added_again(path, model, loss):
    largest(path, "vectors").unlink()
    with plait.open(path) as db:
        model.collection = db["docs"]
        assert not db.check().ok
        model.delete(list(map(str, range(70)))) if loss == "delete" else model.add(entries(range(70)))
        model.verify()
        assert db.check().ok
        model.compact()
        model.verify()


@pytest.mark.parametrize("change", ["format", "analyzer", "damage"])
def test_an_unusable_index_is_rebuilt_unasked(path, small_thresholds, small_builders, monkeypatch, caplog, change):
    with plait.open(path) as db:
        model = Model.create(db)
        model.add(entries(range(40)))
        model.delete(["1", "20"])
    old = set(path.glob("segments/*.index"))
    if change == "format":
        for module in ("segment", "drafts"):
            monkeypatch.setattr(f"plait.storage.{module}.INDEX_FORMAT", segment.INDEX_FORMAT + (module == "segment"))
    elif change == "analyzer":
        monkeypatch.setattr(analyzer_of(plait.Text()), "version", "a later one")
    else:
        for file in old:
            flip(file, 100)
    with plait.open(path, read_only=True) as db:
        model.verify(db["docs"])
    assert set(path.glob("segments/*.index")) == old
    with plait.open(path) as db:
        model.verify(db["docs"])
        settle(db["docs"])
        model.verify(db["docs"])
    assert old.isdisjoint(path.glob("segments/*")) and "rebuilding" in caplog.text
    caplog.clear()
    with plait.open(path) as db:
        model.verify(db["docs"])
    assert caplog.messages == []


@pytest.mark.parametrize("constant", ["INDEX_FORMAT", "VECTORS_FORMAT"])
def test_a_newer_file_is_refused_by_name_and_kept(path, monkeypatch, constant):
    with plait.open(path) as db, monkeypatch.context() as patch:
        patch.setattr(f"plait.storage.drafts.{constant}", 99)
        Model.create(db).add(entries(range(600)))
    files = set(path.glob("segments/*"))
    with plait.open(path) as db:
        for call in (db.check, lambda: db["docs"].keyword("oak")):
            with pytest.raises(plait.StorageError, match=r"format 99.*upgrade plait"):
                call()
    assert set(path.glob("segments/*")) == files


@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_database_is_refused_by_name(path, model, read_only):
    run_sql(path, "PRAGMA user_version = 99")
    with pytest.raises(plait.StorageError, match=r"format 99.*upgrade plait"):
        plait.open(path, read_only=read_only)


def test_another_programs_database_is_left_alone(path):
    path.mkdir()
    run_sql(path, "CREATE TABLE theirs (x)")
    before = (path / "plait.db").read_bytes()
    with pytest.raises(plait.Damaged, match="not a plait database"):
        plait.open(path)
    assert (path / "plait.db").read_bytes() == before


def test_a_changed_column_type_is_noticed(path, model):
    file = path / "plait.db"
    file.write_bytes(file.read_bytes().replace(b"id TEXT", b"id TEXP"))
    with pytest.raises(plait.Damaged, match="definition"):
        plait.open(path)
