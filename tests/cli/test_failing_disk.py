"""A file that the disk fails to look up does not pass for one that is absent."""

import errno
import os
from pathlib import Path

import pytest

import plait


@pytest.fixture
def fail_once(monkeypatch):
    stat = os.stat

    def fail_once(name):
        def failing(path, **options):
            if os.path.basename(str(path)) != name:
                return stat(path, **options)
            monkeypatch.setattr(os, "stat", stat)
            raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))

        monkeypatch.setattr(os, "stat", failing)

    return fail_once


@pytest.fixture
def filled(cli):
    with plait.open("plait-data") as db:
        db.create("docs", embedder=None).add([{"id": "a"}])
        yield db


def test_a_sound_database_is_not_called_damaged(filled, fail_once):
    fail_once("plait.db")
    with pytest.raises(plait.StorageError, match="cannot use"):
        plait.open("plait-data")


@pytest.mark.parametrize("present", ["cluster.json", "segments"])
def test_no_empty_database_takes_the_place_of_another(tmp_path, fail_once, present):
    (tmp_path / present).mkdir()
    fail_once(present)
    with pytest.raises(plait.StorageError, match="cannot use"):
        plait.open(tmp_path)
    assert os.listdir(tmp_path) == [present]


def test_an_export_replaces_no_file_unasked(cli, filled, fail_once):
    Path("out.jsonl").write_text("kept")
    fail_once("out.jsonl")
    assert "cannot use" in cli("export", "out.jsonl", status=1).stderr
    assert Path("out.jsonl").read_text() == "kept"


def test_a_backup_replaces_no_database(filled, fail_once):
    plait.open("other").close()
    fail_once("other")
    with pytest.raises(plait.StorageError, match="cannot use"):
        filled.backup("other")
    with plait.open("other") as other:
        assert other.names() == []
