"""Word documents, by way of HTML."""

from collections.abc import Iterator

from plait.errors import InvalidInput, missing_extra
from plait.ingest.chunking import TITLE, Block
from plait.ingest.reading import MAX_MARKUP, Source, require_small_archive

try:
    import mammoth
    from selectolax.lexbor import LexborHTMLParser
except ImportError:
    raise missing_extra("Reading docx", "files") from None

from plait.ingest.html_files import html_blocks

STYLES = "p[style-name='Title'] => p.title:fresh\np[style-name^='toc '] => !"


def read_docx(source: Source) -> Iterator[Block]:
    require_small_archive(source.path, MAX_MARKUP, (".xml", ".rels"))
    with source.path.open("rb") as file:
        try:
            converted = mammoth.convert_to_html(
                file, style_map=STYLES, include_embedded_style_map=False, convert_image=lambda image: []
            )
        except Exception as error:  # mammoth lets through whatever its parsers raise
            raise InvalidInput(f"it cannot be read as a Word document ({error})") from None
    page = LexborHTMLParser(converted.value)
    if title := page.css_first("p.title"):
        yield Block("", TITLE, title.text())
    yield from html_blocks(page)
