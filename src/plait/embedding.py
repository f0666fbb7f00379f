"""Which text of an object is embedded, and by what."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from plait import checks, models
from plait.analysis.cutting import cut
from plait.errors import InvalidInput, ModelError, shown, unknown
from plait.schema import FUNCTION, UNSET, Field, Plain, Schema, Text, Vector, kind_of
from plait.storage.stacks import PiecedVector
from plait.values import Object, leaves

URL = re.compile(r"\b(?:[a-z][a-z0-9+]{1,9}://|www\.)[^\s<>\"')\]]*+", re.IGNORECASE)
PATH = re.compile(r"(?:~|\.\.?|[A-Za-z]:|\\)?[/\\](?:\S++|[^\n]+\.\w{1,5})|[^\s/\\]++[/\\]\S*\.[A-Za-z]\w{0,4}")
LONGEST_PATH = 4096


def _without_addresses(text: str) -> str:
    """They say little about meaning, and would use up the model's tokens."""
    if len(text) <= LONGEST_PATH and PATH.fullmatch(text):
        return ""
    return URL.sub("", text).strip() if "://" in text or "www." in text else text


def text_to_embed(data: Object, fields: Mapping[str, Field], space: Vector) -> str:
    """The chosen fields in the order given, or else all text fields in the object's own order, less paths and URLs."""
    names = space.embed if space.embed is not None else [name for name in data if isinstance(fields.get(name), Text)]
    labels = space.labels
    lines = [
        f"{labels[name]} {text}" if name in labels else text
        for name in names
        for leaf in leaves(data.get(name))
        if isinstance(leaf, str) and (text := leaf if space.embed is not None else _without_addresses(leaf))
    ]
    return "\n".join([space.heading, *lines] if space.heading else lines)


def embedder_name(embedder: object) -> str | None:
    """As it is stored. A model other than the default is fetched, for its settings."""
    if isinstance(embedder, str | os.PathLike):
        return models.pinned(os.fspath(embedder))
    if embedder is not None and models.as_function(embedder) is None:
        raise InvalidInput(f"embedder must be a model's name or folder, a function or None, not {shown(embedder)}")
    return None if embedder is None else FUNCTION


def stored_spaces(given: object, fields: Mapping[str, Field]) -> dict[str, Vector]:
    """Spaces as a user declares them, checked, with each embedder under the name that is stored."""
    if not isinstance(given, Mapping) or not all(isinstance(space, Vector) for space in given.values()):
        raise InvalidInput(f"vectors must be a dict from names to plait.Vector(...), not {shown(given)}")
    for name in [name for space in given.values() for name in (*(space.embed or ()), *space.labels) if fields]:
        if name not in fields:
            raise InvalidInput(unknown("field to embed", name, fields))
        if isinstance(fields[name], Plain) and fields[name] != UNSET:
            raise InvalidInput(f"field {name!r} holds {kind_of(fields[name])} values, which cannot be embedded")
    return {name: replace(space, embedder=embedder_name(space.embedder)) for name, space in given.items()}


def functions_in(given: Mapping[str, Vector]) -> dict[str, object]:
    """The embedders that cannot be stored, by space."""
    return {name: space.embedder for name, space in given.items() if models.as_function(space.embedder)}


def require_models(spaces: Mapping[str, Vector]) -> None:
    """A name that leads nowhere should not be stored."""
    for space in spaces.values():
        if space.embedder not in (None, FUNCTION, models.DEFAULT_MODEL):
            models.load(space.embedder)


def _is_zeros(vector: Any) -> bool:
    """False for whatever is not a vector, which is refused later beside its object's id."""
    try:
        values = np.asarray(vector, float)
    except TypeError, ValueError:
        return False
    return values.size > 1 and not values.any()


def _pooled(vectors: list[np.ndarray], sizes: list[int], keep_pieces: bool) -> np.ndarray | None:
    if len(vectors) <= 1:
        return vectors[0] if vectors else None
    mean = np.average(vectors, axis=0, weights=sizes)
    return PiecedVector.of([mean / np.linalg.norm(mean), *(vectors if keep_pieces else ())])


class Embedder:
    """One collection's embedders. Functions cannot be stored, so they are kept here."""

    def __init__(self, collection: str) -> None:
        self._collection = collection
        self._functions: dict[tuple[str, int], models.Embed] = {}  # by space and its generation

    def attach(self, schema: Schema, embedders: Mapping[Any, object]) -> None:
        for given_name, embedder in embedders.items():
            name = schema.space(given_name)
            if embedder_name(embedder) != (stored := schema.vectors[name].embedder):
                raise InvalidInput(
                    f"collection {self._collection!r} was made with the embedder {stored}; "
                    "vectors from another would not be comparable with its own"
                )
            self.keep(name, schema.vectors[name], models.as_function(embedder))

    def keep(self, name: str, space: Vector, function: models.Embed | None) -> None:
        if function is not None:
            self._functions[name, space.generation] = function

    def embed(self, schema: Schema, space: str, texts: list[str], as_documents: bool = False) -> list[Any]:
        """A vector for each query, or None where it is blank or the embedder finds no direction in it."""
        present = [at for at, text in enumerate(texts) if text and not text.isspace()]
        vectors: list[Any] = [None] * len(texts)
        if present:
            function, options = self.function(schema, space), models.options_of(schema.vectors[space].embedder)
            prefix = (options.document_prefix if as_documents else options.query_prefix) or ""
            returned = function([prefix + texts[at] for at in present])
            made = list(returned) if checks.is_several(returned) else []
            if len(made) != len(present):
                raise ModelError(
                    f"the embedder must return a vector for each of {len(present)} texts, not {shown(returned)}"
                )
            for at, vector in zip(present, made, strict=True):
                vectors[at] = None if schema.vectors[space].distance == "cosine" and _is_zeros(vector) else vector
        return vectors

    def embed_whole(self, schema: Schema, space: str, texts: list[str]) -> list[Any]:
        """As `embed`, for documents. One that is too long for a model is read in pieces. A function gets all of it."""
        settings = schema.vectors[space]
        if settings.embedder == FUNCTION or not any(map(str.strip, texts)):
            return self.embed(schema, space, texts)
        model, room = models.load(settings.embedder), models.room_for_documents(settings.embedder)
        pieces = [[text[start:end] for start, end in cut(text, room, model.count)] for text in texts]
        made = iter(self.embed(schema, space, [piece for own in pieces for piece in own], as_documents=True))
        return [_pooled([next(made) for _ in own], list(map(len, own)), settings.pieces) for own in pieces]

    def function(self, schema: Schema, space: str) -> models.Embed:
        if (function := self._functions.get((space, schema.vectors[space].generation))) is not None:
            return function
        embedder, subject = schema.vectors[space].embedder, f"collection {self._collection!r}"
        subject = f"vector {space!r} of {subject}" if space else subject
        if embedder is None:
            raise InvalidInput(f"{subject} has no embedder, so a search by meaning needs a vector")
        if embedder == FUNCTION:
            raise InvalidInput(
                f"{subject} embeds with a function, which cannot be stored; "
                f"open it with db.collection({self._collection!r}, embedder=...)"
            )
        return models.load(embedder).embed
