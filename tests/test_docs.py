"""The documentation's programs run, and it leaves out nothing public."""

import re
from pathlib import Path

import pytest

import plait
from plait.cli import commands
from plait.search.request import PageOptions

ROOT = Path(__file__).resolve().parents[1]
NEEDS_A_SERVER = "weaviate.md"


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def programs():
    """A block that imports plait is a whole program. Any other is a fragment, or a server's client."""
    return [
        pytest.param(block, id=f"{path.name}-{number}")
        for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for number, block in enumerate(re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text("utf-8")), 1)
        if path.name != NEEDS_A_SERVER and re.search(r"(?m)^(import|from) plait\b", block)
    ]


@pytest.mark.parametrize("program", programs())
def test_programs_run_and_their_assertions_hold(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(program, names)
    assert names.keys() > {"__name__", "__builtins__"}


def test_every_command_is_described():
    assert [name for name in commands.commands if not re.search(rf"`plait {name}[ `]", page("command-line.md"))] == []


@pytest.mark.parametrize(("owner", "variable"), [(plait.Database, "db"), (plait.Collection, "c")])
def test_every_method_is_described(owner, variable):
    public = [name for name in vars(owner) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"`{variable}\.{name}\b", page("library.md"))] == []


def test_every_option_of_a_page_is_described():
    assert [name for name in PageOptions.__annotations__ if f"`{name}`" not in page("library.md")] == []
