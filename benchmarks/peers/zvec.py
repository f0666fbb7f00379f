"""zvec: HNSW over 16-bit floats, which searched faster than its 8-bit graph or its IVF-RaBitQ."""

from pathlib import Path

import numpy as np
import zvec

from benchmarks.peers.base import BATCH, BUCKETS, HNSW_EF_CONSTRUCTION, HNSW_M, RESULTS, Buckets, as_sql

zvec.init(query_threads=1, optimize_threads=1)


class Zvec:
    name = "zvec"
    package = "zvec"
    dial = "ef"

    def __init__(self, folder: Path) -> None:
        self.docs = zvec.open(str(folder), zvec.CollectionOption(read_only=True))
        self.fusion = zvec.RrfReRanker()

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        words = zvec.FtsIndexParam(filters=["lowercase", "stemmer"])
        numbers = zvec.InvertIndexParam(enable_range_optimization=True)
        graph = zvec.HnswIndexParam(
            zvec.MetricType.IP, HNSW_M, HNSW_EF_CONSTRUCTION, quantize_type=zvec.QuantizeType.FP16
        )
        schema = zvec.CollectionSchema(
            "docs",
            fields=[
                zvec.FieldSchema("text", zvec.DataType.STRING, index_param=words),
                zvec.FieldSchema("bucket", zvec.DataType.INT32, index_param=numbers),
            ],
            vectors=[zvec.VectorSchema("vector", zvec.DataType.VECTOR_FP32, vectors.shape[1], graph)],
        )
        docs = zvec.create_and_open(str(folder), schema)
        for start in range(0, len(texts), BATCH):
            rows = range(start, min(start + BATCH, len(texts)))
            docs.insert(
                [
                    zvec.Doc(str(n), vectors={"vector": vectors[n]}, fields={"text": texts[n], "bucket": n % BUCKETS})
                    for n in rows
                ]
            )
        docs.optimize()
        docs.close()

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> list[int]:
        found = self.docs.query(_near(vector, effort), topk=depth, filter=as_sql(buckets), output_fields=[])
        return [int(doc.id) for doc in found]

    def search(self, text: str, vector: np.ndarray, depth: int, effort: int, buckets: Buckets) -> list[tuple[int, str]]:
        sides = [_near(vector, effort), zvec.Query("text", fts=zvec.Fts(match_string=text))]
        # Each side goes as deep as `topk`. Fetching only the best ten's texts afterwards was no faster.
        found = self.docs.query(sides, topk=depth, filter=as_sql(buckets), output_fields=["text"], reranker=self.fusion)
        return [(int(doc.id), doc.fields["text"]) for doc in found[:RESULTS]]

    def close(self) -> None:
        self.docs.close()


def _near(vector: np.ndarray, effort: int) -> zvec.Query:
    return zvec.Query("vector", vector=vector, param=zvec.HnswQueryParam(ef=effort))
