"""A snapshot's settings, counts and sizes, as plain data."""

from typing import Any

import msgspec

from plait.schema import UNNAMED, Text, kind_of
from plait.storage.container import size_of
from plait.storage.snapshot import Snapshot


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """The vectors' settings at the top are those of the unnamed space, or else the first."""
    schema, segments = snapshot.schema, [live.segment for live in snapshot.segments]
    spaces = {
        name: {
            "vectors": snapshot.vector_counts[name],
            "vector_width": space.width,
            "embedder": space.embedder,
            "embed": space.embed,
            "distance": space.distance,
        }
        for name, space in schema.vectors.items()
    }
    fields = {
        name: {"type": kind_of(field), **(msgspec.structs.asdict(field) if isinstance(field, Text) else {})}
        for name, field in schema.fields.items()
    }
    return {
        "objects": snapshot.count,
        "fields": fields,
        **(spaces.get(UNNAMED) or next(iter(spaces.values()))),
        "has_unnamed_vector": UNNAMED in spaces,
        "named_vectors": {name: facts for name, facts in spaces.items() if name},
        "scoring": schema.scoring,
        "k1": schema.k1,
        "b": schema.b,
        "alpha": schema.alpha,
        "fusion": schema.fusion,
        "synonyms": len(schema.synonyms),
        "segments": len(segments),
        "deleted": sum(live.deleted_count for live in snapshot.segments),
        "keyword_index_bytes": sum(size_of(segment.index["keyword"]) for segment in segments),
        "vector_index_bytes": sum(size_of(segment.index["vector"]) for segment in segments),
        "filter_index_bytes": sum(size_of(segment.index["columns"]) for segment in segments),
        "vector_bytes": sum(data.matrix.nbytes for segment in segments for data in segment.vectors.values()),
    }
