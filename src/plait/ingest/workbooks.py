"""Excel workbooks. One sheet at a time is held in memory."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

from plait.errors import InvalidInput, missing_extra
from plait.ingest.cells import Cell
from plait.ingest.reading import MAX_WORKBOOK, Source, require_small_archive
from plait.ingest.tables import Row, Sheet

try:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum
except ImportError:
    raise missing_extra("Reading xlsx", "files") from None


def read_workbook(source: Source) -> Iterator[Sheet]:
    require_small_archive(source.path, MAX_WORKBOOK)
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                if (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=False)).height:
                    yield Sheet(partial(_rows, sheet), about.name)
    except CalamineError as error:
        raise InvalidInput(f"it cannot be read as a workbook ({error})") from None


def _rows(sheet: Any) -> Iterator[Row]:
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        yield number, list(map(_cell, values))


def _cell(value: Any) -> Cell:
    if isinstance(value, float):  # Excel has no integers
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, int | date):
        return value
    return value.value if isinstance(value, CellError) else str(value).replace("\r\n", "\n").strip()
