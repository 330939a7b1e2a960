"""The core needs no plugin package: what it calls, it imports."""

import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

import treehood
from tests.environment import ROOT
from treehood.discovery import HOOKS

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
ENTRY_POINTS = PROJECT["project"]["entry-points"]["treehood"]

WITHOUT_PLUGINS = """
import pickle, sys

class Block:
    def find_spec(self, name, path, target=None):
        if name.startswith("treehood_"):
            raise ImportError(f"{name} is blocked")

sys.meta_path.insert(0, Block())
import numpy as np, pytest, treehood

@treehood.register
@treehood.impurity()
def gini(p): return 1 - (p**2).sum(axis=-1)

@treehood.register
@treehood.split_shape(columns="number")
def cuts(values):
    places = np.arange(values.x.shape[-1])
    return places > places[:-1, None]

@treehood.register
@treehood.split_shape(columns="category")
def each(values): return np.arange(values.x.shape[-1])[None, :]

@treehood.register
@treehood.gap_rule()
def evenly(split): return np.ones_like(split.weights)

@treehood.register
@treehood.tie_breaker()
def earliest(tie): return -tie.index

@treehood.register
@treehood.distance(categories=True)
def blocks(u, v): return np.abs(u - v).sum(axis=-1)

@treehood.register
@treehood.index(exact=True, pays=lambda: False)
def none(points): return None

@treehood.register
@treehood.vote()
def equal(neighbors): return np.ones_like(neighbors.distances)

X = {"age": [30, 20, 40, 20, 50, 40], "pet": ["cat", "dog", "dog", "cat", "cat", "dog"]}
y = ["no", "no", "yes", "no", "yes", "yes"]
tree = treehood.TreeClassifier(
    gini, numeric_split=cuts, categorical_split=each, gaps=evenly, split_ties=earliest,
    label_ties=earliest,
)
knn = treehood.KNNClassifier(1, distance=blocks, index=none, vote=equal, label_ties=earliest)
for model in tree, knn:
    with pytest.raises(treehood.NotFittedError):
        model.predict(X)
    print(model.fit(X, y))
    model.save("model.json")
    for other in model, treehood.load("model.json"), pickle.loads(pickle.dumps(model)):
        assert other.predict(X).tolist() == y
import pandas
for rows in [["1.5", "a"], ["NA", "b"]], pandas.DataFrame({"n": ["1.5", "NA"], "w": ["a", "b"]}):
    assert [column.kind for column in treehood.as_table(rows).columns] == ["number", "category"]
with pytest.raises(treehood.SettingError, match="no installed backend"):
    tree.set_params(bins=8).fit(X, y)
assert not [name for name in sys.modules if name.startswith("treehood_")]
"""


def test_a_tree_and_a_knn_work_with_every_plugin_package_blocked(tmp_path):
    command = [sys.executable, "-c", WITHOUT_PLUGINS]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "|-- age <= 35 " in run.stdout
    assert "blocks" in run.stdout


def test_every_public_name_can_be_found():
    assert [name for name in treehood.__all__ if not hasattr(treehood, name)] == []
    assert treehood.__version__ == PROJECT["project"]["version"]


@pytest.mark.parametrize("package", [path.name for path in ROOT.glob("plugins/*/treehood_*")])
def test_every_plugin_package_implements_the_hooks_that_its_entry_point_lists(package):
    [name] = [name for name, module in ENTRY_POINTS.items() if module == package]
    hooks = {hook for hook in HOOKS if hasattr(import_module(package), hook)}
    assert hooks == set(name.split(".")[1:]) != set()
