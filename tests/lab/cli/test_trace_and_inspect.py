import re
from pathlib import Path

import pytest


@pytest.fixture
def run(command):
    """The output of a line that must succeed, with its spaces evened out."""

    def run(line):
        status, out, remarks = command(line)
        assert status == 0, remarks
        return " ".join(out.split())

    return run


def test_playtennis_by_hand(run):
    out = run("trace playtennis")
    assert "14 rows [no: 5, yes: 9], entropy 0.9403" in out
    assert "* outlook = overcast no: 0, yes: 4 0.0000 0.6935 0.2467" in out
    assert "humidity = high no: 4, yes: 3 0.9852 0.7885 0.1518" in out
    assert "Leaf yes: its labels agree." in out
    assert re.search(
        r"## Node 0.*\| *outlook = overcast *\|", run("trace playtennis --format markdown")
    )


def test_it_names_the_rules_that_broke_a_tie_and_stopped_growth(run):
    out = run("trace exercise --criterion error --split-ties last --max-depth 1")
    assert "Tie among A, C: the tie-breaker last picks C." in out
    assert "Split on C" in out
    assert "max_depth(depth=1)" in out


def test_it_shows_what_the_engine_did_and_not_a_second_calculation(run):
    out = run("trace unicycle --criterion random --max-depth 1 --seed 3")
    chosen = re.search(r"\* (\S+) =", out)[1]
    assert f"Split on {chosen}" in out
    assert f"|-- {chosen} =" in run("fit unicycle --criterion random --max-depth 1 --seed 3")


def test_every_pruning_step_has_its_validation_error(run):
    Path("train.csv").write_text(
        "x,y\n" + "".join(f"{x},{y}\n" for x, y in enumerate("aaaabbba", 1))
    )
    Path("held.csv").write_text("x,y\n2,a\n6,b\n8,b\n")
    out = run("trace train.csv --pruning reduced_error --validation held.csv").partition("Pruning")[
        2
    ]
    print(out)
    assert re.search(r" 3 0.0000 0.3333 .*x > 4.5.* 2 0.1250 0.0000", out)


def test_neighbours_votes_and_the_tie(run):
    Path("line.csv").write_text("x,y\n0,b\n4,a\n9,a\n")
    out = run("trace line.csv --learner knn -k 2 --query 1")
    assert "1 0 1.0000 b 1 2 4 3.0000 a 1" in out
    assert re.search("tie.*nearest.*Answer: b", out)
    assert "b: 1" in run("trace line.csv --learner knn -k 2 --query 1 --vote inverse_distance")


def test_inspect(run):
    out = run("inspect playtennis --criterion entropy,gain_ratio")
    assert "Entropy 0.9403 bits Error 0.3571" in out
    assert "outlook category 0 3 0.2467* 0.1564*" in out
    assert "sex category 11 2" in run("inspect penguins")
