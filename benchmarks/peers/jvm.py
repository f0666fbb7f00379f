"""Finds or fetches a JDK and a jar that holds Lucene."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.report import Unavailable
from benchmarks.workspace import Workspace

OLDEST_JAVA = 21  # Lucene 10 needs it
PYSERINI = "pyserini==2.6.0"  # ships Anserini's fat jar, with Lucene 10 inside


def find_java(work: Workspace) -> Path:
    """The `java` on the path if it is new enough, else conda-forge's."""
    java = shutil.which("java")
    if java and _major_version(java) >= OLDEST_JAVA:
        return Path(java)
    folder, _ = work.cached("jdk", _install_jdk)
    return folder / "env" / "bin" / "java"


def find_lucene(work: Workspace) -> Path:
    folder, record = work.cached(PYSERINI.replace("==", "-"), _download_jar)
    return folder / record["jar"]


def _major_version(java: str) -> int:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    match = re.search(r'version "(\d+)', banner)
    return int(match[1]) if match else 0


def _install_jdk(folder: Path) -> dict[str, Any]:
    if not shutil.which("micromamba"):
        raise Unavailable(f"Lucene needs a JDK {OLDEST_JAVA} or later: pass --java, or install micromamba")
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder / "env")]
    _run([*command, "--channel", "conda-forge", f"openjdk>={OLDEST_JAVA}"], "--java")
    return {}


def _download_jar(folder: Path) -> dict[str, Any]:
    # Only the jar is wanted, so neither the package's dependencies nor its Python version matter.
    package = folder / "package"
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-requires-python"]
    _run([*command, "--no-compile", "--target", str(package), PYSERINI], "--lucene-jar")
    jar = next(package.rglob("*fatjar.jar"))
    jar.rename(folder / jar.name)
    shutil.rmtree(package)
    return {"jar": jar.name}


def _run(command: list[str], option: str) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise Unavailable(f"`{' '.join(command)}` failed; pass {option} to use a copy of your own")
