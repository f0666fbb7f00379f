"""For an environment of its own: embed each JSON list of texts into a .npy beside it, and print its seconds."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.encode(["warm"] * 64)
for file in map(Path, sys.argv[1:]):
    texts, start = json.loads(file.read_text("utf-8")), time.perf_counter()
    vectors = model.encode(texts, normalize_embeddings=True)
    print(time.perf_counter() - start)
    np.save(file.with_suffix(".npy"), vectors)
