"""Give every object a new vector in one space, in one commit, while others go on writing.

As in a merge, the rows are built again as segments that nobody sees until they are named. Any write gives its object
a new row, so each round takes the rows that came since the last, and the final one runs under the write lock.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress

import numpy as np
from msgspec.structs import replace

from plait.errors import Busy, Error
from plait.schema import Schema, Vector
from plait.storage.connections import storage_errors
from plait.storage.drafts import Drafts, drafting, sweep
from plait.storage.reader import in_chunks
from plait.storage.stacks import Vectors, stacked
from plait.storage.store import Store
from plait.storage.writer import CHURN_PER_MERGE, committing
from plait.values import Object

FEW_ROWS = 64  # this many may be left to embed while writers wait
MOST_ROUNDS = 8  # then they wait anyway, or steady writes could keep it going for ever

# From the schema as it will be, some objects and their vectors now, to their checked vectors in the space.
Remake = Callable[[Schema, list[Object], list[Vectors]], list[np.ndarray | None]]


class _Rewrite:
    def __init__(self, store: Store, name: str, old: Vector, new: Vector, remake: Remake, stack: ExitStack) -> None:
        self._store, self._name, self._old, self._new, self._remake, self._stack = store, name, old, new, remake, stack
        self._rounds: list[Drafts] = []
        self._built = [np.empty(0, np.int64)]
        self.next_row = 1

    def _as_it_will_be(self, schema: Schema) -> Schema:
        if replace(schema.vectors[self._name], width=self._old.width) != self._old:
            raise Busy("the vector's settings were changed while it was being embedded again; try it again")
        return replace(schema, vectors=schema.vectors | {self._name: self._new})

    def catch_up(self) -> np.ndarray:
        """Build the rows that are new since the last call, and return all that are live."""
        store = self._store
        with store.read() as reader:
            schema, end = self._as_it_will_be(reader.snapshot.schema), reader.snapshot.state.next_row
            live = reader.rows(reader.snapshot.live)
            if end == self.next_row:
                return live
            drafts = self._stack.enter_context(drafting(store.pool, store.folder, schema, self.next_row))
            self._built.append(live[live >= self.next_row])
            for rows in in_chunks(self._built[-1]):
                objects, vectors = reader.objects(rows), reader.vectors(rows)
                made = self._remake(self._as_it_will_be(reader.snapshot.schema), objects, vectors)
                if widths := [len(vector) for vector in made if vector is not None]:
                    self._new = replace(self._new, width=widths[0])
                stacks = stacked([{**own, self._name: vector} for own, vector in zip(vectors, made, strict=True)])
                with storage_errors(store.folder):
                    drafts.add(schema.fields, rows, objects, stacks)
        with storage_errors(store.folder):
            drafts.finish(end - 1)
        self._rounds.append(drafts)
        self.next_row = end
        return live

    def commit(self) -> None:
        tables = self._store.tables
        with committing(self._store) as commit:
            live, version = self.catch_up(), commit.state.version
            commit.adopt(self._as_it_will_be(commit.state.schema))
            spans = [span._replace(version=version - 1) for drafts in self._rounds for span in drafts.spans]
            tables.put_spans(commit.connection, spans)
            # The deletions made meanwhile are listed afresh, as a merge may have struck some off the list.
            tables.delete(commit.connection, np.setdiff1d(np.concatenate(self._built), live).tolist(), version)
            commit.state.churn += CHURN_PER_MERGE
            for drafts in self._rounds:
                drafts.hand_over()


def rewrite_space(store: Store, name: str, old: Vector, new: Vector, remake: Remake) -> None:
    """Put the settings `new`, and the vectors that `remake` gives, in place of the space that is `old`."""
    with ExitStack() as stack:
        rewrite = _Rewrite(store, name, old, new, remake, stack)
        for _ in range(MOST_ROUNDS):
            rewrite.catch_up()
            if store.state().next_row - rewrite.next_row <= FEW_ROWS:
                break
        rewrite.commit()
    store.forget()
    with suppress(Error), storage_errors(store.folder):  # it is done; a later sweep can remove the old files
        sweep(store.pool, store.folder)
