"""Numbering the distinct pieces of text, against a dict."""

import random

import pytest

from plait.analysis.weaviate import TOKENIZATIONS
from plait.keyword.pieces import PieceTable


@pytest.mark.parametrize("seed", [0, 2**61 + 12345], ids=["a weak hash", "a usual hash"])
def test_pieces_get_the_same_number_only_if_they_are_the_same(seed, monkeypatch):
    monkeypatch.setattr("plait.keyword.pieces.SEED", seed)
    rng, table, numbers = random.Random(0), PieceTable(TOKENIZATIONS["whitespace"].byte_map), {}

    def piece():
        letters = ["a"] * rng.randint(1, 45)
        letters[rng.randrange(len(letters))] = rng.choice("ab\0é ")
        return "".join(letters)

    for _ in range(30):
        values = [" ".join(piece() for _ in range(rng.randrange(9))) for _ in range(rng.randint(1, 40))]
        known = len(numbers)
        expected = [[numbers.setdefault(word, len(numbers)) for word in value.split()] for value in values]
        pieces, ends, fresh = table.cut([value.encode() for value in values])
        assert [pieces[start:end].tolist() for start, end in zip([0, *ends], ends, strict=False)] == expected
        assert fresh == list(numbers)[known:]
