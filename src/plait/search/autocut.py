"""Cut a list of results where its scores jump."""

from collections.abc import Iterable

import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown


def autocut(scores: Iterable[float], jumps: int) -> int:
    """How many results come before that many jumps in `scores`, which may fall or rise.

    A jump is a score that strays further than its neighbours from the line between the first and the last.
    """
    jumps = checks.whole_number("jumps", jumps, 1)
    if not checks.is_several(scores):
        raise InvalidInput(f"autocut takes a list of scores, not {shown(scores)}")
    checked = np.array([checks.number("a score", score) for score in scores])
    count = len(checked)
    with np.errstate(all="ignore"):  # equal scores give NaNs, which make no jump
        values = checked.astype(np.float32)  # as Weaviate computes it, so that near ties cut alike
        if count <= 2:
            return count
        strays = (values - values[0]) / (values[-1] - values[0]) - np.arange(count, dtype=np.float32) / (count - 1)
    following = np.append(strays[2:], strays[-3])  # the last is compared with the two before it
    peaks = np.flatnonzero((strays[1:] > strays[:-1]) & (strays[1:] > following)) + 1
    return int(peaks[jumps - 1]) if len(peaks) >= jumps else count
