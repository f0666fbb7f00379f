"""Bring a collection into line with files and folders."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from plait import checks
from plait.database import Database
from plait.errors import InvalidInput, NotFound, unknown
from plait.ingest.batching import Batcher
from plait.ingest.formats import READERS
from plait.ingest.importing import TO_EMBED, Item, read_items
from plait.ingest.ledger import Entry, Ledger
from plait.ingest.owning import files_of, take_over, within
from plait.ingest.reading import Options, Source
from plait.ingest.target import Target
from plait.ingest.walking import Found, Stamp, find_files, is_within, require_readable, stamp_of
from plait.storage.connections import storage_errors
from plait.storage.locks import try_lock

PathLike = str | os.PathLike[str]
FAULTS_NAMED = 10  # for each file
OBJECTS_PER_TICK = 64
RETRY = 0.05  # seconds


class Message(msgspec.Struct, frozen=True):
    file: str
    text: str
    is_fault: bool  # something was not indexed; or else it tells of a choice that was made


class Summary(msgspec.Struct):
    """The first five count files."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0
    objects_written: int = 0
    objects_removed: int = 0
    repeated_ids: int = 0
    messages: list[Message] = []
    skipped_suffixes: dict[str, int] = {}  # the commonest first

    @property
    def faults(self) -> list[Message]:
        return [message for message in self.messages if message.is_fault]


def index_files(
    db: Database,
    paths: PathLike | Iterable[PathLike],
    collection: str = "docs",
    *,
    embed: bool = True,
    embedder: str | None = None,
    language: str | None = None,
    progress: bool | None = None,
    on_message: Callable[[Message], None] | None = None,
    **options: Any,
) -> Summary:
    """Index what is new or changed in files and folders, and remove what has gone from them.

    A bad row or file does not raise: it is in the summary's `faults`. `options` settle how files are read.
    """
    for name in options.keys() - set(Options.__struct_fields__):
        raise InvalidInput(unknown("option", name, Options.__struct_fields__))
    with _turn_to_fill(db, collection, on_message):
        searched = [find_files(require_present(db, path, collection), db.path) for path in _listed(paths)]
        embed = checks.flag("embed", embed) and (embedder is not None or not _makes_no_vectors(db, collection, options))
        target = Target(db, collection, embed, language, embedder)
        run = _Run(target, ledger := Ledger(db, collection), Options(**options), on_message)
        try:
            for found in searched:
                run.take_stock(found)
            run.batcher.commit()  # removals first, so that a renamed table has its ids to itself
            stale = run.stale(searched)
            if target.existing is not None:
                take_over(target.existing, ledger, stale)
            _read_all(run, stale, progress)
        finally:
            target.drop_if_unused()
    return run.summed_up()


def remove_files(db: Database, paths: PathLike | Iterable[PathLike], collection: str = "docs") -> Summary:
    """Remove what was indexed from these paths or below them, whether or not they exist. No file is touched."""
    with _turn_to_fill(db, collection, None):
        held, ledger, files = db[collection], Ledger(db, collection), set[str]()
        known = files_of(held, ledger)
        for path in _listed(paths):
            if not (own := within(known, path)):
                raise NotFound(f"{path}: nothing in {collection!r} was indexed from there")
            files |= own
        take_over(held, ledger, [Entry(file, file) for file in files])
        batcher = Batcher(Target(db, collection, False, None, None), ledger)
        for file in files:
            batcher.finish(file, None)
        batcher.commit()
    return Summary(removed=len(files), objects_removed=batcher.removed.total())


def require_present(db: Database, path: PathLike, collection: str) -> PathLike:
    """A missing path removes nothing by itself, as it may be on a disk that is not mounted."""
    try:
        require_readable(path)
    except NotFound as error:
        if (held := db.find(collection)) is None or not within(files_of(held, Ledger(db, collection)), path):
            raise
        command = f"plait remove {shlex.quote(str(path))}"
        raise NotFound(f"{error}; if it is gone for good, `{command}` takes it out of {collection!r}") from None
    return path


def _listed(paths: Any) -> Iterable[PathLike]:
    return paths if checks.is_several(paths) else [paths]


