"""CSV files and workbooks, as people and spreadsheets save them."""

import gzip
import zipfile
from datetime import date, datetime

import pytest

import plait

CLEAN = "name,code,price,sold,added\nCrème €,007,1234.5,true,2024-01-31\nZoë,12,3,false,2024-02-01\n"
GERMAN = "name;code;price;sold;added\nCrème €;007;1.234,5;WAHR;31.01.2024\nZoë;12;3;FALSCH;01.02.2024\n"
AMERICAN = 'name,code,price,sold,added\nCrème €,007,"$1,234.50",TRUE,1/31/2024\nZoë,12,$3,FALSE,2/1/2024\n'
ROWS = [
    {"name": "Crème €", "code": "007", "price": 1234.5, "sold": True, "added": date(2024, 1, 31)},
    {"name": "Zoë", "code": "12", "price": 3, "sold": False, "added": date(2024, 2, 1)},
]
FORMS = {
    "clean.csv": CLEAN,
    "BOM.CSV": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.tsv": CLEAN.replace(",", "\t").encode("utf-16"),
    "german.csv": GERMAN.encode("cp1252"),
    "declared.csv": "sep=;\n" + GERMAN,
    "american.csv": AMERICAN,
    "titled.csv": "Stock report,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
    "grouped.csv": "Item,,Sales,,\n" + CLEAN,
    "spaced.csv": CLEAN.replace(",", ", ").replace("\n", "\r"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_one_table(read, name):
    objects, summary = read(name, FORMS[name])
    assert (repr(objects), summary.faults) == (repr(ROWS), [])


def test_a_quotation_mark_cannot_be_declared_the_delimiter(read):
    assert read("a.csv", '"sep="\n' + CLEAN)[0] == ROWS


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "N/A", "−2.5", "1e-3"], [1, None, -2.5, 0.001]),
        (["NA", "DE"], None),
        (["12E3", "4"], None),
        (["+441632960000"], None),
        (["1" * 25, "0." + "1" * 25], None),
        (["$1", "€1"], None),
        (["1.2.10", "3.11.2"], None),
        (["31/01/2024", "01/31/2024"], None),
        (["1 234,5", "1.234"], [1234.5, 1234]),
        (["5 Jan 2024", "Feb 6, 2024"], [date(2024, 1, 5), date(2024, 2, 6)]),
        (["1/31/24 2:05 PM"], [datetime(2024, 1, 31, 14, 5)]),
    ],
    ids=str,
)
def test_a_column_is_typed_by_all_its_cells(read, cells, values):
    objects, _ = read("a.csv", "name;value\n" + "".join(f"elm;{cell}\n" for cell in cells))
    assert repr([data.get("value") for data in objects]) == repr(values or cells)


@pytest.mark.parametrize(
    ("cell", "option", "choice", "value"),
    [("1.234", "decimal", "comma", 1234), ("01/02/2024", "dates", "dmy", date(2024, 2, 1))],
)
def test_an_ambiguity_is_named_and_its_answer_remembered(read, cell, option, choice, value):
    objects, summary = read("a.csv", f"name;value\nelm;{cell}\n")
    assert objects == [] and all(part in summary.faults[0].text for part in ("line 2", cell, f"--{option}"))
    assert read("a.csv", **{option: choice})[0] == [{"name": "elm", "value": value}]
    assert read("a.csv", f"name;value\noak;{cell}\n")[0] == [{"name": "oak", "value": value}]


def test_no_column_is_lost(read):
    objects, _ = read("a.csv", "a,a,,a_2,file\n1,2,3,4,5\n")
    assert objects == [{"a": 1, "a_3": 2, "column_3": 3, "a_2": 4, "file_2": 5}]


def test_bad_rows_are_named_and_the_rest_indexed(read):
    objects, summary = read("a.csv", 'a,b\n"x\ny",1\nx,2,extra\nshort\nz,3\n"open,4\nlost,5\n')
    assert objects == [{"a": "x\ny", "b": 1}, {"a": "short"}, {"a": "z", "b": 3}]
    assert [fault.text[:6] for fault in summary.faults] == ["line 4", "line 7"]


def test_options_for_what_cannot_be_guessed(read):
    content = "x:y\nимя:n\nвяз:1\n".encode("cp1251")
    assert read("a.csv", content, encoding="cp1251", delimiter=":", header_row=2)[0] == [{"имя": "вяз", "n": 1}]


def test_tables_and_documents_share_a_collection(read, db):
    read("a.csv", "id,title,page,price,link\n1,1984,cover,5,https://example.com/a\n")
    read("b.csv", "id,price\n1,ask\n")
    objects, summary = read("c.txt", "One.\fTwo.")
    assert summary.faults == []
    assert objects[:3] == [
        {"id": "1", "title": "1984", "page": "cover", "price": 5, "link": "https://example.com/a"},
        {"price_text": "ask"},
        {"title": "c", "page_number": 1, "text": "One."},
    ]
    assert db["docs"].schema.fields["link"] == db["docs"].schema.fields["file"] == plait.Keyword()


def test_columns_give_way_to_the_fields_that_exist(read, db):
    db.create("docs", {"sku": plait.Keyword(), "price": float, "title": int}, embedder=None)
    objects, summary = read("a.csv", "sku,price,title,country\n42,N/A,Elm,NA\n")
    assert (objects, summary.faults) == ([{"sku": "42", "title_text": "Elm", "country": "NA"}], [])


def test_a_table_gives_no_vectors_and_says_so(read):
    objects, summary = read("a.csv", 'name,v\nelm,"[1, 2]"\n', vector_field="v")
    assert objects == [] and "JSON and Parquet" in summary.faults[0].text
    objects, summary = read("b.csv", "name\nelm\n", vector_field="v")
    assert (objects, summary.faults) == ([{"name": "elm"}], []) and "JSON and Parquet" in summary.messages[0].text


def test_every_sheet_of_a_workbook(read, tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy"}) as book:
        first, _, last = map(book.add_worksheet, ("Stock", "Empty", "More"))
        first.write(1, 1, "Stock report")
        for at, row in enumerate([ROWS[0].keys(), *(row.values() for row in ROWS)], 3):
            first.write_row(at, 1, list(row))
        last.write_column(0, 0, ["price", 1.234])
    objects, _ = read("a.xlsx")
    assert repr(objects) == repr([*({"sheet": "Stock", **row} for row in ROWS), {"sheet": "More", "price": 1.234}])


@pytest.mark.parametrize(("name", "limit"), [("a.xlsx", "workbooks.MAX_WORKBOOK"), ("a.docx", "word_files.MAX_MARKUP")])
def test_a_zip_bomb_is_refused(read, tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(f"plait.ingest.{limit}", 2**20)
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part.xml", " " * 2**21)
    assert "limit of 1 MiB" in read(name)[1].faults[0].text


def test_a_stray_cell_does_not_fill_the_memory(read, tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        (sheet := book.add_worksheet()).write("A1", "name")
        sheet.write("CM1048576", "stray")
    assert "CM1048576" in read("a.xlsx")[1].faults[0].text


def test_a_gzip_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr("plait.ingest.reading.GZIP_ALLOWANCE", 0)
    monkeypatch.setattr("plait.ingest.reading.SAMPLE_BYTES", 2**16)
    assert "times its size" in read("a.jsonl.gz", gzip.compress((b" " * 999 + b"\n") * 10_000))[1].faults[0].text
