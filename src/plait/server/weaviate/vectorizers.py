"""What Weaviate's text2vec modules stand for. A request can only choose among the models that the operator named."""

from collections.abc import Iterable

from plait import models
from plait.errors import InvalidInput, shown, unsupported
from plait.models.endpoints import URL_VARIABLES, is_endpoint
from plait.models.names import OLLAMA, OPENAI, model, parse
from plait.server.settings import Embedders
from plait.server.weaviate.tuning import Json

LOCAL_VECTORIZERS = ("text2vec-transformers", "text2vec-contextionary")
PROVIDERS = {"text2vec-openai": OPENAI, "text2vec-ollama": OLLAMA}
URL_OPTIONS = ("baseURL", "apiEndpoint")
MODEL_OPTIONS = ("model", "modelVersion", "dimensions")
TEXT_OPTIONS = ("vectorizeClassName", "vectorizePropertyName", "skip", "properties")
ONLY_VALUES = {"poolingStrategy": "masked_mean", "type": "text", "isAzure": False, "endpoint": "/v1/embeddings"}
URL_HEADERS = frozenset(
    ("x-openai-baseurl", "x-ollama-baseurl", "x-azure-deployment-id", "x-azure-resource-name"),
)


def check_options(module: str, options: Json) -> None:
    """A refusal does not repeat the value, which could be a URL with a password."""
    if module not in (*LOCAL_VECTORIZERS, *PROVIDERS):
        raise unsupported(f"the vectorizer {shown(module)}; use {LOCAL_VECTORIZERS[0]}, or none and bring vectors")
    free = (*TEXT_OPTIONS, *MODEL_OPTIONS, *URL_OPTIONS) if module in PROVIDERS else TEXT_OPTIONS
    for name, value in options.items():
        if name not in free and (name, value) not in ONLY_VALUES.items():
            raise unsupported(f"this {shown(name)} in {module}: the server's operator chooses the model")


def offered(embedders: Embedders) -> list[str]:
    providers = {parse(name).provider for name in embedders.hosted}
    return [*(LOCAL_VECTORIZERS if embedders.local else ()), *(m for m in PROVIDERS if PROVIDERS[m] in providers)]


def embedder_for(module: str, options: Json, embedders: Embedders) -> str:
    """The name that a new class's collection stores."""
    if module in LOCAL_VECTORIZERS:
        if embedders.local is None:
            raise unsupported(f"{module} on a server that was started with --embedder none")
        return models.pinned(embedders.local)
    provider, wanted = PROVIDERS[module], options.get("model")
    if wanted == "ada" and options.get("modelVersion", "002") == "002":  # Weaviate's older spelling
        wanted = "text-embedding-ada-002"
    allowed = [name for name in map(parse, embedders.hosted) if name.provider == provider]
    chosen = next((name for name in allowed if wanted is None or _untagged(wanted) == _untagged(name.model)), None)
    if chosen is None:
        subject = module if wanted is None else f"the model {shown(wanted)} of {module}"
        raise InvalidInput(f"{subject} is not allowed here; the operator can pass --allow-embedder {provider}:MODEL")
    for option in URL_OPTIONS:
        if option in options and not is_endpoint(provider, options[option]):
            raise unsupported(f"another {option} in {module}: the server's operator sets {URL_VARIABLES[provider]}")
    # Weaviate adds no prefixes, so only those that the operator wrote apply.
    return model(str(chosen), **{name: options[name] for name in options.keys() & {"dimensions"}})


def _untagged(name: object) -> str:
    return str(name).removesuffix(":latest")


def refuse_other_urls(headers: Iterable[tuple[str, object]]) -> None:
    """With these headers, a request makes Weaviate call a URL of its own choice."""
    for name, value in headers:
        if name in URL_HEADERS and not is_endpoint(OLLAMA if "ollama" in name else OPENAI, value):
            raise unsupported(f"the header {name}: the server's operator chooses the endpoint")
