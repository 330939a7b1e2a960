"""`treehood neighbors`."""

from pathlib import Path

import pytest

import treehood
from treehood_lab import neighbors
from treehood_lab.modelling import matching


@pytest.fixture
def run(command):
    Path("t.csv").write_text("id,size,kind\n1.50,0,a\n7,1,a\n80,5,b\n9,1,a\n")
    return lambda line: command(f"neighbors {line}")


def test_each_row_is_paired_with_the_others_and_its_id_is_not_measured(run):
    assert run("t.csv --keep id -k 1 --distance manhattan")[1].split() == [
        "row,id,rank,neighbor_row,neighbor_id,distance",
        "1,1.50,1,2,7,0.2",
        "2,7,1,4,9,0.0",
        "3,80,1,2,7,1.8",
        "4,9,1,2,7,0.0",
    ]


@pytest.mark.parametrize("limit", ["", "-k 2"])
def test_a_radius_finds_duplicates_across_parts(run, monkeypatch, limit):
    monkeypatch.setattr(matching, "QUERIES_AT_ONCE", 3)
    assert run(f"t.csv --ignore id --radius 0 {limit}")[1].split()[1:] == ["2,1,4,0.0", "4,1,2,0.0"]


def test_queries_are_matched_by_name_and_need_no_id(run):
    Path("q.csv").write_text("kind,size\nb,4\n")
    assert run("t.csv q.csv --keep id -k 2 --distance manhattan --scale none -o out.csv")[0] == 0
    assert Path("out.csv").read_text().split() == [
        "row,rank,neighbor_row,neighbor_id,distance",
        "1,1,3,80,1.0",
        "1,2,2,7,4.0",
    ]


@pytest.mark.parametrize("city", [{}, {"city": ["Oslo"] * 4}])
def test_columns_count_alike(city):
    people = {"age": [25, 70, 26, 40], "salary": [50_000, 50_010, 50_100, 90_000]} | city
    assert neighbors(people, k=1)["neighbor_row"][0] == 3
    assert neighbors(people, k=1, scale=None)["neighbor_row"][0] == 2


def test_a_distance_with_units_of_its_own_gets_the_numbers_as_they_are():
    assert neighbors({"x": [1, 2, 0], "y": [1, 2, 9]}, k=1, distance="cosine")["distance"][0] == 0


def test_kept_cells_are_copied_as_they_stood(run):
    Path("t.csv").write_text("country,size\nNA,1.50\nNO,2\n")
    _, printed, said = run("t.csv --keep '*' -k 9 --distance hamming")
    assert printed.split()[1] == "1,NA,1.50,1,2,NO,2,0.5"
    assert said.count("k = ") == said.count("k = 9 ") == 1


def test_rows_with_nothing_in_common_are_no_pair():
    pairs = neighbors({"u": [1, 2, None], "v": [None, None, 3]}, distance="euclidean(gaps='skip')")
    assert (pairs["row"], pairs["neighbor_row"]) == ([1, 2], [2, 1])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("t.csv --keep id,size,kind", "none is measured"),
        ("t.csv --radius -1", "0 or more"),
        ("t.csv --distance value_difference", "--target"),
        ("t.csv -o t.csv", "also an input"),
    ],
)
def test_mistakes(run, line, fault):
    status, printed, said = run(line)
    assert (status, printed) == (1, "")
    assert fault in said


@pytest.mark.parametrize("verb", ["predict", "explain"])
def test_a_saved_finder_has_no_answers(run, command, verb):
    treehood.NearestNeighbors(1).fit({"size": [0, 1]}).save("m.json")
    assert "only finds neighbours" in command(f"{verb} m.json t.csv")[2]
