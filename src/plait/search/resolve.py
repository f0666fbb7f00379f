"""Turn the texts and vectors that a request is near into checked vectors."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from plait.checks import query_text
from plait.embedding import Embedder
from plait.schema import Schema
from plait.search.request import Request, Target
from plait.storage.objects import as_vector


def resolved(request: Request, schema: Schema, has_vectors: bool, embedder: Embedder) -> Request:
    """With each target in a named space. A text that is blank, or that could have no effect, becomes None."""
    if (near := request.near) is None:
        return request
    alpha = schema.alpha if "alpha" in request.usual else request.alpha
    fusion = schema.fusion if "fusion" in request.usual else request.fusion
    weighs, targets = alpha > 0 or near.max_distance is not None, []
    idle = request.words is not None and not (weighs and has_vectors)
    for target in near.targets:
        if idle and isinstance(target.query, str):
            targets.append(Target(None, schema.space(target.space or next(iter(schema.vectors)))))
        else:
            space, text = schema.space(target.space), target.query if isinstance(target.query, str) else target.text
            targets.append(Target(_vector(target.query, schema, space, embedder), space, target.weight, text))
    kept = replace(near, targets=targets) if has_vectors or not near.optional else None
    return Request(request.page, request.words, kept, alpha, fusion)


def _vector(query: Any, schema: Schema, space: str, embedder: Embedder) -> np.ndarray | None:
    if isinstance(query, str) and (query := embedder.embed(schema, space, [query_text(query)])[0]) is None:
        return None
    return as_vector(query, schema.vectors[space].width, schema.vectors[space].distance)
