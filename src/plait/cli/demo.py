"""`plait demo`."""

import shlex
import time
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

import plait
from plait.cli.display import counted, note, one_line, show_table
from plait.cli.options import DEMO_COLLECTION, db_option, open_database

QUERIES = {
    "run another program and capture its output": "words and meaning agree",
    "biggest items in a list": 'meaning also finds the "n largest elements"',
    "RFC 4122": "an exact name, which takes keywords to find",
}
HITS_SHOWN = 5


@click.command()
@click.argument("query", nargs=-1)
@click.option("--no-embed", is_flag=True, help="Keyword search only, with no model to fetch.")
@db_option
@click.option("-c", "--collection", "name", default=DEMO_COLLECTION, show_default=True, metavar="NAME")
def demo(query: tuple[str, ...], no_embed: bool, db: Path, name: str) -> None:
    """Index Python's own documentation, and search it three ways, side by side."""
    from plait.ingest.python_docs import fill_demo

    def announce(count: int) -> None:
        note(f"indexing {counted(count, 'passage')} of Python's help topics and docstrings")

    with open_database(db) as database:
        collection, started = database.create(name, exist_ok=True), time.monotonic()
        if fill_demo(collection, not no_embed, announce):
            note(f"indexed in {time.monotonic() - started:.1f} s")
        modes: dict[str, Any] = {"keyword": collection.keyword}
        if not no_embed:
            modes |= {"vector": collection.nearest, "hybrid": collection.search}
        for text in [" ".join(query)] if query else QUERIES:
            columns = [map(_cell, method(text, limit=HITS_SHOWN)) for method in modes.values()]
            title = f'"{text}"' if query or no_embed else f'"{text}": {QUERIES[text]}'
            show_table(list(modes), list(zip_longest(*columns, fillvalue="")), title, equal=True)
    place = "" if db == Path("plait-data") else f" --db {shlex.quote(str(db))}"
    click.echo(f'Next: plait search "read a file line by line" --explain -c {shlex.quote(name)}{place}')


def _cell(hit: plait.Hit) -> Any:
    from rich.text import Text

    title, text = (one_line(hit.data.get(field, ""), 80) for field in ("title", "text"))
    return Text.assemble((f"{hit.score:.2f} ", "cyan"), (title, "bold"), "\n", (text, "dim"))
