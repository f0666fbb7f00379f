"""Decide a column's type from all of its cells."""

from collections.abc import Sequence
from typing import Any

from plait.errors import InvalidInput, shown
from plait.ingest.cells import KINDS, MISSING, READINGS, UNITS, Cell, as_text
from plait.ingest.reading import Source

SETTLED_BY = {"number": "--decimal point or --decimal comma", "datetime": "--dates dmy or --dates mdy"}
ALWAYS_TEXT = ("id", "title", "heading", "text")  # as they are in the pieces of documents
PATIENCE = 20  # cells that no reading fits, after which a column is plainly text


class Column:
    def __init__(self, name: str) -> None:
        self.name = name
        self.reading: str | None = None  # None is text
        self.is_void = False  # its cells all say "no value", and its field holds no text
        self._possible = list(READINGS)
        self._filled = self._misfits = 0
        self._units: set[str] = set()
        self._doubt: tuple[int, Cell] | None = None  # the first cell that two readings take differently
        self._misfit: tuple[int, Cell] | None = None

    @property
    def kind(self) -> str | None:
        return KINDS[self.reading] if self.reading else "text" if self._filled or self.name in ALWAYS_TEXT else None

    def see(self, line: int, cell: Cell) -> None:
        if self._misfits > PATIENCE or _is_missing(cell):
            return
        self._filled += 1
        values = {}
        for reading in self._possible:
            try:
                values[reading] = READINGS[reading](cell)
            except ValueError:
                continue
        if not values:
            self._misfits += 1
            self._misfit = self._misfit or (line, cell)
            return
        self._possible = list(values)
        if not self._doubt and len(set(values.values())) > 1:
            self._doubt = line, cell
        if isinstance(cell, str) and KINDS[self._possible[0]] == "number" and not cell.isdigit():
            self._units.update(unit for unit in UNITS if unit in cell)

    def proven(self) -> str | None:
        """The one reading that fits every cell."""
        return self._possible[0] if len(self._possible) == 1 and not self._misfits else None

    def decide(self, source: Source, others: Sequence[Column], unit: str, delimiter: str | None) -> None:
        """`unit` is what places are counted in, and `delimiter` hints at how numbers are written."""
        if self._misfit:
            line, cell = self._misfit
            if self._misfits <= min(PATIENCE, self._filled / 3) and "link" not in self._possible:
                source.remark(f"column {self.name!r} is kept as text, because {unit} {line} holds {shown(cell)}")
        elif len(self._units) > 1:
            source.remark(f"column {self.name!r} is kept as text, because it mixes {' and '.join(sorted(self._units))}")
        elif self._filled:
            if self._units:
                source.remark(f"column {self.name!r} is stored as numbers, without its {min(self._units)}")
            self.reading = self._possible[0]
            if self._doubt and len(self._possible) > 1:
                self.reading = self._settled(source, others, unit, delimiter, *self._doubt)

    def _settled(
        self, source: Source, others: Sequence[Column], unit: str, delimiter: str | None, line: int, cell: Cell
    ) -> str:
        chosen = {source.options.decimal, source.options.dates}
        for evidence in (chosen, {column.proven() for column in others}):
            if len(fitting := [reading for reading in self._possible if reading in evidence]) == 1:
                return fitting[0]
        # Where the decimal mark is a comma, spreadsheets put semicolons between cells.
        if "point" in self._possible and (delimiter == "," or (delimiter != ";" and "," not in str(cell))):
            return "point"
        one, other = (as_text(READINGS[reading](cell)) for reading in self._possible)
        raise InvalidInput(
            f"{unit} {line}: {shown(cell)} in column {self.name!r} could be {one} or {other}; "
            f"pass {SETTLED_BY[KINDS[self._possible[0]]]}"
        )

    def value(self, cell: Cell) -> Any:
        if self.reading is None and not self.is_void:
            return as_text(cell)
        return None if self.reading is None or _is_missing(cell) else READINGS[self.reading](cell)


def _is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING
