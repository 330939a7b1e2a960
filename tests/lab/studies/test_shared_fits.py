"""Folds that grow side by side, and depths cut from one tree, score as separate fits do."""

import numpy as np
import pytest

import treehood
from tests.tables import mixed
from treehood.estimators import together
from treehood.trees import side_by_side
from treehood_lab import curve, evaluate

SETTINGS = [
    {},
    {"min_samples_leaf": 0.05, "categorical_split": "subset"},
    {"gaps": "fractional", "stopping": "chi_square"},
    {"gaps": "surrogates", "max_depth": 3},
    {"pruning": "cost_complexity(folds=3)"},
    {"pruning": "reduced_error"},
    {"class_weight": "balanced", "label_ties": ["prior", "first"]},
    {"label_ties": "random", "split_ties": "random"},
    {"leaf": "laplace"},
]


class SeparateTree(treehood.TreeClassifier):
    """A subclass is always fitted on its own."""


def make_parts(task):
    X, labels, numbers = mixed(0, 150)
    table = treehood.as_table(X)
    y = np.asarray(labels if task == "classification" else numbers)
    rows = [np.arange(150) % 4 != fold for fold in range(4)]
    rows.append(np.arange(150) < 6)  # it lacks some categories, and so grows alone
    weights = 1 + np.arange(150) % 3 / 2
    return [together.Part(table.take(some), y[some], weights[some]) for some in rows]


@pytest.mark.parametrize(
    ("task", "settings"),
    [*(("classification", one) for one in SETTINGS), ("regression", {"max_depth": 4})],
    ids=str,
)
def test_trees_fitted_together_are_those_of_separate_fits(task, settings):
    parts = make_parts(task)
    models = [treehood.learner("tree", task, random_state=n, **settings) for n in range(5)]
    together.fit_together(models, parts)
    for model, part in zip(models, parts, strict=True):
        alone = type(model)(**model.get_params()).fit(*part)
        assert str(model) == str(alone)
        assert model.pruning_ == alone.pruning_
        assert model.predict(parts[0].X).tolist() == alone.predict(parts[0].X).tolist()


def test_a_study_grows_its_folds_in_one_go(monkeypatch):
    sizes = []

    def count(samples, *others):
        sizes.append(len(samples))
        return side_by_side.grow_side_by_side(samples, *others)

    monkeypatch.setattr(together, "grow_side_by_side", count)
    assert evaluate("iris", "tree").score == evaluate("iris", SeparateTree()).score
    assert sizes == [10]


@pytest.mark.parametrize("settings", [one for one in SETTINGS if "max_depth" not in one], ids=str)
def test_depths_score_as_separate_fits_do(settings):
    options = {"vary": {"max_depth": [0, 2, None, 1]}, "folds": 3, "metric": "log_loss"}
    data = mixed(0, 90)[:2]
    shared = curve(data, treehood.TreeClassifier(**settings), **options).rows()
    separate = curve(data, SeparateTree(**settings), **options).rows()
    for row in [*shared, *separate]:
        row.pop("seconds", None)
    assert shared == separate
