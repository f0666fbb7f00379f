"""Which neighbouring spans to build again as one segment."""

from collections.abc import Sequence
from typing import NamedTuple

from plait.storage.tables import Span

SMALL = 1024  # live documents below which a segment joins any small neighbour
TIER = 4  # a merge must be this many times its largest input, which bounds how often an object is merged
DELETED_SHARE = 0.3
MAX_LOAD = 0.98


class Part(NamedTuple):
    span: Span
    live: int

    @property
    def load(self) -> float:
        return self.span.load * self.live / self.span.docs if self.span.docs else 0.0

    @property
    def deleted_share(self) -> float:
        return 1 - self.live / self.span.docs if self.span.docs else 0.0


def _runs(parts: Sequence[Part]) -> list[Sequence[Part]]:
    """Every run of neighbours that one builder can hold, longest first from each start."""
    runs: list[Sequence[Part]] = []
    for start in range(len(parts)):
        end, load = start + 1, parts[start].load
        while end < len(parts) and (load := load + parts[end].load) <= max(MAX_LOAD, parts[start].load):
            end += 1
        runs += [parts[start:stop] for stop in range(end, start, -1)]
    return runs


def next_merge(parts: Sequence[Part]) -> Sequence[Part]:
    """The most useful routine merge, or nothing."""

    def worthwhile(run: Sequence[Part]) -> bool:
        if len(run) == 1:
            return not run[0].span.name or run[0].deleted_share > DELETED_SHARE
        sizes = [part.live for part in run]
        return sum(sizes) <= SMALL or sum(sizes) >= TIER * max(sizes) * 0.9

    return next(filter(worthwhile, _runs(parts)), ())


def next_compaction(parts: Sequence[Part]) -> Sequence[Part]:
    """A merge towards the fewest segments, with nothing deleted in them, or nothing."""
    return next((run for run in _runs(parts) if len(run) > 1 or not run[0].span.name or run[0].deleted_share), ())
