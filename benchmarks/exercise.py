"""Runs each kind of indexing and search once, on made-up data, so that every kernel is compiled."""

import tempfile

import numpy as np

import plait

ALGORITHMS = ("exhaustive", "wand", "blockmax-wand", "maxscore")
OBJECTS = 50_000  # enough for vector search to be approximate, not exact


def exercise() -> None:
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((OBJECTS, 64), dtype=np.float32)
    objects = (
        {"id": row, "text": " ".join(f"w{word}" for word in words), "bucket": row % 100}
        for row, words in enumerate(rng.zipf(1.5, (OBJECTS, 8)).tolist())
    )
    with tempfile.TemporaryDirectory() as folder, plait.open(folder) as db:
        docs = db.create("docs", embedder=None)
        docs.add(objects, vectors)
        for algorithm in ALGORITHMS:
            docs.keyword("w1 w7 w30", algorithm=algorithm)
        docs.keyword("w1 w7 word", phrases=["w1 w1"], prefix=True, typos=True, total=True)
        docs.nearest(vectors[0])
        docs.search("w1 w7 w30", vector=vectors[0])
        docs.search("w1 w7 w30", vector=vectors[0], where=plait.F("bucket") < 50)


if __name__ == "__main__":
    exercise()
