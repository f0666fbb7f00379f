"""Models that run on PyTorch, through the `sentence-transformers` extra."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from plait.errors import ModelError, missing_extra
from plait.models.files import ModelFiles
from plait.models.names import TORCH, Options


def _loaded(kind: str, files: ModelFiles) -> Any:
    repository, _, revision = (files.name, "", "") if Path(files.name).is_absolute() else files.name.partition("@")
    try:
        import sentence_transformers
    except ImportError:
        raise ModelError(str(missing_extra(f"running {repository} without an ONNX file", TORCH))) from None
    try:
        # The name may come from someone else's database, so a model's own code is never run.
        return getattr(sentence_transformers, kind)(repository, revision=revision or None, trust_remote_code=False)
    except Exception as error:  # it raises the errors of several libraries
        raise ModelError(f"cannot load the model {repository}: {error}") from error


class TorchEmbedder:
    def __init__(self, files: ModelFiles, options: Options) -> None:
        if options.pooling:
            raise ModelError(f"pooling can be set for an ONNX model only, and {files.name} has no ONNX file")
        self._model, self._name = _loaded("SentenceTransformer", files), files.name
        self._model.max_seq_length = options.max_tokens or self._model.max_seq_length
        self.room: int = self._model.max_seq_length - self._model.tokenizer.num_special_tokens_to_add()
        self._turn = threading.Lock()  # each call changes the tokenizer's settings

    def count(self, text: str) -> int:
        """Its tokens, or anything above `room` if it has more than that."""
        with self._turn:
            return len(self._model.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def embed(self, texts: Sequence[str]) -> Any:
        try:
            with self._turn:  # the texts have their prefix already, so the model's own prompt is turned off
                return self._model.encode(list(texts), prompt="", normalize_embeddings=True, show_progress_bar=False)
        except (RuntimeError, IndexError, ValueError) as error:
            raise ModelError(f"the model {self._name} failed: {error}") from error


def torch_reranker(files: ModelFiles, options: Options) -> Callable[[str, list[str]], Any]:
    model, turn = _loaded("CrossEncoder", files), threading.Lock()
    if options.max_tokens:
        model.max_seq_length = options.max_tokens

    def logits(query: str, texts: list[str]) -> Any:
        with turn:
            return model.predict([(query, text) for text in texts], activation_fn=lambda x: x, show_progress_bar=False)

    return logits
