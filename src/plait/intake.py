"""Turn what `add` and `edit` are given into checked, embedded batches of bounded size."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from plait import checks
from plait.embedding import Embedder, text_to_embed
from plait.errors import InvalidInput, shown, unknown
from plait.schema import Schema
from plait.storage.builder import BATCH_BYTES, BATCH_OBJECTS
from plait.storage.objects import Batch, Checker, Wanted, as_id, make_batch
from plait.storage.store import Stored
from plait.storage.writer import Edits
from plait.values import Object

EMBEDDED_AT_A_TIME = 256
MISSING = object()


class Edit(msgspec.Struct):
    """An object's new fields, and any vectors that are to be set, in the form that `add` takes."""

    data: Mapping[str, Any]
    vectors: Any = {}


Change = Callable[[str, Object | None], Mapping[str, Any] | Edit | None]


def _embedded(
    objects: list[Object], bodies: list[bytes], wanted: list[Wanted], checker: Checker, embedder: Embedder
) -> Batch:
    """A batch in which the embedders have made every vector that `wanted` does not speak of."""
    for name, space in checker.schema.vectors.items():
        if space.embedder is not None and (waiting := [at for at, own in enumerate(wanted) if name not in own]):
            texts = [text_to_embed(objects[at], checker.fields, space) for at in waiting]
            for at, vector in zip(waiting, embedder.embed_whole(checker.schema, name, texts), strict=True):
                wanted[at].update(checker.check_vectors(objects[at], {name: vector}))
    return make_batch(objects, bodies, wanted)


def _surplus(more: str, count: int, fewer: str) -> InvalidInput:
    return InvalidInput(f"there are more {more} than the {count:,} {fewer}")


def _is_matrix(vectors: Any) -> bool:
    return type(vectors) in (np.ndarray, np.memmap) and vectors.ndim == 2 and vectors.dtype.kind in "fiu"


def _in_groups(checked: Iterator[tuple[Object, bytes]], most: int) -> Iterator[tuple[list[Object], list[bytes]]]:
    while True:
        objects, bodies, size = list[Object](), list[bytes](), 0
        for data, body in islice(checked, most):
            objects.append(data)
            bodies.append(body)
            if (size := size + len(body)) >= BATCH_BYTES:
                break
        if not objects:
            return
        yield objects, bodies


