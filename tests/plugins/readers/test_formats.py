import gzip
import io
from datetime import date, time

import openpyxl
import pandas as pd
import pytest

from treehood import DataError, read_chunks, read_table

CSV = b"n,w\n1.5,a\n2,b\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def cells(table):
    return {name: table.text(name) for name in table.names}


FORMATS = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "xlsx": workbook(data=[["n", "w"], [1.5, "a"], [2, "b"]]),
    "parquet": pd.DataFrame({"n": [1.5, 2], "w": ["a", "b"]}, index=["p", "q"]).to_parquet(),
    "arff": b"% c\n@RELATION r\n@attribute n real\n@attribute w {a,b}\n@data\n1.5,a\n2,b\n",
}


@pytest.mark.parametrize("data", FORMATS.values(), ids=FORMATS)
def test_every_format_from_every_source(data, tmp_path, monkeypatch):
    path = tmp_path / "table"
    path.write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    for source in path, str(path), "-", io.BytesIO(data):
        assert cells(read_table(source)) == {"n": ["1.5", "2"], "w": ["a", "b"]}
    schema = read_table(path, ignore="n").encode()[0]
    chunks = read_chunks(path, rows=1, schema=schema)
    assert [schema.encode(chunk).tolist() for chunk in chunks] == [[[0]], [[1]]]
    table = read_table(path, categorical="n", missing="b")
    assert (table.columns[0].kind, table.text("w")) == ("category", ["a", ""])


@pytest.mark.parametrize("name", ["gzip", "xlsx", "parquet"])
def test_a_truncated_file(name):
    with pytest.raises(DataError, match="be read"):
        read_table(io.BytesIO(FORMATS[name][:-12]))


def test_what_is_no_file(tmp_path):
    (tmp_path / "iris.csv").write_bytes(CSV)
    with pytest.raises(DataError, match=r"no such file\. Did you mean 'iris\.csv'"):
        read_table(tmp_path / "irs.csv")
    with pytest.raises(DataError, match="as_table"):
        read_table(pd.DataFrame({"a": [1, 2]}))


def test_a_workbook_with_notes_a_title_and_typed_cells():
    rows = [
        [],
        [None, "Survey"],
        [None, "stored", "typed", "when", "ok"],
        [None, 1.234, "1.234", date(2024, 1, 31), True],
        [None, "0,5", "0,5", "2024-02-01", False],
    ]
    data = workbook(notes=[["Read me"]], empty=[], data=rows)
    table = read_table(io.BytesIO(data))
    assert cells(table) == {
        "stored": ["1.234", "0.5"],
        "typed": ["1234", "0.5"],
        "when": ["2024-01-31", "2024-02-01"],
        "ok": ["TRUE", "FALSE"],
    }
    assert "Skipped row 2 (above the table). Read the sheet 'data'" in " ".join(table.notes)
    for sheet, message in ("Data", "Did you mean 'data'"), ("empty", "is empty"), (0, "no rows"):
        with pytest.raises(DataError, match=message):
            read_table(io.BytesIO(data), sheet=sheet)


def test_a_workbooks_error_cell_is_a_gap():
    rows = [[None, "n", "y"], *([None, n + 0.5, "a"] for n in range(12)), [None, "#DIV/0!", "b"]]
    data = workbook(notes=[["#REF!"]], data=rows)
    assert read_table(io.BytesIO(data)).text("n")[-2:] == ["11.5", ""]


ARFF = r"""@relation 'a b'
@attribute 'the grade' {1, 2}
@attribute note string
@attribute when date "yyyy-MM-dd"
@data
1, 'it\'s, é', 2024-01-31 % remark
2, NA, ?
"""


def test_arff_keeps_its_declared_kinds():
    table = read_table(io.StringIO(ARFF))
    assert [column.kind for column in table.columns] == ["category", "category", "date"]
    assert cells(table) == {
        "the grade": ["1", "2"],
        "note": ["it's, é", "NA"],
        "when": ["2024-01-31", ""],
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [("1, x", "2 cells"), ("{3 1}", "sparse"), ("{0}", "sparse"), ("1, 'x, ?", "quote")],
)
def test_bad_arff_rows(row, message):
    with pytest.raises(DataError, match=f"line 8: .*{message}"):
        read_table(io.StringIO(ARFF + row))


