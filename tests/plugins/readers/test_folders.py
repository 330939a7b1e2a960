"""A folder is a table, and how a table is written is settled once for all its parts."""

import json
import pickle
from pathlib import Path

import pandas as pd
import pytest

import treehood
from treehood import DataError, read_in_parts, read_table
from treehood.tables import survey


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def cells(table):
    return {name: table.text(name) for name in table.names}


def describe(table):
    return [(column.name, column.kind, column.decimal, column.dates) for column in table.columns]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1.200", "1,5", ["1200", "1.5"]),
        ("True", "true", ["True", "True"]),
        ("10", "B7", ["10", "B7"]),
        ("10", "007", ["10", "007"]),
        ("01/02/2024", "31/01/2024", ["2024-02-01", "2024-01-31"]),
        ("", "word", ["", "word"]),
        ("-", "2", ["", "2"]),
    ],
)
def test_what_one_part_settles_holds_for_all(tmp_path, first, second, expected):
    write(tmp_path, a=f"c;y\n{first};p\n", b=f"y;c\nq;{second}\n", empty="c;y\n", nothing="")
    whole = read_table(tmp_path)
    assert cells(whole) == {"c": expected, "y": ["p", "q"]}
    parts = pickle.loads(pickle.dumps(read_in_parts(tmp_path, rows=1).files))
    chunks = [chunk for part in parts for chunk in part()]
    assert [chunk.text("c")[0] for chunk in chunks] == expected
    assert [describe(chunk) for chunk in chunks] == [describe(whole)] * 2


@pytest.mark.parametrize("late", ["1,5", "007", "word", "-", "1.200"])
def test_a_survey_of_many_values_misses_no_odd_one(tmp_path, monkeypatch, late):
    def outcome():
        try:
            return describe(read_table(tmp_path))
        except DataError as error:
            return str(error)

    write(tmp_path, a="c;y\n" + "".join(f"{n};p\n" for n in range(500)), b=f"c;y\n{late};q\n")
    exact = outcome()
    monkeypatch.setattr(survey, "MOST_TEXTS", 50)
    assert outcome() == exact


def test_the_whole_table_shows_its_target(tmp_path):
    zeros = "x,y,note\n" + "1,0,\n" * 50
    write(tmp_path, a=zeros, b="x,y,note\n2,0.5,odd\n3,7,seen\n")
    parts = read_in_parts(tmp_path)
    assert parts.choose_target() == read_table(tmp_path).choose_target()
    assert parts.choose_target() == ("y", {"note": "mostly empty"})
    assert (parts.values("y").tolist(), parts.n_rows) == ([0, 0.5, 7], 52)


def test_an_error_names_the_part_and_its_line(tmp_path):
    write(tmp_path, a="n,y\n1,p\n2,p\n", b="n,y\n3,p\n4,p\n5,p\noops,q\n")
    for read in read_table, read_in_parts:
        with pytest.raises(DataError, match=r"b\.csv line 5: column 'n' holds 'oops'"):
            read(tmp_path)


def test_parts_that_store_a_column_differently(tmp_path):
    pd.DataFrame({"n": [2**60 + 1], "code": [1], "w": [None]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"n": [0.5], "code": ["x"], "w": [True]}).to_parquet(tmp_path / "b.parquet")
    assert cells(read_table(tmp_path)) == {
        "n": [str(2**60 + 1), "0.5"],
        "code": ["1", "x"],
        "w": ["", "True"],
    }


def test_a_partitioned_folder_is_a_table_in_every_command(command):
    frame = pd.DataFrame({"n": range(24), "region": ["far north", "south/west"] * 12})
    frame["y"] = frame["region"].map({"far north": "a", "south/west": "b"})
    frame.to_parquet("parts", partition_cols=["region"])
    Path("parts/_SUCCESS").touch()
    assert cells(read_table("parts")) == cells(
        treehood.as_table(frame.sort_values(["region", "n"]))
    )
    assert command("fit parts -o m.json")[0] == command("evaluate parts --folds 2")[0] == 0
    assert command("predict m.json parts")[1].split()[1:] == ["a"] * 12 + ["b"] * 12


def test_a_path_gives_columns_before_the_files_own(tmp_path):
    files = {"year=2024/a": "y\np\n", "year=__HIVE_DEFAULT_PARTITION__/a": "y\nq\n"}
    table = read_table(write(tmp_path, **files))
    assert list(cells(table).items()) == [("year", ["2024", ""]), ("y", ["p", "q"])]


def test_a_delta_tables_removed_files_are_not_read(tmp_path):
    log = tmp_path / "_delta_log"
    log.mkdir()
    for n in 1, 2:
        pd.DataFrame({"n": [n]}).to_parquet(tmp_path / f"part {n}.parquet")

    def commit(version, *actions):
        (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))

    commit(0, {"add": {"path": "part%201.parquet"}})
    commit(1, {"remove": {"path": "part%201.parquet"}}, {"add": {"path": "part%202.parquet"}})
    assert read_table(tmp_path).text("n") == ["2"]
    commit(2, {"add": {"path": "part%202.parquet", "deletionVector": {"cardinality": 1}}})
    with pytest.raises(DataError, match="deletion vectors"):
        read_table(tmp_path)
    (log / f"{0:020}.json").unlink()
    with pytest.raises(DataError, match="log is no longer whole"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no files"),
        ({"a": "n,y\n1,p\n", "b": "n,z\n1,p\n"}, "differ in the columns 'y', 'z'"),
        ({"a": "n,y\n1,p\n", "old/a": "n,y\n1,p\n"}, "holds the folder old"),
        ({"a": "n,y\n", "b": "n,y\n"}, "no rows"),
    ],
)
def test_a_folder_that_is_no_table(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read_table(write(tmp_path, **files))


def test_a_short_part_does_not_turn_a_second_header_row_into_a_class(tmp_path):
    header = "id,a,b\n,Response,Response\n"
    write(tmp_path, a=header + "P1,x,p\nP2,x,q\n" * 9, b=header + "P3,x,p\n")
    with pytest.raises(DataError, match=r"b\.csv: its first row.*--header-rows 2"):
        read_table(tmp_path)
    assert read_table(tmp_path, header_rows=2).columns[2].categories == ("p", "q")
