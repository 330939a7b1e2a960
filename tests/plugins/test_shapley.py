from itertools import combinations
from math import comb

import numpy as np
import pytest

import treehood
from tests.tables import OUTSIDE_SHAPES, mixed, queries


@treehood.leaf(task="regression", outputs=["mean", "most"])
def mean_and_most(y, weights):
    most = np.where(weights > 0, y, -np.inf).max(axis=-1)
    return np.stack([np.average(y, axis=-1, weights=weights), most], axis=-1)


@treehood.gap_rule()
def stay(split):
    return 0 * split.weights


def by_definition(tree, row):
    """The answer with no column known, and each column's mean gain over the sets of the others."""

    def worth(node, known):
        if tree.is_leaf[node]:
            return tree.value[node]
        children = tree.first_child[node] + np.arange(tree.n_children[node])
        shares = tree.weight[children] / tree.weight[node]
        if tree.splits.column[node] in known:
            ends, parts = tree._router.spread(row[None], np.array([0]), np.array([node]))[1:]
            while (is_deeper := tree.depth[ends] > tree.depth[node] + 1).any():
                ends = np.where(is_deeper, tree.parent[ends], ends)
            shares = np.bincount(ends, parts, len(tree))[children]
        below = [share * worth(child, known) for share, child in zip(shares, children, strict=True)]
        return sum(below) + (1 - shares.sum()) * tree.value[node]

    n = len(row)
    worths = {s: worth(0, s) for size in range(n + 1) for s in combinations(range(n), size)}
    gains = [
        sum(
            (worths[tuple(sorted((*known, column)))] - value) / (n * comb(n - 1, len(known)))
            for known, value in worths.items()
            if column not in known
        )
        for column in range(n)
    ]
    return worths[()], np.array(gains)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"numeric_split": "range", "categorical_split": "one_vs_rest"},
        {"categorical_split": "subset", "class_weight": "balanced"},
        *({"numeric_split": a, "categorical_split": b} for a, b in OUTSIDE_SHAPES),
        *({"gaps": rule} for rule in ("fractional", "largest", "surrogates", stay)),
        {"gaps": "surrogates(divide=True)", "pruning": "pessimistic"},
        {"task": "regression"},
        {"task": "regression", "leaf": mean_and_most, "gaps": "fractional"},
        {"task": "regression", "criterion": "absolute_error"},
        {"name": "forest", "n_trees": 2},
        {"name": "forest", "n_trees": 2, "task": "regression"},
        {"name": "optimal_tree", "max_depth": 2},
        {"max_depth": 0},
    ],
    ids=str,
)
def test_contributions_are_the_shapley_values(settings):
    settings = {"name": "tree", "task": "classification", "max_depth": 4} | settings
    model = treehood.learner(settings.pop("name"), settings.pop("task"), **settings)
    (X, labels, targets), new = mixed(0, 60), queries(0, 20)
    classifies = model.task == "classification"
    found = model.fit(X, labels if classifies else targets).contributions(new)
    answers = model.predict_proba(new) if classifies else model.predict(new)
    assert found.shape == (20, 4, *answers.shape[1:])
    np.testing.assert_allclose(model.expected_value_ + found.sum(axis=1), answers, atol=1e-12)
    for row, own in list(zip(model.schema_.encode(new), found, strict=True))[:4]:
        each = [by_definition(tree, row) for tree in model.get_facts()["trees"]]
        expected, gains = (np.mean(part, axis=0) for part in zip(*each, strict=True))
        np.testing.assert_allclose(model.expected_value_, expected, atol=1e-12)
        np.testing.assert_allclose(own, gains, atol=1e-12)


def test_a_path_of_many_columns_is_exact():
    rng = np.random.default_rng(0)
    X = rng.random((24, 7))
    X[:7] += 2 * np.eye(7)
    model = treehood.TreeRegressor().fit(X, np.r_[4.0 ** np.arange(7), np.zeros(17)])
    assert model.depth_ == 7
    np.testing.assert_allclose(model.contributions(X)[0], by_definition(model.tree_, X[0])[1])


def test_two_columns_that_are_both_needed_share_the_credit():
    model = treehood.TreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 80])
    assert model.expected_value_ == 20
    np.testing.assert_allclose(model.contributions([[1, 1], [0, 1]]), [[30, 30], [-30, 10]])


def test_neither_batches_nor_threads_nor_saving_change_them(tmp_path):
    X, y, _ = mixed(0, 4000)
    model = treehood.ForestClassifier(n_trees=2, max_depth=7, n_jobs=2).fit(X, y)
    model.save(tmp_path / "model.json")
    last = treehood.load(tmp_path / "model.json").contributions({k: v[-2:] for k, v in X.items()})
    np.testing.assert_allclose(model.contributions(X)[-2:], last, atol=1e-15)


@pytest.mark.parametrize(
    ("settings", "name"),
    [({"numeric_split": "oblique"}, "oblique"), ({"leaf": "linear"}, "linear")],
)
def test_what_has_no_exact_values_is_refused_by_name(settings, name):
    X = np.random.default_rng(0).random((80, 2))
    model = treehood.TreeRegressor(max_depth=1, **settings).fit(X, X.sum(axis=1))
    with pytest.raises(treehood.SettingError, match=name):
        model.contributions(X)


def test_they_need_a_fit():
    with pytest.raises(treehood.NotFittedError):
        treehood.TreeClassifier().contributions([[1]])
    assert not hasattr(treehood.ForestRegressor(), "expected_value_")


def test_a_split_of_many_branches_is_shared_out():
    X = {"name": [f"n{number}" for number in range(3000)]}
    y = np.arange(3000.0)
    model = treehood.TreeRegressor(categorical_split="multiway", identifiers="keep").fit(X, y)
    found = model.contributions({"name": X["name"][:50]})
    np.testing.assert_allclose(found[:, 0], y[:50] - y.mean())


@pytest.mark.parametrize("gaps", ["largest", "fractional", "surrogates"])
@pytest.mark.parametrize("leaf", [None, "linear"])
def test_one_row_gets_from_a_forest_what_it_gets_among_many(gaps, leaf):
    X, _, y = mixed(0)
    model = treehood.ForestRegressor(n_trees=9, gaps=gaps, leaf=leaf, max_depth=4).fit(X, y)
    new = treehood.as_table(queries(0, 200))
    among_many = model.predict(new)
    for row in range(8):
        assert model.predict(new.take([row])) == among_many[row]
    if leaf is None:
        few = model.contributions(new.take([0, 1, 2]))
        np.testing.assert_allclose(few, model.contributions(new)[:3], atol=1e-12)
