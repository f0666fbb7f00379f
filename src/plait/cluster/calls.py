"""Send calls to the shards' actors, and wait for them. Ray restarts an actor that dies; here we only ask again."""

import pickle
import random
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, ObjectLostError, OutOfMemoryError, RayActorError

from plait.cluster.layout import Layout
from plait.cluster.runtime import placed_at
from plait.cluster.shard import PAUSE, Shard
from plait.errors import InvalidInput, Unreachable

Actor = Any

THREADS = 32  # of an actor: a long write must not hold up searches
LEAST_TIMEOUT = 10.0  # a writer may refuse to wait for its turn, but an answer needs time
SHUNNED = 2.0  # seconds for which a copy that failed is passed over, if there is another
UNANSWERED = RayActorError, GetTimeoutError, ObjectLostError, OutOfMemoryError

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
        self.root, self.layout, self.read_only, self.copies_each = root, layout, read_only, 1 + replicas
        self.timeout = max(timeout, LEAST_TIMEOUT)
        self.all = range(len(layout.disks))
        self.copies = [  # the first of each is the one that writes
            [
                _ShardActor.options(max_concurrency=THREADS, **placed_at(disk)).remote(
                    layout.folder(root, shard), read_only or copy > 0, timeout, alone
                )
                for copy in range(self.copies_each)
            ]
            for shard, disk in enumerate(layout.disks)
        ]
        self._failed: dict[Actor, float] = {}
        self._in_doubt: set[tuple[int, str]] = set()  # a shard, and the token of a write that it may yet make

    @property
    def _is_open(self) -> bool:
        return bool(self.copies) and ray.is_initialized()  # or else a call would start a Ray, with Ray's defaults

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
        if not self._is_open:
            raise InvalidInput(f"the database at {self.root} is closed")

    def ask[T](
        self, actors: Mapping[int, Actor], wait: float | None, function: Callable[..., T], *shared: Any, own: Any = None
    ) -> dict[int, T]:
        """Run `function(shard, *shared)` on each at once. `own` has one more argument for each shard."""
        self._require_open()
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
            except UNANSWERED:
                self._failed[actors[shard]] = time.monotonic()
        if errors:
            raise errors[0]
        if len(answers) < len(calls):
            raise Lost(calls.keys() - answers.keys(), answers)
        return answers

    def tell(self, actors: Mapping[int, Actor], function: Callable[..., object], *shared: Any) -> None:
        """Without waiting."""
        message = pickle.dumps((function, shared))
        for actor in actors.values() if self._is_open else ():
            actor.call.remote(message)

    def read[T](self, shards: Iterable[int], function: Callable[..., T], *shared: Any, own: Any = None) -> dict[int, T]:
        wait = self.timeout / self.copies_each
        return self._persist(shards, lambda left: self.ask(self.readers(left), wait, function, *shared, own=own))

    def write[T](
        self, shards: Iterable[int], function: Callable[..., T], *shared: Any, own: Any = None
    ) -> dict[int, T]:
        """For a write that can safely be repeated."""
        return self._persist(shards, lambda left: self.write_once(left, function, *shared, own=own))

    def write_once[T](
        self, shards: Iterable[int], function: Callable[..., T], *shared: Any, own: Any = None
    ) -> dict[int, T]:
        """It may take any time while its actor lives.

        A call that Ray reports as failed, or that Ctrl-C left, may still run, and a threaded actor keeps no order.
        So it is withdrawn before the shard is sent another write, which it could otherwise undo.
        """
        actors, token = self.writers(shards), uuid.uuid4().hex
        for shard, earlier in self._in_doubt.copy():
            if shard in actors:
                self.ask({shard: actors[shard]}, None, Shard.withdraw, earlier)
                self._in_doubt.discard((shard, earlier))
        try:
            return self.ask(actors, None, Shard.write, token, function, *shared, own=own)
        except BaseException:
            self._in_doubt.update([(shard, token) for shard in actors])
            raise

    def _persist[T](self, shards: Iterable[int], attempt: Callable[[list[int]], dict[int, T]]) -> dict[int, T]:
        left, answers, deadline = list(shards), dict[int, T](), time.monotonic() + self.timeout
        while True:
            try:
                return dict(sorted((answers | attempt(left)).items()))
            except Lost as lost:
                answers |= lost.answers
                left = [shard for shard in left if shard not in answers]
                self.wait_or_give_up(lost, deadline, self.timeout)

    def wait_or_give_up(self, lost: Lost, deadline: float, timeout: float) -> None:
        if time.monotonic() + PAUSE >= deadline:
            raise self.unreachable(lost, f"did not answer within {timeout:g} s") from None
        time.sleep(PAUSE)

    def unreachable(self, lost: Lost, what: str) -> Unreachable:
        return Unreachable(f"shard {lost.shards[0]} of {self.root}, on {self.layout.disks[lost.shards[0]]}, {what}")

    def close(self) -> None:
        if not self._is_open:
            return
        copies, self.copies = [actor for own in self.copies for actor in own], []
        try:
            message = pickle.dumps((Shard.close, ()))  # which waits for a merge that is running
            ray.wait([actor.call.remote(message) for actor in copies], num_returns=len(copies), timeout=self.timeout)
        finally:
            for actor in copies:
                ray.kill(actor)
