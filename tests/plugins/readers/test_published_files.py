"""Files as people publish them give the clean file's table and model."""

import io
import json
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

import treehood
from treehood import DataError, Schema, TreehoodWarning, read_table

HEADER = "mass,days,state"
ROWS = [f"{100 + 7 * n}.5,{n * 5 % 24},{'raw' if n < 12 else 'ripe'}" for n in range(24)]
THIS_YEAR = date.today().year


def join(*lines):
    return "\n".join(lines) + "\n"


def read(text, **options):
    return read_table(io.StringIO(text), **options)


def cells(table):
    return {name: table.text(name) for name in table.names}


def as_workbook(text, merge=()):
    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append([float(c) if c[:1].isdigit() else c or None for c in line.split(",")])
    for cell_range in merge:
        book.active.merge_cells(cell_range)
    book.save(file := io.BytesIO())
    return file.getvalue()


def saved_schema(table):
    return Schema.from_json(json.loads(json.dumps(table.split_target()[0].encode()[0].to_json())))


CLEAN = join(HEADER, *ROWS)
AROUND = {
    "units": (join(HEADER, "kg,d,", *ROWS), "2 (more of the header)"),
    "two rows more": (join(HEADER, "How heavy?,How old?,Eat?", "kg,d,", *ROWS), "2, 3 (more of"),
    "dashes for units": (join(HEADER, "-,-,", *ROWS), "2 (more of the header)"),
    "footnote": (join(HEADER, *ROWS, "", "Source: orchard survey"), "27 (below the table)"),
    "padded footnote": (join(HEADER, *ROWS, ",,", "Source: survey,,"), "27 (below the table)"),
    "footnote at once": (join(HEADER, *ROWS, "* weighed wet"), "26 (below the table)"),
    "footnote with a comma": (join(HEADER, *ROWS, "", "Source: survey, 2024"), "27 (below"),
    "footnotes": (join(HEADER, *ROWS, "", "Notes", "Mass is wet", "", "Source:,us"), "27, 28, 30"),
    "two blocks": (
        join("North", HEADER, *ROWS[:12], "", "South", HEADER, *ROWS[12:]),
        "16 (between tables)",
    ),
    "two blocks with units": (
        join(HEADER, "kg,d,", *ROWS[:12], "South,,", HEADER, "kg,d,", *ROWS[12:]),
        "16, 17 (the header again)",
    ),
    "a dated footnote": (join(HEADER, *ROWS, "", "Updated on,Jan 2 2024,"), "27 (below"),
    "a counted footnote": (join(HEADER, *ROWS, "", "Trees sampled,12"), "27 (below"),
    "a footnote at the right": (join(HEADER, *ROWS, ",,Source: survey"), "26 (below"),
    "years for titles": (
        join("2023,,", HEADER, *ROWS[:12], ",,", "2024,,", HEADER, *ROWS[12:]),
        "16 (between tables)",
    ),
    "a title as wide": (join("Orchard,Kent,May", "", HEADER, *ROWS), "1 (above the table)"),
    "stray commas": (join(HEADER + ",", *(row + "," * (n % 3) for n, row in enumerate(ROWS))), ""),
    "another case": (CLEAN.replace("ripe", "Ripe", 3), "took 'Ripe' for 'ripe'"),
}


@pytest.mark.parametrize(("text", "note"), AROUND.values(), ids=AROUND)
def test_what_lies_around_a_table(text, note, command):
    Path("clean.csv").write_text(CLEAN)
    Path("t.csv").write_text(text)
    Path("t.xlsx").write_bytes(as_workbook(text))
    assert command("fit clean.csv -o clean.json")[0] == 0
    for name in "t.csv", "t.xlsx":
        table = read_table(name)
        assert cells(table) == cells(read(CLEAN))
        assert note in " ".join(table.notes)
        assert command(f"fit {name} -o m.json")[0] == 0
        assert str(treehood.load("m.json")) == str(treehood.load("clean.json"))
    if note != "2 (more of the header)":
        assert command("predict m.json t.csv")[1] == command("predict m.json clean.csv")[1]


