"""A plain model of a collection, and ways to look at its files and to run children."""

import faulthandler
import multiprocessing
import os
import random
from pathlib import Path

import oracle
import pytest

import plait

WORDS = "ash beech cedar elm fir hazel larch maple oak pine rowan yew".split()
TEXT_FIELDS = {"title": plait.Text(weight=2), "text": plait.Text()}
FIELDS = {**TEXT_FIELDS, "tag": plait.Keyword(), "n": int}
QUERY, DIRECTION = "ash elm oak yew", [3, 1, 2]
EVERYTHING = 10_000
PATIENCE = 120  # seconds after which something counts as hung

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def entry(key, edition=0):
    """An object and its vector, which one in five lacks. The same arguments give the same pair."""
    rng = random.Random(f"{key}/{edition}")
    data = {"id": str(key), "text": " ".join(rng.choices(WORDS, k=rng.randint(1, 9))), "n": rng.randrange(10)}
    if rng.random() < 0.7:
        data |= {"title": rng.choice(WORDS), "tag": rng.choice("xyz")}
    return data, [float(rng.randint(1, 99)) for _ in DIRECTION] if rng.random() < 0.8 else None


def entries(keys, edition=0):
    return [entry(key, edition) for key in keys]


def contents(collection):
    """Pairs of object and vector by id, in the order of writing."""
    pairs = [(data, None if vector is None else vector.tolist()) for data, vector in collection.scan_with_vectors()]
    found = {data["id"]: (data, vector) for data, vector in pairs}
    assert len(found) == len(pairs)
    return found


class Model:
    """Makes each write to a dict, and to the collection if it has one."""

    def __init__(self, collection=None, held=()):
        self.collection, self.held = collection, dict(held)

    @classmethod
    def create(cls, db):
        return cls(db.create("docs", FIELDS, embedder=None))

    def add(self, pairs, replace=None):
        if self.collection is not None:
            objects, vectors = [data for data, _ in pairs], [vector for _, vector in pairs]
            ids = self.collection.add(objects, vectors, replace=oracle.as_filter(replace))
            assert ids == [data["id"] for data in objects]
        self._forget(self._passing(replace) if replace else [])
        for data, vector in pairs:
            self._forget([data["id"]])
            self.held[data["id"]] = data, vector

    def update(self, key, changes, vector=None):
        if self.collection is not None:
            self.collection.update(key, changes, vector)
        data, kept = self.held.pop(key)
        self.held[key] = data | changes, vector or kept

    def delete(self, keys):
        if self.collection is not None:
            assert self.collection.delete(keys) == len(self.held.keys() & keys)
        self._forget(keys)

    def delete_where(self, where):
        if self.collection is not None:
            assert self.collection.delete(where=oracle.as_filter(where)) == len(self._passing(where))
        self._forget(self._passing(where))

    def compact(self):
        if self.collection is not None:
            self.collection.compact()

    def verify(self, collection=None):
        """Every way of reading agrees with the dict."""
        collection = self.collection if collection is None else collection
        objects = {key: data for key, (data, _) in self.held.items()}
        assert list(contents(collection).items()) == list(self.held.items())
        assert len(collection) == len(objects)
        for key in [*list(objects)[::7], "0", "1", "absent"]:
            assert collection.get(key) == objects.get(key)
        by_words = oracle.Keywords(objects, TEXT_FIELDS).scores(QUERY)
        by_vector = oracle.similarities("cosine", {key: vector for key, (_, vector) in self.held.items()}, DIRECTION)
        oracle.assert_ranking(collection.keyword(QUERY, limit=3), by_words, 3, 1e-6)
        for where in (None, ("or", ("n", "<", 3), ("tag", "==", "x")), ("title", "==", "oak")):
            options = {"where": oracle.as_filter(where), "limit": EVERYTHING}
            assert collection.count(options["where"]) == len(oracle.passing(objects, objects, where))
            for hits, scores in (
                (collection.keyword(QUERY, **options), by_words),
                (collection.nearest(DIRECTION, **options), by_vector),
            ):
                oracle.assert_ranking(hits, oracle.passing(scores, objects, where), EVERYTHING, 1e-6)
                assert [hit.data for hit in hits] == [objects[hit.id] for hit in hits]

    def _passing(self, where):
        return [key for key, (data, _) in self.held.items() if oracle.passes(data, where)]

    def _forget(self, keys):
        for key in keys:
            self.held.pop(key, None)


def settle(collection):
    """Wait for the merges that are running."""
    collection._holdings.store.merger.wait()


def disk_use(path):
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def stray_files(db):
    """Those in the segments folder that the last commit does not name."""
    with db._depot._folder.pool.reading() as connection:
        named = {name for (name,) in connection.execute("SELECT name FROM segments").fetchall()}
    return [file.name for file in (db.path / "segments").iterdir() if file.stem not in named]


def open_files(path):
    """The files under a folder that this process has open or mapped, where the system can tell."""
    if not Path("/proc/self/fd").exists():
        return []
    held = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return [line for line in held + Path("/proc/self/maps").read_text().splitlines() if str(path) in line]


class Child:
    """Runs a function in a forked process."""

    def __init__(self, function, *arguments):
        context = multiprocessing.get_context("fork")
        self._results, sender = context.Pipe(duplex=False)

        def run():
            faulthandler.dump_traceback_later(PATIENCE, exit=True, file=2)
            sender.send(function(*arguments))

        self._process = context.Process(target=run, daemon=True)
        self._process.start()
        sender.close()

    def result(self):
        """What the function returned. If it raised, crashed or hung, its traceback is on standard error."""
        try:
            return self._results.recv()
        except EOFError:
            self._process.join()
            pytest.fail(f"the child ended with {self._process.exitcode}")
        finally:
            self.kill()

    def kill(self):
        """Returns the exit code."""
        self._process.kill()
        self._process.join()
        self._results.close()
        return self._process.exitcode
