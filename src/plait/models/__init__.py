"""Text to vectors."""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from plait.errors import InvalidInput, shown

if TYPE_CHECKING:
    from plait.models.onnx import OnnxEmbedder

# A collection stores this in full, so that neither a new default nor a new upload changes its vectors.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9:onnx/model_quantized.onnx"
ALIASES = ("default", "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2")

Embed = Callable[[list[str]], Any]


def resolve(name: str) -> str:
    """The name under which a collection remembers a model."""
    if name in ALIASES:
        return DEFAULT_MODEL
    if not name or "\0" in name:
        raise InvalidInput(f"embedder must be a model's name or folder, not {shown(name)}")
    folder = os.path.expanduser(name)
    return os.path.realpath(folder) if name.startswith((".", "~")) or os.path.isdir(folder) else name


def load(name: str) -> "OnnxEmbedder":
    """A model by its name on Hugging Face, or from a folder."""
    return _load(resolve(name))


@cache
def _load(name: str) -> "OnnxEmbedder":
    from plait.models.files import find_model
    from plait.models.onnx import OnnxEmbedder

    return OnnxEmbedder(find_model(name))


def as_function(embedder: object) -> Embed | None:
    """What turns texts into vectors, in a function or in an object of the usual libraries."""
    if isinstance(embedder, str | bytes | type):
        return None
    methods: list[Any] = [*(getattr(embedder, name, None) for name in ("embed", "embed_documents", "encode")), embedder]
    return next(filter(callable, methods), None)
