"""Send calls to the shards' actors, and wait for them. Ray restarts an actor that dies; here we only ask again."""

import pickle
import random
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import ray

from plait.cluster.layout import Layout
from plait.cluster.runtime import placed_at
from plait.cluster.shard import Shard
from plait.errors import InvalidInput, Unreachable

T = TypeVar("T")
Actor = Any

THREADS = 32  # of an actor: a long write must not hold up searches
PAUSE = 0.05
SHUNNED = 2.0  # seconds for which a copy that failed is passed over, if there is another

_ShardActor = ray.remote(Shard)


class Lost(Exception):
    """Some actors died, or did not answer in time. What they were asked may or may not have been done."""

    def __init__(self, shards: Iterable[int], answers: dict[int, Any]) -> None:
        self.shards, self.answers = sorted(shards), answers


class Shards:
    """It can be pickled, to write from Ray's workers."""

    def __init__(
        self, root: Path, layout: Layout, *, replicas: int, read_only: bool, timeout: float, alone: bool
    ) -> None:
        self.root, self.layout, self.read_only, self.timeout = root, layout, read_only, timeout
        self.all = range(len(layout.disks))
        self.copies = [  # the first of each is the one that writes
            [
                _ShardActor.options(max_concurrency=THREADS, **placed_at(disk)).remote(
                    layout.folder(root, shard), read_only or copy > 0, timeout, alone
                )
                for copy in range(1 + replicas)
            ]
            for shard, disk in enumerate(layout.disks)
        ]
        self._failed: dict[Actor, float] = {}

    def writers(self, shards: Iterable[int]) -> dict[int, Actor]:
        self._require_open()
        return {shard: self.copies[shard][0] for shard in shards}

    def readers(self, shards: Iterable[int]) -> dict[int, Actor]:
        self._require_open()
        shunned_before = time.monotonic() - SHUNNED

        def standing(copy: Actor) -> tuple[float, float]:
            return max(self._failed.get(copy, 0), shunned_before), random.random()

        return {shard: min(self.copies[shard], key=standing) for shard in shards}

    def _require_open(self) -> None:
        if not self.copies:
            raise InvalidInput(f"the database at {self.root} is closed")

    def ask(
        self, actors: Mapping[int, Actor], wait: float | None, function: Callable[..., T], *shared: Any, own: Any = None
    ) -> dict[int, T]:
        """Run `function(shard, *shared)` on each at once. `own` has one more argument for each shard."""
        message = pickle.dumps((function, shared)) if own is None else None
        calls = {
            shard: actor.call.remote(message or pickle.dumps((function, (*shared, own[shard]))))
            for shard, actor in actors.items()
        }
        deadline, answers, errors = wait and time.monotonic() + wait, {}, []
        for shard, call in calls.items():
            try:
                answers[shard], error = pickle.loads(
                    ray.get(call, timeout=deadline and max(deadline - time.monotonic(), 0))
                )
                errors += [error] if error else []
            except (ray.exceptions.RayActorError, ray.exceptions.GetTimeoutError, ray.exceptions.ObjectLostError):
                self._failed[actors[shard]] = time.monotonic()
        if errors:
            raise errors[0]
        if len(answers) < len(calls):
            raise Lost(calls.keys() - answers.keys(), answers)
        return answers

    def tell(self, actors: Mapping[int, Actor], function: Callable[..., object], *shared: Any) -> None:
        """Without waiting."""
        message = pickle.dumps((function, shared))
        for actor in actors.values():
            actor.call.remote(message)

    def read(self, shards: Iterable[int], function: Callable[..., T], *shared: Any, own: Any = None) -> dict[int, T]:
        return self._persist(
            self.readers, self.timeout / len(self.copies[0]) if self.copies else 0, shards, function, shared, own
        )

    def write(self, shards: Iterable[int], function: Callable[..., T], *shared: Any, own: Any = None) -> dict[int, T]:
        """For a write that can safely be repeated. It may take any time while its actor lives."""
        return self._persist(self.writers, None, shards, function, shared, own)

    def _persist(
        self, choose: Any, wait: float | None, shards: Iterable[int], function: Callable[..., T], shared: Any, own: Any
    ) -> dict[int, T]:
        answers, deadline = dict[int, T](), time.monotonic() + self.timeout
        while True:
            try:
                return dict(sorted((answers | self.ask(choose(shards), wait, function, *shared, own=own)).items()))
            except Lost as lost:
                answers, shards = answers | lost.answers, lost.shards
                self.wait_or_give_up(lost, deadline, self.timeout)

    def wait_or_give_up(self, lost: Lost, deadline: float, timeout: float) -> None:
        if time.monotonic() + PAUSE >= deadline:
            raise self.unreachable(lost, f"did not answer within {timeout:g} s") from None
        time.sleep(PAUSE)

    def unreachable(self, lost: Lost, what: str) -> Unreachable:
        return Unreachable(f"shard {lost.shards[0]} of {self.root}, on {self.layout.disks[lost.shards[0]]}, {what}")

    def close(self) -> None:
        copies, self.copies = [actor for own in self.copies for actor in own], []
        try:
            message = pickle.dumps((Shard.close, ()))  # which waits for a merge that is running
            ray.wait([actor.call.remote(message) for actor in copies], num_returns=len(copies), timeout=self.timeout)
        finally:
            for actor in copies:
                ray.kill(actor)
