"""A BEIR folder's corpus, as a collection apart from the user's own."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from plait import database
from plait.collection import Collection
from plait.embedding import embedder_name
from plait.errors import InvalidInput, shown
from plait.evaluation.datasets import Given, PathLike, corpus_of
from plait.evaluation.rows import blaming, objects_in
from plait.schema import FUNCTION, Text
from plait.values import Object

FIELDS = ("title", "text")


@contextmanager
def collection_for(
    dataset: Given, collection: Collection | None, keep: PathLike | None, embedder: Any
) -> Iterator[Collection]:
    """The one that was given, or else the dataset's corpus, in the database `keep` or in a temporary one."""
    if collection is not None:
        if not isinstance(collection, Collection):
            raise InvalidInput(f"expected a collection, not {shown(collection)}; give a second file as judgments=")
        if keep is not None or embedder != "default":
            raise InvalidInput(
                "keep and embedder are for indexing a corpus, and do not apply to an existing collection"
            )
        yield collection
        return
    if (corpus := corpus_of(dataset)) is None:
        raise InvalidInput("the dataset has no corpus.jsonl, so give the collection to search")
    if keep is not None and embedder_name(embedder) == FUNCTION:
        raise InvalidInput("keep needs a model with a name: it could not tell one function's vectors from another's")
    with ExitStack() as stack:
        db = stack.enter_context(database.open(stack.enter_context(TemporaryDirectory()) if keep is None else keep))
        made = db.create(_name(corpus, embedder), dict.fromkeys(FIELDS, Text()), embedder=embedder, exist_ok=True)
        if not len(made):  # an `add` is all or nothing, so one with any objects is whole
            with blaming(corpus):
                made.add(_documents(corpus))
        yield made


def _name(corpus: Path, embedder: Any) -> str:
    """It changes with the corpus or the model, so a kept collection is never stale."""
    with corpus.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(str(embedder_name(embedder)).encode())
    return f"{corpus.resolve().parent.name}-{digest.hexdigest()[:12]}"


def _documents(corpus: Path) -> Iterator[Object]:
    for place, fields in objects_in(corpus):
        if (key := fields.get("_id", fields.get("id"))) is None or not fields.keys() & set(FIELDS):
            raise InvalidInput(f'{place}: a document needs an "_id" or "id", and a "text" or "title"')
        yield {"id": key, **{name: fields[name] for name in FIELDS if name in fields}}
