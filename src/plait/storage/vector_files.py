"""Full-precision vectors, by space and row. Unlike an index, they cannot be rebuilt."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plait.errors import Damaged, shown
from plait.storage.container import Tree, read_tree, well_formed
from plait.storage.stacks import Stack
from plait.storage.tables import VECTORS_SUFFIX, Span
from plait.values import Object
from plait.vector.exact import describe

VECTORS_FORMAT = 1


class VectorData:
    """One space's vectors in one segment."""

    def __init__(self, tree: Tree, payload: memoryview, source: object) -> None:
        self.rows, self.checksums, self.source = tree["rows"], tree["checksums"], source
        self.matrix = np.ndarray((len(self.rows), tree["width"]), np.float32, payload, tree["offset"])

    def damaged(self, key: str | None = None) -> Damaged:
        if key is None:
            return Damaged(f"{self.source} is damaged: a vector fails its checksum. `plait check` says whose it is")
        remedy = "Add it again, delete it, or restore a backup"
        return Damaged(f"the vector of object {shown(key)} in {self.source} is damaged. {remedy}")

    def read(self, rows: np.ndarray, objects: Sequence[Object] = ()) -> Stack:
        """Which of the rows have a vector, and those vectors. The rows' objects serve to name a damaged one."""
        firsts = np.searchsorted(self.rows, rows)
        counts = np.searchsorted(self.rows, rows, "right") - firsts
        present = np.repeat(np.arange(len(rows)), counts)
        numbers = np.arange(len(present)) + (firsts - (counts.cumsum() - counts))[present]
        matrix = self.matrix[numbers]
        if len(failed := present[describe(matrix)[0] != self.checksums[numbers]]):
            raise self.damaged(objects[failed[0]]["id"] if objects else None)
        return Stack(present.tolist(), matrix)


VectorFile = dict[str, VectorData]


def vector_file(spaces: dict[str, Tree], payload: memoryview, source: object) -> VectorFile:
    return {name: VectorData(tree, payload, source) for name, tree in spaces.items()}


def open_vectors(folder: Path, span: Span) -> VectorFile:
    if not span.vectors:
        return {}
    path = folder / (span.name + VECTORS_SUFFIX)
    try:
        tree, payload = read_tree(path, VECTORS_FORMAT)
    except Damaged as error:
        raise Damaged(f"{error}. It holds vectors, so restore a backup or add the objects again") from None
    with well_formed(path):
        if tree["name"] != span.name:
            raise Damaged(f"{path} belongs to another segment. Restore it from a backup")
        return vector_file(tree["spaces"], payload, path)


def read_stacks(file: VectorFile, rows: np.ndarray, objects: Sequence[Object] = ()) -> dict[str, Stack]:
    """`rows` count from the segment's first."""
    return {name: data.read(rows, objects) for name, data in file.items()}
