"""Reasons besides the query to rank an object higher. Each gives it a value from 0 to 1."""

from datetime import date, timedelta
from typing import Any

import msgspec
import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown
from plait.filters.expression import Filter
from plait.schema import MAX_WEIGHT
from plait.values import MICROSECOND, instant

CURVES = ("exponential", "gauss", "linear")
DAMPINGS: dict[str, Any] = {"none": lambda values: values, "log1p": np.log1p, "sqrt": np.sqrt}


class Boost(msgspec.Struct, frozen=True):
    """Make one with `where`, `near` or `high`. A negative weight demotes."""

    weight: float

    @staticmethod
    def where(condition: Filter, *, weight: float = 1) -> Boost:
        """Objects that pass a filter."""
        if not isinstance(condition, Filter):
            raise InvalidInput(f'Boost.where takes a filter such as plait.F("year") > 2020, not {shown(condition)}')
        return Passing(_weight(weight), condition)

    @staticmethod
    def high(field: str, *, damping: str = "none", weight: float = 1) -> Boost:
        """Objects with a large number in the field, compared with the other results."""
        checks.choice("damping", damping, DAMPINGS)
        return High(_weight(weight), checks.name("field", field), damping)

    @staticmethod
    def near(
        field: str,
        origin: float | date,
        scale: float | timedelta,
        *,
        offset: float | timedelta = 0,
        curve: str = "exponential",
        decay: float = 0.5,
        weight: float = 1,
    ) -> Boost:
        """Objects whose number or date is within `offset` of `origin`. One `scale` further off, it is `decay`."""
        reach, plateau = (
            checks.number(name, given / MICROSECOND if isinstance(given, timedelta) else given, 0, 1e300)
            for name, given in (("scale", scale), ("offset", offset))
        )
        if not (reach and checks.number("decay", decay, 0, 1)):
            raise InvalidInput(f"scale and decay must be above 0, not {shown(scale)} and {shown(decay)}")
        dated = isinstance(origin, date)
        if dated != isinstance(scale, timedelta) or (plateau and dated != isinstance(offset, timedelta)):
            raise InvalidInput("give a date with timedeltas as its scale and offset, or a number with numbers")
        centre = checks.number("origin", instant(origin) if isinstance(origin, date) else origin)
        shape = centre, reach, plateau, checks.choice("curve", curve, CURVES), float(decay), dated
        return Close(_weight(weight), checks.name("field", field), *shape)


def _weight(given: object) -> float:
    return checks.number("weight", given, -MAX_WEIGHT, MAX_WEIGHT)


class Passing(Boost, frozen=True):
    condition: Filter


class High(Boost, frozen=True):
    field: str
    damping: str

    def rate(self, numbers: np.ndarray) -> np.ndarray:
        return spread(DAMPINGS[self.damping](numbers if self.damping == "none" else np.maximum(numbers, 0)))


class Close(Boost, frozen=True):
    field: str
    origin: float
    scale: float
    offset: float
    curve: str
    decay: float
    dated: bool  # the numbers are microseconds

    def rate(self, numbers: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            # Kept finite, as a linear curve with a decay of 1 multiplies it by zero.
            scales = ((np.abs(numbers - self.origin) - self.offset) / self.scale).clip(0, 1e300)
            if self.curve == "linear":
                return np.maximum(1 - (1 - self.decay) * scales, 0)  # type: ignore[no-any-return]
            return self.decay ** (scales**2 if self.curve == "gauss" else scales)  # type: ignore[no-any-return]


def spread(values: np.ndarray) -> np.ndarray:
    """Scaled so that the least is 0 and the greatest 1. If all are equal, all are 1."""
    halves = values / 2  # the range of the values themselves may overflow
    if len(values) and (span := np.ptp(halves)) > 0:
        return (halves - halves.min()) / span  # type: ignore[no-any-return]
    return np.ones(len(values))
