import re
from pathlib import Path

from plait import limits


def test_the_manual_lists_every_limit_in_order():
    section = (Path(__file__).parents[1] / "docs/operations.md").read_text("utf-8").partition("## Limits")[2]
    listed = [int(figure.replace(",", "")) for figure in re.findall(r"\| ([\d,]+) \|$", section, re.MULTILINE)]
    assert listed == [value for name, value in vars(limits).items() if name.startswith("MAX_")]