def _read_all(run: _Run, stale: list[Entry], progress: bool | None) -> None:
    from tqdm import tqdm

    hidden = None if progress is None else not checks.flag("progress", progress)
    with tqdm(
        total=len(stale), desc="indexing", unit=" files", delay=1, miniters=0, leave=False, disable=hidden
    ) as bar:

        def show(objects: int) -> None:
            bar.set_postfix_str(f"{objects:,} objects", refresh=False)
            bar.update(0)

        for entry in stale:
            run.finish(entry, run.read(entry, Path(entry.file), show))
            bar.update()
        run.batcher.commit()


def index_upload(db: Database, saved: Path, collection: str, embedder: str | None) -> Summary:
    """Index a file that is known by its name alone. `embedder` is for a new collection, and no other is allowed."""
    with _turn_to_fill(db, collection, None):
        is_new = collection not in db
        target = Target(db, collection, bool(embedder) or not is_new, None, embedder if is_new else None, trusted=False)
        run = _Run(target, ledger := Ledger(db, collection), Options(), None)
        try:
            entry = Entry(saved.name, saved.name, [], [], stamp_of(saved.stat()), target.embeds)
            is_whole = run.read(entry, saved, lambda _: None)
            if is_whole and not entry.ids and entry.file in ledger.entries:
                run.say(entry.file, "it holds no objects, so the earlier ones were kept", is_fault=True)
                is_whole = False
            run.finish(entry, is_whole)
            run.batcher.commit()
        finally:
            target.drop_if_unused()
    return run.summed_up()


def _turn_to_fill(db: Database, collection: str, on_message: Callable[[Message], None] | None) -> ExitStack:
    """A run removes what the one before it left, so those on a collection take turns, in all threads and processes."""
    lock = db.path / f"index-{xxhash.xxh3_64_hexdigest(checks.name('collection', collection).encode())}.lock"
    while True:
        with storage_errors(db.path), ExitStack() as held:
            if held.enter_context(try_lock(lock)):
                return held.pop_all()
        if on_message:
            on_message(Message(str(db.path), f"waiting for another run that is indexing {collection!r}", False))
            on_message = None  # once is enough
        time.sleep(RETRY)


def _makes_no_vectors(db: Database, collection: str, options: dict[str, Any]) -> bool:
    """A new collection whose vectors come from files gets no embedder, whichever file is read first."""
    return bool(options.get("vector_field")) and collection not in db


