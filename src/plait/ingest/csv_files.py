"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from plait.errors import InvalidInput
from plait.ingest.formats import format_of
from plait.ingest.reading import MAX_LINE, Source, lines_of, text_of
from plait.ingest.tables import ROWS_SAMPLED, Row, Sheet

DELIMITERS = "\t;,|"  # in a tie the earlier wins, as commas also occur in numbers and prose
DECLARATION = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n')  # Excel's


def read_csv(source: Source) -> Iterator[Sheet]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    with text_of(source) as text:
        sample = list(islice(lines_of(text), 4 * ROWS_SAMPLED))
    declared = DECLARATION.fullmatch(sample[0]) if sample else None
    usual = "\t" if format_of(source.path.name) == ".tsv" else ","
    delimiter = source.options.delimiter or (declared[1] if declared else _delimiter(sample, usual))

    def rows() -> Iterator[Row]:
        with text_of(source) as text:
            yield from islice(_rows(lines_of(text), delimiter), bool(declared), None)

    yield Sheet(rows, None, delimiter)


def _delimiter(sample: list[str], usual: str) -> str:
    """The one that gives most rows the same width. `csv.Sniffer` is misled by title rows and decimal commas."""

    def agreement(delimiter: str) -> int:
        widths = Counter[int]()
        with suppress(csv.Error):
            for cells in csv.reader(sample, delimiter=delimiter, skipinitialspace=True):
                widths[len(cells)] += any(cells)
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most if delimiter == usual or 3 * most > widths.total() > 0 else 0

    best = max(DELIMITERS, key=agreement)
    return best if agreement(best) else usual


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    while True:
        first = reader.line_num + 1
        try:
            yield first, [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            lost = f", so lines {first} to {reader.line_num} cannot be read" * (reader.line_num > first)
            yield first, InvalidInput(f"a quotation mark is out of place or never closed ({error}){lost}")
