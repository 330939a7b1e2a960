import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from treehood import DataError, Schema, SettingError, TreehoodWarning, read_chunks, read_table

CLEAN = "size,city,label\n1234.5,Zürich,yes\n-2,C#,no\n,São Paulo,yes\n"
CELLS = {
    "size": ["1234.5", "-2", ""],
    "city": ["Zürich", "C#", "São Paulo"],
    "label": ["yes", "no", "yes"],
}


def read(text, **options):
    return read_table(io.BytesIO(text.encode()), **options)


def cells(table):
    return {name: table.text(name) for name in table.names}


def column(*values, **options):
    table = read("c\ty\n" + "".join(f"{value}\ta\n" for value in values), **options)
    return table.columns[0].kind, table.text("c")


def schema_of(text, **options):
    schema = read(text, **options).split_target()[0].encode()[0]
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": (CLEAN, ""),
    "byte-order mark": ("\ufeff" + CLEAN.replace("size", '"size"'), ""),
    "line ends": (CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1).rstrip(), ""),
    "padding": (CLEAN.replace(",", " , ").replace("C#", '"C#"'), ""),
    "other spaces and accents": (CLEAN.replace("ü", "u\u0308").replace(" ", "\u00a0"), ""),
    "tabs": (CLEAN.replace(",", "\t"), "tabs"),
    "bars": (CLEAN.replace(",", "|"), "bars"),
    "semicolons": (SEMICOLONS, "semicolons"),
    "sep line": ("sep=;\n" + SEMICOLONS, "line 1 (it names the delimiter)"),
    "decimal comma": (SEMICOLONS.replace(".", ","), "decimal comma"),
    "thousands points": (SEMICOLONS.replace("1234.5", "1.234,5"), "decimal comma"),
    "thousands spaces": (SEMICOLONS.replace("1234.5", "1\u202f234,5"), "decimal comma"),
    "thousands commas": (CLEAN.replace("1234.5", '"1,234.5"'), "thousands"),
    "typography": (CLEAN.replace("-2", "−２"), ""),
    "exponent": (CLEAN.replace("1234.5", "1.2345E+03"), ""),
    "marker": (CLEAN.replace("\n,", "\n n/a,"), "Took 'n/a'"),
    "spreadsheet marker": (CLEAN.replace("\n,", "\n#N/A,"), "Took '#N/A'"),
    "blank rows": (CLEAN.replace("no\n", "no\n\n  \n,,\n") + ",,\n", "lines 4, 5, 6 (blank)"),
    "empty columns": ("".join(f",{line},,\n" for line in CLEAN.splitlines()), ""),
    "separator after rows only": (CLEAN.replace("s\n", "s,\n").replace("no\n", "no,\n"), ""),
    "separator after the header only": (CLEAN.replace("label", "label,"), ""),
    "comments": ("# a, b, c\n#x\n" + CLEAN.replace("no\n", "no\n# z\n"), "1, 2, 6 (comment)"),
    "code fence": (f"```csv\n{CLEAN}```\n", "1, 6 (comment)"),
    "title": ("Survey\n\n" + CLEAN, "line 1 (above the table)"),
    "padded title": ("Survey,,\n,,\n" + CLEAN, "line 1 (above the table)"),
    "details": ("Exported,2024-01-01\nBy,the office\n" + CLEAN, "lines 1, 2 (above the table)"),
    "group names": ("Measured,,Outcome\n" + CLEAN, "line 1 (above the table)"),
    "joined files": (CLEAN.replace("no\n", "no\nsize,city,label\n"), "line 4 (the header again)"),
}


