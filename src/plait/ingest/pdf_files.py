"""The text of a PDF, a page at a time, under the headings of its bookmarks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from plait.errors import InvalidInput, missing_extra
from plait.ingest.chunking import TITLE, Block
from plait.ingest.reading import MAX_PDF, Source, require_within

try:
    import pypdfium2
except ImportError:
    raise missing_extra("Reading PDF", "files") from None

BROKEN_WORD = re.compile("[\x02\ufffe]")  # PDFium's marks for a hyphen at the end of a line
DOT_LEADER = re.compile(r"(?: ?\.){5,}")
PLACEHOLDER_TITLE = re.compile(r"untitled|microsoft \w+ - .*|.*\.\w{3,4}", re.IGNORECASE)


def read_pdf(source: Source) -> Iterator[Block]:
    require_within(source.path.stat().st_size, MAX_PDF)
    try:
        with source.path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
            if not PLACEHOLDER_TITLE.fullmatch(title := pdf.get_metadata_value("Title")):
                yield Block("", TITLE, title)
            bookmarks, blank = _bookmarks(pdf), []
            for index in range(len(pdf)):
                with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
                    text = BROKEN_WORD.sub("", characters.get_text_range()).replace("\r\n", "\n")
                if not text.strip():
                    blank.append(index + 1)
                yield from _under_headings(DOT_LEADER.sub(" ", text) + "\n\n", bookmarks[index], index + 1)
            if len(blank) == len(pdf):
                raise InvalidInput("it has no text; if it is a scan, run OCR on it first")
            if blank:
                source.remark(f"no text on {len(blank):,} of its pages, the first being page {blank[0]}")
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        raise InvalidInput(f"it cannot be read as a PDF ({str(error).rstrip('.')})") from None


def _bookmarks(pdf: Any) -> defaultdict[int, list[tuple[int, str]]]:
    by_page = defaultdict(list)
    for bookmark in pdf.get_toc():
        if target := bookmark.get_dest():
            by_page[target.get_index()].append((bookmark.level + 2, bookmark.get_title()))  # none is the title
    return by_page


def _under_headings(text: str, headings: list[tuple[int, str]], page: int) -> Iterator[Block]:
    """A heading that is not found among the page's lines starts where the last one ended."""
    at = 0
    for level, label in headings:
        words = r"\s+".join(map(re.escape, label.split()))
        found = re.compile(rf"^[\d. ]*{words} *$", re.IGNORECASE | re.MULTILINE).search(text, at)
        start, end = found.span() if found else (at, at)
        yield Block(text[at:start], page=page)
        yield Block(text[start:end], level, label, page)
        at = end
    yield Block(text[at:], page=page)
