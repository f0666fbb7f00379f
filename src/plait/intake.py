"""Turn what `add` is given into checked, embedded batches of bounded size."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

from plait import checks
from plait.embedding import Embedder, text_to_embed
from plait.errors import InvalidInput, shown, unknown
from plait.schema import Schema
from plait.storage.builder import BATCH_BYTES, BATCH_OBJECTS
from plait.storage.objects import Batch, Checker, make_batch
from plait.values import Object

EMBEDDED_AT_A_TIME = 256
MISSING = object()


def batches(
    objects: Iterable[Any], vectors: Iterable[Any] | None, schema: Schema, checker: Checker, embedder: Embedder
) -> Iterator[Batch]:
    if not checks.is_several(objects):
        raise InvalidInput(f"add takes a list of dicts, as in add([{{...}}]), not {shown(objects)}")
    if not (vectors is None or checks.is_several(vectors)):
        raise InvalidInput(f"vectors must be a list or array with a vector for each object, not {shown(vectors)}")
    if isinstance(objects, Sized) and isinstance(vectors, Sized) and len(objects) != len(vectors):
        raise InvalidInput(f"there are {len(objects):,} objects but {len(vectors):,} vectors")
    given = None if vectors is None else iter(vectors)
    embeds = given is None and schema.embedder is not None
    most = EMBEDDED_AT_A_TIME if embeds else BATCH_OBJECTS

    def batch(checked: list[Object], bodies: list[bytes], brought: list[Any]) -> Batch:
        if embeds:
            made = embedder.embed(schema, [text_to_embed(data, checker.fields, schema.embed) for data in checked])
            brought = list(map(checker.check_vector, checked, made))
        return make_batch(checked, bodies, brought)

    checked, bodies, brought, size = list[Object](), list[bytes](), list[Any](), 0
    for item in objects:
        data, body = checker.check(item)
        checked.append(data)
        bodies.append(body)
        size += len(body)
        if given is not None:
            if (vector := next(given, MISSING)) is MISSING:
                raise InvalidInput(f"there are more objects than the {checker.count - 1:,} vectors")
            brought.append(checker.check_vector(data, vector))
            size += 4 * (checker.width or 0)
        if len(checked) == most or size >= BATCH_BYTES:
            yield batch(checked, bodies, brought)
            checked, bodies, brought, size = [], [], [], 0
    if given is not None and next(given, MISSING) is not MISSING:
        raise InvalidInput(f"there are more vectors than the {checker.count:,} objects")
    if checked:
        yield batch(checked, bodies, brought)
    # A misspelt name would otherwise leave every object without a vector, in silence.
    if embeds and checker.count and schema.embed and checker.fields.keys().isdisjoint(schema.embed):
        raise InvalidInput(unknown("field to embed", schema.embed[0], checker.fields))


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
