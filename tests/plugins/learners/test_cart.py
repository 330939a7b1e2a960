"""cart grows scikit-learn's tree, and prunes it along the same path."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treehood

CASES = [
    ("classification", "gini", "gini"),
    ("classification", "entropy", "entropy"),
    ("regression", "variance", "squared_error"),
    ("regression", "absolute_error", "absolute_error"),
    ("regression", "poisson", "poisson"),
]


def table(task, n_rows, seed):
    """Values that float32 holds exactly, and weights that leave no two splits equally good."""
    rng = np.random.default_rng(seed)
    X = rng.integers(4096, size=(n_rows, 4)) / 1024
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 8 + rng.normal(0, 0.6, n_rows)
    y = np.digitize(y, [0.2, 1]) if task == "classification" else np.exp(y)
    return X, y, rng.integers(512, 2048, n_rows) / 1024


def peer(task, criterion, **settings):
    kind = DecisionTreeClassifier if task == "classification" else DecisionTreeRegressor
    return kind(criterion=criterion, **{"min_samples_leaf": 12, "random_state": 0} | settings)


def their_nodes(model):
    tree = model.tree_
    return [
        (rows, f"x{column}", threshold) if column >= 0 else (rows, None, None)
        for rows, column, threshold in zip(
            tree.n_node_samples, tree.feature, tree.threshold, strict=True
        )
    ]


def our_nodes(model):
    return [(node.rows, node.column, node.threshold) for node in model.tree_.walk()]


@pytest.mark.parametrize(("task", "criterion", "their_name"), CASES)
def test_the_tree_and_its_path(task, criterion, their_name):
    X, y, weights = table(task, 400, seed=1)
    theirs = peer(task, their_name).fit(X, y, weights)
    for seed in 1, 2:  # its tree here owes nothing to its seed
        again = peer(task, their_name, random_state=seed).fit(X, y, weights)
        assert their_nodes(again) == their_nodes(theirs)

    def cart(alpha):
        model = treehood.learner(
            "cart", task, alpha=alpha, criterion=criterion, min_samples_leaf=12
        )
        return model.fit(X, y, weights)

    ours = cart(0)
    assert ours.n_leaves_ > 20
    assert our_nodes(ours) == their_nodes(theirs)
    alphas = theirs.cost_complexity_pruning_path(X, y, weights).ccp_alphas
    assert ours.pruning_["cost_complexity"]["path"]["alpha"] == pytest.approx(alphas, abs=1e-10)

    queries = table(task, 200, seed=9)[0]
    for alpha in [*((alphas[:-1] + alphas[1:]) / 2)[2::7].tolist(), 2 * float(alphas[-1])]:
        ours, theirs = cart(alpha), peer(task, their_name, ccp_alpha=alpha).fit(X, y, weights)
        assert our_nodes(ours) == their_nodes(theirs)
        assert ours.predict(queries) == pytest.approx(theirs.predict(queries))


def test_without_weights_on_a_larger_table():
    X, y, _ = table("classification", 3000, seed=2)
    theirs = peer("classification", "gini", max_depth=5).fit(X, y)
    ours = treehood.learner("cart", alpha=0, max_depth=5, min_samples_leaf=12).fit(X, y)
    assert our_nodes(ours) == their_nodes(theirs)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_a_tied_leaf_takes_the_lowest_label_as_theirs_does():
    X, y = [[0], [0], [1], [1], [1]], list("abbbb")
    assert treehood.learner("cart", alpha=0).fit(X, y).predict([[0]]).tolist() == ["a"]
    assert DecisionTreeClassifier().fit(X, y).predict([[0]]).tolist() == ["a"]


def test_categories_are_divided_in_two():
    X = {"colour": ["red", "green", "blue", "pink"] * 10}
    model = treehood.learner("cart").fit(X, list("abab") * 10)
    assert [str(child.condition) for child in model.tree_.node(0).children] == [
        "colour in {blue, red}",
        "colour in {green, pink}",
    ]
