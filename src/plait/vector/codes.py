"""RaBitQ codes (Gao and Long, 2024) for the residuals of points from their centroids.

A query q scores a point about q·centroid + shift + gain * q·levels.
"""

from typing import NamedTuple

import numpy as np

from plait.vector.structs import DOT

FINE_STEP = 0.335  # of the sixteen even levels that best fit a normal distribution
TINY = np.finfo(np.float32).tiny


class Encoded(NamedTuple):
    signs: np.ndarray  # a bit for each dimension
    factors: np.ndarray  # gain, shift
    fine_codes: np.ndarray  # four bits for each
    fine_factors: np.ndarray  # gain, shift, and the standard error for a query one unit from the centroid


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)  # type: ignore[no-any-return]


def encode(points: np.ndarray, centroids: np.ndarray, metric: int) -> Encoded:
    residuals, width = points - centroids, points.shape[1]
    squares = dots(residuals, residuals)
    exact_part = dots(residuals, centroids) - (0 if metric == DOT else dots(points, points) / 2)

    def factors(levels: np.ndarray) -> np.ndarray:
        gains = squares / np.maximum(dots(residuals, levels), TINY)
        errors = np.sqrt(np.maximum(gains * gains * dots(levels, levels) - squares, 0) / (width - 1))
        # The estimate is applied to q less the centroid, which is shorter than q and so errs less.
        return np.stack([gains, exact_part - gains * dots(levels, centroids), errors], axis=1)

    steps = np.maximum(FINE_STEP * np.sqrt(squares / width), TINY)
    levels = np.clip(np.floor(residuals / steps[:, None]), -8, 7)
    nibbles = (levels + 8).astype(np.uint8)
    signs = np.packbits(nibbles >= 8, axis=1, bitorder="little").view(np.int32)
    levels += 0.5
    fine_codes = nibbles[:, : width // 2] | nibbles[:, width // 2 :] << 4
    return Encoded(signs, factors(np.sign(levels))[:, :2], fine_codes, factors(levels))


def decode(encoded: Encoded, numbers: np.ndarray) -> np.ndarray:
    """Some of the residuals, to within about a tenth of their length."""
    pairs = encoded.fine_codes[numbers]
    levels = np.hstack([pairs & 15, pairs >> 4]).astype(np.float32) - 7.5
    return levels * encoded.fine_factors[numbers, :1]  # type: ignore[no-any-return]