def _with_matrix(objects: Iterator[Any], matrix: np.ndarray, checker: Checker) -> Iterator[Batch]:
    """Nothing needs embedding, and the vectors can be checked a batch at a time."""
    most = min(BATCH_OBJECTS, BATCH_BYTES // max(4 * matrix.shape[1], 1) + 1)
    for checked, bodies in _in_groups(map(checker.check, islice(objects, len(matrix))), most):
        rows = matrix[checker.count - len(checked) : checker.count]
        yield Batch(checked, bodies, checker.check_matrix(checked, rows))
    if checker.count < len(matrix):
        raise _surplus("vectors", checker.count, "objects")
    if next(objects, MISSING) is not MISSING:
        raise _surplus("objects", checker.count, "vectors")


def _with_each(objects: Iterable[Any], vectors: Iterator[Any], checker: Checker, embedder: Embedder) -> Iterator[Batch]:
    wanted: list[Wanted] = []

    def check(item: object) -> tuple[Object, bytes]:
        data, body = checker.check(item)
        if (vector := next(vectors, MISSING)) is MISSING:
            raise _surplus("objects", checker.count - 1, "vectors")
        wanted.append(checker.check_vectors(data, vector))
        return data, body

    for checked, bodies in _in_groups(map(check, objects), min(BATCH_OBJECTS, EMBEDDED_AT_A_TIME)):
        yield _embedded(checked, bodies, wanted, checker, embedder)
        wanted = []
    if next(vectors, MISSING) is not MISSING:
        raise _surplus("vectors", checker.count, "objects")


def _without_vectors(objects: Iterable[Any], checker: Checker, embedder: Embedder) -> Iterator[Batch]:
    spaces = [space for space in checker.schema.vectors.values() if space.embedder is not None]
    for checked, bodies in _in_groups(map(checker.check, objects), EMBEDDED_AT_A_TIME if spaces else BATCH_OBJECTS):
        yield _embedded(checked, bodies, [{} for _ in checked] if spaces else [], checker, embedder)
    for space in spaces if checker.count else ():
        # A misspelt name would otherwise leave every object without a vector, in silence.
        if space.embed and checker.fields.keys().isdisjoint(space.embed):
            raise InvalidInput(unknown("field to embed", space.embed[0], checker.fields))


def batches(
    objects: Iterable[Any], vectors: Iterable[Any] | None, checker: Checker, embedder: Embedder
) -> Iterator[Batch]:
    if not checks.is_several(objects):
        raise InvalidInput(f"add takes a list of dicts, as in add([{{...}}]), not {shown(objects)}")
    if not (vectors is None or checks.is_several(vectors)):
        raise InvalidInput(f"vectors must be a list or array with a vector for each object, not {shown(vectors)}")
    if isinstance(objects, Sized) and isinstance(vectors, Sized) and len(objects) != len(vectors):
        raise InvalidInput(f"there are {len(objects):,} objects but {len(vectors):,} vectors")
    if vectors is None:
        yield from _without_vectors(objects, checker, embedder)
    elif _is_matrix(vectors) and len(checker.schema.vectors) == 1:
        yield from _with_matrix(iter(objects), np.asarray(vectors), checker)
    else:
        yield from _with_each(objects, iter(vectors), checker, embedder)


def edits(schema: Schema, stored: Mapping[str, Stored], ids: list[str], change: Change, embedder: Embedder) -> Edits:
    """What `change` makes of the objects as they are now. A vector stays unless it is set, or its text changes."""
    checker, objects, bodies, wanted = Checker(schema), [], [], []
    for key in ids:
        _, old, kept = stored.get(key, (0, None, {}))
        before = {n: text_to_embed(old, schema.fields, s) for n, s in schema.vectors.items() if old and s.embedder}
        if (new := change(key, old)) is None:
            continue
        fields, vectors = (new.data, new.vectors) if isinstance(new, Edit) else (new, {})
        if not isinstance(fields, Mapping):
            raise InvalidInput(f"object {shown(key)}: its new fields must be a dict, not {shown(fields)}")
        if as_id(fields.get("id", key)) != key:
            raise InvalidInput(f"object {shown(key)}: an id cannot be changed; add the object anew and delete this one")
        data, body = checker.check({**fields, "id": key})
        objects.append(data)
        bodies.append(body)
        still_right = {
            name: kept.get(name)
            for name, space in schema.vectors.items()
            if space.embedder is None or before.get(name) == text_to_embed(data, checker.fields, space)
        }
        wanted.append(still_right | checker.check_vectors(data, vectors))
    rows = {key: found.row for key, found in stored.items()}
    return Edits(checker, _embedded(objects, bodies, wanted, checker, embedder), rows)


@contextmanager
def shown_progress(source: Iterator[Batch], objects: object, wanted: bool | None) -> Iterator[Iterator[Batch]]:
    """With a bar on standard error, once a second has passed. By default only a terminal gets one."""
    total = len(objects) if checks.is_several(objects) and isinstance(objects, Sized) else None
    if wanted is None:
        wanted = (total is None or total > EMBEDDED_AT_A_TIME) and bool(sys.stderr) and sys.stderr.isatty()
    if not checks.flag("progress", wanted):
        yield source
        return
    from tqdm import tqdm

    def counted() -> Iterator[Batch]:
        for batch in source:
            yield batch
            bar.update(len(batch.objects))

    with tqdm(total=total, desc="indexing", unit=" objects", delay=1, leave=False) as bar:
        yield counted()
