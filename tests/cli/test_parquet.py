"""Parquet files as databases and data frames write them."""

from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest

import plait

pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

NANOSECONDS, MOMENT = 1_700_000_000_123_456_789, datetime(2023, 11, 14, 22, 13, 20, 123456)
PRICE = pa.decimal128(10, 2)


@pytest.mark.parametrize(
    ("kind", "written", "read"),
    [
        (PRICE, Decimal("19.90"), 19.9),
        (pa.decimal128(38, 0), Decimal(2**53 + 1), 2**53 + 1),
        (pa.timestamp("ns"), NANOSECONDS, MOMENT),
        (
            pa.list_(pa.struct({"at": pa.timestamp("ns", "UTC")})),
            [{"at": NANOSECONDS}],
            [{"at": MOMENT.replace(tzinfo=UTC)}],
        ),
        (pa.time64("ns"), time(9, 30), "09:30:00"),
        (pa.uuid(), UUID(int=1).bytes, str(UUID(int=1))),
        (pa.map_(pa.string(), pa.string()), [("colour", "red")], {"colour": "red"}),
        (
            pa.list_(pa.map_(pa.int32(), pa.struct({"p": PRICE}))),
            [[(1, {"p": Decimal(2)})], None],
            [{"1": {"p": 2.0}}, None],
        ),
    ],
    ids=str,
)
def test_types_that_objects_lack(cli, kind, written, read):
    pq.write_table(pa.table({"id": ["a", "b"], "value": pa.array([written, None], kind)}), "in.parquet")
    cli("index", "in.parquet", "--no-embed")
    with plait.open("plait-data") as db:
        assert repr(list(db["docs"].scan())) == repr([{"id": "a", "value": read}, {"id": "b"}])


@pytest.mark.parametrize(
    ("columns", "names", "named"),
    [
        ([[1], [2]], ["n", "n"], "several columns named 'n'"),
        ([[Decimal("0.12345678901234567891")]], ["n"], "column 'n' holds 0.12345678901234567891"),
        ([[b"\xff"]], ["image"], "row 1"),
    ],
)
def test_nothing_is_lost_in_silence(cli, columns, names, named):
    pq.write_table(pa.table(columns, names=names), "in.parquet")
    assert named in cli("index", "in.parquet", "--no-embed", status=1).stderr
