"""The machine under the benchmark: its cores, its memory and what is installed on it."""

import multiprocessing
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CAN_PIN = hasattr(os, "sched_setaffinity")
ALL_CORES = frozenset(os.sched_getaffinity(0)) if CAN_PIN else frozenset({0})
TIMED_CORE = frozenset({max(ALL_CORES)})
OTHER_CORES = ALL_CORES - TIMED_CORE or ALL_CORES

# A forked child would inherit its parent's memory, thread pools and open databases.
SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def running_on(cores: frozenset[int]) -> Iterator[None]:
    """Confine this thread, and the threads and processes it starts, to `cores` where the system can."""
    if not CAN_PIN:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def in_own_process[T](function: Callable[..., T], *args: Any) -> T:
    """Call `function` in a new interpreter, so that its memory and CPU time are its own."""
    with ProcessPoolExecutor(1, mp_context=SPAWN) as pool:
        return pool.submit(function, *args).result()


def peak_rss_bytes() -> int:
    """The most memory this process has had resident, mapped files included."""
    if sys.platform == "linux":
        # Linux's getrusage would also count what the parent held before the exec.
        return int(_proc_field("self/status", "VmHWM").split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def describe() -> str:
    """One line that names the hardware and the interpreter."""
    processor = _proc_field("cpuinfo", "model name") if sys.platform == "linux" else platform.processor()
    pinning = "pinned to one core" if CAN_PIN else "not pinned to a core"
    return (
        f"{processor or platform.machine()}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}; one thread, {pinning}"
    )


def _proc_field(file: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.*)", Path("/proc", file).read_text(), re.MULTILINE)
    return match[1] if match else ""
