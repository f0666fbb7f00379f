"""`plait index`, `plait remove`, `plait embed` and `plait export`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import plait
from plait.cli.display import complain, counted, note
from plait.cli.options import (
    collection_option,
    db_option,
    existing_collection,
    name_to_fill,
    open_existing,
    ray_option,
    shards_option,
    where_option,
)
from plait.opening import open_any

if TYPE_CHECKING:
    from plait.ingest.indexing import Message, Summary

SUFFIXES_NAMED = 8


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--no-embed", is_flag=True, help="Make no vectors: keyword search only, and no model to fetch.")
@click.option("--embedder", metavar="NAME", help="The model for a new collection.  [default: all-MiniLM-L6-v2]")
@click.option("--language", metavar="NAME", help="The stemmer for a new collection.  [default: english]")
@click.option("--vector-field", metavar="NAME", help="Take the vectors of JSON or Parquet objects from this field.")
@click.option("--encoding", metavar="NAME", help="Such as cp1251.  [default: UTF-8, UTF-16 or Windows-1252]")
@click.option("--delimiter", metavar="CHAR", help="What separates the cells of a CSV file, or 'tab'.")
@click.option("--header-row", metavar="N", type=click.IntRange(1), help="The line or row that names the columns.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, where 1.234 is unclear.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="Day or month first, where 01/02/2024 is unclear.")
@shards_option
@ray_option
@db_option
@collection_option
def index(paths: tuple[Path, ...], no_embed: bool, db: Path, name: str | None, **options: Any) -> None:
    """Index files and folders: text, Markdown, HTML, PDF, docx, CSV, xlsx, JSON and Parquet.

    Run it again to index what has changed and remove what has gone. Hidden and git-ignored files are left out.
    """
    from plait.ingest.indexing import index_files

    for path in paths:
        _require_present(path, db, name)
    if options["delimiter"] in ("tab", "\\t"):
        options["delimiter"] = "\t"
    started = time.monotonic()
    with open_any(db, options.pop("shards"), options.pop("ray_address")) as database:
        name = name_to_fill(database.names()) if name is None else name
        summary = index_files(database, paths, name, embed=not no_embed, on_message=_show_message, **options)
        if (collection := database.find(name)) is not None:
            note(f"{_in_words(summary)} in {time.monotonic() - started:.1f} s; {name!r} holds {len(collection):,}")
            if summary.repeated_ids:
                note(f"{counted(summary.repeated_ids, 'object')} had the id of an earlier one, and replaced it")
            if not (no_embed or any(v.embedder or v.width for v in collection.schema.vectors.values())):
                note(f"{name!r} was made without an embedder, so it has no vectors; `plait embed default` makes them")
        elif not summary.faults:
            raise plait.NotFound(f"no objects in {', '.join(map(str, paths))}")
    sys.exit(bool(summary.faults))


def _require_present(path: Path, db: Path, name: str | None) -> None:
    """Without making a database."""
    from plait.ingest.indexing import require_present
    from plait.ingest.walking import require_readable

    try:
        require_readable(path)
    except plait.NotFound as missing:
        try:
            database = open_existing(db, read_only=True)
        except plait.Error:
            raise missing from None
        with database:
            require_present(database, path, name_to_fill(database.names()) if name is None else name)


def _show_message(message: Message) -> None:
    from tqdm import tqdm

    path = Path(message.file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    with tqdm.external_write_mode(sys.stderr):
        (complain if message.is_fault else note)(f"{shown}: {message.text}")


def _in_words(summary: Summary) -> str:
    states = ("new", "changed", "unchanged", "removed", "skipped")
    files = ", ".join(f"{getattr(summary, state):,} {state}" for state in states)
    suffixes = [f"{count:,} {suffix or 'with no suffix'}" for suffix, count in summary.skipped_suffixes.items()]
    if suffixes:
        files += f" ({', '.join(suffixes[:SUFFIXES_NAMED])}{', and others' * (len(suffixes) > SUFFIXES_NAMED)})"
    removed = f" and removed {summary.objects_removed:,}" * bool(summary.objects_removed)
    return f"files: {files}; indexed {counted(summary.objects_written, 'object')}{removed}"


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))  # as a Path, "" would be "."
@db_option
@collection_option
def remove(paths: tuple[str, ...], db: Path, name: str | None) -> None:
    """Remove what was indexed from files and folders.

    They need not exist any longer. The files themselves are not touched.
    """
    from plait.ingest.indexing import remove_files

    with open_existing(db) as database:
        name = name_to_fill(database.names()) if name is None else name
        summary = remove_files(database, paths, name)
        removed = f"{counted(summary.objects_removed, 'object')} of {counted(summary.removed, 'file')}"
        note(f"removed {removed}; {name!r} holds {len(database[name]):,}")


@click.command()
@click.argument("embedder", metavar="[MODEL]", required=False)
@click.option("--using", metavar="NAME", help="Which of several named vectors.")
@click.option("--discard", is_flag=True, help="Also replace vectors that were brought, and cannot be made again.")
@db_option
@collection_option
def embed(embedder: str | None, db: Path, name: str | None, **options: Any) -> None:
    """Embed a collection again, with another model or else its own.

    Searches and writes go on meanwhile. If it fails or is interrupted, the collection stays as it was.
    """
    started = time.monotonic()
    with existing_collection(db, name) as collection:
        collection.reembed(embedder, **options)
        note(f"embedded {counted(len(collection), 'object')} in {time.monotonic() - started:.1f} s")


@click.command()
@click.argument("file", type=Path, default="-")
@where_option
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@db_option
@collection_option
def export(file: Path, where: plait.Filter | None, force: bool, db: Path, name: str | None) -> None:
    """Write objects and vectors to a .jsonl, .jsonl.gz or .parquet file, or to standard output.

    `plait index` reads the file back whole, with the collection's settings.
    """
    from plait.ingest.exporting import export_file, export_lines
    from plait.storage.connections import exists

    to_output = str(file) == "-"
    if not to_output and exists(file) and not force:
        raise plait.InvalidInput(f"{file} exists already; pass --force to replace it")
    with existing_collection(db, name) as collection:
        count = (
            export_lines(collection, sys.stdout.buffer, where) if to_output else export_file(collection, file, where)
        )
    note(f"exported {counted(count, 'object')}")
