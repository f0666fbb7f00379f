"""Text for the terminal. Users' data goes through `inert`, so that it cannot steer the terminal."""

import re
from collections.abc import Sequence
from typing import Any

import click

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def one_line(value: object, longest: int) -> str:
    text = inert(" ".join(str(value)[: 4 * longest].split()))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def note(message: object) -> None:
    click.echo(inert(message), err=True)


def complain(error: object) -> None:
    note(f"plait: {error}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def size(count: float) -> str:
    unit = next(power for power in range(5) if count < 1000 ** (power + 1) or power == 4)
    return f"{count / 1000**unit:.{1 if unit else 0}f} {['B', 'kB', 'MB', 'GB', 'TB'][unit]}"


def show_json(value: object) -> None:
    from plait.ingest.json_files import json_line

    click.echo(json_line(value), nl=False)


def show_table(
    headings: Sequence[str], rows: Sequence[Sequence[Any]], title: str | None = None, equal: bool = False
) -> None:
    """The first column is on the left and the rest are figures, unless all are `equal` columns of text."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading = Text(inert(title), "bold") if title else None
    table = Table(title=heading, title_justify="left", box=box.SIMPLE_HEAD, expand=equal, pad_edge=False)
    for at, name in enumerate(headings):
        table.add_column(
            name, justify="left" if equal or not at else "right", ratio=1 if equal else None, no_wrap=equal
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(inert(cell)) for cell in row))
    Console().print(table)
