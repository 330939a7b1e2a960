"""Blocks of a large CSV are parsed at once, with the results and messages of line by line."""

import io
import warnings

import numpy as np
import pytest

from treehood import DataError, read_table
from treehood.reading import sources
from treehood_readers import bulk, delimited_text

VALUES = np.random.default_rng(0).normal(size=700).tolist()
ROWS = [f"{value},{row % 7},{value:.2f},w{row % 3}\n" for row, value in enumerate(VALUES)]
ODD = [
    *("\n", ",,,\n", "# a, b, c, d\n", "#x,1,2.5,w\n", "a,b,c,y\n", "Total,1,2,3\n"),
    *("1.5,1,2.5\n", "1.5,1,2.5,w,w\n", "1.5,1,2.5,w,\n", " 1.5 , 1 , 2.5 , w0 \r\n"),
    *("NA,1,,w\n", "nan,1,2.5,w\n", "1.5,1,inf,w\n", "1.5,1,oops,w\n", "1.5,1,1_0,w\n"),
    *("1.5,007,2.5,w\n", "1.5,1.234,2.5,w\n", '1.5,1,"2,5",w\n', '1.5,1,"1,234.5",w\n'),
    *("1.5,1,9007199254740993,w\n", "1.5,1,-999.0,w\n", "1.5,1,−2,é\n"),
    *('1.5,1,2.5,"a,""b"""\n', '1.5,1,2.5, "w"\n', '1.5,1,2.5,"a\nb"\n', '1.5,1,2.5,"open\n'),
]


def outcome(text, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            table = read_table(io.BytesIO(text.encode()), **options)
        except DataError as error:
            return str(error)
    memory = [column.decimal for column in table.columns]
    cells = [table.text(name) for name in table.names]
    return table.columns, memory, cells, table.notes, [str(one.message) for one in caught]


@pytest.fixture
def both_ways(monkeypatch):
    """Compares the two ways, and says how many blocks pyarrow parsed."""
    monkeypatch.setattr(sources, "PIECE", 1024)
    monkeypatch.setattr(bulk, "_WITNESSES", 20)
    monkeypatch.setattr(bulk, "_PIECES_IN_BATCH", 2)
    parse = bulk.parse_rows

    def compare(text, **options):
        parsed = []
        monkeypatch.setattr(delimited_text, "WORTH_ARROW", 10**9)
        slow = outcome(text, **options)
        monkeypatch.setattr(delimited_text, "WORTH_ARROW", 1)
        monkeypatch.setattr(bulk, "parse_rows", lambda *a: parsed.append(parse(*a)) or parsed[-1])
        assert outcome(text, **options) == slow
        return sum(block is not None for block in parsed)

    return compare


@pytest.mark.slow
@pytest.mark.parametrize("odd", ODD)
def test_an_odd_line_anywhere(both_ways, odd):
    for before, after in (450, 150), (497, 9), (498, 0):
        assert both_ways("".join(["a,b,c,y\n", *ROWS[:before], odd, *ROWS[:after]]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd", ["Second block,,,\na,b,c,y\n", ",,,\nSecond block,,,\n", '1.5,1,2.5,"a\nb"\n']
)
def test_odd_lines_that_belong_together_on_either_side_of_a_blocks_end(both_ways, odd):
    for before in range(430, 465):
        assert both_ways("".join(["a,b,c,y\n", *ROWS[:before], odd, *ROWS[:150]]))


@pytest.mark.parametrize("odd", ["007", "-5", "1.5", "1.234", "", "-", "word", "1e3", "0"])
def test_an_odd_cell_among_many_whole_numbers(both_ways, odd):
    rows = [f"{1000 + row},some words to fill the line\n" for row in range(700)]
    assert both_ways("".join(["n,y\n", *rows[:500], f"{odd},w\n", *rows[500:]]))


def test_a_late_fraction_among_many_categories_that_look_whole(both_ways):
    rows = [f"{1000 + row}.0,some words to fill the line\n" for row in range(700)]
    assert both_ways("".join(["n,y\n", *rows[:500], "7.5,w\n", *rows[:150]]), categorical="n")


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_other_line_ends_keep_the_lines_numbers(both_ways, end):
    text = "".join(["a,b,c,y\n", *ROWS[:450], "\n", *ROWS[:150], "1.5,1,oops,w\n", *ROWS[:150]])
    assert both_ways(text.replace("\n", end))


def test_a_header_of_numbers_is_known_again(both_ways):
    header = "0.5,1,2,y\n"
    assert both_ways("".join([header, *ROWS[:450], header, *ROWS[:150]]), skip=0)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "0.13"},
        {"categorical": "c"},
        {"numeric": "b"},
        {"ignore": "a"},
        {"decimal": "."},
    ],
)
def test_options_hold_in_blocks(both_ways, options):
    assert both_ways("".join(["a,b,c,y\n", *ROWS]), **options)


def test_text_in_the_first_column(both_ways):
    rows = [f"r{row % 5};{value}\n" for row, value in enumerate(VALUES)]
    for odd in "# note;1.5\n", "id;x\n", ";\n", "Total;1.5\n":
        assert both_ways("".join(["id;x\n", *rows[:450], odd, *rows[:47], odd]))
