"""Two graph indexes that hold vectors and nothing else."""

from pathlib import Path

import faiss
import numpy as np
import rabitqlib

from benchmarks.peers.base import HNSW_M, Buckets

faiss.omp_set_num_threads(1)


class Hnsw:
    name = "faiss HNSW"
    package = "faiss-cpu"
    dial = "ef"
    ef_construction = 100

    def __init__(self, folder: Path) -> None:
        self.index = faiss.read_index(str(folder))

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        index = faiss.IndexHNSWFlat(vectors.shape[1], HNSW_M, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efConstruction = cls.ef_construction
        index.add(vectors)
        faiss.write_index(index, str(folder))

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> np.ndarray:
        self.index.hnsw.efSearch = effort
        return self.index.search(vector[None], depth)[1][0]

    def close(self) -> None:
        del self.index


class Symphony:
    name = "SymphonyQG"
    package = "rabitqlib"
    dial = "ef"

    def __init__(self, folder: Path) -> None:
        self.index = rabitqlib.SymqgIndex.load(folder)

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        index = rabitqlib.SymqgIndex(vectors.shape[1], max_degree=32, metric="ip")
        index.add(vectors, num_threads=1)
        index.save(folder)

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> np.ndarray:
        return self.index.search(vector[None], depth, max(effort, depth), num_threads=1)[0][0]

    def close(self) -> None:
        del self.index
