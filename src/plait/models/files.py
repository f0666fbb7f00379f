"""Find a model's files in a folder, or fetch them from Hugging Face once."""

import logging
from pathlib import Path
from typing import NamedTuple

import msgspec

from plait.errors import ModelError

NETWORKS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
DEFAULT_MAX_TOKENS = 256


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path
    max_tokens: int = DEFAULT_MAX_TOKENS
    first_token_pooling: bool = False


class _Settings(msgspec.Struct):
    """What plait reads from the settings files of sentence-transformers."""

    max_seq_length: int | None = None
    pooling_mode_cls_token: bool = False


def find_model(name: str) -> ModelFiles:
    """`name` is a folder, or `owner/model[@revision][:network file]`."""
    if Path(name).is_absolute():
        return _in_folder(Path(name), NETWORKS)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    place, _, network = name.partition(":")
    repository, _, revision = place.partition("@")
    networks = (network,) if network else NETWORKS[:2]
    try:
        cached = {
            f: try_to_load_from_cache(repository, f, revision=revision or None) for f in ("tokenizer.json", *networks)
        }
        found = [path for path in cached.values() if isinstance(path, str)]
        if len(found) > 1 and isinstance(cached["tokenizer.json"], str):
            return _in_folder(Path(cached["tokenizer.json"]).parent, networks)
        logging.getLogger("plait").warning("plait: fetching the embedding model %s; this happens once", repository)
        wanted = ["tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json", *networks]
        return _in_folder(
            Path(snapshot_download(repository, revision=revision or None, allow_patterns=wanted)), networks
        )
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        reason = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise ModelError(
            f"the embedding model {repository} is not cached, and could not be fetched from Hugging Face ({reason}).\n"
            "Connect once to fetch it, or pass a folder with an ONNX model as embedder=. Keyword search needs no "
            "model: use embedder=None, or --no-embed and --mode keyword on the command line."
        ) from error


def _in_folder(folder: Path, networks: tuple[str, ...]) -> ModelFiles:
    network = next((folder / name for name in networks if (folder / name).is_file()), None)
    if network is None or not (folder / "tokenizer.json").is_file():
        raise ModelError(f"{folder} must hold tokenizer.json and {' or '.join(networks[:2])}")
    max_tokens = _settings(folder / "sentence_bert_config.json").max_seq_length or DEFAULT_MAX_TOKENS
    first_token = _settings(folder / "1_Pooling/config.json").pooling_mode_cls_token
    return ModelFiles(network, folder / "tokenizer.json", max_tokens, first_token)


def _settings(path: Path) -> _Settings:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Settings) if path.is_file() else _Settings()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(f"cannot read {path}: {error}") from None