def test_a_title_with_more_commas_than_the_table():
    assert cells(read(join("Apples, pears, plums, and cherries", HEADER, *ROWS))) == cells(
        read(CLEAN)
    )


def test_totals_above_a_footnote():
    with pytest.warns(TreehoodWarning, match="line 26 looks like totals"):
        assert len(read(join(HEADER, *ROWS, "Total,276,", "", "Source: survey"))) == 24


@pytest.mark.parametrize(
    "row", [",Response,Response", ",Response,", "Who is it?,Is it?,Which one?"]
)
def test_a_surveys_second_header_row(row):
    answers = [f"P{n % 8},{'ab'[n % 2]},{'cde'[n % 3]}" for n in range(24)]
    text = join("id,Q1,Q2", row, *answers)
    assert read(text).columns[1].categories == ("a", "b")
    assert len(read(text, header_rows=1)) == 25


@pytest.mark.parametrize(
    "row", ["Ann,,", ",,raw", "Ann,?,rare", "New York,,", "Total,3,raw", "zebra,NA,"]
)
@pytest.mark.parametrize("place", [0, 12, 24])
def test_a_row_with_gaps_or_rare_values_is_a_row(row, place):
    rows = [f"{['Al', 'Bo', 'Total'][n % 3]},{n},raw" for n in range(24)]
    rows.insert(place, row)
    assert len(read(join("who,n,state", *rows))) == 25


@pytest.mark.parametrize("row", ["100.5,3", "100.5", "ripe"])
def test_a_last_row_that_was_cut_short_is_no_footnote(row):
    with pytest.raises(DataError, match="line 26: the row has"):
        read(join(HEADER, *ROWS, row))


def test_a_few_rows_cannot_show_that_the_first_is_a_header():
    assert len(read("p,q\nred,red\nblue,blue\nblue,blue\n")) == 3


def test_years_may_name_columns():
    rows = [f"Land {n},L{n},{n}.5,{n}.25," for n in range(5)]
    table = read(
        join('"Data Source","Survey",', '"Updated","2024-01-01",', "name,code,2020,2021,", *rows)
    )
    assert table.names == ("name", "code", "2020", "2021")
    assert read("town,0-14,15-64\nBern,12,60\nChur,3,20\n").names == ("town", "0-14", "15-64")
    with pytest.raises(DataError, match="looks like data"):
        read("Al,1950,2020\nBo,1961,2019\n")


def test_a_repeated_name(command):
    Path("t.csv").write_text(join("mass,mass,state", *ROWS))
    assert read_table("t.csv").names == ("mass", "mass_2", "state")
    assert read("a,a,a_2\n1,2,3\n").names == ("a", "a_3", "a_2")
    command("fit t.csv -o m.json")
    assert command("predict m.json t.csv")[1].split()[1:] == ["raw"] * 12 + ["ripe"] * 12


@pytest.mark.parametrize(("note", "why"), [("", "empty"), ("checked", "one value")])
def test_a_column_of_notes_is_not_the_target(note, why):
    table = read(join(HEADER + ",notes", *(f"{row},{note}" for row in ROWS)))
    with pytest.warns(TreehoodWarning, match=rf"target is 'state'.*'notes' \({why}\)"):
        X, y = table.split_target()
    assert (X.names, set(y)) == (("mass", "days"), {"raw", "ripe"})


def test_a_late_value_in_a_column_with_no_name_is_kept():
    table = read(join(HEADER + ",,", *(row + ",," for row in ROWS * 20), "1.5,2,raw,late,"))
    assert table.text("column4") == [""] * 480 + ["late"]
    assert table.choose_target().name == "state"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('n\tw\n1\t"big one\n2\tsmall\n3\tlong\n', ['"big one', "small", "long"]),
        ('n\tw\n1\ta\n2\t"\n3\tb\n4\tc\n5\t"\n6\td\n', list('a"bc"d')),
        ('n,w\n1,a\n2,"\n3,b\n4,c\n5,"\n6,d\n', list('a"bc"d')),
    ],
)
def test_quotes_that_enclose_nothing(text, words, command):
    assert read(text).text("w") == words
    header, first, *rest = text.splitlines()
    Path("late.txt").write_text(join(header, *[first.replace('"', "")] * 300, first, *rest))
    assert "--no-quotes" in command("fit late.txt")[2]
    assert f"{300 + len(words)} rows" in command("fit late.txt --no-quotes --target w")[1]


