import pytest

import plait

pytest.register_assert_rewrite("storage_kit")

from storage_kit import Model, entries  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def warm_kernels(tmp_path_factory):
    """Load every kernel once, so that forked children need not."""
    with plait.open(tmp_path_factory.mktemp("warm")) as db:
        model = Model.create(db)
        model.add(entries(range(1100)))
        model.delete(["3"])
        model.verify()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "db"


@pytest.fixture
def small_thresholds(monkeypatch):
    """Eight objects make a large write, and merges come as soon."""
    monkeypatch.setattr("plait.storage.writer.LARGE_WRITE", 8)
    monkeypatch.setattr("plait.storage.writer.CHURN_PER_MERGE", 8)
    monkeypatch.setattr("plait.storage.merge_policy.SMALL", 12)


@pytest.fixture
def small_builders(monkeypatch):
    """A builder is full after a dozen objects or so."""
    monkeypatch.setattr("plait.storage.builder.SegmentBuilder.load", property(lambda self: self.doc_count / 13))
    monkeypatch.setattr("plait.storage.sources.BATCH_OBJECTS", 5)
    monkeypatch.setattr("plait.intake.BATCH_OBJECTS", 5)


@pytest.fixture
def no_routine_merges(monkeypatch):
    monkeypatch.setattr("plait.storage.merges.Merger.wake", lambda self: None)
