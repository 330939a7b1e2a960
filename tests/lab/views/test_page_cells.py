"""The page reads a typed cell as `predict` reads a file's."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood_lab import report

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")]

MARKERS = ["", " ", "?", "NA", "na", "N/A", "null", "-", "…", "#DIV/0!", "None", "none", "-999"]
NUMBERS = [
    *("3", " 3 ", "+3", "-3.5", "3,5", ".5", ",5", "5.", "1e3", "1,5E-2", "-999.0", "-999,0"),
    *("1,234", "1.234", "0,123", "1,234.5", "1.234,5", "1 234,5", "1\xa0234", "1'234.5", "1,23,4"),
    *(
        "12,34,567",
        "1.234.567",
        "$1,000",
        "€1.000",
        "1.000 €",
        "-$5",
        "$-5",
        "£ 7",
        "12%",
        "12,5 %",
    ),
    *("(3)", "($1,234)", "3-", "−3", "３．５", "٣", "007", "06:30", "1:05 PM", "12:00am", "25:61"),
    *("00:01:30.5", "inf", "1e999", "0x10", "1_000", "abc", "3 kg", "()", "--3", "$", "e"),
]
DATES = [
    *("2021-03-04", "2021-03-04 05:06", "2021-03-04T05:06:07.25", "2021-03-04T05", "2021-02-30"),
    *("2021-03-04T0506", "2021-03-04 05:06Z", "2021-03-04T05:06:07+01:30", "2021-03-04 05:06-0800"),
    *("2021-3-4", "2021/03/04", "2021.03.04", "04.03.2021", "04.03.21", "1.2.10", "0099-01-01"),
    *(
        "03/04/2021",
        "13/04/2021",
        "04/13/2021",
        "4/4/2021",
        "31/02/2021",
        "03-04-2021",
        "2021-13-04",
    ),
    *("03/04/21", "13/04/55", "13/04/68", "13/04/69", "29/02/00", "16-Mar-55", "16-MAR-30"),
    *("3 May 2021", "3 march 2021", "Mar 3, 2021", "March 13, 2021", "3 Mar 21", "20210304"),
    *("13/04/2021 17:30", "13/04/2021 5:30 pm", "13/04/2021 12:00:01 AM", "13/04/2021 24:00"),
    *("Thu 04 Mar 2021 17h30", "2021-063", "yesterday", "5", "2021-03-04 25:00"),
]
WORDS = [
    *("Zürich", "Zu\u0308rich", "ZÜRICH", " oslo ", "Oslo\xa0", "STRASSE", "straße", "Paris"),
    *(
        "a",
        "A",
        "AA",
        "aa",
        "true",
        "TRUE",
        "False",
        "0",
        "1",
        "1.0",
        "01",
        "3",
        "3.0",
        "2.5",
        "2,5",
    ),
    *("1.1", "1.10", "low", "LOW", "high"),
]

COLUMNS = {
    "plain": (["1.5", "2", "3.25"], {}, NUMBERS),
    "whole": (["1", "2", "3"], {}, NUMBERS),
    "comma": (["1,5", "2", "1.203,25"], {}, NUMBERS),
    "marker": (["1.5", "-999", "3"], {"missing": ["-999", "none"]}, NUMBERS),
    "dash": (["1.5", "-", "3", "4"], {}, NUMBERS),
    "price": (["$1,000", "$20", "$3,500.50"], {}, NUMBERS),
    "percent": (["12%", "1.5%", "80%"], {}, NUMBERS),
    "clock": (["06:30", "12:15", "23:00"], {}, NUMBERS),
    "iso": (["2021-01-31", "2021-02-01", "2022-05-06"], {}, DATES),
    "zoned": (["2021-01-31 10:00Z", "2021-02-01 10:00+01:00"], {}, DATES),
    "day first": (["31/01/2021", "01/02/2021"], {}, DATES),
    "month first": (["01/31/21", "02/01/21"], {}, DATES),
    "short years": (["16-Mar-55", "01-Feb-98"], {}, DATES),
    "swapped": (["2021-31-01", "2021-01-02"], {"dates": "%Y-%d-%m"}, DATES),
    "compact": (["20210131", "20210201"], {"dates": "%Y%m%d"}, DATES),
    "spelt": (
        ["Sun 31 Jan 2021 10h00", "Mon 01 Feb 2021 11h30"],
        {"dates": "%a %d %b %Y %Hh%M"},
        DATES,
    ),
    "towns": (["Zürich", "Oslo", "Straße"], {}, WORDS),
    "named gap": (["Zürich", "NA", "none", "Oslo"], {"missing": ["none"]}, WORDS),
    "case matters": (["a", "A", "AA", "Aa"], {}, WORDS),
    "truths": (["TRUE", "FALSE"], {}, WORDS),
    "codes": (["1", "3", "0"], {"categorical": ["x"]}, WORDS),
    "versions": (["1.1", "1.10", "3", "low"], {"categorical": ["x"]}, WORDS),
}
"""A training column's cells, how its file is read, and the texts to type."""

