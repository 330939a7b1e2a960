"""Criteria that read X, that need no target, or that take several targets whole."""

import pickle

import numpy as np
import pytest

import treehood
from treehood import DataError, ForestRegressor, PluginError, SettingError, TreeRegressor


def _gain(sums):
    weight, totals = sums[..., :1], sums[..., 1:]
    after = (totals**2 / weight).sum(axis=(-2, -1))
    before = (totals.sum(axis=-2) ** 2 / weight.sum(axis=-2)).sum(axis=-1)
    return (after - before) / weight.sum(axis=(-2, -1))


@treehood.criterion(
    needs_target=False, statistics=lambda X: np.c_[np.ones(len(X)), np.nan_to_num(X)]
)
def inertia(sums):
    return _gain(sums)


@treehood.criterion(needs_target=False, needs_rows=True)
def inertia_of_rows(weights, X, columns):
    assert len(columns) == X.shape[-1]
    return _gain(np.concatenate([weights.sum(axis=-1, keepdims=True), weights @ X], axis=-1))


@treehood.criterion(statistics=lambda y, side: np.c_[np.ones(len(y)), y, side])
def with_side(sums):
    return _gain(sums)


@treehood.criterion(several_targets=True, statistics=lambda y: np.c_[np.ones(len(y)), y])
def together(sums):
    return _gain(sums)


def make_blobs():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=90)
    return rng.normal(size=(90, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[group], group


@pytest.mark.parametrize("criterion", [inertia, inertia_of_rows])
def test_a_clustering_tree_is_the_tree_of_x_as_its_own_target(either_way, criterion):
    X, _ = make_blobs()
    model = TreeRegressor(criterion, max_depth=3).fit(X)
    expected = TreeRegressor(max_depth=3).fit(X, X)
    assert model.apply(X).tolist() == expected.apply(X).tolist()
    np.testing.assert_allclose(model.predict(X), expected.predict(X))


def test_a_clustering_tree_is_pruned_and_saved(tmp_path):
    X, group = make_blobs()
    model = TreeRegressor(inertia, pruning="best_first(3)").fit({"u": X[:, 0], "v": X[:, 1]})
    assert len(set(zip(model.apply(X), group, strict=True))) == 3
    model.save(tmp_path / "clusters.json")
    for copy in treehood.load(tmp_path / "clusters.json"), pickle.loads(pickle.dumps(model)):
        assert copy.target_names_ == ("u", "v")
        assert copy.predict(X).tolist() == model.predict(X).tolist()
    held = TreeRegressor(inertia, pruning="reduced_error").fit(X[:60], X_val=X[60:])
    assert 3 <= held.n_leaves_ < 60


def test_a_centre_leaves_gaps_out():
    X = [[0, 1], [0, None], [0, 3], [50, None], [50, None]]
    model = TreeRegressor(inertia, max_depth=1).fit(X)
    assert model.predict([[0, 1], [50, 1]]).tolist() == [[0, 2], [50, 2]]


def test_without_a_target_a_node_is_pure_when_its_rows_are_alike(either_way):
    X = {"a": [1, 1, 1, 2, None, None], "b": list("xxyyyy")}
    assert TreeRegressor(inertia).fit(X).n_leaves_ == 4
    assert TreeRegressor(inertia).fit(X, [7] * 6).n_leaves_ == 4
    assert TreeRegressor(inertia).fit({"b": X["b"]}).n_leaves_ == 2
    assert ForestRegressor(inertia, n_trees=2, bootstrap=False).fit(X).n_leaves_ == 8


@pytest.mark.parametrize("bins", [None, 8])
def test_a_node_is_pure_only_if_its_side_columns_agree_too(either_way, bins):
    X = {"x": [1, 2, 3, 4], "event": [0, 0, 1, 1]}
    model = TreeRegressor(with_side, side_columns="event", bins=bins).fit(X, [5] * 4)
    assert (model.n_leaves_, model.tree_.node(0).threshold) == (2, 2.5)
    assert TreeRegressor(side_columns="event").fit(X, [5] * 4).n_leaves_ == 1  # it reads no side


def test_a_criterion_may_take_the_targets_whole():
    X, _ = make_blobs()
    y = np.sin(X)
    whole, added = (TreeRegressor(one, max_depth=3).fit(X, y) for one in (together, "variance"))
    np.testing.assert_allclose(whole.tree_.score, added.tree_.score)


def test_a_criterion_that_takes_one_case_at_a_time_is_added_up_too():
    @treehood.impurity()
    def homework(p):
        return 1 - sum(share**2 for share in p)

    X, group = make_blobs()
    y = np.c_[group, X[:, 0] > 1]
    with pytest.warns(UserWarning, match="homework"):
        ours = treehood.TreeClassifier(homework).fit(X, y)
    built_in = treehood.TreeClassifier("gini").fit(X, y)
    np.testing.assert_allclose(ours.tree_.score, built_in.tree_.score)


def test_mistaken_declarations_are_refused():
    with pytest.raises(PluginError, match="argument y that nothing supplies"):
        treehood.criterion(name="a", needs_target=False, statistics=lambda y: y)(_gain)
    with pytest.raises(PluginError, match="needs_rows=True"):
        treehood.criterion(name="a")(lambda counts, X: 0)
    with pytest.raises(DataError, match="y is None"):
        TreeRegressor().fit([[1], [2]])
    with pytest.raises(SettingError, match="'inertia' reads the rows of X"):
        TreeRegressor(inertia, bins=8).fit(list)
