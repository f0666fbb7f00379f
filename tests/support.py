"""Small things that many tests need."""

import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import plait

ALGORITHMS = ("exhaustive", "wand", "blockmax-wand", "maxscore")
FUSIONS = ("cross", "relative", "ranked")
DISTANCES = ("cosine", "dot", "l2-squared")


def ids(hits):
    return [hit.id for hit in hits]


def scored(hits):
    return [(hit.id, hit.score) for hit in hits]


def lettered(*texts, **fields):
    """Objects named A, B, C and so on, with these texts."""
    return [{"id": chr(ord("A") + at), "text": text, **fields} for at, text in enumerate(texts)]


def numbered(count):
    return [{"id": number} for number in range(count)]


def true_distances(distance, vectors, query):
    vectors, query = np.asarray(vectors, np.float64), np.asarray(query, np.float64)
    if distance == "l2-squared":
        return ((vectors - query) ** 2).sum(axis=1)
    dots = vectors @ query
    return -dots if distance == "dot" else 1 - dots / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)


def paged(search, size, total):
    """The first `total` hits, asked for a page at a time."""
    return [hit for offset in range(0, total, size) for hit in search(limit=min(size, total - offset), offset=offset)]


def grow(collection, rng, count, new_object, new_vectors=lambda: None):
    """Write so as to leave segments, small writes, replaced objects and deletes. Returns what lives, by id."""
    objects, vectors = {}, {}
    with patch("plait.storage.merges.next_merge", lambda parts: ()):
        for share, own_segment in ((0.5, True), (0.1, False), (0.3, True), (0.01, True), (0.1, False), (0.02, False)):
            batch = [{"id": f"{rng.randrange(3 * count)}", **new_object()} for _ in range(int(share * count) + 1)]
            given = [new_vectors() for _ in batch]
            with patch("plait.storage.writer.LARGE_WRITE", 1 if own_segment else 10**9):
                collection.add(batch, given)
            for data, own in zip(batch, given, strict=True):
                objects[data["id"]], vectors[data["id"]] = data, own
            gone = rng.sample(sorted(objects), len(batch) // 8)
            assert collection.delete(gone) == len(gone)
            for key in gone:
                del objects[key], vectors[key]
    return objects, vectors


def in_each_state(db, name):
    """The collection as it is, as another opening of its folder sees it, and merged."""
    yield db[name]
    with plait.open(db.path, read_only=True) as again:
        yield again[name]
    db[name].compact()
    yield db[name]


def shared_file(name):
    """Data from other projects stays outside the repository. Without it, the test is skipped."""
    path = Path(os.environ.get("PLAIT_SHARED") or Path(__file__).resolve().parents[2] / "shared", name)
    if not path.is_file():
        pytest.skip(f"{name} is not in ../shared or $PLAIT_SHARED", allow_module_level=True)
    return path
