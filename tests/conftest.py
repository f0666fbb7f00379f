"""Fixtures for every test. Being here, this file also lets tests in subfolders import the modules beside it."""

import itertools

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import plait
from plait.cli import commands

pytest.register_assert_rewrite("oracle", "support")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def db(tmp_path):
    with plait.open(tmp_path / "db") as database:
        yield database


@pytest.fixture
def make(db):
    """Make a collection that holds some objects. It has no embedder unless one is asked for."""
    names = (f"c{number}" for number in itertools.count())

    def make(objects=(), vectors=None, fields=None, *, embedder=None, **settings):
        collection = db.create(next(names), fields, embedder=embedder, **settings)
        collection.add(objects, vectors)
        return collection

    return make


@pytest.fixture
def separate_segments(monkeypatch):
    """Each `add` brings a segment of its own, and only `compact` merges them."""
    monkeypatch.setattr("plait.storage.writer.LARGE_WRITE", 1)
    monkeypatch.setattr("plait.storage.merges.next_merge", lambda parts: ())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `plait` in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PLAIT_DB", raising=False)

    def cli(*arguments, status=0):
        # With colour on, click passes escape sequences through as it would to a terminal.
        result = CliRunner().invoke(commands, arguments, catch_exceptions=False, color=True)
        assert result.exit_code == status, result.output
        return result

    return cli
