"""The work folder: `cache/` outlives a run, `scratch/` does not, and `results/` holds the figures."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.report import progress

RECORD = "record.json"  # written last, so an interrupted build is never taken for a finished one


@dataclass
class Workspace:
    root: Path
    rebuild: bool = False
    _made_now: set[str] = field(default_factory=set)

    def cached(self, name: str, make: Callable[[Path], dict[str, Any]]) -> tuple[Path, dict[str, Any]]:
        """The folder that `make` filled and the record it returned, from an earlier run if there is one."""
        folder = self.root / "cache" / name
        stale = self.rebuild and name not in self._made_now
        if stale or not (folder / RECORD).exists():
            progress(f"building {name}, which later runs will reuse")
            record = make(_emptied(folder))
            (folder / RECORD).write_text(json.dumps(record))
            self._made_now.add(name)
        return folder, json.loads((folder / RECORD).read_text())

    def scratch(self, name: str) -> Path:
        """An empty folder."""
        return _emptied(self.root / "scratch" / name)

    def save(self, suite: str, figures: dict[str, Any]) -> Path:
        path = self.root / "results" / f"{suite}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures, indent=2) + "\n")
        return path


def fingerprint(*parts: str | bytes) -> str:
    """A short name for a cache entry's inputs, so that other inputs never reuse it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:12]


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
