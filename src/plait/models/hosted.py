"""Embedders behind an OpenAI-compatible endpoint, or Ollama's."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from plait.analysis.cutting import estimate_tokens
from plait.errors import ModelError
from plait.models.endpoints import TooLong, endpoint_of
from plait.models.names import OLLAMA, OPENAI, Name

# OpenAI takes 2,048 texts and 300,000 tokens in a request, and no token is shorter than a byte.
BATCH_TEXTS, BATCH_BYTES = {OPENAI: 2048, OLLAMA: 64}, 300_000
PIECE_TOKENS = {OPENAI: 1024, OLLAMA: 512}  # well within the usual models' limits, as tokens are only estimated
SHORTEST_HALVED = 64  # characters; if less than this is called too long, length is not the trouble


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item] = []  # OpenAI's
    embeddings: list[list[float]] = []  # Ollama's


class HostedEmbedder:
    def __init__(self, name: Name) -> None:
        self._provider, self._model, self._options = name
        self.room = self._options.max_tokens or PIECE_TOKENS[self._provider]

    def count(self, text: str) -> int:
        return estimate_tokens(text)

    def embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [vector for batch in self._batches(texts) for vector in self._in_parts_if_refused(batch)]

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch, size, most = list[str](), 0, self._options.batch_size or BATCH_TEXTS[self._provider]
        for text in texts:
            if batch and (len(batch) == most or size + len(text.encode()) > BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(text)
            size += len(text.encode())
        if batch:
            yield batch

    def _in_parts_if_refused(self, texts: list[str]) -> list[np.ndarray]:
        """Only the endpoint knows its limits. A text that exceeds them gets the mean of its halves."""
        try:
            return self._request(texts)
        except TooLong:
            if len(texts) == 1 and len(texts[0]) < SHORTEST_HALVED:
                raise
        if middle := len(texts) // 2:
            return self._in_parts_if_refused(texts[:middle]) + self._in_parts_if_refused(texts[middle:])
        (text,), middle = texts, len(texts[0]) // 2
        middle = max(text.rfind(" ", middle // 2, middle), 0) or middle
        prefixes = filter(None, (self._options.document_prefix, self._options.query_prefix))
        prefix = next((own for own in prefixes if text.startswith(own) and len(own) < middle // 2), "")
        mean = np.mean(self._in_parts_if_refused([text[:middle], prefix + text[middle:]]), axis=0)
        return [mean / (np.linalg.norm(mean) or 1)]

    def _request(self, texts: list[str]) -> list[np.ndarray]:
        body: dict[str, Any] = {"model": self._model, "input": texts}
        body |= {"dimensions": self._options.dimensions} if self._options.dimensions else {}
        endpoint = endpoint_of(self._provider)
        if self._provider == OLLAMA:  # by default it would drop the end of a long text in silence
            answer = endpoint.post("/api/embed", body | {"truncate": False})
        else:
            answer = endpoint.post("/embeddings", body | {"encoding_format": "float"})
        try:
            reply = msgspec.json.decode(answer, type=_Reply)
        except msgspec.DecodeError as error:
            raise ModelError(f"{endpoint.url} did not answer with embeddings: {error}") from None
        vectors = reply.embeddings or [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1:
            raise ModelError(f"{endpoint.url} did not answer with a vector of one width for each of {len(texts)} texts")
        return list(np.array(vectors))
