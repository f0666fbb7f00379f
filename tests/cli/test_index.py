"""`plait index`."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import plait

OBJECTS = [{"id": "a", "text": "Crème\u2028brûlée", "n": 2**53 + 1}, {"id": "b", "text": "elm", "n": 1.5}]
ARRAY = json.dumps(OBJECTS, ensure_ascii=False, indent=2)
LINES = "".join(json.dumps(data, ensure_ascii=False) + "\n" for data in OBJECTS)


def stored():
    with plait.open("plait-data") as db:
        return [data for name in db.names() for data in db[name].scan()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", ARRAY.encode()),
        ("wrapped.json", json.dumps({"rows": OBJECTS}).encode()),
        ("lines.json", LINES.encode()),
        ("array.jsonl", ARRAY.encode()),
        ("UNENDED.NDJSON", LINES.rstrip().encode()),
        ("windows.jsonl", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("powershell.json", ARRAY.encode("utf-16")),
        ("packed.jsonl.gz", gzip.compress(LINES.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forms_of_json(cli, name, content):
    Path(name).write_bytes(content)
    result = cli("index", name, "--no-embed")
    assert (result.stdout, stored()) == ("", OBJECTS)
    assert "2 objects" in result.stderr


@pytest.mark.parametrize(
    ("line", "named"),
    [
        (b'{"id": "c", "te', "not valid JSON"),
        (b'{"id": "c", "n": "many"}', "object 'c': field 'n'"),
        (b'{"id": "c", "n": NaN}', "nan"),
        (b"[1]", "braces"),
        (b'{"n": 1, "n": 2}', "'n' appears twice"),
        (b'{"_vector": [1]}', "_vector"),
        (b'{"text": "\\ud800"}', "surrogate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_rest_indexed(cli, line, named):
    Path("bad.jsonl").write_bytes(LINES.encode().replace(b"\n", b"\n" + line + b"\n", 1))
    message, _ = cli("index", "bad.jsonl", "--no-embed", status=1).stderr.splitlines()
    assert message.startswith("plait: bad.jsonl: ") and "line 2" in message and named in message
    assert stored() == OBJECTS


def test_a_folder_and_a_table(cli):
    Path("notes").mkdir()
    Path("notes/tea.md").write_text("# Tea\nWarm the kettle.")
    Path("notes/photo.png").write_bytes(b"")
    Path("shop.csv").write_text("name;price\nRed kettle;1.250\nBlue kettle;25\n")
    assert "--decimal" in cli("index", "notes", "shop.csv", "--no-embed", status=1).stderr
    summary = cli("index", ".", "--no-embed", "--decimal", "comma").stderr
    assert "1 new, 0 changed, 1 unchanged, 0 removed, 1 skipped" in summary
    (hit,) = cli("search", "kettle", "--where", "price < 30", "--json").stdout.splitlines()
    assert json.loads(hit)["data"]["file"] == str(Path("shop.csv").resolve())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'[{"id": "a"},\n]', """near '[{"id": "a"}, ]'"""),
        (LINES.encode("cp1252", "ignore"), "UTF-8"),
        (b'{"count": 1, "rows": [{"id": "a"}]}', "'rows'"),
        (b'{"text": "elm", "_plait": {"schema": 5}}', "settings"),
        (b'{"text": "elm", "_plait": {"dates": [["text"]]}}', "_plait"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_leaves_nothing(cli, content, named):
    Path("bad.json").write_bytes(content)
    (message,) = cli("index", "bad.json", "--no-embed", status=1).stderr.splitlines()
    assert "bad.json" in message and named in message
    with plait.open("plait-data") as db:
        assert db.names() == []


def test_a_line_of_any_depth_spoils_only_itself(cli):
    """Some depths can be parsed, but not written out to make an id."""
    deep = ('{"a":' * depth + "1" + "}" * depth for depth in range(10_000, 100_000, 10_000))
    Path("deep.jsonl").write_text("\n".join(['{"text": "elm"}', *deep]))
    said = cli("index", "deep.jsonl", "--no-embed", status=1).stderr
    assert said.count("nested more than 64 deep") == 9 and "indexed 1 object" in said


@pytest.mark.parametrize("name", ["bad.jsonl.gz", "bad.parquet"])
def test_other_files_are_indexed_despite_a_bad_one(cli, name):
    Path("files/.hidden").mkdir(parents=True)
    Path("files", name).write_bytes(gzip.compress(LINES.encode())[:-12])
    Path("files/good.json").write_text(ARRAY, "utf-8")
    Path("files/.hidden/other.json").write_text('{"id": "hidden"}')
    assert name in cli("index", "files", "--no-embed", status=1).stderr
    assert stored() == OBJECTS


def test_indexing_again_replaces_objects_that_have_no_id(cli):
    Path("a.jsonl").write_text('{"text": "elm"}\n{"text": "elm"}\n{"text": "oak"}\n')
    for _ in range(2):
        cli("index", "a.jsonl", "--no-embed")
    assert [data["text"] for data in stored()] == ["elm", "elm", "oak"]


def test_a_single_line_is_an_object_as_it_would_be_among_others(cli):
    Path("a.jsonl").write_text('{"turns": [{"by": "Ada"}, {"by": "Bob"}]}\n')
    cli("index", "a.jsonl", "--no-embed")
    assert [len(data["turns"]) for data in stored()] == [2]


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin and named pipes")
def test_standard_input_adds_to_what_it_gave_before_and_a_pipe_is_no_table(cli):
    for text in ("elm", "birch"):
        Path("a.jsonl").write_text(json.dumps({"text": text}))
        with Path("a.jsonl").open() as file:
            subprocess.run([sys.executable, "-m", "plait", "index", "/dev/stdin", "--no-embed"], stdin=file, check=True)
    assert [data["text"] for data in stored()] == ["elm", "birch"]
    os.mkfifo("pipe.csv")
    assert "save it as a file" in cli("index", "pipe.csv", status=1).stderr


def test_repeated_ids_are_reported(cli):
    Path("a.jsonl").write_text('{"id": 1, "text": "elm"}\n{"id": "1", "text": "oak"}\n')
    assert "1 object had the id of an earlier one" in cli("index", "a.jsonl", "--no-embed").stderr
    assert stored() == [{"id": "1", "text": "oak"}]


def test_vectors_from_a_field(cli):
    Path("a.jsonl").write_text('{"id": "a", "text": "elm", "v": [1, 0]}\n{"id": "b", "v": [0, 1]}\n{"id": "c"}\n')
    assert "'w'" in cli("index", "a.jsonl", "--vector-field", "w", status=1).stderr
    cli("index", "a.jsonl", "--vector-field", "v")
    with plait.open("plait-data") as db:
        assert [hit.data for hit in db["docs"].nearest([0, 1])] == [{"id": "b"}, {"id": "a", "text": "elm"}]
    assert "keyword search" in cli("search", "elm").stderr


def write_notes():
    Path("notes").mkdir()
    Path("notes/a.md").write_text("elm")
    Path("notes/b.csv").write_text("id,text\n1,oak\n2,ash\n")


def texts(folder="plait-data"):
    with plait.open(folder) as db:
        return sorted(data["text"] for data in db["docs"].scan())


def test_a_path_that_has_gone_stays_until_it_is_removed(cli):
    write_notes()
    Path("r.json").write_text('{"text": "yew"}')
    cli("index", "notes", "r.json", "--no-embed")
    Path("notes").rename("notes2")
    Path("r.json").unlink()
    cli("index", "notes2", "--no-embed")
    assert "`plait remove notes`" in cli("index", "notes", status=1).stderr
    assert "remove" not in cli("index", "note", status=1).stderr
    for wrong in ("note", ""):
        cli("remove", "notes", wrong, status=1)
    assert len(texts()) == 7
    assert "removed 4 objects of 3 files" in cli("remove", "notes/", "r.json").stderr
    assert texts() == ["ash", "elm", "oak"]
    cli("remove", "notes2/a.md")
    assert (texts(), Path("notes2/a.md").exists()) == (["ash", "oak"], True)
    assert "1 new, 0 changed, 1 unchanged" in cli("index", "notes2", "--no-embed").stderr


@pytest.mark.parametrize("export", ["out.parquet", "out.jsonl"])
def test_files_take_over_their_objects_from_an_export(cli, export):
    write_notes()
    Path("notes/b.csv").write_text("text\noak\nash\n")
    Path("notes/c.md").write_text("fig")
    cli("index", "notes", "--no-embed")
    cli("export", export)
    cli("index", export, "--db", "copy")
    Path("notes/a.md").write_text("hi")
    Path("notes/b.csv").write_text("id,text\n1,fir\n")
    Path("notes/c.md").unlink()
    for path in ("notes", export):
        cli("index", path, "--db", "copy")
        assert texts("copy") == ["fig", "fir", "hi"]
    cli("remove", "notes/c.md", export, "--db", "copy")
    assert texts("copy") == ["fir", "hi"]
    with plait.open("copy") as db:
        assert db["docs"].get("1")["text"] == "fir"


def test_an_object_of_the_users_own_that_names_a_file_is_left_alone(cli):
    write_notes()
    with plait.open("plait-data") as db:
        db.create("docs", embedder=None).add([{"file": str(Path("notes/a.md").resolve()), "text": "my remark"}])
    cli("index", "notes", "--no-embed")
    cli("remove", "notes")
    assert texts() == ["my remark"]


def test_skipped_files_are_counted_by_suffix(cli):
    write_notes()
    for name in ("j.py", "k.PY", "l.png", "Makefile"):
        Path("notes", name).touch()
    assert "4 skipped (2 .py, 1 with no suffix, 1 .png);" in cli("index", "notes", "--no-embed").stderr
