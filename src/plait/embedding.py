"""Which text of an object is embedded, and by what."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plait import checks, models
from plait.errors import InvalidInput, ModelError, shown
from plait.schema import FUNCTION, Field, Schema, Text
from plait.values import Object, leaves


def text_to_embed(data: Object, fields: Mapping[str, Field], embed: tuple[str, ...] | None) -> str:
    """The chosen fields in the order given, or else all text fields in the object's own order."""
    names = embed if embed is not None else [name for name in data if isinstance(fields.get(name), Text)]
    return "\n".join(leaf for name in names for leaf in leaves(data.get(name)) if isinstance(leaf, str) and leaf)


def _is_zeros(vector: Any) -> bool:
    """False for whatever is not a vector, which is refused later beside its object's id."""
    try:
        values = np.asarray(vector, float)
    except (TypeError, ValueError):
        return False
    return values.size > 1 and not values.any()


class Embedder:
    def __init__(self, collection: str) -> None:
        self._collection = collection
        self.function: models.Embed | None = None

    def embed(self, schema: Schema, texts: list[str]) -> list[Any]:
        """A vector for each text, or None where it is blank or the embedder finds no direction in it."""
        present = [at for at, text in enumerate(texts) if text and not text.isspace()]
        vectors: list[Any] = [None] * len(texts)
        if present:
            returned = self._function(schema)([texts[at] for at in present])
            made = list(returned) if checks.is_several(returned) else []
            if len(made) != len(present):
                raise ModelError(
                    f"the embedder must return a vector for each of {len(present)} texts, not {shown(returned)}"
                )
            for at, vector in zip(present, made, strict=True):
                vectors[at] = None if schema.distance == "cosine" and _is_zeros(vector) else vector
        return vectors

    def _function(self, schema: Schema) -> models.Embed:
        if self.function:
            return self.function
        if schema.embedder is None:
            raise InvalidInput(
                f"collection {self._collection!r} has no embedder, so a search by meaning needs a vector"
            )
        if schema.embedder == FUNCTION:
            raise InvalidInput(
                f"collection {self._collection!r} embeds with a function, which cannot be stored; "
                f"open it with db.collection({self._collection!r}, embedder=...)"
            )
        return models.load(schema.embedder).embed
