"""Text to vectors, and rerankers. A model's libraries are imported only when it is loaded."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from msgspec.structs import replace

from plait.errors import InvalidInput, shown
from plait.models.names import DEFAULT_MODEL, HOSTED, TORCH, Name, Options, parse

if TYPE_CHECKING:
    from plait.models.files import ModelFiles

__all__ = [
    "DEFAULT_MODEL",
    "DEFAULT_RERANKER",
    "Embed",
    "Rerank",
    "as_function",
    "load",
    "load_reranker",
    "options_of",
    "pinned",
    "resolve",
    "room_for_documents",
]

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# These were trained with prefixes for queries and documents, which only their model cards mention.
UNDECLARED_PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)[^/\\]*$": ("query: ", "passage: "),
    r"\bnomic-embed-text[^/\\]*$": ("search_query: ", "search_document: "),
}

Embed = Callable[[list[str]], Any]
Rerank = Callable[[str, list[str]], Any]


class Model(Protocol):
    room: int  # the tokens of text that it reads at a time

    def count(self, text: str) -> int: ...

    def embed(self, texts: Sequence[str]) -> Any: ...


def resolve(name: str) -> str:
    """The name in full. Nothing is fetched."""
    return str(parse(name))


@lru_cache(256)
def options_of(name: str) -> Options:
    return parse(name).options


def pinned(name: str) -> str:
    """The name under which a collection remembers a model: with the revision, pooling and prefixes that it has now."""
    provider, model, options = parse(name)
    if model == DEFAULT_MODEL:
        return resolve(name)
    plain = model.partition("@")[0]
    query, document = next((own for kind, own in UNDECLARED_PREFIXES.items() if re.search(kind, plain)), (None, None))
    if provider not in HOSTED:
        files = _files(provider, model)
        model, (query, document) = files.name, files.prefixes() or (query, document)
        if files.network:
            options = replace(options, pooling=options.pooling or files.pooling())
    options = replace(
        options,
        query_prefix=query if options.query_prefix is None else options.query_prefix,
        document_prefix=document if options.document_prefix is None else options.document_prefix,
    )
    return str(Name(provider, model, options))


def _files(provider: str, model: str) -> ModelFiles:
    from plait.models.files import find_model

    return find_model(model, onnx=provider != TORCH)


def load(name: str) -> Model:
    """It embeds texts as they are given: the prefixes are for the caller to add."""
    return _load(parse(name))


@cache
def _load(name: Name) -> Model:
    if name.provider in HOSTED:
        from plait.models.hosted import HostedEmbedder

        return HostedEmbedder(name)
    if (files := _files(name.provider, name.model)).network:
        from plait.models.onnx import OnnxEmbedder

        return OnnxEmbedder(files, name.options)
    from plait.models.pytorch import TorchEmbedder

    return TorchEmbedder(files, name.options)


def room_for_documents(name: str) -> int:
    """The tokens that a model reads of a document, after its prefix."""
    model, prefix = load(name), options_of(name).document_prefix
    return max(model.room // 4, model.room - model.count(prefix)) if prefix else model.room


@cache
def load_reranker(name: str) -> Rerank:
    """A cross-encoder by its name on Hugging Face, or from a folder."""
    provider, model, options = parse(name)
    if provider in HOSTED or model == DEFAULT_MODEL:
        raise InvalidInput(f"rerank needs a cross-encoder, such as {DEFAULT_RERANKER}, not {shown(name)}")
    if (files := _files(provider, model)).network:
        from plait.models.onnx import OnnxReranker

        return OnnxReranker(files, options)
    from plait.models.pytorch import torch_reranker

    return torch_reranker(files, options)


def as_function(embedder: object) -> Embed | None:
    """What turns texts into vectors, in a function or in an object of the usual libraries."""
    if isinstance(embedder, str | bytes | type):
        return None
    methods: list[Any] = [*(getattr(embedder, name, None) for name in ("embed", "embed_documents", "encode")), embedder]
    return next(filter(callable, methods), None)
