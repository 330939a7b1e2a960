"""The `subset` and `one_vs_rest` shapes."""

import numpy as np
import pytest

import treehood
from treehood_shapes import categories


def stump(criterion, codes, y, weights=None, shape="subset", **settings):
    task = treehood.component("criterion", criterion).task
    settings |= {"categorical_split": shape, "categorical": [0], "max_depth": 1}
    return treehood.learner("tree", task, criterion=criterion, **settings).fit(
        np.asarray(codes)[:, None], y, weights
    )


def root_score(*arguments, **settings):
    return stump(*arguments, **settings).tree_.node(0).score


def best_of_all(criterion, codes, y, weights, least=1):
    """The best score of every way to divide the values in two."""
    values, group = np.unique(codes, return_inverse=True)
    sides = np.arange(1, 2 ** (len(values) - 1))[:, None] >> np.arange(len(values)) & 1
    sides = np.stack([sides, 1 - sides], axis=1)
    sides = sides[(sides @ np.bincount(group)).min(axis=1) >= least]
    if criterion == "variance":
        per_row = np.c_[np.ones(len(y)), y - np.average(y, weights=weights)]
    elif criterion == "poisson":
        per_row = np.c_[np.ones(len(y)), y]
    else:
        per_row = np.eye(y.max() + 1)[y]
    sums = np.eye(len(values))[group].T @ (per_row * weights[:, None])
    return treehood.component("criterion", criterion).score(sides @ sums).max()


def table(seed, n_values, n_classes, n_rows=300):
    """Each value has class shares of its own. The last value is a gap."""
    rng = np.random.default_rng(seed)
    codes = np.r_[:n_values, rng.integers(n_values, size=n_rows - n_values)]
    shares = rng.dirichlet(np.ones(n_classes), n_values).cumsum(axis=1)
    y = (rng.random((n_rows, 1)) > shares[codes]).sum(axis=1)
    return np.where(codes == n_values - 1, np.nan, codes), y, rng.uniform(0.2, 3, n_rows)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
@pytest.mark.parametrize("n_values", [2, 5, categories.EXHAUSTIVE])
@pytest.mark.parametrize("least", [1, 120])
def test_few_values_are_divided_exactly_for_any_classes(criterion, n_values, least):
    rows = table(n_values, n_values, n_classes=5)
    found = root_score(criterion, *rows, min_samples_leaf=least)
    assert found == pytest.approx(best_of_all(criterion, *rows, least))


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("entropy", 2), ("error", 2), ("variance", 6), ("poisson", 6)],
)
def test_ordering_is_exact_for_two_classes_and_for_means(criterion, n_classes):
    for seed in range(6):
        rows = table(seed, categories.EXHAUSTIVE + 3, n_classes)
        assert root_score(criterion, *rows) == pytest.approx(best_of_all(criterion, *rows))


def test_the_heuristic_comes_close_with_more_classes():
    tables = [table(seed, categories.EXHAUSTIVE + 3, n_classes=3 + seed) for seed in range(12)]
    shares = [root_score("gini", *rows) / best_of_all("gini", *rows) for rows in tables]
    assert 0.9 < min(shares) <= max(shares) < 1 + 1e-9
    assert np.mean(shares) > 0.98


def test_thousands_of_values_and_many_classes():
    """Half of the values have only the first 20 classes, and half only the other 20."""
    rng = np.random.default_rng(0)
    family = rng.permutation(3000) % 2
    codes = np.arange(3000).repeat(12)
    y = 20 * family[codes] + rng.integers(20, size=len(codes))
    model = stump("entropy", codes, y)
    assert model.tree_.node(0).score == pytest.approx(1)
    assert (model.apply(np.arange(3000)[:, None]) - 1).tolist() == (family ^ family[0]).tolist()


def test_the_order_of_the_rows_does_not_matter():
    codes, y, weights = table(0, 60, n_classes=6)
    assert str(stump("gini", codes[::-1], y[::-1], weights[::-1])) == str(
        stump("gini", codes, y, weights)
    )


def test_a_value_in_neither_subset_takes_the_nodes_answer():
    model = stump("gini", ["p", "q", "r", "r", "r"], list("aabbb"))
    assert [str(node.condition) for node in model.tree_.node(0).children] == [
        "x0 in {p, q}",
        "x0 = r",
    ]
    assert model.predict_proba([["new"], [None]]).tolist() == [[0.4, 0.6], [0, 1]]


def test_one_vs_rest_makes_a_chain_and_sends_other_values_to_no():
    X, y = {"sky": ["fog", "rain", "rain", "sun", "sun", "sun"]}, list("abbccc")
    model = treehood.TreeClassifier(categorical_split="one_vs_rest").fit(X, y)
    assert str(model).splitlines() == [
        "all rows  [a: 1, b: 2, c: 3]",
        "|-- sky = sun -> c  [c: 3]",
        "`-- sky != sun  [a: 1, b: 2]",
        "    |-- sky = fog -> a  [a: 1]",
        "    `-- sky != fog -> b  [b: 2]",
    ]
    assert model.predict({"sky": ["snow", None]}).tolist() == ["b", "b"]


def test_one_vs_rest_can_single_out_the_gap():
    model = stump("gini", ["p", "q", "r", None, None], list("aaabb"), shape="one_vs_rest")
    assert model.predict([["p"], ["new"], [None]]).tolist() == ["a", "a", "b"]
