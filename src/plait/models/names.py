"""A model's name, which also carries its options: `[provider:]model[?option=value&...]`.

Being one string, it can be stored, exported, compared and typed on a command line. It never holds a URL or a key.
"""

import os
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlencode

import msgspec

from plait import checks
from plait.errors import InvalidInput, shown, unknown

TORCH, OPENAI, OLLAMA = "sentence-transformers", "openai", "ollama"
HOSTED = (OPENAI, OLLAMA)
# A collection stores this in full, so that neither a new default nor a new upload changes its vectors.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9:onnx/model_quantized.onnx"
ALIASES = ("default", "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2")

Pooling = Literal["mean", "cls", "max", "last"]


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    """None leaves an option to the model."""

    pooling: Pooling | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    max_tokens: Annotated[int, msgspec.Meta(ge=16, le=2**20)] | None = None
    dimensions: Annotated[int, msgspec.Meta(ge=1)] | None = None
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=2048)] | None = None


class Name(NamedTuple):
    provider: str  # "" for a local model, which runs on ONNX Runtime if it can
    model: str
    options: Options

    def __str__(self) -> str:
        options = urlencode(msgspec.to_builtins(self.options), safe=":")
        return f"{self.provider}:" * bool(self.provider) + self.model + f"?{options}" * bool(options)


def parse(name: str) -> Name:
    if "://" in name:  # not shown, as a URL may hold a password
        raise InvalidInput("a model's name cannot be a URL; use openai:MODEL, with the URL in OPENAI_BASE_URL")
    model, _, query = name.rpartition("?")
    if "=" not in query or not model:
        model, query = name, ""
    provider, colon, rest = model.partition(":")
    provider, model = (provider, rest) if colon and provider in (TORCH, *HOSTED) else ("", model)
    if not model or "\0" in model:
        raise InvalidInput(f"an embedder or reranker must be a model's name or folder, not {shown(name)}")
    if not provider and model in ALIASES:
        model = DEFAULT_MODEL
    elif provider not in HOSTED and (model.startswith((".", "~")) or os.path.isdir(model)):
        model = os.path.realpath(os.path.expanduser(model))
    return Name(provider, model, _options_in(provider, query))


@lru_cache(256)  # every search by text looks its model up
def _options_in(provider: str, query: str) -> Options:
    return _options(provider, dict(parse_qsl(query, keep_blank_values=True)))


def model(name: str | os.PathLike[str], **options: Any) -> str:
    """The name of a model with options, such as `query_prefix="query: "`, to pass as `embedder`."""
    parsed = parse(checks.text("a model's name", os.fspath(name) if isinstance(name, os.PathLike) else name))
    return str(parsed._replace(options=_options(parsed.provider, msgspec.to_builtins(parsed.options) | options)))


def _options(provider: str, given: dict[str, Any]) -> Options:
    own = ("dimensions", "batch_size") if provider in HOSTED else () if provider else ("pooling",)
    known = ("query_prefix", "document_prefix", "max_tokens", *own)
    for option in given.keys() - known:
        raise InvalidInput(unknown("option of this model", option, known))
    try:
        return msgspec.convert(given, Options, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"a model's option is not valid: {error}") from None
