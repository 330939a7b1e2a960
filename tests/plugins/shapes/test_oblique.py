"""The `oblique` shape."""

import re

import numpy as np
import pytest

import treehood


def oblique(task="classification", **settings):
    return treehood.learner("tree", task, numeric_split="oblique", **settings)


def is_true(printed, row):
    """A printed condition, read as Python."""
    test, or_missing, _ = printed.partition(" or missing")
    test = test.replace(" is present", " * 0 == 0").replace(" is missing", " * 0 != 0")
    values = {name: row[int(name[1:])] for name in re.findall(r"x\d+", test)}
    return eval(test, values.copy()) or bool(or_missing and np.isnan(list(values.values())).any())


def test_one_split_learns_a_diagonal_that_takes_dozens_of_thresholds(either_way):
    X, queries = np.random.default_rng(0).random((2, 2000, 2))
    y = X[:, 0] > X[:, 1]
    assert treehood.TreeClassifier().fit(X, y).n_leaves_ >= 24
    model = oblique().fit(X, y)
    assert model.n_leaves_ == 2
    assert model.tree_.node(1).condition.subject == "x0 - x1"
    assert model.score(queries, queries[:, 0] > queries[:, 1]) > 0.995


def test_weights_are_short_in_the_columns_units_and_idle_columns_are_dropped():
    X = np.random.default_rng(0).random((1000, 5)) * [1, 100, 1e-3, 1, 1]
    model = oblique().fit(X, 2 * X[:, 0] - X[:, 1] / 50 + 500 * X[:, 2] > 0.3)
    assert model.n_leaves_ == 2
    assert model.tree_.node(1).condition.subject == "x0 - 0.01 * x1 + 250 * x2"


def test_regression():
    X = np.random.default_rng(0).random((500, 3))
    model = oblique("regression", max_depth=1).fit(X, X[:, 0] + 2 * X[:, 1])
    assert model.tree_.node(1).condition.subject == "x0 + 2 * x1"


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_what_is_printed_is_what_predicts(either_way, tmp_path, task, gaps):
    rng = np.random.default_rng(1)
    X = rng.integers(-20, 20, (400, 4)) * [0.1, 7, 0.003, 1]  # on a grid, so sums land on cuts
    y = np.digitize(X / X.std(axis=0) @ [1, -1, 0.5, 0] + rng.normal(0, 0.4, 400), [-1, 1])
    X[rng.random(X.shape) < gaps] = np.nan
    grown = oblique(task, max_depth=4, gaps="best_side")  # which prints every route that it has
    grown.fit(X[:200], y[:200]).save(tmp_path / "model.json")
    model = treehood.load(tmp_path / "model.json")
    assert sum(node.shape == "oblique" for node in model.tree_.walk()) >= 3
    X[300:][rng.random((100, 4)) < 0.2] = np.nan
    ways = {n.index: [(str(c.condition), c.index) for c in n.children] for n in model.tree_.walk()}
    reached = []
    for row in X.tolist():
        node = 0
        while taken := [child for printed, child in ways[node] if is_true(printed, row)]:
            (node,) = taken
        reached.append(node)
    assert model.apply(X).tolist() == reached
    counted = np.bincount(reached[:200], minlength=len(model.tree_))
    assert counted.tolist() == (model.tree_.rows * model.tree_.is_leaf).tolist()


def test_gaps_do_not_tilt_the_plane_and_go_to_the_better_side():
    X = np.random.default_rng(0).random((500, 2))
    y = X[:, 0] > X[:, 1]
    X[:50, 0], y[:50] = np.nan, True
    model = oblique().fit(X, y)
    assert model.n_leaves_ == 2
    assert re.fullmatch(r"x0 - x1 > \S+ or missing", str(model.tree_.node(2).condition))


def test_gaps_in_idle_columns_do_not_hide_the_plane():
    rng = np.random.default_rng(0)
    X = rng.random((500, 10))
    X[:, 2:][rng.random((500, 8)) < 0.3] = np.nan
    model = oblique().fit(X, X[:, 0] > X[:, 1])
    assert (model.n_leaves_, model.tree_.node(1).condition.subject) == (2, "x0 - x1")


def test_a_threshold_is_kept_where_no_plane_beats_it():
    X = np.random.default_rng(0).random((200, 3))
    assert oblique().fit(X, X[:, 1] > 0.5).tree_.node(0).shape == "threshold"


def test_dates_and_categories_are_not_weighed():
    days, x, kind = np.random.default_rng(0).integers(100, size=(3, 200))
    X = {
        "when": np.datetime64("2030-01-01") + days,
        "x": x,
        "kind": np.array(list("pqr"))[kind % 3],
    }
    assert "oblique" not in {node.shape for node in oblique().fit(X, days > x).tree_.walk()}
    assert oblique().fit({"kind": X["kind"]}, kind % 3).n_leaves_ == 3


def test_row_order_weights_and_leaf_sizes():
    rng = np.random.default_rng(2)
    X, weights = rng.normal(size=(200, 3)), rng.integers(1, 4, 200)
    y = X.sum(axis=1) + rng.normal(size=200) > 0
    model = oblique(min_samples_leaf=15).fit(X, y, weights)
    assert model.tree_.node(0).shape == "oblique"
    assert model.tree_.rows.min() >= 15
    assert str(oblique(min_samples_leaf=15).fit(X[::-1], y[::-1], weights[::-1])) == str(model)


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e9, 1e300])
def test_columns_of_any_size_and_copies_of_columns(scale):
    a, b = np.random.default_rng(0).random((2, 200))
    X = np.c_[a * scale, b * scale, b * scale, np.zeros(200), np.full(200, np.nan)]
    model = oblique().fit(X, a > b)
    assert (model.n_leaves_, model.score(X, a > b)) == (2, 1)
