"""The one timing rule: wall clock, contenders taking turns, each judged by its best pass."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)

# Runs a whole query log once and returns the mean microseconds a query.
Pass = Callable[[], float]

PASSES = 5
ENOUGH_SECONDS = 12  # long passes vary little, and repeating them would take up most of a run
RULE = f"wall clock, best of {PASSES} passes taken in turns (fewer once an entry has run for {ENOUGH_SECONDS} s)"


def pass_over(search: Callable[[Any], object], queries: Sequence[Any]) -> Pass:
    """A pass that calls `search` on each query."""

    def run() -> float:
        start = time.perf_counter()
        for query in queries:
            search(query)
        return (time.perf_counter() - start) * 1e6 / len(queries)

    return run


def best_passes(contenders: Mapping[K, Pass]) -> dict[K, float]:
    """Each contender's best pass. They take turns, so a noisy minute does not fall on one of them."""
    best, spent = dict.fromkeys(contenders, math.inf), dict.fromkeys(contenders, 0.0)
    for _ in range(PASSES):
        for name, run in contenders.items():
            if spent[name] < ENOUGH_SECONDS:
                start = time.perf_counter()
                best[name] = min(best[name], run())
                spent[name] += time.perf_counter() - start
    return best


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Yield a dict that gets the block's `wall_seconds` and, over all threads, its `cpu_seconds`."""
    spent: dict[str, float] = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield spent
    spent.update(wall_seconds=time.perf_counter() - wall, cpu_seconds=time.process_time() - cpu)