@pytest.mark.parametrize(("text", "note"), SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(text, note):
    table = read(text)
    assert cells(table) == CELLS
    assert [column.kind for column in table.columns] == ["number", "category", "category"]
    assert note in " ".join(table.notes)
    schema = schema_of(CLEAN)
    if "blank" not in note:
        assert_array_equal(schema.encode(read(text, schema=schema)), schema.encode(table))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("# nothing\n", "only comments"),
        ("a,b\n", "no rows"),
        ("a,b\n1,x\n2\n3,x\n", "line 3: the row has 1 cell"),
        ('a,b\n1,"x\ny"\n2,x,z\n3,x\n', "line 4: the row has 3 cells"),
        ("a,b\nr,p,q\ns,t,u\nv,w,x\n", "line 2: the row has 3 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote is never closed"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2: a quote is never closed"),
        ('a,b\n1,x\n2,"y', "line 3: a quote is never closed"),
        pytest.param('a,b\n1,"' + "2,y\n" * 40000, "line 2: a quote is never closed", id="long"),
        ("5.1,3.5,a\n4.9,3,b\n", "line 1.*--no-header"),
        ("low,high,no\nlow,low,no\nmid,high,yes\n", "line 1.*--no-header"),
        (
            "a,b\n1,x\n2,x\noops,y\n",
            "line 4: column 'a' holds 'oops'.*--missing oops.*--categorical",
        ),
        ("a,b\n1,x\n2,x\nNA,y\nlost,y\n", "--missing NA,lost "),
        ("a,b\ncm,x\n1,x\n3,x\n", "line 2.*--header-rows 2"),
        ("a,b\n1,x\n-inf,y\n", "line 3: column 'a' holds '-inf', which is infinite"),
        ("a,b\n1,x\n1e999,y\n", "infinite"),
        ("a,b\n$1,x\n€2,y\n", "unit of.*--numeric"),
        ("a,b\n0.1,x\n12%,y\n", "unit of.*--numeric"),
        ('a,b\n1,"x\n2,y"\n3,z\n', "line 2: a quote joins 2 lines.*--no-quotes.*--quotes"),
        ("a;b\n1,5;x\n2.5;y\n", "decimal mark"),
        ("a;b\n1.234;x\n2;y\n", "may mean 1.234 or 1234.*--decimal"),
        ('a,b\n"1,234",x\n2,y\n', "may mean 1234 or 1.234.*--decimal"),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "--dates %d/%m/%Y or --dates %m/%d/%Y"),
        ("a,b\n2024-01-01,x\n2024-01-02,x\n2024-02-31,y\n", "line 4.*a date is expected"),
    ],
)
def test_refusals_name_the_place_and_the_remedy(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_common_word_among_many_numbers_is_still_refused():
    with pytest.raises(DataError, match="'unknown'"):
        column(*range(20), *["unknown"] * 30)


@pytest.mark.parametrize(
    ("values", "options", "kind", "expected"),
    [
        ("2 3 5more 2 5more", {}, "category", None),
        ("007 120", {}, "category", None),
        ("1 1- 2-", {}, "category", None),
        ("1.2.10 1.3.11", {}, "category", None),
        ("1:10 1:20 1:50 1:100", {}, "category", None),
        ("16.03.95 01.02.99", {}, "date", "1995-03-16 1999-02-01"),
        ("007 120", {"numeric": "c"}, "number", "7 120"),
        ("1.10 1.1", {"categorical": "c"}, "category", None),
        ("1 1.0 10", {"categorical": 0}, "category", "1 1 10"),
        ("9007199254740993 1", {}, "number", None),
        ("true TRUE false", {}, "category", "true true false"),
        ("none some None", {"categorical": "c"}, "category", None),
        ("NA EU", {"missing": ()}, "category", None),
        ("-999.0 -9.99e2 -999 1", {"missing": "-999"}, "number", ",,,1"),
        ("-999,0 1,5", {"missing": "-999"}, "number", ",1.5"),
        ("1_000 2_000", {}, "category", None),
        ("1.234 2", {}, "number", None),
        ("1.234 2", {"decimal": ","}, "number", "1234 2"),
        ("1,234 1,234,567 12,34,567", {}, "number", "1234 1234567 1234567"),
        ("$1,200.5 (3) 4- 5%", {"numeric": ["c"]}, "number", "1200.5 -3 -4 5"),
        ("31/01/2024 01/02/2024", {}, "date", "2024-01-31 2024-02-01"),
        ("1/31/24 1/2/24", {}, "date", "2024-01-31 2024-01-02"),
        ("01.02.2024 2024-03-04", {}, "date", "2024-02-01 2024-03-04"),
        ("2024/01/02 2024/03/04", {}, "date", "2024-01-02 2024-03-04"),
        ("1-Feb-2024", {}, "date", "2024-02-01"),
        ("01/02/2024", {"dates": "%m/%d/%Y"}, "date", "2024-01-02"),
    ],
)
def test_kinds_of_column(values, options, kind, expected):
    expected = re.split("[ ,]", expected or values)
    assert column(*values.split(), **options) == (kind, expected)


def test_times_of_day():
    assert column("2024-01-01T12:00+02:00") == ("date", ["2024-01-01 10:00"])
    assert column("1/31/2024 1:05 PM") == ("date", ["2024-01-31 13:05"])


def test_another_column_settles_the_decimal_mark():
    assert cells(read("a;b\n1.234;0,5\n")) == {"a": ["1234"], "b": ["0.5"]}
    assert cells(read("a;b\n1.234;0.5\n")) == {"a": ["1.234"], "b": ["0.5"]}


def test_a_hash_need_not_start_a_comment():
    assert read("# of rooms,y\n1,a\n2,b\n").names == ("# of rooms", "y")
    assert read("#,y\n1,a\n2,b\n").names == ("#", "y")
    assert read("colour,y\n#f00,a\n#0f0,b\n").text("colour") == ["#f00", "#0f0"]
    assert read("#f00,a\n#0f0,b\n", header=False).text("x0") == ["#f00", "#0f0"]


@pytest.mark.parametrize(
    ("text", "message", "shape"),
    [
        ("who,n,y\na,1,p\nb,2,q\nTotal,3,\n", "line 4 looks like totals", (2, 3)),
        ("a,b\np,x\n# q,y\n", "line 3 starts with #", (2, 2)),
    ],
)
def test_doubts_are_warnings(text, message, shape):
    with pytest.warns(TreehoodWarning, match=message):
        assert read(text).shape == shape


def test_lookalike_categories_are_noted():
    assert "'Paris', 'Paris.'" in read("c,y\nParis,1\nParis.,3\n").notes[0]


def test_options_settle_the_layout():
    assert cells(read("1,a,\n2,b,\n", header=False)) == {"x0": ["1", "2"], "x1": ["a", "b"]}
    assert read("2020,2021\n1,2\n", skip=0).names == ("2020", "2021")
    assert cells(read('an " odd, title, here\n' + CLEAN, skip=1)) == CELLS
    assert read("a  b\n1 2\n", delimiter="space").shape == (1, 2)
    assert read("a,b\n1,x\n2,y\ninf,z\n", ignore=["a"]).names == ("b",)
    with pytest.raises(DataError, match=r"no column 'City' to ignore\. Did you mean 'city'"):
        read(CLEAN, ignore="City")


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"skip": -1},
        {"header": 0},
        {"dates": "dmy"},
    ],
)
def test_bad_options(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        read(CLEAN, **options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_the_encodings_that_excel_saves(encoding):
    table = read_table(io.BytesIO(CLEAN.encode(encoding)))
    assert cells(table) == CELLS
    assert f"was read as {encoding}" in table.notes[0]


def test_utf_16_without_its_mark_must_be_named():
    data = CLEAN.encode("utf-16-le")
    with pytest.raises(DataError, match="--encoding utf-16-le"):
        read_table(io.BytesIO(data))
    assert cells(read_table(io.BytesIO(data), encoding="utf-16-le")) == CELLS


@pytest.mark.parametrize("shift", range(3))
def test_a_piece_of_utf_8_may_end_inside_a_character(shift):
    text = 'n,charset="cp1252"' + "x" * shift + "\n" + "1,東京東京\n" * 6000
    assert read_table(io.BytesIO(text.encode())).columns[1].categories == ("東京東京",)


def test_an_accent_may_first_come_late_in_a_file():
    text = "n,city\n" + "1,Bern\n" * 30_000 + "2,Zürich\n"
    for encoding in "cp1252", "utf-8", "utf-16":
        assert read_table(io.BytesIO(text.encode(encoding))).columns[1].categories == (
            "Bern",
            "Zürich",
        )


@pytest.mark.parametrize("words", ["€1 €", "°C µ½", "“x” ‘y’", "ÄÖÜ ßß", "± §"])
def test_signs_in_cp1252(words):
    data = "".join(f"{word},a\n" for word in ["w", *words.split()]).encode("cp1252")
    assert read_table(io.BytesIO(data), skip=0, categorical="w").text("w") == words.split()


def test_another_encoding_must_be_named():
    data = "名前,種類\n東京,りんご\n大阪、,みかん\n".encode("cp932")
    with pytest.raises(DataError, match="--encoding"):
        read_table(io.BytesIO(data))
    assert read_table(io.BytesIO(data), encoding="cp932").names == ("名前", "種類")


def test_a_schema_decides_and_the_rest_stays_as_it_stood():
    schema = schema_of("zip,n,size,y\n007,1,1.5,a\n120,2,2.5,b\n", categorical="n")
    text = "id,Size,n,zip,junk\n007,01,2.0,120,1\n1e3,2,3,120,inf\n"
    table = read(text, schema=schema)
    assert schema.encode(table).tolist() == [[1, 1, 1], [1, -1, 2]]
    assert (table.text("id"), table.text("junk")) == (["007", "1e3"], ["1", "inf"])
    with pytest.raises(DataError, match="line 2: column 'size' holds 'big'"):
        read("zip,n,size\n007,1,big\n", schema=schema)
    with pytest.raises(DataError, match="lacks the column 'size'"):
        read("zip,n\n007,1\n", schema=schema)
    with pytest.warns(TreehoodWarning, match="'7'.*the model knows '007'"):
        read("zip,n,size\n7,1,1\n", schema=schema)


def test_a_model_remembers_its_markers():
    schema = schema_of("n,region,y\n1,NA,a\n-999,EU,b\n", missing="-999")
    table = read("n,region,y\n-999,NA,NA\n", schema=schema)
    assert_array_equal(schema.encode(table), [[np.nan, 1]])
    assert table["y"].tolist() == ["NA"]


def test_files_without_a_header_at_prediction():
    schema = read("a,1,2\nb,3,4\n", header=False).split_target("x0")[0].encode()[0]
    for text in "5,6\n", "a,5,6\n":
        assert schema.encode(read(text, header=False, schema=schema)).tolist() == [[5, 6]]
    with pytest.raises(DataError, match="3 columns and no header"):
        read("1,a,b\n", header=False, schema=schema_of(CLEAN))


@pytest.mark.parametrize(
    ("like", "labels", "expected"),
    [
        (["1", "2", "more"], "1 2 3", ["1", "2", "3"]),
        (["01", "1.50", "x"], "1.50 01", ["1.50", "01"]),
        ([1, 2], "1.0 02", [1, 2]),
        ([False, True], "TRUE false", [True, False]),
        ([0.5, 2.5], "1,5 2", [1.5, 2]),
    ],
)
def test_test_labels_are_read_like_the_training_labels(like, labels, expected):
    text = "x;y\n" + "".join(f"1;{label}\n" for label in labels.split())
    _, y = read(text, schema=schema_of("x,y\n1,a\n")).split_target("y", like=np.array(like))
    assert y.tolist() == expected


def test_chunks_are_lazy_and_keep_their_kinds():
    text = "n,c\n" + "1,a\n" * 100_000 + "2,7\n"
    stream = io.BytesIO(text.encode())
    chunks = read_chunks(stream, rows=1000)
    assert len(next(chunks)) == 1000
    assert stream.tell() < len(text) / 4
    *_, last = chunks
    assert (len(last), last.columns[1].kind, stream.closed) == (1, "category", False)
    with pytest.raises(DataError, match="line 4: column 'n' holds 'x'"):
        list(read_chunks(io.StringIO("n,c\n1,a\n2,a\nx,a\n"), rows=2))
    with pytest.raises(DataError, match=r"line 3.*--decimal"):
        list(read_chunks(io.StringIO("n\tc\n1.234\ta\n1,5\ta\n"), rows=1))


def test_columns_with_many_distinct_values():
    numbers = np.random.default_rng(0).normal(size=20000)
    numbers[::997] = np.nan
    words = [f"w{row % 9000}" + "\nx" * (row == 15000) for row in range(20000)]
    text = "n,w\n" + "".join(f'{n},"{w}"\n' for n, w in zip(numbers, words, strict=True))
    table = read(text)
    assert_array_equal(table["n"], numbers)
    assert table.text("w") == words
    with pytest.raises(DataError, match="line 20003: column 'n' holds '1-2'"):
        read(text + "1-2,w\n")


@given(
    st.lists(st.tuples(st.floats(-1e15, 1e15), st.text('ab,;"|\t\n #')), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(rows, delimiter):
    rows = [(at, number, f"<{word}>") for at, (number, word) in enumerate(rows)]
    file = io.StringIO(newline="")
    csv.writer(file, delimiter=delimiter).writerows([("id", "n", "w"), *rows])
    table = read(file.getvalue(), decimal=".", quotes=True)
    assert list(zip(table["id"], table["n"], table["w"], strict=True)) == rows


@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@given(st.lists(st.sampled_from([*'a10,,;."\n\n\r#- \0', "NA", "# ", "2024-01-01"])), st.booleans())
def test_any_text_is_read_or_refused(pieces, header):
    try:
        table = read("".join(pieces), header=header)
    except DataError:
        return
    assert {len(table[name]) for name in table.names} == {len(table)}


def test_a_small_file_imports_nothing_heavy(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN, "utf-8")
    code = "import sys, treehood; treehood.read_table('t.csv').split_target()[0].encode(); "
    done = subprocess.run(
        [sys.executable, "-c", code + "print(*sys.modules)"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    heavy = {"narwhals", "pandas", "pyarrow", "python_calamine", "scipy", "numba"}
    assert not heavy & set(done.stdout.split())


def test_real_tables_load_as_their_schemas_say(shared):
    coded = {
        "deg-malig",
        "pgain",
        "vgain",
    }  # categories that only their authors can tell from numbers
    for listed in shared.glob("data/*/schema.json"):
        for name, facts in json.loads(listed.read_text()).items():
            X, y = read_table(listed.with_name(f"{name}.csv")).split_target()
            found = {column.name for column in X.columns if column.is_category}
            assert (len(y), found) == (facts["rows"], set(facts["categorical"]) - coded), name
    for path in shared.glob("course/*/*.[ct]sv"):
        table = read_table(path)
        X, y = table.drop({"PassengerId"} & set(table.names)).split_target()
        assert (y.dtype, X.encode()[0].is_category.any()) == (np.int64, False), path


SPACED = '18.0   8   307.0\t"big\tone" \n 31.0\t\t4    71.0\t"small one"\n'


def test_space_means_any_run_of_white_space():
    assert cells(read(SPACED, delimiter="space", header=False)) == {
        "x0": ["18", "31"],
        "x1": ["8", "4"],
        "x2": ["307", "71"],
        "x3": ["big\tone", "small one"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('18.0   8   307.0\t"big one"\n31.0   4    71.0\t"small one"\n', "--delimiter space"),
        ("1.5 a\n2.5 b\n", "--delimiter space"),
        ("1\t2\ta\n3\t4\tb\n5\t\t6\tb\n", "--delimiter space"),
        ("41,F,1.3,well.|301\n23,M,4.1,ill.|87\n", r"--delimiter , or --delimiter '\|'"),
        ("1,2,3,4|7\n2,3,4,5|8\n", r"--delimiter , or --delimiter '\|'"),
        ("a;b;c\td\ne;f;g\th\n", "--delimiter ';' or --delimiter tab"),
        ('{"a":1,"y":"p"}\n{"a":2,"y":"q"}\n', "it is JSON.*--reader"),
        ("+1 1:0.7 2:1 3:-0.3\n-1 1:0.5 3:0.4\n", "LIBSVM"),
        ("3 qid:1 1:1 2:1e-3 # a\n2 qid:1\n", "LIBSVM"),
    ],
)
def test_other_layouts_are_named(text, message):
    with pytest.raises(DataError, match=message):
        read(text, header=False)


@pytest.mark.parametrize(
    "text",
    [
        "1,5;2,5\n3,5;4,5\n",
        "1 234,5;a\n2 345,5;b\n",
        "Doe, J;a\nRoe, R;b\n",
        "12 Elm St\ta\n7 Oak St\tb\n",
    ],
)
def test_commas_and_spaces_inside_cells_raise_no_doubt(text):
    assert read(text, header=False).shape == (2, 2)


def test_a_header_one_name_short_stands_above_row_names():
    text = '"len" "wid" "kind"\n"1" 1.5 2 "a"\n"2" 4.5 3 "b"\n'
    assert read(text, delimiter="space").names == ("column1", "len", "wid", "kind")
    table = read(text.replace(" ", "\t"), ignore="column1")
    assert cells(table) == {"len": ["1.5", "4.5"], "wid": ["2", "3"], "kind": ["a", "b"]}
    with pytest.raises(DataError, match="row names"):  # or is it a decimal comma?
        read(text.replace(" ", ","))


@pytest.mark.parametrize(
    "declarations",
    ["no yes\t1 2\tstring\tcontinuous\nclass\t\tmeta\t\n", "d\td\ts\tc\nc\t\ti\n"],
)
def test_orange_declares_kinds_and_roles(declarations):
    table = read(f"alive\tdeck\twho\tage\n{declarations}yes\t1\tAl\t30\nno\t2\tBo\t?\n")
    assert cells(table) == {"deck": ["1", "2"], "age": ["30", ""], "alive": ["yes", "no"]}
    assert table.names[-1] == "alive"
    assert [column.kind for column in table.columns] == ["category", "number", "category"]


def test_a_date_that_breaks_the_earlier_chunks_form_is_told_that_form():
    file = io.StringIO("d,y\n25/01/2020,a\n26/01/2020,a\n01/27/2020,b\n")
    with pytest.raises(DataError, match=r"line 4.*a date of the form %d/%m/%Y is expected"):
        list(read_chunks(file, rows=2))


def test_rows_of_single_letters_are_no_declarations():
    assert len(read("p\tq\nc\td\nm\tc\nx\ty\n")) == 3
