"""A random rotation in O(d log d), which spreads every vector evenly over its dimensions.

Sign bits describe such a vector well, and their error then has a known size.
"""

from typing import Any

import numpy as np

from plait.native.jit import inner, kernel
from plait.native.memory import Doubles, Floats
from plait.vector.structs import Space

GROUP = 64  # dimensions mixed by one Walsh-Hadamard transform; widths are padded to a multiple
ROUNDS = 3
STRAY = 100  # times the typical distance from the centre; a vector further out has no place in the lists


def choose_space(sample: np.ndarray, unit_length: bool, rng: np.random.Generator) -> dict[str, Any]:
    """The fields of a `Space` in which the sample lies around the origin, at distances near one."""
    width = sample.shape[1]
    padded_width = -(-width // GROUP) * GROUP
    points = sample.astype(np.float64)
    if unit_length:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    # Medians, so that a few wild vectors cannot squeeze the rest into a point.
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    typical = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    centre = points[distances <= STRAY * typical].mean(axis=0)
    return {
        "width": width,
        "padded_width": padded_width,
        "unit_length": unit_length,
        "scale": 1 / typical,
        "centre": centre,
        "shuffles": np.concatenate([rng.permutation(padded_width) for _ in range(ROUNDS)]).astype(np.int32),
        "signs": (rng.choice([-1, 1], ROUNDS * padded_width) / GROUP**0.5).astype(np.float32),
    }


@inner
def rotate(space: Space, values: Floats, spare: Floats) -> None:
    width, half = space.padded_width, space.padded_width >> 1
    for turn in range(ROUNDS):
        shuffle, signs = space.shuffles + turn * width, space.signs + turn * width
        for i in range(width):
            spare[i] = values[shuffle[i]] * signs[i]
        # Six passes of sums and differences transform each GROUP, leaving the groups interleaved.
        for _ in range(3):
            for i in range(half):
                values[i], values[half + i] = spare[2 * i] + spare[2 * i + 1], spare[2 * i] - spare[2 * i + 1]
            for i in range(half):
                spare[i], spare[half + i] = values[2 * i] + values[2 * i + 1], values[2 * i] - values[2 * i + 1]
        for i in range(width):
            values[i] = spare[i]


@inner
def place(space: Space, vector: Floats, stretch: float, shift: float, out: Floats, spare: Floats) -> None:
    """Write `stretch` times the vector less `shift` times the centre, rotated."""
    for i in range(space.width):
        out[i] = stretch * vector[i] - shift * space.centre[i]
    for i in range(space.width, space.padded_width):
        out[i] = 0
    rotate(space, out, spare)


@kernel
def place_rows(space: Space, matrix: Floats, lengths: Doubles, count: int, out: Floats, spare: Floats) -> None:
    for i in range(count):
        stretch = space.scale / lengths[i] if space.unit_length else space.scale
        place(space, matrix + i * space.width, stretch, space.scale, out + i * space.padded_width, spare)


def to_space(space: dict[str, Any], matrix: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points, and which of them are strays. Those are moved to the origin."""
    out = np.empty((len(matrix), space["padded_width"]), np.float32)
    place_rows(Space(**space), matrix, lengths, len(matrix), out, np.empty(out.shape[1], np.float32))
    with np.errstate(all="ignore"):
        strays = ~(np.einsum("ij,ij->i", out, out) <= STRAY**2)
    out[strays] = 0
    return out, strays
