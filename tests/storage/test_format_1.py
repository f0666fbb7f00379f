"""A database that an earlier version wrote still opens, with the same contents and scores."""

import runpy
import shutil
from datetime import date
from pathlib import Path

import oracle
import pytest
from storage_kit import contents

import plait

MADE = runpy.run_path(str(Path(__file__).parent.parent / "fixtures" / "make_format_1.py"))
FILTERS = [
    None,
    ("shop", "==", "north"),
    ("year", "==", 2**63 - 1),
    ("price", ">", 100),
    ("sold", "==", True),
    ("at", "<", date(1970, 1, 1)),
    ("size.width", "<=", 2),
    ("title", "is_null"),
]


@pytest.mark.parametrize("use", ["read only", "as it is", "compacted"])
def test_the_stored_database(path, use):
    held = {data["id"]: (data, vector) for data, vector in MADE["IN_A_SEGMENT"] + MADE["PENDING"]}
    held = {key: pair for key, pair in held.items() if key not in MADE["DELETED"]}
    objects, vectors = ({key: pair[side] for key, pair in held.items()} for side in (0, 1))
    keywords = oracle.Keywords(objects, MADE["TEXT_FIELDS"])
    with plait.open(shutil.copytree(MADE["FOLDER"], path), read_only=use == "read only") as db:
        furniture = db["furniture"]
        if use == "compacted":
            furniture.compact()
        assert contents(furniture) == held
        for where in FILTERS:
            options = {"where": oracle.as_filter(where), "limit": 200}
            for hits, scores in (
                (
                    furniture.keyword("oak shelves oiled hand w-2", **options),
                    keywords.scores("oak shelves oiled hand w-2"),
                ),
                (furniture.nearest([1, 2, 3, 4], **options), oracle.similarities("cosine", vectors, [1, 2, 3, 4])),
            ):
                oracle.assert_ranking(hits, oracle.passing(scores, objects, where), 200, 1e-6)
        if use != "read only":
            assert db.check().ok
