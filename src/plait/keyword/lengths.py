"""The number of terms that each document has in a field.

Documents are numbered by length, so neighbours mostly have the same. A group that does keeps it once, which
lets all of a large segment's lengths stay in the processor's cache.
"""

from typing import Any

import numpy as np

from plait.native.jit import inner
from plait.native.memory import Bytes, Int32s, Struct, as_int32s, padded

GROUP_SHIFT = 6
GROUP = 1 << GROUP_SHIFT


class FieldLengths(Struct):
    number: int  # in the collection
    groups: Int32s  # where each one's lengths start, above a mask for a document's place among them
    lengths: Bytes
    size: int  # bytes in one length
    mask: int
    ascending: bool
    base: float  # the length norm under which this field's peaks were measured
    slope: float


def pack_lengths(lengths: np.ndarray) -> dict[str, Any]:
    table = np.concatenate([lengths, np.repeat(lengths[-1], -len(lengths) % GROUP)]).reshape(-1, GROUP)
    sizes = np.where((table == table[:, :1]).all(axis=1), 1, GROUP)
    kept = table[np.arange(GROUP) < sizes[:, None]]
    return {
        "groups": ((sizes.cumsum() - sizes) << GROUP_SHIFT | sizes - 1).astype(np.int32),
        "lengths": padded(kept.astype(np.min_scalar_type(kept.max())), 3),
        "ascending": bool((lengths[1:] >= lengths[:-1]).all()),
    }


def field_lengths(stored: dict[str, Any], number: int = 0) -> FieldLengths:
    size = stored["lengths"].itemsize
    return FieldLengths(**stored, number=number, size=size, mask=256**size - 1)


def lengths_of(stored: dict[str, Any], docs: np.ndarray) -> np.ndarray:
    groups = stored["groups"][docs >> GROUP_SHIFT]
    return stored["lengths"][(groups >> GROUP_SHIFT) + (docs & groups & GROUP - 1)]  # type: ignore[no-any-return]


@inner
def length_of(field: FieldLengths, doc: int) -> int:
    group = field.groups[doc >> GROUP_SHIFT]
    return as_int32s(field.lengths + ((group >> GROUP_SHIFT) + (doc & group & GROUP - 1)) * field.size)[0] & field.mask
