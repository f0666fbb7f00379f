"""Objects with a vector for each of their pieces."""

import numpy as np
import pytest
from support import ids, lettered, true_distances

import plait
from plait import F
from plait.storage.stacks import PiecedVector

FILLER = "The committee met on Tuesday to review the budget for the coming year. " * 120
LONG = FILLER + "\n\n" + "Sourdough bread needs a lively starter, flour, water and a very hot oven. " * 8
OTHERS = "A bicycle has two wheels", "Rice is boiled in water", "The supermarket sells cakes and pastries"


def test_the_end_of_a_long_object_is_found(db, cli, tmp_path):
    docs = db.create("docs")
    docs.add(lettered(LONG, *OTHERS))
    (best, *rest) = docs.nearest("how to bake a sourdough loaf", with_vectors=True)
    assert best.id == "A" and len(rest) == 3 and best.vector.shape == (384,) and len(best.vector.pieces) > 5

    docs.update("A", {"year": 2020})
    docs.compact()
    assert docs.info()["vectors"] == 4
    copies = [docs]
    for name in ("out.jsonl", "out.parquet"):
        cli("export", name, "--db", str(db.path), "-c", "docs")
        cli("index", name, "--db", str(db.path), "-c", name)
        copies.append(db[name])
    for copy in copies:
        assert copy.nearest("how to bake a sourdough loaf")[0].distance == best.distance


def test_without_pieces_a_long_object_has_their_mean(db):
    docs = db.create("docs", vectors={"whole": plait.Vector(pieces=False), "pieced": plait.Vector()})
    docs.add(lettered(LONG))
    ((_, vectors),) = docs.scan_with_vectors()
    assert not isinstance(vectors["whole"], PiecedVector) and np.array_equal(vectors["whole"], vectors["pieced"])


def test_paths_and_urls_are_not_embedded(make):
    seen = []
    data = {
        "url": "https://example.org/a?b=c",
        "posix": "/srv/My Files/report.pdf",
        "windows": "C:\\Users\\ada\\notes",
        "relative": "docs/guide/intro.md",
        "band": "AC/DC",
        "text": "Open 24/7 and/or see www.example.org",
    }
    make([data], embedder=lambda texts: [seen.append(text) or [1, 0] for text in texts])
    assert seen == ["AC/DC\nOpen 24/7 and/or see"]


@pytest.mark.parametrize("distance", ["cosine", "dot", "l2"])
def test_an_object_is_as_near_as_its_nearest_vector_and_comes_once(make, distance):
    rng, count = np.random.default_rng(0), 11_000
    centres = rng.normal(size=(50, 32))
    sizes = np.where(np.arange(count) % 500, rng.integers(1, 4, count), 150)
    owners = np.repeat(np.arange(count), sizes)
    matrix = (centres[owners % 50] + rng.normal(size=(len(owners), 32))).astype(np.float32)
    vectors = map(PiecedVector.of, np.split(matrix, sizes.cumsum()[:-1]))
    docs = make(({"id": n, "n": n} for n in range(count)), vectors, distance=distance)
    docs.add([{"id": 0, "n": 0}], [PiecedVector.of(matrix[:150])])
    recalls = []
    for query in centres[:12] + rng.normal(size=(12, 32)).astype(np.float32):
        each = true_distances(distance.replace("l2", "l2-squared"), matrix, query.astype(np.float32))
        nearest = np.minimum.reduceat(each, sizes.cumsum() - sizes)
        for where, end in ((None, count), (F("n") < 6000, 6000)):
            expected = list(map(str, np.argsort(nearest[:end])[:100]))
            assert ids(docs.nearest(query, limit=100, where=where, exact=True)) == expected
            found = docs.nearest(query, limit=100, where=where)
            assert len(set(ids(found))) == 100
            assert [hit.distance for hit in found] == pytest.approx(nearest[list(map(int, ids(found)))])
            recalls.append(len(set(ids(found)) & set(expected)) / 100)
    assert np.mean(recalls) >= 0.95
