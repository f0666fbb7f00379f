"""The one timing rule: wall clock, contenders taking turns, each judged by its best pass."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np


class Timing(float):
    """The mean µs of a pass, with its percentiles."""

    p50 = p99 = math.nan

    @classmethod
    def of(cls, each: Sequence[float]) -> Timing:
        timing = cls(np.mean(each))
        timing.p50, timing.p99 = np.percentile(each, [50, 99]).tolist()
        return timing

    def cell(self) -> str:
        return f"{self:,.0f}" + ("" if math.isnan(self.p50) else f" ({self.p50:,.0f}, {self.p99:,.0f})")


Pass = Callable[[], Any]  # runs a whole query log once, and gives a figure that is better when lower

PASSES = 5
ENOUGH_SECONDS = 4  # long passes vary little, and repeating them would take up most of a run
CELLS = "Mean µs a query (p50, p99)"
RULE = f"wall clock, best of {PASSES} passes taken in turns (fewer once an entry has run for {ENOUGH_SECONDS} s)"


def pass_over(search: Callable[[Any], object], queries: Sequence[Any]) -> Pass:
    """A pass that calls `search` on each query."""

    def run() -> Timing:
        moments = [time.perf_counter()]
        for query in queries:
            search(query)
            moments.append(time.perf_counter())
        return Timing.of(np.diff(moments) * 1e6)

    return run


def best_passes[K: Hashable](contenders: Mapping[K, Pass], enough: float = ENOUGH_SECONDS) -> dict[K, Any]:
    """Each contender's best pass. They take turns, so a noisy minute does not fall on one of them."""
    best, spent = dict.fromkeys(contenders, math.inf), dict.fromkeys(contenders, 0.0)
    for _ in range(PASSES):
        for name, run in contenders.items():
            if spent[name] < enough:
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
