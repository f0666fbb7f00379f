"""Plain text and Markdown, as blocks that keep every character of the source."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING

from plait.ingest.chunking import LONGEST_RUN, TITLE, Block
from plait.ingest.reading import Source, lines_of, text_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

UNDERLINED = re.compile(
    r"(?P<over>(?:[=*#~^-]{3,}+\n)?)(?P<label>.+)\n(?P<under>(?P<mark>[=*#~^\"+-])(?P=mark){2,}+) *\n"
)
FRONT_MATTER = re.compile(r"---\s*?\n(?=[\w-]+:).*?\n---\s*?\n", re.DOTALL)
FRONT_TITLE = re.compile(r"^title: *[\"']?(.*?)[\"']?\r?$", re.MULTILINE)
FRONT_LINES = 200
WINDOW = 2**17  # characters of Markdown that are parsed at a time
LONGEST_BLOCK = 8 * WINDOW


def read_text(source: Source) -> Iterator[Block]:
    with text_of(source) as text:
        yield from _paged(_text_blocks(lines_of(text)))


def read_markdown(source: Source) -> Iterator[Block]:
    with text_of(source) as text:
        yield from markdown_blocks(lines_of(text))


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    held, length = list[str](), 0
    for line in lines:
        if held and (length > LONGEST_RUN or (held[-1].isspace() and not line.isspace())):
            yield "".join(held)
            held, length = [], 0
        held.append(line)
        length += len(line)
    yield "".join(held)


def _text_blocks(lines: Iterable[str]) -> Iterator[Block]:
    """An underlined line is a heading. As in reStructuredText, each new style of line is a level deeper."""
    levels: dict[tuple[str, bool], int] = {}
    for paragraph in _paragraphs(lines):
        found = UNDERLINED.match(paragraph)
        if found and 2 * len(found["under"]) >= len(found["label"]):
            level = levels.setdefault((found["mark"], bool(found["over"])), len(levels) + 1)
            yield Block(found[0], level, found["label"])
            paragraph = paragraph[found.end() :]
        yield Block(paragraph)


def _paged(blocks: Iterable[Block]) -> Iterator[Block]:
    """A form feed starts a page. The first is known to be a page only if it ends soon enough to be held back."""
    blocks, first, length = iter(blocks), list[Block](), 0
    while length < LONGEST_RUN and (block := next(blocks, None)):
        first.append(block)
        length += len(block.text)
    if not any("\f" in block.text for block in first):
        yield from chain(first, blocks)
        return
    page = 1
    for block in chain(first, blocks):
        if block.level:
            yield block._replace(page=(page := page + block.text.count("\f")))
            continue
        for part in re.split(r"(?<=\f)", block.text):
            yield Block(part, page=page)
            page += part.endswith("\f")


@cache
def _parsers() -> tuple[MarkdownIt, MarkdownIt]:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable("inline"), MarkdownIt()


def markdown_blocks(lines: Iterable[str]) -> Iterator[Block]:
    return _paged(_markdown_blocks(iter(lines)))


def _markdown_blocks(lines: Iterator[str]) -> Iterator[Block]:
    held = list(islice(lines, FRONT_LINES))
    if front := FRONT_MATTER.match("".join(held)):
        if title := FRONT_TITLE.search(front[0]):
            yield Block("", TITLE, title[1])
        yield Block(front[0])
        held = held[front[0].count("\n") :]
    length = 0
    for line in lines:
        held.append(line)
        if (length := length + len(line)) > WINDOW:
            # The last block may go on, as a code fence does, so it is parsed again with what follows.
            *whole, (last, start) = _parsed(held)
            yield from (block for block, _ in whole)
            held, length = held[start:], 0
            if len(last.text) > LONGEST_BLOCK:
                yield from map(Block, _paragraphs(held))
                held = []
    yield from (block for block, _ in _parsed(held))


def _parsed(lines: list[str]) -> list[tuple[Block, int]]:
    """The outermost blocks, each with its first line."""
    tokens = _parsers()[0].parse("".join(lines))
    starts = {0: (0, "")}
    for at, token in enumerate(tokens):
        if token.level == 0 and token.map:
            is_heading = token.type == "heading_open"
            starts[token.map[0]] = (int(token.tag[1]), _plain(tokens[at + 1].content)) if is_heading else (0, "")
            if is_heading:  # what makes no token, such as a link's definition, is not part of the heading
                starts[token.map[1]] = (0, "")
    spans = pairwise([*starts, len(lines)])
    return [(Block("".join(lines[start:end]), *starts[start]), start) for start, end in spans]


def _plain(markdown: str) -> str:
    parts = _parsers()[1].parseInline(markdown)[0].children or []
    return "".join(" " if part.type == "softbreak" else part.content for part in parts if part.type != "html_inline")