IN_MEMORY = {
    "ordered": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
    "fractions": pd.Categorical([2.5, 1.1, 3.0]),
    "booleans": [True, False],
    "words": pd.Categorical(["Oslo", "a", "NA"]),
}


def file_of(*rows):
    text = io.StringIO()
    csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(rows)
    return io.StringIO(text.getvalue())


def encode(schema, *cells):
    """As `predict` would encode that row of a file. None if it refuses it."""
    try:
        rows = [*schema.names, "other"], [*cells, "word"]
        table = treehood.read_table(file_of(*rows), schema=schema, delimiter="tab", skip=0)
        return [None if np.isnan(value) else value for value in schema.encode(table)[0].tolist()]
    except treehood.DataError:
        return None


def read_in_page(page, rows):
    return page.evaluate(
        """rows => rows.map(row => {
            const values = readCells(figures.tree.columns, row);
            if (values.some(value => value instanceof CellFault)) return null;
            return values.map(value => Number.isNaN(value) ? null : value);
        })""",
        rows,
    )


def check_cells(opened, table, texts):
    made = report(table, holdout=0, task="classification", target="y", identifiers="keep")
    texts = [*MARKERS, *texts]
    read = read_in_page(opened(made), [[text] for text in texts])
    expected = [encode(made.model.schema_, text) for text in texts]
    assert sum(value is not None for value in expected) > len(MARKERS) / 2
    assert dict(zip(texts, read, strict=True)) == dict(zip(texts, expected, strict=True))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_cell_is_read_or_refused_as_in_a_file(opened, name):
    cells, options, texts = COLUMNS[name]
    rows = [(cell, f"label {number}") for number, cell in enumerate(cells)] * 2
    table = treehood.read_table(file_of(["x", "y"], *rows), delimiter="tab", skip=0, **options)
    check_cells(opened, table, texts)


@pytest.mark.parametrize("name", IN_MEMORY)
def test_so_is_one_of_a_column_that_came_typed(opened, name):
    cells = IN_MEMORY[name]
    check_cells(opened, pd.DataFrame({"x": cells, "y": list("abc")[: len(cells)]}), WORDS)


def test_a_rows_other_numbers_settle_the_decimal_mark(opened):
    text = "a;b;y\n1,5;1;p\n1,5;2000;q\n2,5;1;r\n2,5;2000;s\n"
    made = report(treehood.read_table(io.StringIO(text)))
    rows = [[a, b] for a in ("1.5", "1,5", "2", "1.500") for b in ("1.200", "1,200", "7.5")]
    expected = [encode(made.model.schema_, *row) for row in rows]
    assert read_in_page(opened(made), rows) == expected


def test_typing_a_marker_gives_what_predict_gives(opened, tmp_path):
    path = tmp_path / "train.csv"
    path.write_text("x,y\n" + "1,low\n2,low\n8,high\n9,high\n-999,high\n")
    made = report(path, missing="-999")
    page = opened(made)
    for text, answer in ("-999", "high"), ("-998", "low"), ("-999.0", "high"):
        page.fill("#fields [aria-label=x]", text)
        assert page.inner_text("#answer") == answer
    assert page.inner_text("#fields .echo") == "read as missing"


@pytest.mark.parametrize("is_saved", [False, True])
def test_rare_and_unlisted_categories_and_identifiers(opened, tmp_path, is_saved):
    rng = np.random.default_rng(0)
    towns = [f"Town{number}" for number in rng.zipf(1.3, 400) % 90]
    is_odd = np.array([int(town[4:]) % 2 for town in towns], bool) ^ (rng.random(400) < 0.1)
    X = {"name": [f"Person {number}" for number in range(400)], "town": towns}
    y = np.where(is_odd, "odd", "even")
    model = treehood.TreeClassifier(max_depth=2).fit(X, y)
    model.save(tmp_path / "model.json")
    made = report(tmp_path / "model.json" if is_saved else model, test={"town": towns, "y": y})
    assert "Person" not in made.html
    page = opened(made)
    assert "name (as identifiers" in page.inner_text("#facts")
    assert page.locator("#fields select").count() == 1

    page.select_option("#fields select", label="(any other value)")
    typed = [*sorted(set(towns)), "TOWN1", "town2", "Nowhere", "NA"]
    answers = page.locator("#fields input").evaluate(
        """(box, texts) => texts.map(text => {
            box.value = text;
            followRow(view, true);
            return byId("answer").textContent;
        })""",
        typed,
    )
    assert answers == model.predict({"town": typed}).tolist()
    page.fill("#fields input", "TOWN1")
    assert page.inner_text("#fields .echo") == "read as Town1"
