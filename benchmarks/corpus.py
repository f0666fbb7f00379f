"""Builds the default corpus: short English passages from Debian's dictionaries and manuals.

Packages are unpacked, never installed. Their text keeps its licences: measure with it, but do not publish it.
"""

import gzip
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from benchmarks.report import Unavailable, progress

FILE = "passages.jsonl"
PACKAGES = Path(__file__).with_name("corpus-packages.txt")
PASSAGES = 1_100_000
FEWEST_WORDS, ENOUGH_WORDS, MOST_WORDS = 15, 45, 250

NOT_TEXT = ["script", "style", "pre", "nav", "h1", "h2", "h3", "h4"]
BLOCKS = "p, div, li, dd, dt, td, th, blockquote"
BREAK = "\u2029"  # the paragraph separator, which pages do not use themselves
SOURCE_LISTING = re.compile(r"/(src|src-html|_modules)/|source\.html$")
COMMON_WORDS = frozenset({"the", "of", "to", "and", "a", "in", "is", "that", "for", "or", "it", "as", "with"})

Page = tuple[str, list[str]]  # a title and its paragraphs


def build(folder: Path) -> dict[str, Any]:
    """Write `FILE` into `folder`, shuffled, so that any prefix is a fair sample."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise Unavailable("building the corpus takes Debian's apt-get and dpkg-deb; pass --corpus instead")
    titles: dict[str, str] = {}  # by text, which drops duplicates
    missing = []
    for package in re.sub("#.*", "", PACKAGES.read_text()).split():
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            root = _unpack(package, Path(temporary))
            if root is None:
                missing.append(package)
                progress(f"{package} could not be downloaded, and is left out")
                continue
            for title, text in _passages(_pages(root)):
                titles.setdefault(text, title)
        progress(f"{len(titles):,} passages after {package}")
    if not titles:
        raise Unavailable("no package could be downloaded; run `apt-get update`, or pass --corpus")
    texts = random.Random(0).sample(list(titles), min(PASSAGES, len(titles)))
    with (folder / FILE).open("w", encoding="utf-8") as stream:
        for number, text in enumerate(texts):
            print(json.dumps({"id": str(number), "title": titles[text], "text": text}), file=stream)
    return {"found": len(titles), "kept": len(texts), "missing_packages": missing}


def _unpack(package: str, folder: Path) -> Path | None:
    subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True)
    archive = next(folder.glob("*.deb"), None)
    if archive is None:
        return None
    subprocess.run(["dpkg-deb", "--extract", archive, folder / "files"], check=True)
    return folder / "files"


def _pages(root: Path) -> Iterator[Page]:
    for path in sorted(root.rglob("*")):
        if path.is_symlink() or not path.is_file():
            continue
        if path.suffix in (".html", ".htm"):
            if not SOURCE_LISTING.search(path.relative_to(root).as_posix()):
                yield _html(_read(path), path.stem)
        elif path.name.endswith(".dict.dz"):
            # In a dictd file only an entry's first line starts at the margin.
            for entry in re.split(r"\n(?=\S)", _read(path)):
                plain = re.sub(r"\[.*?\]|\\.*?\\|[{}]", "", entry)
                yield re.split(r"[\n\\]", entry)[0], [plain]
        elif path.name == "service-2.json":
            # botocore keeps the manual of each web service as HTML inside JSON.
            for quoted in re.findall(r'"documentation":\s*(".*")', _read(path)):
                yield _html(json.loads(quoted), path.parts[-3])
        elif path.suffix == ".pod":
            yield path.stem, re.sub(r"\b[A-Z]<([^<>]*)>", r"\1", _read(path)).split("\n\n")
        elif path.parent.name == "fortunes" and not path.suffix:
            yield from ((path.name, [saying]) for saying in _read(path).split("\n%\n"))


def _read(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".dz" else data).decode(errors="ignore")


def _html(markup: str, fallback_title: str) -> Page:
    tree = LexborHTMLParser(markup)
    title = tree.css_first("title")
    tree.strip_tags(NOT_TEXT)
    for block in tree.css(BLOCKS):
        block.insert_before(BREAK)
        block.insert_after(BREAK)
    return title.text() if title else fallback_title, tree.body.text().split(BREAK) if tree.body else []


def _passages(pages: Iterable[Page]) -> Iterator[tuple[str, str]]:
    """Titles and texts. A text ends with the first sentence that makes it long enough."""
    seen: set[str] = set()  # menus and footers recur on every page of a package
    for title, paragraphs in pages:
        fresh = [paragraph for paragraph in dict.fromkeys(paragraphs) if paragraph not in seen]
        seen.update(fresh)
        chunks: list[list[str]] = [[]]
        for words in filter(_reads_as_english, map(str.split, fresh)):
            for position, word in enumerate(words, 1):
                chunks[-1].append(word)
                if len(chunks[-1]) >= ENOUGH_WORDS and (word[-1] in ".?!" or position == len(words)):
                    chunks.append([])
        title = " ".join(title.split())[:100]
        yield from ((title, " ".join(chunk)) for chunk in chunks if FEWEST_WORDS <= len(chunk) <= MOST_WORDS)


def _reads_as_english(words: list[str]) -> bool:
    """False for code, tables and translations, which have few plain words or few English ones."""
    if len(words) < 5 or sum(map(str.isalpha, words)) < 0.6 * len(words):
        return False
    return sum(word.lower() in COMMON_WORDS for word in words) >= 0.1 * len(words)
