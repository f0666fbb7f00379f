"""Cut text into pieces of a limited size, at the largest breaks that serve."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

Measure = Callable[[str], int]

BREAKS = (  # paragraphs, sentences and rows of tables, lines, words
    re.compile(r"\n[^\S\n]*+\n\s*+"),
    re.compile(r"""[.!?…]["'”’)\]]*+\s++(?![a-z|])|[。！？؟।][」』”]*+\s*+|\|\r?\n"""),
    re.compile(r"\n\s*+"),
    re.compile(r"\s++"),
)
TOKEN_LIKE = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|\S")


def estimate_tokens(text: str) -> int:
    """About what a model's tokenizer would count, for when there is no model."""
    return len(TOKEN_LIKE.findall(text))


def cut(text: str, size: int, measure: Measure) -> list[tuple[int, int]]:
    """Where each piece starts and ends. They are of like sizes, and leave out nothing but the space around them."""
    size = max(1, size)
    units = list(_units(text, 0, len(text), 0, size, measure))
    total = sum(cost for _, _, cost in units)
    enough = max(1, total / max(1, math.ceil(total / size)))  # or the last could be a few words
    groups, used = list[list[tuple[int, int]]](), size + 1
    for start, end, cost in units:
        if used >= enough or used + cost > size:
            groups.append([])
            used = 0
        groups[-1].append((start, end))
        used += cost
    return [span for group in groups for span in _fitting(text, group, size, measure)]


def _fitting(text: str, units: list[tuple[int, int]], size: int, measure: Measure) -> Iterator[tuple[int, int]]:
    """The units as one span, unless together they have more tokens than apart, as the halves of a word can."""
    start, end = _trimmed(text, units[0][0], units[-1][1])
    if len(units) > 1 and measure(text[start:end]) > size:
        yield from _fitting(text, units[: len(units) // 2], size, measure)
        yield from _fitting(text, units[len(units) // 2 :], size, measure)
    elif start < end:
        yield start, end


def _units(text: str, start: int, end: int, level: int, size: int, measure: Measure) -> Iterator[tuple[int, int, int]]:
    """The largest parts that fit, with their sizes."""
    if (cost := measure(text[start:end].strip())) <= size or end - start == 1:
        yield start, end, cost
    elif level < len(BREAKS):
        ends = [found.end() for found in BREAKS[level].finditer(text, start, end) if found.end() < end]
        for part in pairwise([start, *ends, end]):
            yield from _units(text, *part, level + 1, size, measure)
    else:  # no token is shorter than a character, except where one character becomes several
        step = min(size, (end - start + 1) // 2)
        for at in range(start, end, step):
            yield from _units(text, at, min(at + step, end), level, size, measure)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
