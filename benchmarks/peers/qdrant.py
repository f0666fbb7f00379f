"""qdrant-edge: HNSW over 8-bit vectors, re-scored, which took less than half the time of 32-bit ones."""

from pathlib import Path

import numpy as np
import qdrant_edge as edge

from benchmarks.peers.base import BATCH, BUCKETS, HNSW_EF_CONSTRUCTION, HNSW_M, RESULTS, Buckets

RESCORE = edge.QuantizationSearchParams(rescore=True, oversampling=1.3)


class Qdrant:
    name = "qdrant-edge"
    package = "qdrant-edge-py"
    dial = "ef"

    def __init__(self, folder: Path) -> None:
        self.shard = edge.EdgeShard.load(str(folder))

    @classmethod
    def build(cls, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        config = edge.EdgeConfig(
            vectors=edge.EdgeVectorParams(vectors.shape[1], edge.Distance.Dot),
            hnsw_config=edge.HnswIndexConfig(
                HNSW_M, HNSW_EF_CONSTRUCTION, full_scan_threshold=10_000, max_indexing_threads=1
            ),
            quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8, memory=edge.Memory.Pinned),
            # One segment, as one thread would search several in turn.
            optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, max_segment_size=10_000_000),
            max_search_threads=1,
            payload_memory=edge.Memory.Cached,
        )
        # BM25 over the text index was a little faster than BM25 as sparse vectors.
        words = edge.TextIndexParams(
            tokenizer=edge.TokenizerType.Word,
            lowercase=True,
            stopwords=edge.Language.English,
            stemmer=edge.SnowballParams(edge.SnowballLanguage.English),
            enable_hnsw=False,
            scoring=True,
        )
        folder.mkdir()
        shard = edge.EdgeShard.create(str(folder), config)
        shard.update(edge.UpdateOperation.create_field_index("text", words))
        shard.update(edge.UpdateOperation.create_field_index("bucket", edge.IntegerIndexParams(False, True)))
        for start in range(0, len(texts), BATCH):
            rows = range(start, min(start + BATCH, len(texts)))
            points = [
                edge.Point(row, vectors[row].tolist(), {"text": texts[row], "bucket": row % BUCKETS}) for row in rows
            ]
            shard.update(edge.UpdateOperation.upsert_points(points))
        shard.optimize()
        shard.flush()
        shard.close()

    def nearest(self, vector: np.ndarray, depth: int, effort: int, buckets: Buckets = None) -> list[int]:
        request = edge.QueryRequest(
            depth,
            query=edge.Query.Nearest(vector.tolist()),
            params=_params(effort),
            with_payload=False,
            filter=_filter(buckets),
        )
        return [point.id for point in self.shard.query(request)]

    def search(self, text: str, vector: np.ndarray, depth: int, effort: int, buckets: Buckets) -> list[tuple[int, str]]:
        where = _filter(buckets)
        sides = [
            edge.Prefetch(depth, edge.Query.Nearest(vector.tolist()), params=_params(effort), filter=where),
            edge.Prefetch(depth, edge.TextQuery("text", text), filter=where),
        ]
        request = edge.QueryRequest(RESULTS, query=edge.Fusion.Rrf(60), prefetches=sides, with_payload=True)
        return [(point.id, point.payload["text"]) for point in self.shard.query(request)]

    def close(self) -> None:
        self.shard.close()


def _params(effort: int) -> edge.SearchParams:
    return edge.SearchParams(hnsw_ef=effort, quantization=RESCORE)


def _filter(buckets: Buckets) -> edge.Filter | None:
    within = buckets and edge.RangeFloat(gte=buckets.start, lt=buckets.stop)
    return within and edge.Filter(must=[edge.FieldCondition("bucket", range=within)])
