"""Settings that tune Weaviate's indexes and cluster. plait has nothing to tune, but clients read them back."""

from typing import Any

from plait import checks
from plait.errors import InvalidInput, shown, unsupported

Json = dict[str, Any]

DISTANCES = ("cosine", "dot", "l2-squared", "manhattan", "hamming")
REPLICATION = {"factor": 1, "deletionStrategy": "TimeBasedResolution"}
SHARDING = {
    "virtualPerPhysical": 128,
    "desiredCount": 1,
    "actualCount": 1,
    "desiredVirtualCount": 128,
    "actualVirtualCount": 128,
    "key": "_id",
    "strategy": "hash",
    "function": "murmur3",
}
COMMON = {
    "distance": "cosine",
    "pq": {
        "enabled": False,
        "bitCompression": False,
        "segments": 0,
        "centroids": 256,
        "trainingLimit": 100_000,
        "encoder": {"type": "kmeans", "distribution": "log-normal"},
    },
    "bq": {"enabled": False},
    "sq": {"enabled": False, "trainingLimit": 100_000, "rescoreLimit": 20},
    "rq": {"enabled": False, "bits": 8, "rescoreLimit": 20},
    "multivector": {"enabled": False, "aggregation": "maxSim"},
}
FLAT = {**COMMON, "vectorCacheMaxObjects": 10**12}
HNSW = {
    **FLAT,
    "skip": False,
    "cleanupIntervalSeconds": 300,
    "maxConnections": 32,
    "efConstruction": 128,
    "ef": -1,
    "dynamicEfMin": 100,
    "dynamicEfMax": 500,
    "dynamicEfFactor": 8,
    "flatSearchCutoff": 40_000,
    "filterStrategy": "acorn",
}
INDEXES: dict[str, Json] = {
    "hnsw": HNSW,
    "flat": FLAT,
    "dynamic": {"distance": "cosine", "threshold": 10_000, "hnsw": HNSW, "flat": FLAT},
    "hfresh": {**COMMON, "maxPostingSizeKB": 48, "replicas": 4, "searchProbe": 64},
}


def with_defaults(given: Json, defaults: Json) -> Json:
    """A value of the wrong type is refused, as a client could not read it back."""
    filled = dict(given)
    for key, default in defaults.items():
        value: Any = given.get(key, default)
        if type(value) is not type(default) and not (type(default) is int and type(value) is float):
            raise InvalidInput(f"{key} must be of the type of {shown(default)}, not {shown(value)}")
        filled[key] = with_defaults(value, default) if isinstance(default, dict) else value
    return filled


def index_config(kind: str, given: Json) -> Json:
    config = with_defaults(given, INDEXES[checks.choice("vectorIndexType", kind, INDEXES)])
    checks.choice("distance", config["distance"], DISTANCES)
    if (config["hnsw"] if kind == "dynamic" else config)["multivector"]["enabled"]:
        raise unsupported("multi-vector (ColBERT) embeddings")
    return config
