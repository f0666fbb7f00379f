"""Weaviate's protobuf modules, from its client. They are generated, and untyped to us."""

import warnings
from typing import Any

import numpy as np

from plait.errors import InvalidInput

with warnings.catch_warnings():  # the import brings in the whole client, and what its libraries have to say
    warnings.simplefilter("ignore")
    import weaviate.proto.v1

pb: Any = weaviate.proto.v1
Message = Any

SINGLE, MULTI = pb.base_pb2.Vectors.VECTOR_TYPE_SINGLE_FP32, pb.base_pb2.Vectors.VECTOR_TYPE_MULTI_FP32


def optional(message: Message, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def unpacked(data: bytes, kind: str = "<f4") -> np.ndarray:
    if len(data) % np.dtype(kind).itemsize:
        raise InvalidInput(f"{len(data)} bytes are not a whole number of values")
    return np.frombuffer(data, kind)


def vector_in(message: Message) -> np.ndarray:
    """From a `Vectors`. A multi-vector starts with its width, and comes back as a matrix."""
    if message.type != MULTI:
        return unpacked(message.vector_bytes)
    width, values = int.from_bytes(message.vector_bytes[:2], "little"), unpacked(message.vector_bytes[2:])
    if not width or len(values) % width:
        raise InvalidInput("a list of vectors is cut short")
    return values.reshape(-1, width)
