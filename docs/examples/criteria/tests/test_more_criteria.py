import doctest

import numpy as np
import pytest
import treehood_more_criteria

import treehood
from treehood_lab import datasets
from treehood_lab.testing import parametrize_with_checks


@parametrize_with_checks("treehood-more-criteria", "uplift(least=1)", "tsallis(q=1)")
def test_contract(case):
    case()


def test_the_docstrings():
    failed, attempted = doctest.testmod(treehood_more_criteria)
    assert (failed, attempted) == (0, 4)


@pytest.mark.parametrize(("ours", "built_in"), [("tsallis(2)", "gini"), ("tsallis(1)", "entropy")])
def test_tsallis_spans_two_built_ins(ours, built_in):
    X, y = datasets.load("penguins").split_target()
    first, second = (treehood.TreeClassifier(name).fit(X, y) for name in (ours, built_in))
    assert str(first) == str(second)


def test_twoing_is_gini_for_two_classes():
    counts = np.random.default_rng(0).integers(1, 9, (20, 2, 2))
    gini = treehood.component("criterion", "gini").score(counts)
    assert 2 * treehood_more_criteria.twoing(counts) == pytest.approx(gini)


def test_hellinger_is_blind_to_the_classes_weights():
    X, y = datasets.load("iris").split_target()
    trees = [
        treehood.TreeClassifier("hellinger", class_weight={True: weight}).fit(X, y == "virginica")
        for weight in (1, 64)
    ]
    first, second = ([str(node.condition) for node in tree.tree_.walk()] for tree in trees)
    assert first == second


def test_uplift_finds_whom_the_treatment_helps():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 2000)
    income = rng.normal(size=2000)
    treated = rng.random(2000) < 0.5
    X = {"age": age, "income": income, "treated": np.where(treated, "yes", "no")}
    y = np.sign(income) + 3 * treated * (age > 50)  # income moves the outcome, but not the effect
    settings = {"side_columns": ["treated"], "max_depth": 1}
    model = treehood.TreeRegressor("uplift(least=50)", **settings).fit(X, y)
    assert (model.tree_.node(0).column, model.tree_.node(0).threshold) == ("age", 50.5)
    assert model.predict({"age": [30, 70], "income": [0, 0]}) == pytest.approx([0, 3], abs=0.2)


@pytest.mark.parametrize("pruning", ["reduced_error", "cost_complexity", "max_leaves(2)"])
@pytest.mark.parametrize(("share", "typical"), [(0.5, 0), (0.2, 100)])
def test_pruning_keeps_a_split_that_changes_the_effect(pruning, share, typical):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 2000)
    treated = rng.random(2000) < share
    y = typical + rng.normal(size=2000) + 3 * treated * (age > 50)
    criterion = f"uplift(50, {share}, {typical})"
    model = treehood.TreeRegressor(criterion, side_columns=["treated"], pruning=pruning)
    model.fit({"age": age, "treated": 1 * treated}, y)
    assert model.predict({"age": [30, 70]}) == pytest.approx([0, 3], abs=0.5)


def test_uplift_asks_for_its_treatment():
    with pytest.raises(treehood.SettingError, match="side_columns"):
        treehood.TreeRegressor("uplift").fit([[1], [2]], [0, 1])