class _Run:
    def __init__(
        self, target: Target, ledger: Ledger, options: Options, on_message: Callable[[Message], None] | None
    ) -> None:
        if target.existing is None:  # the notes of a collection that was dropped
            ledger.settle(dict.fromkeys(ledger.entries))
        self._target, self._ledger, self._on_message = target, ledger, on_message
        self._options = msgspec.to_builtins(options)
        self._summary, self._said, self._seen = Summary(), set[Message](), set[str]()
        self._was_known: dict[str, bool] = {}  # for each file that was read
        self._gone: set[str] = set()
        self._skipped: list[str] = []
        self.batcher = Batcher(target, ledger)

    def say(self, file: str, text: str, is_fault: bool = False) -> None:
        if (message := Message(file, text, is_fault)) not in self._said:
            self._said.add(message)
            self._summary.messages.append(message)
            if self._on_message:
                self._on_message(message)

    def take_stock(self, found: Found) -> None:
        """Note what cannot be read, and what has gone."""
        if found.root in found.files:  # a shell's pattern can name thousands, and nothing lies within them
            return
        known = [entry for entry in self._ledger.entries.values() if is_within(entry.file, found.root)]
        if not (found.files or found.unreadable or known):
            raise NotFound(f"{found.root}: no files in this folder are named {', '.join(READERS)}")
        for path, reason in found.unreadable.items():
            self.say(path, reason, is_fault=True)
        self._skipped += [*found.unreadable, *found.other_formats]
        for entry in known:
            if entry.file in found.files or any(is_within(entry.file, path) for path in found.unreadable):
                continue
            # A hidden or ignored file that was asked for by a path of its own stays for as long as it exists.
            if is_within(found.root, entry.root) or _is_gone(entry.file):
                self._gone.add(entry.file)
                self.batcher.finish(entry.file, None)

    def stale(self, searched: list[Found]) -> list[Entry]:
        """An empty entry for each file that must be read."""
        files: dict[str, tuple[str, Stamp | None]] = {}
        for found in sorted(searched, key=lambda found: -len(found.root)):
            files |= {file: (found.root, stamp) for file, stamp in found.files.items() if file not in files}
        collection, embeds, stale = self._target.existing, self._target.embeds, []
        present = set(collection.ids() if collection is not None and self._ledger.entries else ())
        for file in dict.fromkeys(file for found in searched for file in found.files):
            (root, stamp), old = files[file], self._ledger.entries.get(file)
            options = old.options if old else Options()
            options = msgspec.structs.replace(options, **self._options) if self._options else options
            same = old and stamp and (old.stamp, old.options) == (stamp, options) and old.embedded >= embeds
            if old and same and present.issuperset(old.ids):
                self._summary.unchanged += 1
            else:
                stale.append(Entry(file, root, [], [], stamp, embeds, options))
        return stale

    def read(self, entry: Entry, path: Path, on_progress: Callable[[int], object]) -> bool:
        """Whether all of it was read without a fault."""
        file, faults = entry.file, 0
        source = Source(path, entry.options, lambda text: self.say(file, text), file)
        if entry.stamp is None:
            entry.file = ""  # a pipe gives other objects each time, and none of them replaces the last
        for item in self._items(source):
            if isinstance(taken := self._checked(item), InvalidInput):
                if (faults := faults + 1) <= FAULTS_NAMED:
                    self.say(file, f"{item.place}: {taken}" if item.place else str(taken), is_fault=True)
                continue
            key = taken[0]["id"]
            self._summary.repeated_ids += key in self._seen or self._ledger.owners.get(key, file) != file
            self._seen.add(key)
            self._ledger.owners[key] = file
            self.batcher.put(entry, *taken)
            if len(self._seen) % OBJECTS_PER_TICK == 0:
                on_progress(len(self._seen))
        if faults > FAULTS_NAMED:
            self.say(file, f"{faults - FAULTS_NAMED:,} more rows cannot be read", is_fault=True)
        return not faults

    def finish(self, entry: Entry, is_whole: bool) -> None:
        if not (is_whole or entry.ids):
            self._skipped.append(entry.file)
            return
        old = self._ledger.entries.get(entry.file)
        self._was_known[entry.file] = old is not None
        if not is_whole:  # what is missing may be in the part that could not be read, so nothing is removed
            entry = (old or entry).joined(entry)
        if entry.file:
            self.batcher.finish(entry.file, entry)

    def _items(self, source: Source) -> Iterator[Item]:
        """With a fault that ends the file as the last."""
        try:
            if not checks.is_unicode(str(source.path)):
                raise InvalidInput("its path is not Unicode; rename it")
            yield from read_items(source, self._target, self._ledger.owners)
        except (InvalidInput, OSError) as error:
            yield Item("", InvalidInput(getattr(error, "strerror", None) or error))

    def _checked(self, item: Item) -> tuple[dict[str, Any], Any, int] | InvalidInput:
        """The object, its vector and their size, or what is wrong with them."""
        if isinstance(item.data, InvalidInput):
            return item.data
        try:
            data, body = self._target.checker.check(item.data)
            if item.vector is TO_EMBED:
                return data, TO_EMBED, len(body)
            vectors = self._target.checker.check_vectors(data, item.vector)
        except InvalidInput as error:
            return error
        return data, vectors, len(body) + sum(vector.nbytes for vector in vectors.values() if vector is not None)

    def summed_up(self) -> Summary:
        summary, written, removed = self._summary, self.batcher.written, self.batcher.removed
        for file, was_known in self._was_known.items():
            summary.new += not was_known
            summary.changed += was_known and bool(written[file] or removed[file])
            summary.unchanged += was_known and not (written[file] or removed[file])
        summary.removed, summary.skipped = len(self._gone), len(self._skipped)
        suffixes = Counter(sorted(os.path.splitext(file)[1].lower() for file in self._skipped))
        summary.skipped_suffixes = dict(suffixes.most_common())
        summary.objects_written, summary.objects_removed = written.total(), removed.total()
        return summary


def _is_gone(file: str) -> bool:
    try:
        os.stat(file)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
