"""Model trees and extremely randomised trees."""

import csv
import json

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import treehood
from tests.tables import mixed, queries


def m5(**settings):
    return treehood.learner("m5", "regression", **settings)


@pytest.mark.slow
def test_m5_is_about_as_accurate_as_wekas(shared):
    folder, ratios = shared / "data/regression", []
    schema = json.loads((folder / "schema.json").read_text())
    for peer in csv.DictReader((shared / "data/peers-linear.csv").read_text().splitlines()):
        name = peer["set"]
        table = treehood.read_table(folder / f"{name}.csv", categorical=schema[name]["categorical"])
        X, y = table.split_target()
        y, folds, squares = np.asarray(y, float), np.loadtxt(folder / f"{name}.folds"), 0
        for fold in range(10):
            train, test = (folds != fold).nonzero()[0], (folds == fold).nonzero()[0]
            squares += (
                (m5().fit(X.take(train), y[train]).predict(X.take(test)) - y[test]) ** 2
            ).sum()
        ratios.append(np.sqrt(squares / len(y)) / float(peer["m5p_rmse"]))
    assert len(ratios) == 4
    assert np.exp(np.log(ratios).mean()) <= 1.02


def test_m5_finds_two_lines_and_leaves_the_idle_column_out():
    x, idle = np.arange(40) + 0.5, np.random.default_rng(0).normal(size=40)
    y = np.where(x < 20, 3 * x, 300 - 2 * x)
    model = m5(smoothing=0).fit(np.c_[x, idle], y)
    assert model.tree_.value[1:] == pytest.approx(np.array([[0, 3, 0], [300, -2, 0]]), abs=1e-6)


def test_m5_smooths_a_leaf_with_the_formula_above_it():
    x = np.arange(40.0)
    y = np.where(x < 20, 3 * x, 300 - 2 * x)
    above = np.polyval(np.polyfit(x, y, 1), x)
    expected = np.maximum((20 * y + 15 * above) / 35, 0)  # no target is negative
    assert m5().fit(x[:, None], y).predict(x[:, None]) == pytest.approx(expected)


def test_m5_does_not_smooth_a_category_away():
    X = {"kind": list("aaabbb")}
    assert m5().fit(X, [0, 0, 0, 9, 9, 9]).predict(X) == pytest.approx([0, 0, 0, 9, 9, 9])


@pytest.mark.parametrize(
    "settings",
    [
        {"gaps": "fractional"},
        {"gaps": "best_side", "categorical_split": "multiway"},
        {"gaps": "surrogates"},
        {"numeric_split": "oblique"},
    ],
)
def test_m5_takes_a_trees_settings(settings):
    (X, _, y), (new, _, truth) = mixed(0, 300), mixed(1, 300)
    model = m5(**settings).fit(X, y, np.arange(300) % 3)
    assert model.score(new, truth) > 0.7
    assert np.isfinite(model.predict(queries(0))).all()


def test_m5_asks_for_linear_leaves():
    with pytest.raises(treehood.SettingError, match="needs leaf='linear'"):
        treehood.TreeRegressor(pruning="m5").fit([[0], [1]], [0, 1])


def test_a_random_threshold_is_uniform_over_the_range_however_the_rows_lie():
    forest = treehood.learner("extra_trees", "regression", n_trees=400, max_depth=1)
    forest.fit([[0], [0.1], [0.2], [10]], [0, 1, 2, 3])
    drawn = np.sort([tree.node(0).threshold for tree in forest.trees_])
    assert np.abs(drawn - np.linspace(0, 10, 400)).max() < 0.8


def test_extra_trees_part_any_two_values():
    X, y = [[1.0], [np.nextafter(1, 2)], [np.nan], [-1e300], [1e300]], list("abcde")
    forest = treehood.learner("extra_trees", "classification", n_trees=20).fit(X, y)
    assert forest.predict_proba(X).tolist() == np.eye(5).tolist()


@pytest.mark.slow
def test_extra_trees_answer_much_as_scikit_learns_do():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 100, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    ours = treehood.learner("extra_trees", "regression").fit(X, y).predict(new)
    theirs, again = (ExtraTreesRegressor(random_state=s).fit(X, y).predict(new) for s in (0, 1))
    assert np.std(ours - theirs) < 1.3 * np.std(again - theirs)
