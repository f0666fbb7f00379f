"""Copy one commit of a live database."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from plait.errors import Damaged, InvalidInput
from plait.storage.check import check
from plait.storage.connections import exists, storage_errors
from plait.storage.drafts import sync_folder
from plait.storage.folder import DATABASE_FILE, SEGMENTS_FOLDER, Folder
from plait.storage.tables import segment_files, segment_names


def require_vacant(target: Path) -> None:
    """A disk that has just been formatted counts as empty."""
    if exists(target) and not (target.is_dir() and set(os.listdir(target)) <= {"lost+found"}):
        raise InvalidInput(f"{target} exists already; back up to a new or empty folder")


def backup(folder: Folder, target: Path) -> None:
    """The copy is made and checked in a hidden folder, and is moved into place only when it is whole."""
    with storage_errors(target):
        require_vacant(target)
        holder = target if exists(target) else target.parent  # a mount point cannot be replaced, only filled
        holder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-unfinished-", dir=holder) as scratch:
            copy = Path(scratch, "copy")
            (copy / SEGMENTS_FOLDER).mkdir(parents=True)
            shutil.copymode(folder.path, copy)  # a private database gets a private backup
            copy.chmod(copy.stat().st_mode | 0o700)
            while not _copy(folder, copy):
                pass
            with closing(Folder(copy, read_only=False, timeout=0)) as copied:
                if problems := check(copied).problems:
                    raise Damaged(f"no backup was made, because the database is damaged: {problems[0]}")
            for made in (copy / SEGMENTS_FOLDER, copy):
                sync_folder(made)
            if holder == target:
                for part in (copy / SEGMENTS_FOLDER, copy / DATABASE_FILE):  # with the first alone, it does not open
                    part.chmod(part.stat().st_mode & copy.stat().st_mode)  # as private as their folder was
                    part.rename(target / part.name)
            else:
                copy.rename(target)
        sync_folder(holder)


def _copy(folder: Folder, copy: Path) -> bool:
    """False if a merge removed a file first. Those copied so far are kept for the next try."""
    with folder.pool.reading() as connection:
        for segment, file in segment_files(connection):
            try:
                if not (target := copy / SEGMENTS_FOLDER / file).exists():
                    _copy_file(folder.segments / file, target)
            except FileNotFoundError:
                with folder.pool.reading() as later:
                    if segment not in segment_names(later):
                        return False
        with closing(sqlite3.connect(copy / DATABASE_FILE)) as destination:
            connection.backup(destination)
    return True


def _copy_file(source: Path, target: Path) -> None:
    with source.open("rb") as reading, target.open("wb") as writing:
        shutil.copyfileobj(reading, writing)
        writing.flush()
        os.fsync(writing.fileno())
