"""Real text that every Python has: its help topics and the docstrings of its standard library."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from plait.values import Object

MODULES = """
    argparse asyncio base64 bisect builtins calendar collections concurrent.futures configparser contextlib copy csv
    dataclasses datetime decimal difflib enum filecmp fnmatch fractions functools getpass glob gzip hashlib heapq hmac
    html http.client inspect io ipaddress itertools json logging math operator os os.path pathlib pickle platform pprint
    queue random re secrets shlex shutil signal socket sqlite3 statistics string struct subprocess sys tarfile tempfile
    textwrap threading time timeit traceback typing unicodedata urllib.parse urllib.request uuid warnings weakref
    zipfile
""".split()
FEWEST_WORDS, PASSAGE_WORDS = 6, 80


def _passages(text: str) -> Iterator[str]:
    words: list[str] = []
    for paragraph in text.split("\n\n"):
        words += [word for word in paragraph.split() if word.strip("*=-+|~^")]  # underlines and table rules
        if len(words) >= PASSAGE_WORDS:
            yield " ".join(words)
            words = []
    if len(words) >= FEWEST_WORDS:
        yield " ".join(words)


def _documented() -> Iterator[tuple[str, object]]:
    with suppress(ImportError):
        for topic, text in import_module("pydoc_data.topics").topics.items():
            yield f"help: {topic}", text
    for name in MODULES:
        try:
            module = import_module(name)
        except ImportError:  # a Python may be built without it
            continue
        yield name, module.__doc__
        for member, value in vars(module).items():
            if member in getattr(module, "__all__", [member]) and not member.startswith("_") and callable(value):
                title = member if name == "builtins" else f"{name}.{member}"
                yield title, value.__doc__
                methods = vars(value).items() if inspect.isclass(value) else ()
                yield from ((f"{title}.{n}", m.__doc__) for n, m in methods if n[0] != "_" and inspect.isroutine(m))


def python_docs() -> list[Object]:
    by_text: dict[str, Object] = {}
    for title, text in _documented():
        for number, passage in enumerate(_passages(text) if isinstance(text, str) else (), 1):
            by_text.setdefault(passage, {"id": f"{title} #{number}", "title": title, "text": passage})
    return list(by_text.values())
