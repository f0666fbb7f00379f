"""A sentence embedder on ONNX Runtime."""

import mmap
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import tokenizers

from plait.errors import ModelError
from plait.models.files import ModelFiles

BATCH_TOKENS = 512  # on a CPU larger batches are no faster, as they fall out of its cache
CHARACTERS_PER_TOKEN = 64  # text beyond this many for each token that the model reads is not even tokenized


class OnnxEmbedder:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each core beats all cores on one batch
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(files.max_tokens)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.network, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise ModelError(f"cannot load the model in {files.tokenizer.parent}: {error}") from error
        self._overhead = len(self._tokenizer.encode("").ids)
        self.room = files.max_tokens - self._overhead - 1  # so that `count` can tell a text that was cut short
        self._inputs = {node.name for node in self._session.get_inputs()}
        # Dynamic quantisation scales a whole batch together, so a text's vector would depend on its neighbours.
        with files.network.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
            self._batch_tokens = 0 if graph.find(b"DynamicQuantize") >= 0 else BATCH_TOKENS

    def count(self, text: str) -> int:
        """Its tokens, or anything above `room` if it has more than that."""
        if len(text) > CHARACTERS_PER_TOKEN * self.room:
            return self.room + 1
        return len(self._tokenizer.encode(text).ids) - self._overhead

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text, from as much of its beginning as the model reads."""
        longest = CHARACTERS_PER_TOKEN * self._files.max_tokens
        tokens = [self._tokenizer.encode(text[:longest]).ids for text in texts]
        order = sorted(range(len(tokens)), key=lambda at: -len(tokens[at]))
        batches = list(self._batches([tokens[at] for at in order]))
        if len(batches) <= 1:
            parts = list(map(self._run, batches))
        else:
            with ThreadPoolExecutor(_cores()) as pool:
                parts = list(pool.map(self._run, batches))
        return np.concatenate(parts)[np.argsort(order)] if parts else np.empty((0, 0), np.float32)

    def _batches(self, longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
        at = 0
        while at < len(longest_first):
            size = max(1, self._batch_tokens // max(1, len(longest_first[at])))
            yield longest_first[at : at + size]
            at += size

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        ids, mask = np.zeros((2, len(batch), len(batch[0])), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        try:
            states = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        except Exception as error:
            raise ModelError(f"the model in {self._files.tokenizer.parent} failed: {error}") from error
        if states.ndim == 3:  # one for each token
            first = self._files.first_token_pooling
            states = states[:, 0] if first else np.einsum("btw,bt->bw", states, mask.astype(states.dtype))
        return (states / np.linalg.norm(states, axis=1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
