"""`plait.chunk`."""

import io
import os
from pathlib import Path

from plait import checks, models
from plait.analysis.cutting import Measure, estimate_tokens
from plait.errors import InvalidInput, shown
from plait.ingest.chunking import Chunker, Piece
from plait.ingest.formats import DOCUMENTS, format_of, reader_for
from plait.ingest.reading import Source
from plait.ingest.text_files import markdown_blocks

ESTIMATED_ROOM = 240  # a little under the default model's, as the estimate can be low
SMALLEST_SIZE = 16


def chunker_for(model: str | None) -> Chunker:
    if model is None:
        return Chunker(ESTIMATED_ROOM, estimate_tokens)
    return Chunker(models.room_for_documents(model), models.load(model).count)


def chunk(
    document: str | os.PathLike[str],
    *,
    size: int | None = None,
    embedder: str | None = "default",
    measure: Measure | None = None,
    title: str = "",
) -> list[Piece]:
    """Cut Markdown or plain text, or the file at a `Path`, into pieces that fit an embedder.

    `size` counts the embedder's tokens, an estimate of them if it is None, or else whatever `measure` counts.
    """
    if measure is not None:
        checks.function("measure", measure)
    model = None if measure or embedder is None else models.pinned(checks.text("embedder", embedder))
    fitting = chunker_for(model)
    size = fitting.size if size is None else checks.whole_number("size", size, SMALLEST_SIZE)
    if model and size > fitting.size:
        raise InvalidInput(f"the embedder reads {fitting.size} tokens; for larger pieces pass embedder=None")
    chunker, title = Chunker(size, measure or fitting.measure), checks.text("title", title)
    if not isinstance(document, os.PathLike):
        lines = io.StringIO(checks.text("document", document), newline="")
        return list(chunker.pieces(markdown_blocks(lines), title))
    path = Path(document)
    if format_of(path.name) not in DOCUMENTS:
        raise InvalidInput(f"{shown(path.name)} is not a document; chunk reads {', '.join(DOCUMENTS)}")
    try:
        return list(chunker.pieces(reader_for(path.name)(Source(path)), title or path.stem))
    except (InvalidInput, OSError) as error:
        raise InvalidInput(f"{path}: {getattr(error, 'strerror', None) or error}") from error