@pytest.mark.parametrize("names", [["mass", "days"], ["mass"]])
def test_a_row_of_gaps_gets_an_answer(names, command):
    frame = pd.read_csv(io.StringIO(CLEAN))
    frame[[*names, "state"]].to_csv("t.csv", index=False)
    new = frame[names].reindex([0, 99, 23, 99])
    new.to_csv("new.csv", index=False)
    command("fit t.csv -o m.json")
    expected = treehood.load("m.json").predict(new).tolist()
    assert command("predict m.json new.csv")[1].split()[1:] == expected
    new[:3].to_excel("new.xlsx", index=False)
    assert command("predict m.json new.xlsx")[1].split()[1:] == expected[:3]


def test_a_file_without_a_header_must_be_as_wide_as_the_training_file(command):
    Path("t.csv").write_text(join(*(f"{row},{n}" for n, row in enumerate(ROWS))))
    Path("new.csv").write_text("1,100.5,3\n")
    command("fit t.csv --no-header --target x2 --ignore x3 -o m.json")
    status, _, said = command("predict m.json new.csv --no-header")
    assert status
    assert "its training file had 4" in said


@pytest.mark.parametrize("marker", ["-", ".", "..", "–", "#NULL!", "#DIV/0!"])
def test_a_sign_for_no_value(marker):
    table = read(CLEAN.replace("107.5", marker))
    assert table.text("mass")[:3] == ["100.5", "", "114.5"]
    new = read(f"mass,days\n{marker},1\n", schema=saved_schema(read(CLEAN)))
    assert np.isnan(new["mass"]).all()


def test_a_dash_among_words_is_a_category():
    assert read("sign,y\n+,a\n-,b\n").text("sign") == ["+", "-"]


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$1,000", "$2,500"], [1000, 2500]),
        (["$1,000.50", "($3)", "-$4"], [1000.5, -3, -4]),
        (["$ 1,000", "$ (20)"], [1000, -20]),
        (["€1,000", "€20"], [1000, 20]),
        (["1,5 €", "1.200,5 €"], [1.5, 1200.5]),
        (["12%", "0", "7.5 %"], [12, 0, 7.5]),
        (["06:00", "17:30", "1:00 PM"], [21600, 63000, 46800]),
    ],
)
def test_prices_shares_and_times_are_numbers(texts, numbers):
    text = join("c,y", *(f'"{text}",a' for text in texts))
    schema = saved_schema(read(text))
    for rows in read(text), read(text, schema=schema), {"c": texts}:
        assert schema.encode(rows)[:, 0].tolist() == numbers
    assert treehood.as_table({"c": texts})["c"].tolist() == numbers


def test_times_of_day_print_as_times(command):
    rows = [f"{6 + n // 2:02}:{n % 2 * 30:02},{'ab'[n > 11]}" for n in range(24)]
    Path("t.csv").write_text(join("at,y", *rows))
    command("fit t.csv -o m.json")
    model = treehood.load("m.json")
    assert "at <= 11:45" in str(model)
    assert model.predict({"at": [time(7), time(13)]}).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("texts", "categories"),
    [
        ("yes Yes YES yes no No no", "no yes"),
        ("M M M m F F", "F M"),
        ("iPhone iphone iPhone Pixel", "Pixel iPhone"),
        ("a A a A b", "A a b"),
        ("AA AA AA AA Aa", "AA Aa"),
        ("AaBb aaBB AABB", "AABB AaBb aaBB"),
        ("mW MW kWh", "MW kWh mW"),
    ],
)
def test_case_is_a_slip_unless_it_plainly_matters(texts, categories):
    for table in read(join("c", *texts.split()), skip=0), treehood.as_table({"c": texts.split()}):
        assert list(table.columns[0].categories) == categories.split()


