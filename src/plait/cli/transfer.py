"""`plait index` and `plait export`."""

import sys
import time
from pathlib import Path

import click

import plait
from plait.cli.display import complain, counted, note
from plait.cli.options import (
    DEMO_COLLECTION,
    collection_option,
    db_option,
    default_name,
    existing_collection,
    where_option,
)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path)
@click.option("--no-embed", is_flag=True, help="Make no vectors: keyword search only, and no model to fetch.")
@click.option("--vector-field", metavar="NAME", help="Take each object's vector from this field.")
@db_option
@collection_option
def index(paths: tuple[Path, ...], no_embed: bool, vector_field: str | None, db: Path, name: str | None) -> None:
    """Add the objects in JSON, JSON Lines or Parquet files, or in folders of them.

    Each file is stored whole or not at all. An object replaces any that has its "id".
    """
    from plait.ingest.formats import find_files
    from plait.ingest.importing import import_file

    files = list(dict.fromkeys(file for path in paths for file in find_files(path)))
    started, ids, failures = time.monotonic(), list[str](), 0
    with plait.open(db) as database:
        if name is None:
            name = default_name([other for other in database.names() if other != DEMO_COLLECTION])
        for file in files:
            try:
                ids += import_file(database, name, file, not no_embed, vector_field)
            except plait.InvalidInput as error:
                complain(f"{error}. Nothing from this file was stored.")
                failures += 1
        if ids:
            collection, seconds = database[name], time.monotonic() - started
            note(f"indexed {counted(len(ids), 'object')} in {seconds:.1f} s; {name!r} holds {len(collection):,}")
            if repeats := len(ids) - len(set(ids)):
                note(f"{counted(repeats, 'object')} had the id of an earlier one, and replaced it")
            if not (no_embed or any(v.embedder or v.width for v in collection.schema.vectors.values())):
                note(f"{name!r} was made without an embedder, so it has no vectors; use -c for a new collection")
        elif not failures:
            raise plait.NotFound(f"no objects in {', '.join(map(str, paths))}")
    sys.exit(failures > 0)


@click.command()
@click.argument("file", type=Path, default="-")
@where_option
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@db_option
@collection_option
def export(file: Path, where: "plait.Filter | None", force: bool, db: Path, name: str | None) -> None:
    """Write objects and vectors to a .jsonl, .jsonl.gz or .parquet file, or to standard output.

    `plait index` reads the file back whole, with the collection's settings.
    """
    from plait.ingest.exporting import export_file, export_lines

    to_output = str(file) == "-"
    if not to_output and file.exists() and not force:
        raise plait.InvalidInput(f"{file} exists already; pass --force to replace it")
    with existing_collection(db, name) as collection:
        count = (
            export_lines(collection, sys.stdout.buffer, where) if to_output else export_file(collection, file, where)
        )
    note(f"exported {counted(count, 'object')}")
