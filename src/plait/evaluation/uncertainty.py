"""How much a mean over queries owes to the choice of queries. Seeded, so that a report can be repeated."""

from collections.abc import Iterator

import msgspec
import numpy as np
import numpy.typing as npt

SIGNIFICANCE = 0.05
RESAMPLES = 4000
DRAWS_AT_A_TIME = 2**20
ROUNDING = 1e-12


class Estimate(msgspec.Struct, frozen=True):
    """A mean, and its 95% confidence interval."""

    mean: float
    low: float
    high: float


class Difference(Estimate, frozen=True):
    """Between two rankings of the same queries."""

    p: float  # how often chance alone would give one as large, in either direction
    wins: int
    losses: int

    @property
    def significant(self) -> bool:
        return self.p < SIGNIFICANCE


def _batches(count: int) -> Iterator[tuple[int, int]]:
    step = max(1, DRAWS_AT_A_TIME // count)
    return ((min(step, RESAMPLES - done), count) for done in range(0, RESAMPLES, step))


def estimate(scores: npt.ArrayLike) -> Estimate:
    """By the percentile bootstrap."""
    values, random = np.asarray(scores, float), np.random.default_rng(0)
    means = [random.choice(values, shape).mean(axis=1) for shape in _batches(len(values))]
    low, high = np.quantile(np.concatenate(means), [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return Estimate(float(values.mean()), low, high)


def difference(scores: npt.ArrayLike, baseline: npt.ArrayLike) -> Difference:
    """By a paired randomisation test, which unlike the bootstrap stays honest with a handful of queries."""
    gains, random = np.subtract(scores, baseline, dtype=float), np.random.default_rng(0)
    totals = np.concatenate([random.choice([-1.0, 1.0], shape) @ gains for shape in _batches(len(gains))])
    as_large = int((abs(totals) >= abs(gains.sum()) - ROUNDING).sum())
    wins, losses = int((gains > ROUNDING).sum()), int((gains < -ROUNDING).sum())
    gain = estimate(gains)
    return Difference(gain.mean, gain.low, gain.high, (as_large + 1) / (RESAMPLES + 1), wins, losses)
