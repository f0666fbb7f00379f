"""Cut a document at its headings, and then its sentences, into pieces that fit an embedder."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import xxhash

from plait.analysis.cutting import Measure, cut

PATH_SEPARATOR = " > "
LABEL_SHARE = 4  # the title may take this fraction of a piece, and so may the headings
SHORTEST_RUN, LONGEST_RUN, BLOCKS_PER_RUN = 3_000, 100_000, 8
SHORT_PREAMBLE = 300
WORD = re.compile(r"[^\W_]")


class Block(NamedTuple):
    """A paragraph or a heading, with the space that follows it. Joined, a document's blocks are its text."""

    text: str
    level: int = 0  # a heading's, from 1; or TITLE
    label: str = ""  # its words. A heading without any only ends those of its level and below
    page: int | None = None


TITLE = -1


class Piece(msgspec.Struct, frozen=True):
    """`text` is `document[start:end]`. With `title` and `heading`, each on a line of its own, it fits the size."""

    text: str
    title: str
    headings: tuple[str, ...]
    page: int | None
    start: int
    end: int

    @property
    def heading(self) -> str:
        return PATH_SEPARATOR.join(self.headings)


class Chunker(NamedTuple):
    size: int
    measure: Measure

    def pieces(self, blocks: Iterable[Block], title: str = "") -> Iterator[Piece]:
        """`title` serves for a document that neither names itself nor begins with a top heading."""
        for run in self._runs(blocks, self._shortened(title)):
            headings = run.headings[1:] if run.headings[:1] == (run.title,) else run.headings
            while self.measure(PATH_SEPARATOR.join(headings)) > self.size // LABEL_SHARE and headings:
                headings = headings[1:]
            labels = "".join(f"{label}\n" for label in (run.title, PATH_SEPARATOR.join(headings)) if label)
            for start, end in cut(run.text, self.size - self.measure(labels), self.measure):
                yield Piece(run.text[start:end], run.title, headings, run.page, run.start + start, run.start + end)

    def _runs(self, blocks: Iterable[Block], title: str) -> Iterator[Piece]:
        """Stretches of text under one heading and on one page, of any size."""
        path: dict[int, str] = {}
        held, start, at, page = list[str](), 0, 0, None
        bare: Piece | None = None  # the last heading, while nothing has come under it
        fallback, named, begun = title, False, False

        def run() -> Iterator[Piece]:
            nonlocal bare
            if WORD.search(text := "".join(held)):
                bare = None
                yield Piece(text, title, tuple(path.values()), page, start, at)
            held.clear()

        for block in blocks:
            label = self._shortened(block.label)
            is_title = block.level == 1 and bool(label) and not (begun or named)
            # A few words above the title, such as badges or front matter, are not worth a piece of their own.
            joins = is_title and block.page == page and 0 < at - start < SHORT_PREAMBLE
            if (block.level and not joins) or block.page != page or _ends_run(held, at - start):
                yield from run()
                start, page = at, block.page
            if block.level == TITLE:
                title, named = label or title, bool(label)
            elif block.level:
                if bare and path and block.level <= max(path):
                    yield bare
                    bare = None
                if block.level == 1 and label and not named:  # a second top heading is not under the first
                    title = label if is_title else fallback
                path = {level: above for level, above in path.items() if level < block.level}
                if label:
                    path[block.level] = label
                    bare = Piece(block.text, title, tuple(path.values()), page, at, at + len(block.text))
            at += len(block.text)
            if block.level and not joins and label == " ".join(block.label.split()):
                start = at
            else:  # also a heading that was too long for a label, whose end would be lost
                held.append(block.text)
            begun = begun or bool(path) or at > SHORTEST_RUN
        yield from run()
        if bare:
            yield bare

    def _shortened(self, label: str) -> str:
        if not (label := " ".join(label.split())):
            return ""
        return label[: cut(label, self.size // LABEL_SHARE, self.measure)[0][1]]


def _ends_run(held: list[str], length: int) -> bool:
    """Decided by a paragraph's own text, so that an edit moves only the cuts near it, and little is embedded again."""
    if length < SHORTEST_RUN:
        return False
    return length > LONGEST_RUN or xxhash.xxh32_intdigest(held[-1].encode(errors="replace")) % BLOCKS_PER_RUN == 0