def arff(kind, *rows):
    head = f"@relation r\n@attribute x {kind}\n@attribute y {{a, 'b c'}}\n@data\n"
    return read_table(io.StringIO(head + "\n".join(rows)))


@pytest.mark.parametrize(
    ("form", "cell", "expected"),
    [
        ('"dd/MM/yyyy"', "01/02/2020", "2020-02-01"),
        ("'yy/MM/dd'", "24/01/15", "2024-01-15"),
        ("yyyyMMdd", "20240115", "2024-01-15"),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("\"d MMM yyyy 'at' hh:mm a\"", "'3 Feb 2024 at 01:05 PM'", "2024-02-03 13:05"),
        ("", "2024-01-15T10:30:00", "2024-01-15 10:30"),
    ],
)
def test_arff_dates_are_read_as_declared(form, cell, expected):
    assert arff(f"date {form}", f"{cell},a").text("x") == [expected]


@pytest.mark.parametrize(
    "row", ["1,'b c',", "1\t'b c'", "1 'b c' % {2}", "1,,'b c'", "1,'b c',{1}", "1, b c"]
)
def test_arff_rows_as_weka_reads_them(row):
    assert cells(arff("numeric", row)) == {"x": ["1"], "y": ["b c"]}


@pytest.mark.parametrize("row", ["1,a {5}", "1,a,{5}", "1 a { 5 } % heavy"])
def test_an_arff_rows_weight_is_no_part_of_its_label(row):
    table = arff("numeric", row, "2,a")
    assert (table.text("y"), table.weights.tolist()) == (["a", "a"], [5, 1])


def test_an_arff_value_must_be_declared():
    with pytest.raises(DataError, match="line 6: column 'y' holds 'A', but its @attribute"):
        arff("numeric", "1,a", "2,A")


def test_a_frames_index_is_no_column_to_learn_from():
    data = (
        pd.DataFrame({"id": ["p", "q"], "n": [1, 2], "y": ["a", "b"]}).set_index("id").to_parquet()
    )
    table = read_table(io.BytesIO(data))
    assert (table.names, table.notes[0][:13]) == (("n", "y"), "Left out 'id'")
    assert read_table(io.BytesIO(data), ignore="id").names == ("n", "y")
    assert read_table(io.BytesIO(data), schema=table.encode()[0]).text("id") == ["p", "q"]


def test_a_hidden_sheet_is_read_only_by_name():
    book = openpyxl.load_workbook(io.BytesIO(workbook(old=[["p", "q"], [1, 2]], new=[["n"], [1]])))
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(file := io.BytesIO())
    assert read_table(io.BytesIO(file.getvalue())).names == ("n",)
    assert read_table(io.BytesIO(file.getvalue()), sheet="old").names == ("p", "q")


def test_stored_times_of_day_are_ordered():
    times = [time(9, 30), time(0, 0, 1), None]
    sheet = workbook(data=[["at", "y"], *([one, "a"] for one in times)])
    for data in sheet, pd.DataFrame({"at": times, "y": "a"}).to_parquet():
        table = read_table(io.BytesIO(data))
        assert table["at"][:2].tolist() == [34200, 1]
        assert table.text("at") == ["09:30", "00:00:01", ""]
        assert read_table(io.BytesIO(data), categorical="at").text("at")[0] == "09:30:00"


def test_a_formula_that_was_never_worked_out():
    data = workbook(data=[["n", "twice"], [1, 2], [2, "=2*A3"]])
    with pytest.raises(DataError, match=r"row 3: column 'twice' has a formula.*--ignore"):
        read_table(io.BytesIO(data))
    assert read_table(io.BytesIO(data), ignore="twice").shape == (2, 1)
