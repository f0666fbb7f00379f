"""Excel workbooks. One sheet at a time is held in memory."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

from plait.errors import InvalidInput, missing_extra
from plait.ingest.cells import Cell
from plait.ingest.reading import MAX_SHEET_CELLS, MAX_WORKBOOK, Source, require_small_archive
from plait.ingest.tables import Row, Sheet

try:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum
except ImportError:
    raise missing_extra("Reading xlsx", "files") from None

DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
SHEET_PREAMBLE = 4096  # bytes


def read_workbook(source: Source) -> Iterator[Sheet]:
    require_small_archive(source.path, MAX_WORKBOOK)
    try:
        _require_small_sheets(source)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                if (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=False)).height:
                    yield Sheet(partial(_rows, sheet), about.name)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"it cannot be read as a workbook ({error})") from None


def _require_small_sheets(source: Source) -> None:
    """One stray cell in a far corner makes a small file fill the memory."""
    with zipfile.ZipFile(source.path) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                found = DIMENSION.search(part.read(SHEET_PREAMBLE))
            if found:
                columns = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(found[1])))
                if columns * int(found[2]) > MAX_SHEET_CELLS:
                    corner = (found[1] + found[2]).decode()
                    raise InvalidInput(f"a sheet reaches to {corner}, and the limit is {MAX_SHEET_CELLS:,} cells")


def _rows(sheet: Any) -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        yield number, list(map(_cell, values))


def _cell(value: Any) -> Cell:
    if isinstance(value, float):  # Excel has no integers
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, int | date):
        return value
    return value.value if isinstance(value, CellError) else str(value).replace("\r\n", "\n").strip()
