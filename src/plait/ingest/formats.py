"""Which files can be read, and with what. A reader's library is loaded only when a file needs it."""

import os
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from plait.ingest.reading import Source

RECORDS = {  # readers of `Record`s
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json_files.read_json"),
    ".parquet": "parquet.read_parquet",
}
TABLES = {  # of `Sheet`s
    **dict.fromkeys((".csv", ".tsv"), "csv_files.read_csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbooks.read_workbook"),
}
DOCUMENTS = {  # of `Block`s
    **dict.fromkeys((".txt", ".text", ".rst"), "text_files.read_text"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "text_files.read_markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html_files.read_html"),
    ".pdf": "pdf_files.read_pdf",
    ".docx": "word_files.read_docx",
}
READERS = RECORDS | TABLES | DOCUMENTS
PACKABLE = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".md")


def format_of(name: str) -> str | None:
    """The suffix that chooses a file's reader."""
    stem, suffix = os.path.splitext(name.lower())
    if suffix == ".gz":
        return inner if (inner := os.path.splitext(stem)[1]) in PACKABLE else None
    return suffix if suffix in READERS else None


def reader_for(name: str) -> Callable[[Source], Iterator[Any]]:
    """A file with no suffix, such as a pipe, is JSON."""
    module, function = READERS[format_of(name) or ".json"].split(".")
    return getattr(import_module(f"plait.ingest.{module}"), function)  # type: ignore[no-any-return]