@pytest.mark.filterwarnings("ignore:.*'B', which counts as a new category")
def test_case_in_new_rows():
    schema = saved_schema(read("sex,grade,y\nfemale,a,p\nmale,A,q\nmale,b,q\n"))
    for rows in read("sex,grade\nFemale,B\n", schema=schema), {"sex": ["Female"], "grade": ["B"]}:
        assert schema.encode(rows).tolist() == [[0, -1]]


@pytest.mark.filterwarnings("ignore:.*'Female', which counts as a new category")
def test_a_released_model_reads_new_rows_as_it_did():
    columns = [
        {"name": "sex", "kind": "category", "categories": ["female", "male"]},
        {"name": "at", "kind": "category", "categories": ["$5", "06:00"]},
        {"name": "day", "kind": "date", "dates": "%d-%b-%y"},
    ]
    schema = Schema.from_json({"named": True, "columns": columns})
    table = read(
        "sex,at,day\nFemale,06:00,16-Mar-55\n#DIV/0!,$5,16-Mar-55\n",
        schema=schema,
    )
    assert schema.encode(table)[:, :2].tolist() == [[-1, 1], [-1, 0]]
    for text, code in ("06:00", 1), ("$5", 0), ("$6", -1):
        assert schema.select([1]).encode(read(f"at,y\n{text},a\n")).tolist() == [[code]]
    assert table["day"][0] == np.datetime64("2055-03-16")
    assert schema.encode({"sex": ["NA"], "at": [""], "day": [None]})[0, :2].tolist() == [-1, -1]


def years(table):
    return [moment.year for moment in table["d"].tolist()]


def test_two_digit_years_lie_in_the_past_unless_they_run_on_from_today():
    def write(*full_years):
        return join("d,y", *(f"16-Mar-{year % 100:02},a" for year in full_years))

    born = [THIS_YEAR - 72, THIS_YEAR - 95, THIS_YEAR - 40]
    due = [THIS_YEAR - 2, THIS_YEAR + 5]
    assert years(read(write(*born))) == born
    assert years(read(write(*due))) == due
    later = read(write(THIS_YEAR + 9), schema=saved_schema(read(write(*due))))
    assert years(later) == [THIS_YEAR + 9]


def test_arff_has_javas_window_of_years():
    wanted = [THIS_YEAR + 19, THIS_YEAR - 78]
    rows = [f"01/02/{year % 100:02}" for year in wanted]
    assert years(read(join("@relation r", "@attribute d date dd/MM/yy", "@data", *rows))) == wanted


def test_a_frame_of_text_is_typed_as_its_file_is():
    text = join(
        "n,day,zip,word,y", "1.5,31/01/2024,007, a,p", "NA,,120,?,q", "3,01/02/2024,007,a,p"
    )
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert cells(treehood.as_table(frame)) == cells(read(text))
    assert treehood.as_table(frame).columns == read(text).columns
    schema, matrix = treehood.as_table(frame).encode()
    np.testing.assert_array_equal(schema.encode(frame[1:]), matrix[1:])
    assert treehood.as_table(frame, categorical="n").columns[0].categories == ("1.5", "3", "NA")


def as_parquet(columns, **options):
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), **options)
    return io.BytesIO(file.getvalue())


def test_empty_text_in_parquet_is_a_gap():
    words = pyarrow.array(["a", "", "b"])
    table = read_table(as_parquet({"plain": words, "coded": words.dictionary_encode()}))
    assert table["plain"].tolist() == table["coded"].tolist() == ["a", None, "b"]


def test_sparks_last_day():
    moments = {"d": [datetime(9999, 12, 31), datetime(2024, 1, 1)]}
    table = read_table(as_parquet(moments, use_deprecated_int96_timestamps=True))
    assert table.text("d") == ["9999-12-31", "2024-01-01"]


def test_merged_cells():
    text = join("Survey,,", "site,n,y", "north,1,a", ",2,b", "south,3,a", ",4,", "Source: us,,")
    table = read_table(io.BytesIO(as_workbook(text, ["A1:C1", "A3:A4", "A5:A6", "A7:C7"])))
    assert table.text("site") == ["north", "north", "south", "south"]
    assert table.text("y") == ["a", "b", "a", ""]


