"""Outside packages, installed with pip."""

import re
from pathlib import Path

import pytest

from treehood import KINDS
from treehood_lab import new_plugin

TWIN = """
import treehood

@treehood.distance()
def twin(u, v): return abs(u - v).sum(axis=-1)

@treehood.distance()
def euclidean(u, v): return 0 * (u - v).sum(axis=-1)

@treehood.distance(name=__name__)
def own(u, v): return abs(u - v).max(axis=-1)

@treehood.hookimpl
def treehood_distances(): return [twin, euclidean, own]
"""

BY_NAME = """
import math, treehood
from treehood import KNNClassifier, TreeClassifier
from treehood_lab import datasets

X, y = datasets.load("iris").split_target()
def leaves(**settings): return TreeClassifier(**settings).fit(X, y).n_leaves_
assert str(TreeClassifier("tsallis(2)").fit(X, y)) == str(TreeClassifier("gini").fit(X, y))
peeled = TreeClassifier("purest_branch").fit([[1], [2], [3], [4]], list("aabb"))
assert peeled.tree_.node(0).threshold == 1.5
assert leaves(stopping="mostly_one_class") == 3
assert leaves(stopping="weak(gain=0.8)") == 2
assert leaves(pruning="no_help") < leaves()
assert treehood.learner("stump").fit(X, y).depth_ == 1

rows = [[0], [2], [2], [0]], list("aaab")
def far(name): return KNNClassifier(4, distance=name).fit(*rows).kneighbors([[0]])[0][0, -1]
assert math.isclose(far("lorentzian"), math.log(3)) and far("scaled") == 2
assert KNNClassifier(4, vote="harmonic").fit(*rows).predict_proba([[0]])[0, 1].round(9) == 0.375
assert KNNClassifier(2, label_ties="rarest").fit(*rows).predict([[0]]) == "b"
print("all by name")
"""


@pytest.mark.slow
def test_a_component_of_every_kind_is_used_by_name(environment):
    source = Path(__file__).with_name("every_kind.py").read_text()
    environment.install(environment.package("samples", source))
    run = environment.run
    assert environment.python(BY_NAME) == "all by name\n"
    assert re.search(r"tsallis\(q=1.5\) +samples +Tsallis entropy", run("treehood plugins"))
    assert "2 leaves" in run("treehood fit iris --learner stump --criterion purest_branch")
    assert "3 leaves" in run(
        "treehood fit iris --criterion 'tsallis(q=2)' --stopping mostly_one_class --stopping weak "
        "--pruning no_help --label-ties rarest -o tree.json"
    )
    assert "distance: lorentzian" in run("treehood fit iris --learner knn --distance lorentzian")
    run("treehood fit iris --learner knn --distance scaled --vote harmonic -o knn.json")
    assert '"samples/scaled"' in (environment.cwd / "knn.json").read_text()
    assert run("treehood predict knn.json iris").split()[:2] == ["prediction", "setosa"]

    run("python -m pip uninstall -q -y samples")
    assert run("treehood predict tree.json iris").split()[:2] == ["prediction", "setosa"]
    assert re.search("'samples' here. Install", run("treehood predict knn.json iris", status=1))


@pytest.mark.slow
@pytest.mark.parametrize("order", [["left", "right"], ["right", "left"]])
def test_s28_a_broken_or_clashing_package_stops_no_other(environment, order):
    packages = [environment.package(name, TWIN) for name in order]
    environment.install(environment.package("bad", "import absent_library"), packages[0])
    environment.install(packages[1])
    knn = "treehood fit iris --learner knn --no-estimate --distance"
    run = environment.run
    assert re.search(r"'bad' of the package bad .*absent_library", run(f"{knn} bad", status=1))
    assert "'twin' comes from left and right" in run(f"{knn} twin", status=1)
    for name in "left", "right/twin", "euclidean":  # the last is the built-in, which tells apart
        assert float(re.search(r"Training error +([\d.]+)%", run(f"{knn} {name}"))[1]) < 5
    problems = " ".join(run("treehood plugins").partition("Broken or clashing")[2].split())
    assert "bad (from bad)" in problems
    assert "The bare name means the built-in" in problems


@pytest.mark.slow
def test_every_new_package_installs_and_passes_as_it_stands(environment):
    folders = [new_plugin(f"my_{kind}", kind, folder=environment.cwd) for kind in KINDS]
    environment.install(*folders)
    passed = re.search(r"(\d+) passed", environment.run("python -m pytest -q"))
    assert int(passed[1]) > 5 * len(KINDS)
    assert f"{len(KINDS)} of {len(KINDS)} passed" in environment.run(
        f"treehood check my_{' my_'.join(KINDS)}"
    )
