"""Any history of writes, merges and reopenings reads like a dict, through any handle."""

import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from storage_kit import Model, entry, settle, stray_files

import plait

KEYS = st.integers(0, 60).map(str)
EDITIONS = st.integers(0, 5)
PAIRS = st.builds(entry, KEYS, EDITIONS)
FILTERS = st.tuples(st.just("n"), st.sampled_from(["==", "<", ">"]), st.integers(0, 9))
HANDLES = st.integers(0, 1)


class Histories(RuleBasedStateMachine):
    """Reading is a step like any other, so that a handle can fall several commits and merges behind."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.handles = [plait.open(self.folder.name) for _ in range(2)]
        self.model = Model.create(self.handles[0])

    def through(self, handle):
        self.model.collection = self.handles[handle]["docs"]
        return self.model

    @rule(handle=HANDLES, pairs=st.lists(PAIRS, max_size=7), replace=st.none() | FILTERS)
    def add_few(self, handle, pairs, replace):
        self.through(handle).add(pairs, replace)

    @rule(handle=HANDLES, pairs=st.lists(PAIRS, min_size=8, max_size=45), replace=st.none() | FILTERS)
    def add_many(self, handle, pairs, replace):
        self.through(handle).add(pairs, replace)

    @precondition(lambda self: self.model.held)
    @rule(handle=HANDLES, at=st.integers(0, 60), source=PAIRS, field=st.sampled_from(["text", "title", "n"]))
    def update(self, handle, at, source, field):
        key, (data, vector) = list(self.model.held)[at % len(self.model.held)], source
        self.through(handle).update(key, {field: data.get(field)}, vector if field == "text" else None)

    @rule(handle=HANDLES, keys=st.lists(KEYS, max_size=20))
    def delete(self, handle, keys):
        self.through(handle).delete(keys)

    @rule(handle=HANDLES, where=FILTERS)
    def delete_where(self, handle, where):
        self.through(handle).delete_where(where)

    @rule(handle=HANDLES)
    def compact(self, handle):
        self.through(handle).compact()

    @rule(handle=HANDLES)
    def reopen(self, handle):
        self.handles[handle].close()
        self.handles[handle] = plait.open(self.folder.name)

    @rule(handle=HANDLES)
    def read(self, handle):
        self.through(handle).verify()

    @rule(handle=HANDLES)
    def read_after_merges(self, handle):
        for db in self.handles:
            settle(db["docs"])
        self.read(handle)

    def teardown(self):
        with self.folder, self.handles[0] as db, self.handles[1]:
            self.read_after_merges(0)
            self.read(1)
            assert db.check() == (len(self.model.held), [], [])
            assert stray_files(db) == []


@pytest.mark.parametrize("builders", ["roomy", "small"])
def test_histories(small_thresholds, builders, request, caplog):
    if builders == "small":
        request.getfixturevalue("small_builders")
    run_state_machine_as_test(Histories, settings=settings(max_examples=30, stateful_step_count=40))
    assert caplog.messages == []
