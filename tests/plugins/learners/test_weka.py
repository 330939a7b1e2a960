"""id3 and c45 give Weka's answers."""

import csv

import pytest

import treehood
from tests.benchmarks import accuracy

ORACLES = [
    ("textbook", "weather.nominal", 5),
    ("textbook", "contact-lenses", 9),
    ("uci", "tic-tac-toe", 251),
    ("uci", "car", 296),
    ("uci", "kr-vs-kp", 49),
]


def as_weka_prints(node):
    answer = ": null" if node.is_empty else f": {node.prediction}" if node.is_leaf else ""
    return "|  " * (node.depth - 1) + str(node.condition) + answer


@pytest.mark.parametrize(("folder", "name", "n_leaves"), ORACLES)
def test_id3_grows_the_same_tree(shared, folder, name, n_leaves):
    model = treehood.learner("id3").fit(*accuracy.table(folder, name))
    _, *nodes = model.tree_.walk(empty=True)
    printed = (shared / "data" / "oracle" / f"{name}.id3.txt").read_text()
    assert list(map(as_weka_prints, nodes)) == printed.removeprefix("Id3").strip().splitlines()
    assert sum(node.is_leaf for node in nodes) == n_leaves


@pytest.mark.parametrize(("folder", "name"), [oracle[:2] for oracle in ORACLES])
@pytest.mark.parametrize(
    ("criterion", "field"), [("information_gain", "info_gain"), ("gain_ratio", "gain_ratio")]
)
def test_the_scores_at_the_root_agree(shared, folder, name, criterion, field):
    decisions = []
    with treehood.listen(treehood.NodeDecision, decisions.append):
        treehood.TreeClassifier(criterion, max_depth=1).fit(*accuracy.table(folder, name))
    with (shared / "data" / "oracle" / f"{name}.gains.csv").open() as file:
        theirs = {row["attribute"]: float(row[field]) for row in csv.DictReader(file)}
    ours = {candidate.column: candidate.score for candidate in decisions[0].candidates}
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["car", "kr-vs-kp", "led", "xd6"])
def test_c45_equals_j48_on_categories_without_gaps(shared, name):
    theirs = accuracy.peers("classification")[name]
    score, leaves = accuracy.cross_validated("c45", name)
    assert round(score, 4) == float(theirs["j48_acc"])
    assert leaves == pytest.approx(float(theirs["j48_leaves"]))
