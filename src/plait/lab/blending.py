"""Two lists of scores, fused at every alpha that a slider offers."""

import msgspec

from plait.errors import InvalidInput, shown
from plait.limits import MAX_LAB_DOCUMENTS, MAX_NAME_LENGTH
from plait.search.fusion import fuse

ALPHA_STEPS = 20
Scores = list[tuple[str, float]]


class Fused(msgspec.Struct):
    id: str
    score: float
    keyword: float  # the sides' shares of it
    vector: float


class Blend(msgspec.Struct):
    alpha: float
    ranked: list[Fused]
    relative: list[Fused]


def _by_id(side: str, scores: Scores) -> dict[str, float]:
    if len(scores) > MAX_LAB_DOCUMENTS:
        raise InvalidInput(f"the lab takes {MAX_LAB_DOCUMENTS} {side} scores, not {len(scores):,}")
    found: dict[str, float] = {}
    for key, score in scores:
        if key in found or len(key) > MAX_NAME_LENGTH:
            raise InvalidInput(f"the {side} id {shown(key)} is {'there twice' if key in found else 'too long'}")
        found[key] = score
    return found


def blends(keyword: Scores, vector: Scores) -> list[Blend]:
    by_words, by_vector = _by_id("keyword", keyword), _by_id("vector", vector)

    def fused(alpha: float, fusion: str) -> list[Fused]:
        shares = dict(fuse(by_words, {}, alpha, fusion)), dict(fuse({}, by_vector, alpha, fusion))
        both = fuse(by_words, by_vector, alpha, fusion)
        return [Fused(key, score, *(side.get(key, 0.0) for side in shares)) for key, score in both]

    alphas = (step / ALPHA_STEPS for step in range(ALPHA_STEPS + 1))
    return [Blend(alpha, fused(alpha, "ranked"), fused(alpha, "relative")) for alpha in alphas]
