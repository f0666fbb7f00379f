"""Small things that many tests need."""

import os
from pathlib import Path

import numpy as np
import pytest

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


def shared_file(name):
    """Data from other projects stays outside the repository. Without it, the test is skipped."""
    path = Path(os.environ.get("PLAIT_SHARED") or Path(__file__).resolve().parents[2] / "shared", name)
    if not path.is_file():
        pytest.skip(f"{name} is not in ../shared or $PLAIT_SHARED", allow_module_level=True)
    return path
