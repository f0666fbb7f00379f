"""Fuse scores that come from elsewhere, by the kernel that fuses a search's own."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from plait import checks
from plait.errors import InvalidInput, shown
from plait.fusion.candidates import candidates
from plait.native.memory import References
from plait.native.topk import Ids, Ranking

FUSIONS = ("cross", "relative", "ranked")  # "auto" needs the objects' vectors


def fuse[Key: Hashable](
    keyword: Mapping[Key, float], vector: Mapping[Key, float], alpha: float = 0.5, fusion: str = "relative"
) -> list[tuple[Key, float]]:
    """Fuse two mappings from ids to scores, where higher is better, into one list, best first.

    `alpha` weights the vector side and `1 - alpha` the keyword side; a side with no weight is left out.
    "cross" takes an id that is missing from `keyword` to have no keyword match.
    """
    alpha = checks.number("alpha", alpha, 0, 1)
    checks.choice("fusion", fusion, FUSIONS)
    for scores in (keyword, vector):
        if not isinstance(scores, Mapping):
            raise InvalidInput(f"fuse takes two mappings from ids to scores, not {shown(scores)}")
    keyword, vector = keyword if alpha < 1 else {}, vector if alpha > 0 else {}
    ids: list[Any] = list({**keyword, **vector})
    try:
        ids.sort()
    except TypeError:
        ids.sort(key=repr)
    pool = candidates(_ranking(ids, keyword), _ranking(ids, vector))
    if fusion == "cross":
        pool.complete(pool.keyword, lambda missed: np.zeros(len(missed)))
    pool.share_out(fusion, alpha)
    in_order = References([Ids(ranks=np.arange(len(ids), dtype=np.int32))])
    (fused, addresses), _ = pool.best(in_order, len(ids))
    return [(ids[address], score) for address, score in zip(addresses.tolist(), fused.tolist(), strict=True)]


def _ranking[Key: Hashable](ids: list[Key], scores: Mapping[Key, float]) -> Ranking:
    """An id's address is its position in `ids`."""
    addresses = np.array([at for at, key in enumerate(ids) if key in scores], np.int64)
    values = np.array([checks.number(f"the score of {shown(ids[at])}", scores[ids[at]]) for at in addresses], float)
    best_first = np.argsort(-values, kind="stable")
    return Ranking(values[best_first], addresses[best_first])
