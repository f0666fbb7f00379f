"""The options that commands share, and the collection that they point to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

import plait
from plait.opening import is_sharded, open_any

RAY_ADDRESS = "PLAIT_RAY_ADDRESS"

DEFAULT_COLLECTION, DEMO_COLLECTION = "docs", "demo"


def _parse_where(context: click.Context, parameter: click.Parameter, text: str | None) -> plait.Filter | None:
    if text is None:
        return None
    from plait.filters.parse import parse_filter

    return parse_filter(text)


def collection_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """For the shell's completion."""
    with suppress(plait.Error), plait.open(context.params.get("db") or "plait-data", read_only=True) as db:
        return [name for name in db.names() if name.startswith(typed)]
    return []


db_option = click.option(
    "--db",
    type=click.Path(path_type=Path, readable=False),
    default="plait-data",
    envvar="PLAIT_DB",
    metavar="DIR",
    help="The database's folder.  [default: ./plait-data, or $PLAIT_DB]",
)
collection_option = click.option(
    "-c",
    "--collection",
    "name",
    metavar="NAME",
    shell_complete=collection_names,
    help="The collection.  [default: the only one, else docs]",
)
where_option = click.option(
    "--where", metavar="EXPR", callback=_parse_where, help="""A filter, such as 'year > 2020 and shop = "north"'."""
)


shards_option = click.option(
    "--shards", type=click.IntRange(1), metavar="N", help="Spread a new database over so many shards, on Ray."
)
ray_option = click.option(
    "--ray-address", envvar=RAY_ADDRESS, metavar="HOST:PORT", help="The Ray of its shards.  [default: start one here]"
)


def default_name(names: list[str]) -> str:
    return names[0] if len(names) == 1 else DEFAULT_COLLECTION


def name_to_fill(names: list[str]) -> str:
    """The user's files never join the demo unasked."""
    return default_name([name for name in names if name != DEMO_COLLECTION])


def open_database(path: Path, read_only: bool = False) -> plait.Database:
    """For a command that has no --ray-address."""
    return open_any(path, address=os.environ.get(RAY_ADDRESS), read_only=read_only)


def open_existing(path: Path, read_only: bool = False) -> plait.Database:
    """Only `index` and `demo` create a database: elsewhere a wrong path is a mistake."""
    if is_sharded(path):
        return open_database(path, read_only)
    try:
        plait.open(path, read_only=True).close()
    except plait.NotFound as error:
        raise plait.NotFound(f"{error}; make one with `plait index` or `plait demo`, or pass --db") from None
    return plait.open(path, read_only=read_only)


@contextmanager
def existing_collection(path: Path, name: str | None) -> Iterator[plait.Collection]:
    with open_existing(path) as db:
        names = db.names()
        if name is None and default_name(names) not in names:
            raise plait.NotFound(f"choose a collection with -c: {', '.join(names)}" if names else f"{path} is empty")
        yield db[default_name(names) if name is None else name]
