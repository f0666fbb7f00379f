"""Kill a writer at random moments. Set PLAIT_KILLS for more than 20."""

import itertools
import os
import random
import signal
import time
from collections import Counter

from storage_kit import Child, Model, contents, entries, needs_fork, stray_files

import plait

KILLS = int(os.environ.get("PLAIT_KILLS", "20"))
KEYS = range(150)
KINDS = ["small add", "large add", "update", "delete", "replace", "compact"]

pytestmark = needs_fork


def writes(model, seed):
    """Yields the kind of the next write, and makes it when resumed. The same seed and model give the same writes."""
    rng = random.Random(seed)
    while True:
        yield (kind := rng.choice(KINDS))
        if kind == "compact":
            model.compact()
        elif kind == "delete":
            model.delete([str(key) for key in rng.sample(KEYS, rng.choice([1, 30]))])
        elif kind == "update" and model.held:
            model.update(rng.choice(sorted(model.held)), {"title": f"oak {rng.random()}"})
        else:
            keys = rng.sample(KEYS, rng.randint(1, 4) if kind == "small add" else rng.randint(8, 40))
            model.add(entries(keys, rng.random()), ("n", "==", rng.randrange(10)) if kind == "replace" else None)


def kill_while_running(run, delay):
    """`run` gets a function to call before each write. Returns how many writes it finished."""
    reading, writing = os.pipe()
    child = Child(run, lambda: os.write(writing, b"."))
    os.close(writing)
    with open(reading, "rb", buffering=0) as pipe:
        assert pipe.read(1)
        time.sleep(delay)
        assert child.kill() == -signal.SIGKILL
        return len(pipe.readall())


def test_every_acknowledged_write_stays_and_no_other_shows_in_part(path, small_thresholds, small_builders, caplog):
    with plait.open(path) as db:
        model = Model.create(db)
    rng, tally = random.Random(19), Counter()
    for seed in range(KILLS):

        def run(beginning, seed=seed, held=model.held):
            for _ in writes(Model(plait.open(path)["docs"], held), seed):
                beginning()

        finished = kill_while_running(run, rng.uniform(0, 0.12))
        model = Model(held=model.held)
        replay = writes(model, seed)
        *_, unfinished = itertools.islice(replay, finished + 1)
        acknowledged = dict(model.held)
        next(replay)
        tally.update([unfinished], acknowledged=finished)
        tally["in a routine merge"] += any(path.glob("segments/merge-*.lock"))

        with plait.open(path, timeout=0, read_only=seed % 2 == 1) as db:
            found = contents(db["docs"])
            assert found in (acknowledged, model.held)
            model = Model(held=found)
            model.verify(db["docs"])
            if seed % 5 == 0 or seed == KILLS - 1:  # otherwise the next writer meets what this one left
                assert db.check() == (len(found), [], [])
        if seed % 10 == 0:
            with plait.open(path) as db:
                assert stray_files(db) == []
    assert caplog.messages == []  # no index had to be rebuilt
    print(dict(tally))


def test_a_kill_while_the_database_is_created(tmp_path):
    rng = random.Random(0)
    for number in range(20):

        def run(beginning, number=number):
            for count in itertools.count():
                beginning()
                plait.open(tmp_path / f"{number}-{count}").create("docs", embedder=None)

        finished = kill_while_running(run, rng.uniform(0, 0.01))
        with plait.open(tmp_path / f"{number}-{finished}", timeout=0) as db:
            db.create("docs", embedder=None, exist_ok=True).add([{"id": "a"}])
            assert db.check() == (1, [], [])
