"""What all readers share: their options, their limits, and bytes as text."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

import msgspec

from plait import checks
from plait.errors import InvalidInput, shown

MB = 2**20
MAX_LINE = 32 * MB  # characters, in text, Markdown and CSV
MAX_JSON = 256 * MB  # characters that are parsed at once: a line, or a whole array
MAX_MARKUP = 32 * MB  # HTML, and the XML in a docx file, each of which becomes a tree in memory
MAX_WORKBOOK = 512 * MB  # unpacked
MAX_SHEET_CELLS = 20_000_000  # blank ones too, as each takes memory
MAX_PDF = 1024 * MB
GZIP_ALLOWANCE, MAX_GZIP_RATIO = 64 * MB, 200

# Among all the code pages, a short Western file is often taken for a Baltic or DOS one.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
SAMPLE_BYTES = 4 * MB
NEARBY = 20  # characters shown on each side of a fault
NAME_THE_ENCODING = "save it as UTF-8, or name its encoding with --encoding"


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read what a file does not make clear."""

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    vector_field: str | None = None

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError, TypeError, ValueError:
            raise InvalidInput(f"unknown encoding {shown(self.encoding)}; try one such as cp1251 or sjis") from None
        if self.delimiter is not None and (
            len(checks.text("delimiter", self.delimiter)) != 1 or self.delimiter in '"\r\n'
        ):
            raise InvalidInput(f"delimiter must be one character, such as ';', not {shown(self.delimiter)}")
        if self.header_row is not None:
            checks.whole_number("header_row", self.header_row, 1)
        checks.choice("decimal", self.decimal or "point", ("point", "comma"))
        checks.choice("dates", self.dates or "dmy", ("dmy", "mdy"))


class Source(NamedTuple):
    path: Path
    options: Options = Options()
    remark: Callable[[str], None] = lambda message: None  # for a choice that the user should know was made
    known_as: str = ""  # to its objects, if not by its path

    @property
    def name(self) -> str:
        return self.known_as or str(self.path)


class _Gzip(gzip.GzipFile):
    def readinto(self, buffer: Any) -> int:
        packed: Any = self.fileobj
        if self.tell() > GZIP_ALLOWANCE + MAX_GZIP_RATIO * packed.tell():
            raise InvalidInput(f"it unpacks to over {MAX_GZIP_RATIO} times its size; unpack it first if that is right")
        return super().readinto(buffer)


def _detect(sample: bytes) -> str | None:
    import chardet

    # Escapes, as in a terminal's log, would make text pass for binary.
    found = chardet.detect(sample.replace(b"\x1b", b" "), max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
    return found["encoding"]


@contextmanager
def text_of(source: Source, detect: Callable[[bytes], str | None] = _detect) -> Iterator[TextIO]:
    """A plain or gzipped file as a stream of text, with every line ending as a newline."""
    path = source.path
    raw: Any = _Gzip(path) if path.suffix.lower() == ".gz" else path.open("rb", buffering=0)
    try:
        with io.BufferedReader(raw, SAMPLE_BYTES) as stream:
            if not (encoding := source.options.encoding or detect(stream.peek())):
                raise InvalidInput("it does not look like text; if it is, name its encoding with --encoding")
            encoding = codecs.lookup(encoding).name
            if encoding == "cp1252" and not (source.options.encoding or stream.peek().isascii()):
                source.remark("read as Windows-1252; if it is in another encoding, pass --encoding")
            with io.TextIOWrapper(stream, "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding) as text:
                yield text
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - NEARBY) : error.end + NEARBY].decode(error.encoding, "replace")
        raise InvalidInput(f"it is not {str(encoding).upper()} text, near {near!r}; {NAME_THE_ENCODING}") from None
    except UnicodeError as error:
        raise InvalidInput(f"{error}; {NAME_THE_ENCODING}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInput(f"it is not a whole gzip file ({error})") from None


def lines_of(text: TextIO, longest: int = MAX_LINE) -> Iterator[str]:
    number = 1
    while line := text.readline(longest + 1):
        require_within(len(line), longest, f"line {number}")
        yield line
        number += 1


def require_within(size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise InvalidInput(f"{what} is larger than the limit of {limit // MB:,} MiB")


def require_small_archive(path: Path, limit: int, suffixes: tuple[str, ...] = ("",)) -> None:
    """Office files are zip archives, and a small one can unpack to any size."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist() if part.filename.lower().endswith(suffixes))
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        raise InvalidInput(f"it is damaged, locked by a password, or not a {path.suffix.lower()} file") from None
    require_within(size, limit, "unpacked, it")
