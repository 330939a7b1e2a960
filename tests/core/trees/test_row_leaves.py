"""A leaf that declares `answer` answers from the row, in trees, forests and kNN."""

import json
import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

import treehood
from tests.environment import ROOT
from tests.tables import mixed, queries

naive_bayes = runpy.run_path(ROOT / "docs/examples/naive_bayes/naive_bayes.py")["naive_bayes"]
X, LABELS, Y = mixed(0)


def apply_line(stored, X):
    return stored[:, 0] + stored[:, 1] * X[:, 0]


@treehood.leaf(task="regression", answer=apply_line)
def line(y, weights, X):
    return treehood.component("leaf", "linear")(y, weights, X[..., :1])


def switched(seed, n):
    """Five weak clues, which all point the other way where the switch is on."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.7
    switch = rng.random(n) < np.where(y, 0.1, 0.9) ** 0.5
    clues = rng.normal(size=(n, 5)) + 0.9 * (y != switch)[:, None]
    return np.c_[switch, clues], y


def test_each_leaf_is_scikit_learns_naive_bayes_of_its_rows():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(400, 3))
    y = (codes.sum(axis=1) + rng.integers(3, size=400)) // 3 % 2
    model = treehood.TreeClassifier(leaf=naive_bayes, max_depth=1, categorical=[0, 1, 2])
    leaves = model.fit(codes, y).apply(codes)
    assert model.n_leaves_ > 1
    for own in (leaves == leaf for leaf in set(leaves)):
        prior = (np.bincount(y[own]) + 1) / (own.sum() + 2)
        peer = CategoricalNB(class_prior=prior, min_categories=3).fit(codes[own], y[own])
        assert model.predict_proba(codes[own]) == pytest.approx(peer.predict_proba(codes[own]))
    wrong = model.predict(codes) != y
    assert model.tree_.mistakes[1:].tolist() == np.bincount(leaves, wrong)[1:].tolist()


@pytest.mark.parametrize(
    "pruning",
    ["reduced_error", "cost_complexity(cost='error', folds=3)", "pessimistic", "max_leaves(2)"],
)
def test_a_pruner_keeps_the_split_that_one_model_cannot_stand_for(pruning):
    settings = {"max_depth": 3, "min_samples_leaf": 30, "pruning": pruning}
    model = treehood.TreeClassifier(leaf=naive_bayes, **settings).fit(*switched(0, 1500))
    alone = treehood.TreeClassifier(leaf=naive_bayes, max_depth=0).fit(*switched(0, 1500))
    plain = treehood.TreeClassifier(**settings).fit(*switched(0, 1500))
    new = switched(1, 3000)
    assert model.tree_.node(0).column == "x0"
    assert model.score(*new) > max(alone.score(*new), plain.score(*new)) + 0.01


@pytest.mark.parametrize("name", ["tree", "forest", "knn"])
@pytest.mark.parametrize("gaps", [{}, {"gaps": "fractional"}], ids=str)
def test_a_line_by_answer_is_the_linear_leaf(name, gaps):
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(200), np.where(rng.random(200) < 0.1, np.nan, rng.integers(2, size=200))]
    y = X[:, 0] * (1 + 5 * (X[:, 1] == 1)) + rng.normal(0, 0.1, 200)
    pruned = {"max_depth": 3, "pruning": "reduced_error", **gaps}
    settings = {"tree": pruned, "forest": {"n_trees": 3, **pruned}, "knn": {"k": 20}}[name]
    own, built_in = (
        treehood.learner(name, "regression", leaf=leaf, categorical=[1], **settings).fit(X, y)
        for leaf in (line, "linear(extrapolation=None)")
    )
    assert own.predict(X) == pytest.approx(built_in.predict(X))
    assert own.predict(X[:1]) == pytest.approx(built_in.predict(X[:1]))


@pytest.mark.parametrize("name", ["tree", "forest", "knn"])
def test_it_is_saved_and_needs_its_plugin_to_load(name, tmp_path, own_registry):
    settings = {"tree": {"max_depth": 2}, "forest": {"n_trees": 3}, "knn": {"k": 20}}[name]
    model = treehood.learner(name, leaf=naive_bayes.with_params(bins=3), **settings).fit(X, LABELS)
    expected = model.predict_proba(queries(0)).tolist()
    assert pickle.loads(pickle.dumps(model)).predict_proba(queries(0)).tolist() == expected
    model.save(tmp_path / "model.json")
    with pytest.raises(treehood.TreehoodError, match="naive_bayes"):
        treehood.load(tmp_path / "model.json")
    treehood.register(naive_bayes)
    assert treehood.load(tmp_path / "model.json").predict_proba(queries(0)).tolist() == expected


@pytest.mark.parametrize("field", ["parameters", "parameter_shape"])
def test_damaged_parameters_are_refused(field, tmp_path, own_registry):
    path = tmp_path / "model.json"
    treehood.register(line)
    treehood.TreeRegressor(leaf=line, max_depth=1).fit([[0], [1]], [0, 1]).save(path)
    saved = json.loads(path.read_text())
    saved["state"]["row_leaf"][field].pop()
    path.write_text(json.dumps(saved))
    with pytest.raises(treehood.ModelFileError, match="parameters"):
        treehood.load(path)


def test_ordered_classes_and_costs_reach_its_answers():
    order = sorted(set(LABELS))[::-1]
    costs = {order[0]: {order[1]: 9}}
    model = treehood.TreeClassifier(leaf=naive_bayes, max_depth=1, costs=costs)
    expected = model.fit(X, LABELS).predict_proba(X)
    cheapest = model.classes_[(expected @ model.costs_).argmin(axis=1)]
    model.fit(X, pd.Series(pd.Categorical(LABELS, order, ordered=True)))
    assert model.predict_proba(X) == pytest.approx(expected)
    assert model.predict(X).tolist() == cheapest.tolist()


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_what_needs_constant_leaves_refuses_it_by_name(name):
    model = treehood.learner(name, leaf=naive_bayes, max_depth=1).fit(X, LABELS)
    for refused in (
        lambda: model.export("sql"),
        lambda: model.export("python"),
        lambda: model.contributions(X),
        lambda: model.set_params(pruning="shrinkage(3)").fit(X, LABELS),
    ):
        with pytest.raises(treehood.SettingError, match="'naive_bayes' answers from the row"):
            refused()


def test_a_drawing_names_the_leaf_in_place_of_a_label():
    model = treehood.TreeClassifier(leaf=naive_bayes, max_depth=1).fit(X, LABELS)
    assert str(model).count("-> naive_bayes") == model.n_leaves_


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda stored, X: stored, "returned shape"),
        (lambda stored, X: stored[:, 0] / 0, "expected finite numbers"),
        (lambda stored, X: X.sort(), "read-only"),
        (lambda stored, X, unknown: 0, "nothing supplies"),
    ],
)
def test_a_faulty_answer_is_named(answer, message):
    def fit():
        leaf = treehood.leaf(task="regression", name="mine", answer=answer)(line.function)
        treehood.TreeRegressor(leaf=leaf).fit([[0], [1]], [1, 2])

    with pytest.raises(treehood.PluginError, match=f"The leaf 'mine'.*{message}"):
        fit()
