"""A suite's findings: Markdown for the reader, and the raw figures for JSON."""

import operator
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Relation = Literal["at least", "at most", "under"]

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Unavailable(Exception):
    """Something a suite needs is missing. The message says what, and how to get it."""


@dataclass
class Report:
    """Collects paragraphs, tables and targets in the order they are to be read."""

    blocks: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    targets: list[dict[str, Any]] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.blocks.append(text.strip())

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.blocks.append(_table(header, rows))

    def lead(self, name: str, ratio: float, wanted: float) -> None:
        """How many times as fast as a peer plait is. It goes in the chart too."""
        self.figures.setdefault("leads", {})[name] = ratio, wanted
        self.target(name, ratio, "at least", wanted, "x")

    def target(self, name: str, measured: float, relation: Relation, bound: float, unit: str = "") -> None:
        met = bool(RELATIONS[relation](measured, bound))
        self.targets.append(
            {"name": name, "measured": measured, "relation": relation, "bound": bound, "unit": unit, "met": met}
        )

    def markdown(self) -> str:
        rows = [
            (
                target["name"],
                "{relation} {bound:g}{unit}".format(**target),
                "{measured:.3g}{unit}".format(**target),
                "met" if target["met"] else "**missed**",
            )
            for target in self.targets
        ]
        verdicts = [_table(("Target", "Wanted", "Measured", "Verdict"), rows)] if rows else []
        return "\n\n".join(self.blocks + verdicts)


def progress(message: str) -> None:
    """Say what is happening, on standard error, which keeps standard output pure Markdown."""
    print(f"... {message}", file=sys.stderr, flush=True)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
