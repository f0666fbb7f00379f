"""Text to vectors."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    return str(folder.resolve()) if name and (folder := Path(name).expanduser()).is_dir() else name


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
    methods: Sequence[Any] = [getattr(embedder, name, None) for name in ("embed", "embed_documents", "encode")]
    usable = not isinstance(embedder, str | bytes | type)
    return next((method for method in [*methods, embedder] if callable(method)), None) if usable else None
