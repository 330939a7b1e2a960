"""The same seeds give the trees that release 0.1 gave."""

import hashlib
import json
from pathlib import Path

import pytest

import treehood

CASES = {
    "tree": ("tree", {}),
    "subsets": ("tree", {"categorical_split": "subset"}),
    "one_vs_rest": ("tree", {"categorical_split": "one_vs_rest", "min_samples_leaf": 3}),
    "ranges": ("tree", {"numeric_split": "range", "max_depth": 4}),
    "held_out": ("tree", {"pruning": "reduced_error", "split_ties": "random"}),
    "cart": ("cart", {}),
    "c45": ("c45", {}),
    "random": ("tree", {"criterion": "random", "label_ties": "random"}),
}
TABLES = ["uci/breast-cancer", "uci/heart-c", "uci/primary-tumor", "regression/auto-mpg"]


def digest_trees(shared, table):
    X, y = treehood.read_table(shared / "data" / f"{table}.csv").split_target()
    task = "regression" if table.startswith("regression") else "classification"
    digests = {}
    for case, (name, settings) in CASES.items():
        if task == "classification" or case not in ("c45", "random"):
            model = treehood.learner(name, task, **settings).fit(X, y)
            nodes = [(str(node.condition), node.rows) for node in model.tree_.walk()]
            labels = [model.tree_.label.tolist()]
            digests[case] = hashlib.sha256(repr((nodes, labels)).encode()).hexdigest()[:12]
    return digests


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_the_released_trees_are_grown_again(shared, either_way, table):
    released = json.loads(Path(__file__).with_name("released_trees.json").read_text())
    assert digest_trees(shared, table) == released[table]
