"""Real text that every Python has: its help topics and the docstrings of its standard library."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module

from plait.collection import Collection
from plait.errors import InvalidInput
from plait.filters.expression import F
from plait.schema import Keyword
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


def _documented() -> Iterator[tuple[str, str, str, object]]:
    """Each text after its module, its kind and its title."""
    with suppress(ImportError):
        for topic, text in import_module("pydoc_data.topics").topics.items():
            yield "help", "topic", f"help: {topic}", text
    for name in MODULES:
        try:
            module = import_module(name)
        except ImportError:  # a Python may be built without it
            continue
        yield name, "module", name, module.__doc__
        for member, value in vars(module).items():
            if member in getattr(module, "__all__", [member]) and not member.startswith("_") and callable(value):
                title, is_class = member if name == "builtins" else f"{name}.{member}", inspect.isclass(value)
                yield name, "class" if is_class else "function", title, value.__doc__
                for own, method in vars(value).items() if is_class else ():
                    if own[0] != "_" and inspect.isroutine(method):
                        yield name, "method", f"{title}.{own}", method.__doc__


def python_docs() -> list[Object]:
    by_text: dict[str, Object] = {}
    for module, kind, title, text in _documented():
        for number, passage in enumerate(_passages(text) if isinstance(text, str) else (), 1):
            data = {"id": f"{title} #{number}", "title": title, "text": passage, "module": module, "kind": kind}
            by_text.setdefault(passage, data)
    return list(by_text.values())


def fill_demo(collection: Collection, embed: bool, announce: Callable[[int], object] = lambda count: None) -> bool:
    """Index the passages, unless that has been done. Returns whether it did."""
    if len(collection) and (collection.info()["vectors"] or not embed):
        return False
    passages = python_docs()
    if len(collection) > collection.count(F("id").any_of(passage["id"] for passage in passages)):
        raise InvalidInput(f"collection {collection.name!r} holds other objects; choose another name for the demo")
    announce(len(passages))
    collection.configure({"module": Keyword(), "kind": Keyword()})
    collection.add(passages, None if embed else [None] * len(passages))
    return True
