"""File locks that the system drops when their process dies."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


_open: set[io.FileIO] = set()


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o666)


@contextmanager
def try_lock(path: Path, keep_file: bool = False) -> Iterator[bool]:
    """Hold the lock for the block if no one else does, thread or process, and say whether it is held."""
    held = False
    with io.FileIO(path, opener=_creating) as file:
        try:
            _open.add(file)
            with suppress(BlockingIOError, PermissionError, FileNotFoundError):
                _lock(file.fileno())
                held = keep_file or os.path.samestat(os.fstat(file.fileno()), path.stat())  # else removed meanwhile
            yield held
        finally:
            _open.discard(file)
            if held and not (keep_file or file.closed):
                if sys.platform == "win32":  # which removes no open file
                    file.close()
                with suppress(OSError):
                    path.unlink()


def _in_child() -> None:
    """A child's copy of a descriptor would keep the lock held after the parent has let go."""
    while _open:
        _open.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