def test_merged_cells_in_ods():
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("site") + cell("y"),
        cell("north", 'table:number-rows-spanned="2"') + cell("a"),
        "<table:covered-table-cell/>" + cell("b"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(io.BytesIO(file.getvalue())).text("site") == ["north", "north"]


ARFF = join("@relation r", "@attribute x numeric", "@attribute y {p, q}", "@data")
WEIGHTED = {
    "t.arff": ARFF + join("1,p,{9}", "1,q", "1,q"),
    "sparse.arff": ARFF + join("{0 1},{9}", "{0 1,1 q}", "{0 1, 1 q}"),
    "t.tab": join("x\tw\ty", "c\tc\td", "\tweight\tclass", "1\t9\tp", "1\t1\tq", "1\t1\tq"),
}


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_files_weights_are_the_rows_weights(name, command):
    Path(name).write_text(WEIGHTED[name])
    X, y = read_table(name).split_target()
    assert (X.names, X.weights.tolist(), X.take([2, 0]).weights.tolist()) == (
        ("x",),
        [9, 1, 1],
        [1, 9],
    )
    assert treehood.TreeClassifier().fit(X, y).predict(X)[0] == "p"
    assert treehood.TreeClassifier().fit(X, y, sample_weight=[1, 1, 1]).predict(X)[0] == "q"
    assert command(f"fit {name} -o m.json")[0] == 0
    assert command(f"predict m.json {name}")[1].split()[1:] == ["p"] * 3


def test_sparse_arff():
    table = read(ARFF + join("{0 3,1 q}", "{}", "{0 ?}"))
    assert cells(table) == {"x": ["3", "0", ""], "y": ["q", "p", "p"]}
    assert table.declared_numbers == ("x",)


@pytest.mark.parametrize("n_rows", [3, 300])
@pytest.mark.parametrize("word", ["Total", "Average"])
def test_many_last_rows_of_totals_are_a_category(word, n_rows):
    rows = [f"{sex},{n}" for sex in ("Male", "Female") for n in range(150)]
    rows += [f"{word},{n}" for n in range(n_rows)]
    assert len(read(join("sex,n", *rows))) == len(rows)


def test_files_joined_end_to_end_lose_no_row_with_gaps():
    assert len(read(join("who,n,y", "Al,1,a", "Bo Li,,", "who,n,y", "Cy,2,b"))) == 3


def test_a_rare_word_twice_in_the_first_row_is_no_header():
    rows = [f"{'pq'[n % 2]},{'rs'[n % 2]},{'xy'[n % 2]}" for n in range(23)]
    assert len(read(join("a,b,c", "other,other,z", *rows))) == 24


@pytest.mark.parametrize("end", [[], [",,", "Source: us,,"]])
def test_a_model_answers_a_name_with_nothing_beside_it(end):
    text = join("who,mass,days", "Al,100,1", ",,", "Bo Li,,", *end)
    assert read(text, schema=saved_schema(read(CLEAN))).text("who") == ["Al", "", "Bo Li"]


def test_a_merged_cell_spans_the_columns_of_a_row_but_not_of_a_title():
    text = join("2024,,", "a,b,y", "p,,u", "q,r,v")
    table = read_table(io.BytesIO(as_workbook(text, ["A1:C1", "A3:B3"])))
    assert cells(table) == {"a": ["p", "q"], "b": ["p", "r"], "y": ["u", "v"]}


@pytest.mark.parametrize("place", [0, 12, 24])
def test_a_row_of_formulas_with_no_stored_values_is_refused_anywhere(place):
    text = join(HEADER, *ROWS[:place], "=1+1,=2+2,", *ROWS[place:])
    with pytest.raises(DataError, match=f"row {place + 2}: .* no stored value"):
        read_table(io.BytesIO(as_workbook(text)))


@pytest.mark.parametrize("text", ["p,y\n1.000 €,a\n2.500 €,b\n", "p;y\n€1,459;a\n€1,559;b\n"])
def test_euros_are_written_with_either_mark(text):
    with pytest.raises(DataError, match="--decimal"):
        read(text)
