"""LanceDB: HNSW over 8-bit vectors."""

from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, HnswSq

from benchmarks.peers.base import BUCKETS, HNSW_EF_CONSTRUCTION, HNSW_M, RESULTS, Buckets, as_sql


class Lance:
    name = "LanceDB"
    package = "lancedb"
    dial = "ef"

    def __init__(self, folder: Path) -> None:
        self.table = lancedb.connect(folder).open_table("docs")

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        ids = np.arange(len(texts))
        rows = pa.table({"id": ids, "text": texts, "bucket": ids % BUCKETS, "vector": column})
        table = lancedb.connect(folder).create_table("docs", rows)
        table.create_index("text", config=FTS(stem=True, remove_stop_words=True))
        table.create_index("bucket", config=Bitmap())
        table.create_index(
            "vector", config=HnswSq("dot", num_partitions=1, m=HNSW_M, ef_construction=HNSW_EF_CONSTRUCTION)
        )

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> list[int]:
        query = self.table.search(vector).distance_type("dot").limit(depth).ef(max(effort, depth))
        return _filtered(query, buckets).select(["id"]).to_arrow()["id"].to_pylist()

    def search(self, text: str, vector: np.ndarray, depth: int, effort: int, buckets: Buckets) -> list[tuple[int, str]]:
        query = self.table.search(query_type="hybrid").vector(vector).text(text).distance_type("dot")
        query = _filtered(query, buckets).limit(depth).ef(max(effort, depth))  # each side goes that deep
        if depth > RESULTS:
            # Reading the texts of the best ten alone is faster than reading every candidate's.
            best = query.select(["id"]).with_row_id(True).to_arrow()["_rowid"][:RESULTS]
            query = self.table.take_row_ids(best.to_pylist())
        return [(row["id"], row["text"]) for row in query.select(["id", "text"]).to_list()]

    def close(self) -> None:
        del self.table


def _filtered(query: Any, buckets: Buckets) -> Any:
    return query.where(as_sql(buckets), prefilter=True) if buckets else query
