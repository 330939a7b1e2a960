"""cost_complexity against enumeration, and against cross-validation done the long way."""

import numpy as np
import pytest

import treehood
from tests.plugins.pruning.tables import EIGHT, copy_of, noisy, rows, tree
from tests.reference import pruning as reference


def pruner(**params):
    return treehood.component("pruner", "cost_complexity").with_params(**params)


def notes(model):
    return model.pruning_["cost_complexity"]


@pytest.mark.parametrize(("alpha", "leaves"), [(0, 3), (0.12, 3), (0.125, 2), (0.24, 2), (0.25, 1)])
def test_by_hand(alpha, leaves):
    model = tree(pruning=pruner(alpha=alpha, cost="error")).fit(*EIGHT)
    assert model.n_leaves_ == leaves
    assert notes(model)["path"] == {
        "alpha": [0, 1 / 8, 2 / 8],
        "leaves": [3, 2, 1],
        "training_error": [0, 1 / 8, 3 / 8],
    }


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_it_is_the_smallest_subtree_of_least_cost(task, seed):
    rng = np.random.default_rng(seed)
    (X, y), weights = noisy(rng, 30, task), rng.integers(1, 4, 30)
    training, total = rows(X, y, weights), weights.sum()
    options = reference.subtrees(copy_of(tree(task, max_depth=4).fit(X, y, weights)), training)
    for price in 0, 0.25, 0.5, 1, 1.5, 2, 4:  # in mistakes, so that some subtrees tie
        least = min(mistakes + price * leaves for leaves, mistakes in options)
        best = min(one for one in options if one[1] + price * one[0] < least + 1e-9)
        model = tree(task, max_depth=4, pruning=pruner(alpha=price / total, cost="error"))
        model.fit(X, y, weights)
        assert (model.n_leaves_, reference.mistakes(copy_of(model), training)) == pytest.approx(
            best
        )


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("cost", ["impurity", "error"])
def test_leaving_one_out_the_long_way(task, cost):
    X, y = noisy(np.random.default_rng(3), 14, task)
    X = treehood.as_table(X)
    path = notes(tree(task, pruning=pruner(folds=14, cost=cost)).fit(X, y))["path"]
    alphas = np.array(path["alpha"])
    assert len(alphas) >= 3
    losses = np.zeros((len(alphas), 14))
    for step, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]):
        for row in range(14):
            others = np.arange(14) != row
            model = tree(task, pruning=pruner(alpha=float(alpha), cost=cost))
            answer = model.fit(X.take(others), y[others]).predict(X.take([row]))[0]
            losses[step, row] = (answer - y[row]) ** 2 if task == "regression" else answer != y[row]
    assert path["validation_error"] == pytest.approx(losses.mean(axis=1))
    assert path["standard_error"] == pytest.approx(losses.std(axis=1) / np.sqrt(14))


def test_the_least_error_or_the_one_standard_error_rule():
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    y = X.sum(axis=1) + rng.normal(0, 0.1, 300)
    least, lenient = (
        tree("regression", pruning=pruner(one_se=one)).fit(X, y) for one in (False, True)
    )
    path = {name: np.array(values) for name, values in notes(least)["path"].items()}
    error, best = path["validation_error"], path["validation_error"].argmin()
    assert (least.n_leaves_, notes(least)["alpha"]) == (path["leaves"][best], path["alpha"][best])
    within = error <= error[best] + path["standard_error"][best]
    assert lenient.n_leaves_ == path["leaves"][within].min() < least.n_leaves_


def test_cross_validation_finds_the_signal_and_its_alpha_gives_the_same_tree():
    rng = np.random.default_rng(0)
    X = rng.random((400, 3))
    y = ((X[:, 0] > 0.4) & (X[:, 1] > 0.3)) ^ (rng.random(400) < 0.1)
    model = treehood.learner("cart", one_se=True).fit(X, y)
    assert sorted(node.column for node in model.tree_.walk() if node.column) == ["x0", "x1"]
    assert model.tree_.node(0).rows == 400
    assert str(treehood.learner("cart", alpha=notes(model)["alpha"]).fit(X, y)) == str(model)


def test_class_weight_raises_the_price_of_a_leaf():
    pruning = pruner(alpha=0.15, cost="error")
    assert tree(pruning=pruning).fit(*EIGHT).n_leaves_ == 2
    assert tree(pruning=pruning, class_weight={"a": 2}).fit(*EIGHT).n_leaves_ == 1
    assert tree(pruning=pruning, class_weight={"b": 9}).fit(*EIGHT).n_leaves_ == 1
    path = notes(tree(pruning=pruning, class_weight={"b": 2}).fit(*EIGHT))["path"]
    assert path["alpha"] == pytest.approx([0, 1 / 11, 4 / 11])


def test_a_long_path_is_thinned_but_keeps_its_ends_and_the_chosen_step():
    rng = np.random.default_rng(0)
    model = tree("regression", pruning=pruner(alpha=1e-6))
    path = notes(model.fit(rng.random((2500, 1)), rng.random(2500)))["path"]
    assert len(path["leaves"]) <= 1001
    assert (path["leaves"][0], path["leaves"][-1]) == (2500, 1)
    assert model.n_leaves_ in path["leaves"]
