"""Embed a collection's objects again, with another model or the same."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from plait import models
from plait.embedding import Embedder, embedder_name, require_models, text_to_embed
from plait.errors import InvalidInput, shown
from plait.schema import Schema, Vector
from plait.storage.objects import Checker
from plait.storage.rewriting import rewrite_space
from plait.storage.stacks import Vectors
from plait.storage.store import Store
from plait.values import Object

Advance = Callable[[int], object]  # is told how many more objects are done


def require_remakable(space: Vector, data: Object, text: str) -> None:
    """Of an object that has a vector there, and this text to embed."""
    if not (space.embedder and text.strip()):
        raise InvalidInput(
            f"the vector of object {shown(data['id'])} was brought, and could not be made again; "
            "to replace such vectors pass discard=True, or --discard on the command line"
        )


def reembed(
    store: Store, own: Embedder, given: object, using: str | None, discard: bool, advance: Advance, generation: int
) -> None:
    """`generation` is a new random number, the same for every shard."""
    schema = store.state().schema
    old = schema.vectors[name := schema.space(using)]
    if given is None and old.embedder is None:
        raise InvalidInput(f"collection {store.tables.name!r} has no embedder, so name one")
    stored = old.embedder if given is None else embedder_name(given)
    new = replace(old, embedder=stored, width=None, generation=generation)
    require_models({name: new})
    function = own.function(schema, name) if given is None else models.as_function(given)
    own.keep(name, new, function)  # under the new generation, so other threads take it up exactly at the commit

    def remake(schema: Schema, objects: list[Object], vectors: list[Vectors]) -> list[np.ndarray | None]:
        texts = [text_to_embed(data, schema.fields, new) for data in objects]
        for data, text, held in zip(objects, texts, vectors, strict=True):
            if name in held and not discard:
                require_remakable(old, data, text)
        checker, made = Checker(schema), own.embed_whole(schema, name, texts)
        advance(len(objects))
        return [checker.check_vectors(data, {name: vector})[name] for data, vector in zip(objects, made, strict=True)]

    rewrite_space(store, name, old, new, remake)
