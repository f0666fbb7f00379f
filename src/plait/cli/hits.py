"""Search results for the terminal."""

import os
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

import plait
from plait.cli.display import counted, inert, one_line
from plait.values import items_of

WIDEST, LINES_PER_FIELD, FIELDS_SHOWN, HEADINGS_SHOWN = 120, 3, 8, 2
MATCH, SOURCE = "bold yellow", "green"


def show_results(results: plait.Results, first_rank: int) -> None:
    console = Console(highlight=False)
    console.width = max(40, min(console.width, WIDEST))
    for rank, hit in enumerate(results, first_rank):
        name, source, fields = _parts(hit)
        console.print(Text.assemble(f"{rank:>2}. ", name, "  ", (f"{hit.score:.4f}", "dim")))
        if source:
            console.print(Text(f"    {source}", SOURCE), soft_wrap=True)  # whole, so that it can be clicked
        for field in list(fields)[:FIELDS_SHOWN]:
            label = "" if source and list(fields) == ["text"] else f"{one_line(field, 30)}: "
            value = _value(hit, field, (console.width - 12) * LINES_PER_FIELD)
            console.print(Padding.indent(Text.assemble((label, "dim"), value), 4))
        if len(fields) > FIELDS_SHOWN:
            console.print(Text(f"    and {counted(len(fields) - FIELDS_SHOWN, 'more field')}; --json shows all", "dim"))
        if hit.explanation:
            console.print(*(Text(f"    | {line}", "cyan") for line in inert(hit.explanation).splitlines()), sep="\n")
    if results.total is not None:
        console.print(Text(f"{results.total:,} in all", "bold"))
    for field, counts in (results.facets or {}).items():
        values = ", ".join(f"{one_line(value, 60)} ({count:,})" for value, count in counts.items())
        console.print(Text.assemble((f"{one_line(field, 30)}: ", "bold"), values or "none"))


def _parts(hit: plait.Hit) -> tuple[Text, str, dict[str, Any]]:
    """What to call it, the file that it came from if any, and the fields that are left, those with matches first."""
    filled = (name for name, value in hit.data.items() if name != "id" and value not in (None, "", []))
    fields = {name: hit.data[name] for name in filled}
    if len(fields) > FIELDS_SHOWN:
        fields = {name: fields[name] for name in hit.highlights or () if name in fields} | fields
    file = fields.get("file")
    if not (isinstance(file, str) and os.path.isabs(file)):
        return Text(one_line(hit.id, 200), "bold"), "", fields
    path = Path(fields.pop("file"))
    places = [f"{name} {fields.pop(name)}" for name in ("sheet", "page") if name in fields]
    source = ", ".join([str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path), *places])
    names = [_value(hit, name, 200) for name in ("title", "heading") if fields.pop(name, None)]
    if len(names) == 2:  # the title, and the innermost headings
        names[1:] = names[1].split(" > ")[-HEADINGS_SHOWN:]
    name = Text(" > ", "bold").join(names or [Text(one_line(path.name, 200))])
    return name, one_line(source, 1000), fields


def _value(hit: plait.Hit, field: str, longest: int) -> Text:
    snippet = (hit.highlights or {}).get(field)
    value = hit.data[field]
    if snippet is None:
        return Text(one_line(", ".join(map(str, value)) if isinstance(value, list) else value, longest))
    text = Text.assemble(*((_flowing(part), MATCH if marked else "") for part, marked in snippet.parts()))
    if snippet.item is None:
        return text
    # The items on either side share what room is left, so that the one that matched is always seen.
    items, room = items_of(value), max(1, (longest - len(text)) // 2)
    at = [number for number, _ in items].index(snippet.item)
    before, after = (one_line(", ".join(own for _, own in side), room) for side in (items[:at], items[at + 1 :]))
    return Text(", ").join(part for part in (Text(before), text, Text(after)) if part)


def _flowing(text: str) -> str:
    """On one line, with a space at either end kept."""
    return inert(" ".join(f"|{text}|".split())[1:-1])
