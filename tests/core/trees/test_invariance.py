"""The order of the rows, the threads and the fast paths change no tree."""

import attrs
import numpy as np
import pytest

import treehood
from tests.tables import mixed, take
from treehood import TreeClassifier, TreeRegressor
from treehood.threads import Threads
from treehood_compiled import accelerator
from treehood_compiled.presorted.entries import GAP, ROW
from treehood_compiled.presorted.order import Order

SHAPES = [
    {},
    {"categorical_split": "subset", "numeric_split": "range"},
    {"categorical_split": "one_vs_rest", "min_samples_leaf": 3},
]


def splits(model):
    return [(str(node.condition), node.rows) for node in model.tree_.walk()]


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_the_order_of_the_rows(kind, settings):
    X, labels, targets = mixed(0)
    y, rng = labels if kind is TreeClassifier else targets, np.random.default_rng(0)
    weights, order = rng.random(len(y)), rng.permutation(len(y))
    shuffled = kind(**settings).fit(take(X, order), y[order], weights[order])
    assert splits(shuffled) == splits(kind(**settings).fit(X, y, weights))


@pytest.mark.parametrize(
    ("name", "task", "settings"),
    [
        *(("tree", task, shapes) for task in ("classification", "regression") for shapes in SHAPES),
        ("tree", "classification", {"criterion": "random", "min_samples_leaf": 2}),
        ("tree", "regression", {"criterion": "absolute_error", "numeric_split": "oblique"}),
        ("c45", "classification", {"gaps": "fractional"}),
        ("forest", "regression", {"n_trees": 3, "gaps": "largest"}),
    ],
)
def test_both_row_stores_save_the_same_model(tmp_path, name, task, settings):
    X, labels, targets = mixed(5)
    y, weights = labels if task == "classification" else targets, np.linspace(1, 3, len(labels))
    for store, is_compiled in ("plain", False), ("sorted", True):
        with accelerator.forced(is_compiled):
            treehood.learner(name, task, **settings).fit(X, y, weights).save(tmp_path / store)
    assert (tmp_path / "plain").read_text() == (tmp_path / "sorted").read_text()


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_threads(kind):
    X, labels, targets = mixed(1, 15_000)
    y = labels if kind is TreeClassifier else targets
    assert str(kind(max_depth=7, n_jobs=3).fit(X, y)) == str(kind(max_depth=7).fit(X, y))


@pytest.mark.parametrize("n_classes", [2, 9, 40])
@pytest.mark.parametrize("least", [1, 7])
def test_declared_properties_only_save_time(n_classes, least):
    rng = np.random.default_rng(n_classes)
    X = np.column_stack([rng.normal(size=(3000, 2)), rng.integers(40, size=3000)])
    y = ((X[:, 0] + rng.normal(size=3000) / 4) * n_classes / 4).astype(int) % n_classes
    X[rng.random(X.shape) < 0.05] = np.nan
    gini = treehood.component("criterion", "gini")
    plain = attrs.evolve(gini, strictly_concave=False, symmetric=False)
    with accelerator.forced(True):
        fast, slow = (TreeClassifier(c, min_samples_leaf=least).fit(X, y) for c in (gini, plain))
    assert str(fast) == str(slow)
    # Growing reads a row's branch from the sorted column, and predicting from its value.
    arrived = np.bincount(fast.apply(X), minlength=len(fast.tree_))
    assert arrived.tolist() == (fast.tree_.rows * fast.tree_.is_leaf).tolist()


def test_a_weight_of_two_is_a_repeated_row():
    X, y, _ = mixed(2)
    weights = np.random.default_rng(2).integers(3, size=len(y))
    rows = np.arange(len(y)).repeat(weights)
    assert str(TreeClassifier().fit(X, y, weights)) == str(
        TreeClassifier().fit(take(X, rows), y[rows])
    )


@pytest.mark.parametrize("n", [300, 5000])
def test_columns_are_ranked_exactly(n, either_way):
    rng = np.random.default_rng(n)
    X = np.column_stack(
        [
            rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
            1 + rng.integers(50, size=n) * 2.0**-52,
            -1 - rng.integers(50, size=n) * 2.0**-52,
            rng.choice([0.0, -0.0, np.nan, -np.nan, 5e-324, -5e-324, 1.7e308, -1.7e308], n),
            rng.integers(-3, 900, n),
            np.full(n, 7.0),
        ]
    )
    entries = Order.of(X, np.arange(n), Threads()).entries
    for values, column in zip(X.T, entries, strict=True):
        order = values.argsort(kind="stable")
        ranks = np.where(np.isnan(values), GAP, np.unique(values, return_inverse=True)[1])
        assert (column & ROW).tolist() == order.tolist()
        assert (column >> 32).tolist() == ranks[order].tolist()
