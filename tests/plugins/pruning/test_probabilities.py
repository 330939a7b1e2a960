"""Shrinkage, and pruning by log loss or AUC."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import treehood
from tests.tables import mixed, queries, take


def clipped_loss(model, X, y):
    given = model.predict_proba(X)[np.arange(len(y)), model.classes_.searchsorted(y)]
    return -np.log(given.clip(0.001)).sum()


def folds_of(y, n):
    """The training and held-out rows that a pruner gets under the default seed."""
    for held in treehood.stratified_folds(y, n, np.random.default_rng(0)):
        yield np.delete(np.arange(len(y)), held), held


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_shrinkage_follows_the_papers_sum(task):
    X, labels, targets = mixed(0)
    y, weights = labels if task == "classification" else targets, np.arange(120) % 3 + 1
    plain = treehood.learner("tree", task).fit(X, y, weights).tree_
    tree = treehood.learner("tree", task, pruning="shrinkage(7.5)").fit(X, y, weights).tree_
    assert len(tree) == len(plain)
    for node in range(len(tree)):
        expected, child = plain.value[0], node
        while (parent := plain.parent[child]) >= 0:
            step = plain.value[child] - plain.value[parent]
            expected, child = expected + step / (1 + 7.5 / plain.weight[parent]), parent
        np.testing.assert_allclose(tree.value[node], expected, atol=1e-12)


@pytest.mark.parametrize("gaps", ["best_side", "fractional"])
def test_the_strength_has_the_least_held_out_log_loss(gaps):
    X, y, _ = mixed(1)
    model = treehood.TreeClassifier(gaps=gaps, pruning="shrinkage(folds=2)").fit(X, y)
    notes = model.pruning_["shrinkage"]
    path = dict(zip(*notes["path"].values(), strict=True))
    assert notes["strength"] == min(path, key=path.get) > 0
    for strength in 0, notes["strength"]:
        model.set_params(pruning=f"shrinkage({strength})")
        losses = [
            clipped_loss(model.fit(take(X, rest), y[rest]), take(X, held), y[held])
            for rest, held in folds_of(y, 2)
        ]
        assert path[strength] == pytest.approx(sum(losses) / len(y))


@pytest.mark.parametrize("leaf", [None, "quantiles([0.1, 0.9])", "linear"])
def test_shrinkage_helps_a_full_regression_tree_on_noise(leaf):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 2)), rng.normal(size=200)
    model = treehood.TreeRegressor(leaf=leaf, min_samples_leaf=5, pruning="shrinkage(folds=3)")
    notes = model.fit(X, y).pruning_["shrinkage"]
    assert notes["strength"] >= 16
    assert min(notes["path"]["validation_loss"]) < 0.9 * notes["path"]["validation_loss"][0]


def test_labels_follow_the_shrunk_probabilities_and_the_costs():
    (X, y, _), new = mixed(2), queries(2)
    model = treehood.TreeClassifier(pruning="shrinkage(20)", costs={"top": {"mid": 3.3}}).fit(X, y)
    expected = model.classes_[(model.predict_proba(new) @ model.costs_).argmin(axis=1)]
    assert model.predict(new).tolist() == expected.tolist()


def test_the_path_by_log_loss_holds_the_cheapest_subtree_at_every_price():
    X, y, _ = mixed(3)
    full = treehood.TreeClassifier(max_depth=3).fit(X, y).tree_
    own = -(full.counts * np.log(full.value.clip(0.001))).sum(axis=1) / len(y)

    def least(node, alpha):
        children = range(full.first_child[node], full.first_child[node] + full.n_children[node])
        return min(own[node] + alpha, sum(least(child, alpha) for child in children) or np.inf)

    for alpha in 0.005, 0.02, 0.05, 0.2:
        pruning = f"cost_complexity({alpha}, cost='log_loss')"
        model = treehood.TreeClassifier(max_depth=3, pruning=pruning).fit(X, y)
        found = clipped_loss(model, X, y) / len(y) + alpha * model.n_leaves_
        assert found == pytest.approx(least(0, alpha))


@pytest.mark.parametrize("metric", ["log_loss", "auc"])
def test_each_step_is_scored_as_separate_fits_would_be(metric):
    X, y, _ = mixed(4)

    def tree(arguments):
        pruning = ["shrinkage(5)", f"cost_complexity(cost='log_loss', {arguments})"]
        return treehood.TreeClassifier(max_depth=3, pruning=pruning)

    path = tree(f"folds=2, metric={metric!r}").fit(X, y).pruning_["cost_complexity"]["path"]
    for step in 1, len(path["alpha"]) - 3:
        alpha, losses = float(np.sqrt(np.prod(path["alpha"][step : step + 2]))), []
        for rest, held in folds_of(y, 2):
            model, new = tree(f"alpha={alpha}").fit(take(X, rest), y[rest]), take(X, held)
            auc = roc_auc_score(y[held], model.predict_proba(new).round(12), multi_class="ovr")
            losses.append(1 - auc if metric == "auc" else clipped_loss(model, new, y[held]) / 60)
        assert path["validation_error"][step] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize(
    ("task", "pruning", "message"),
    [
        ("classification", "shrinkage(-1)", "a number of rows from 0"),
        ("classification", "cost_complexity(metric='f1')", "'log_loss'"),
        ("regression", "cost_complexity(cost='log_loss')", "for regression"),
        ("regression", "cost_complexity(metric='auc')", "for labels"),
        ("density", "shrinkage", "only collapses nodes"),
    ],
)
def test_what_does_not_apply_is_refused(task, pruning, message):
    model = treehood.learner("density_tree" if task == "density" else "tree", task, pruning=pruning)
    with pytest.raises(treehood.TreehoodError, match=message):
        model.fit(np.arange(40)[:, None] ** 2, np.arange(40) // 20)
