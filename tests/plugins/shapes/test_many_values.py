"""The default shape for categories: it learns from many values, but does not memorise them."""

import numpy as np
import pytest

import treehood
from treehood import ForestClassifier, TreeClassifier, TreeRegressor


def make_table(n_rows, n_values, effect, seed=0):
    """A number that bears on the target, and a shop of many values that has so much effect."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    shop = rng.permutation(n_rows) % n_values
    target = x + effect * rng.normal(size=n_values)[shop] + rng.normal(size=n_rows)
    return {"x": x, "shop": [f"s{code}" for code in shop]}, target


def cut(X, rows):
    return {name: values[rows] for name, values in X.items()}


def held_out_accuracy(model, X, y):
    half = len(y) // 2
    model.fit(cut(X, slice(half)), y[:half])
    return model.score(cut(X, slice(half, None)), y[half:])


@pytest.mark.parametrize("learner", ["tree", "cart"])
@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced"}])
def test_a_noise_category_costs_next_to_nothing(learner, settings):
    X, target = make_table(2000, 200, effect=0)
    model = treehood.learner(learner, **settings)
    alone = held_out_accuracy(model, {"x": X["x"]}, target > 1.5)
    assert held_out_accuracy(model, X, target > 1.5) > alone - 0.015
    assert model.feature_importances_[1] < 0.1


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_a_category_that_matters_is_learned(n_classes):
    X, y = make_table(3000, 100, effect=2)
    kind = TreeClassifier if n_classes else TreeRegressor
    if n_classes:
        y = np.digitize(y, np.linspace(-4, 4, n_classes + 1)[1:-1])
    model = kind(min_samples_leaf=20)
    assert held_out_accuracy(model, X, y) > held_out_accuracy(model, {"x": X["x"]}, y) + 0.15


@pytest.mark.parametrize("max_features", [1, "all"])
def test_a_forest_gives_noise_no_importance_and_does_not_stop_at_it(max_features):
    X, target = make_table(500, 50, effect=0)
    forest = ForestClassifier(n_trees=20, max_features=max_features).fit(X, target > 0)
    assert forest.feature_importances_[1] < 0.05
    assert all(tree.mistakes[tree.is_leaf].sum() == 0 for tree in forest.trees_)


def test_rare_and_new_values_stay_together():
    shops = ["good"] * 30 + ["bad"] * 30 + [f"rare{number}" for number in range(20)]
    y = [1] * 30 + [0] * 30 + [0, 1] * 10
    model = TreeClassifier().fit({"shop": shops}, y)
    assert model.n_leaves_ == 3
    asked = {"shop": ["good", "bad", "rare0", "rare1", "new"]}
    assert model.predict_proba(asked)[:, 1].tolist() == [1, 0, 0.5, 0.5, 0.5]


def test_counts_given_as_weights_are_rows():
    shops = [f"s{number}" for number in range(20)] * 2
    y = [0] * 20 + [1] * 20
    counts = [40, 5] * 10 + [5, 40] * 10
    model = TreeClassifier().fit({"shop": shops}, y, sample_weight=counts)
    assert model.predict({"shop": ["s0", "s1"]}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("model", "plain"),
    [(TreeClassifier(), "multiway"), (ForestClassifier(n_trees=5), "subset")],
)
@pytest.mark.parametrize(("n_rows", "n_values"), [(200, 12), (20, 20)])
def test_few_values_and_small_tables_get_the_plain_shape(model, plain, n_rows, n_values):
    X, target = make_table(n_rows, n_values, effect=1)
    named = type(model)(**model.get_params() | {"categorical_split": plain})
    assert str(model.fit(X, target > 0)) == str(named.fit(X, target > 0))


@pytest.mark.parametrize("settings", [{}, {"bins": 255}])
def test_every_store_grows_the_same_tree(either_way, settings):
    X, target = make_table(600, 40, effect=2)
    X["x"] = X["x"].round(1)
    X["shop"][::17] = [None] * len(X["shop"][::17])
    model = TreeRegressor(max_depth=4, **settings).fit(X, target)
    unpadded = treehood.split_shape(columns="category", unseen="rest")(
        treehood.component("split_shape", "auto").function
    )
    exact = TreeRegressor(max_depth=4, categorical_split=unpadded).fit(X, target)
    assert "shop" in str(model)
    assert model.predict(X) == pytest.approx(exact.predict(X))


@pytest.mark.parametrize("shape", ["auto", "merged(alpha=0.9)"])
def test_min_samples_leaf_pools_small_branches(shape):
    sizes = {"a": 30, "b": 25, "c": 12, "d": 9, "e": 3}
    X = {"kind": [name for name, size in sizes.items() for _ in range(size)]}
    y = [0] * 30 + [1] * 25 + [2] * 12 + [3] * 9 + [4] * 3
    model = TreeClassifier(min_samples_leaf=20, categorical_split=shape).fit(X, y)
    leaves = {str(node.condition): node.rows for node in model.tree_.walk() if node.is_leaf}
    assert leaves == {"kind = a": 30, "kind = b": 25, "kind in {c, d, e}": 24}
    model.set_params(min_samples_leaf=25).fit(X, y)  # the pool alone is too small
    assert model.tree_.rows.tolist() == [79, 30, 49]


@pytest.mark.parametrize("learner", ["c45", "j48"])
def test_c45_asks_only_two_branches_for_its_rows(learner):
    X = {"kind": ["a"] * 30 + ["b"] * 25 + ["c"] * 3}
    model = treehood.learner(learner, min_samples_leaf=20).fit(X, X["kind"])
    assert model.tree_.rows.tolist() == [58, 30, 25, 3]
