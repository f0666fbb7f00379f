"""Find a model's files in a folder, or fetch them from Hugging Face once, and read its settings."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from plait.errors import ModelError
from plait.models.names import DEFAULT_MODEL, Pooling

NETWORKS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
TOKENIZER, WEIGHTS, ARCHITECTURE = "tokenizer.json", "model.safetensors", "config.json"
LENGTH, POOLING, PROMPTS = "sentence_bert_config.json", "1_Pooling/config.json", "config_sentence_transformers.json"
MODULES = "modules.json"
SETTINGS = (LENGTH, POOLING, PROMPTS, MODULES)
POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "cls": "cls",
    "max": "max",
    "lasttoken": "last",
    "mean_tokens": "mean",
    "cls_token": "cls",
    "max_tokens": "max",
}


class _Settings(msgspec.Struct):
    """What plait reads from the settings files of sentence-transformers."""

    max_seq_length: int | None = None
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None


class _Module(msgspec.Struct):
    type: str = ""


class ModelFiles(NamedTuple):
    name: str  # a folder, or a repository with its revision
    folder: Path
    network: Path | None  # None if the model has to run on PyTorch

    def max_tokens(self) -> int | None:
        return self._read(LENGTH, _Settings, _Settings()).max_seq_length

    def prefixes(self) -> tuple[str | None, str | None] | None:
        """For queries and for documents, if the model declares either."""
        settings = self._read(PROMPTS, _Settings, _Settings())
        prompts, usual = settings.prompts, settings.prompts.get(settings.default_prompt_name or "") or None
        query = prompts.get("query") or usual
        document = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or usual
        return (query, document) if query or document else None

    def pooling(self) -> Pooling:
        # Older releases of sentence-transformers write a flag for each mode, and newer ones its name.
        settings = self._read(POOLING, dict[str, object], {})
        flags = [key.removeprefix("pooling_mode_") for key in settings if "_mode_" in key and settings[key]]
        if (mode := str(settings.get("pooling_mode") or " and ".join(flags) or "mean")) not in POOLINGS:
            raise ModelError(f"plait cannot pool by {mode}; use sentence-transformers:{self.name}")
        return POOLINGS[mode]

    def has_layers_after_pooling(self) -> bool:
        return any(module.type.endswith("Dense") for module in self._read(MODULES, list[_Module], []))

    def _read[T](self, file: str, shape: type[T], absent: T) -> T:
        path = self.folder / file
        try:
            return msgspec.json.decode(path.read_bytes(), type=shape)
        except FileNotFoundError, NotADirectoryError:
            return absent
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise ModelError(f"cannot read {path}: {error}") from None


def find_model(name: str, onnx: bool = True) -> ModelFiles:
    """`name` is a folder, or `owner/model[@revision][:network file]`."""
    if Path(name).is_absolute():
        return _in_folder(name, Path(name), NETWORKS if onnx else ())
    place, _, network = name.partition(":")
    repository, _, revision = place.partition("@")
    networks = () if not onnx else (network,) if network else NETWORKS[:2]
    folder = _fetched(repository, revision or None, networks)
    files = _in_folder(f"{repository}@{folder.name}" + f":{network}" * bool(network), folder, networks)
    if network and not files.network:
        raise ModelError(f"the model {repository} has no ONNX file {network}")
    return files


def _fetched(repository: str, revision: str | None, networks: tuple[str, ...]) -> Path:
    """The folder of one revision, which is named after it. PyTorch's weights are left to sentence-transformers."""
    import huggingface_hub as hub

    def cached(file: str) -> Path | None:
        found = hub.try_to_load_from_cache(repository, file, revision=revision)
        return Path(found) if isinstance(found, str) else None

    def snapshot(files: list[str], offline: bool) -> Path:
        return Path(
            hub.snapshot_download(repository, revision=revision, allow_patterns=files, local_files_only=offline)
        )

    try:
        if not (tokenizer := cached(TOKENIZER)):
            logging.getLogger("plait").warning("plait: fetching the model %s; this happens once", repository)
        elif network := next(filter(cached, networks or (WEIGHTS,)), None):
            if DEFAULT_MODEL.startswith(f"{repository}@{revision}:"):  # it has no other files, and the check takes time
                return tokenizer.parent
            # An interrupted download, or another library's, can lack the settings, and the vectors would be wrong.
            with suppress(FileNotFoundError):
                return snapshot([*SETTINGS, f"{network}_data"], offline=True)
        graphs = [network + part for network in networks for part in ("", "_data")]
        return snapshot([TOKENIZER, ARCHITECTURE, *SETTINGS, *graphs], offline=False)
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        reason = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise ModelError(
            f"the model {repository} is not cached, and could not be fetched from Hugging Face ({reason}).\n"
            "Connect once to fetch it, or pass a folder with an ONNX model in place of its name. Keyword search needs "
            "no model: use embedder=None, or --no-embed and --mode keyword on the command line."
        ) from error


def _in_folder(name: str, folder: Path, networks: tuple[str, ...]) -> ModelFiles:
    network = next((folder / file for file in networks if (folder / file).is_file()), None)
    if not (folder / (TOKENIZER if network else ARCHITECTURE)).is_file():
        raise ModelError(f"{folder} must hold {TOKENIZER} and {' or '.join(NETWORKS[:2])}, or a PyTorch model")
    return ModelFiles(name, folder, network)
