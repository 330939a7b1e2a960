import numpy as np
import pytest

import treehood
from treehood import SettingError, TreeClassifier, TreehoodWarning

COUNTING = [
    {"criterion": "c45_gain_ratio"},
    {"stopping": "chi_square"},
    {"pruning": "pessimistic"},
    {"criterion": "chi_square", "stopping": "min_gain(3.84)"},
]


def noisy(n=120):
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(n, 3))
    return X, np.where(X[:, 0] + rng.normal(0, 2, n) > 5, "bad", "good")


def outline(model):
    return [(str(node.condition), node.prediction) for node in model.tree_.walk()]


@pytest.mark.parametrize("settings", [{}, *COUNTING], ids=str)
def test_class_weights_count_only_by_their_ratios(settings):
    ways = {"bad": 5}, {"good": 0.2}, {"bad": 5000, "good": 1000}
    trees = [TreeClassifier(class_weight=way, **settings).fit(*noisy()) for way in ways]
    assert trees[0].n_leaves_ > 1
    assert len(set(map(str, trees))) == 1


def test_class_weights_add_no_evidence():
    X, y = noisy()
    model = TreeClassifier(stopping="chi_square", class_weight={"bad": 50}).fit(X, y)
    assert model.tree_.weight[0] == pytest.approx(len(y))
    same = {label: 1 / (y == label).sum() for label in ("bad", "good")}
    first, second = (treehood.learner("c45", class_weight=w).fit(X, y) for w in ("balanced", same))
    assert outline(first) == outline(second)


@pytest.mark.parametrize("settings", COUNTING, ids=str)
@pytest.mark.parametrize("weight", [1 / 120, 2.5, 1000.5])
def test_weights_that_cannot_be_counts_are_rescaled(settings, weight):
    X, y = noisy()
    model = TreeClassifier(**settings)
    assert str(model.fit(X, y, np.full(len(y), weight))) == str(model.fit(X, y))
    assert model.n_leaves_ > 1


def test_other_trees_keep_the_weights_as_given():
    assert TreeClassifier().fit([[0], [1]], [0, 1], [0.25, 0.5]).tree_.weight[0] == 0.75


@pytest.mark.parametrize("settings", COUNTING, ids=str)
def test_whole_weights_are_repeated_rows(settings):
    X, y = noisy()
    times = np.random.default_rng(1).integers(4, size=len(y))
    weighted = TreeClassifier(**settings).fit(X, y, times)
    repeated = TreeClassifier(**settings).fit(X.repeat(times, axis=0), y.repeat(times))
    assert outline(weighted) == outline(repeated)


def test_large_whole_weights_are_warned_of_only_where_they_count_as_rows():
    X, y = noisy()
    TreeClassifier().fit(X, y, np.full(len(y), 190_000))
    with pytest.warns(TreehoodWarning, match="average 190,000.*'pessimistic'") as caught:
        treehood.learner("c45").fit(X, y, np.full(len(y), 190_000))
    assert len(caught) == 1


def test_boosting_improves_on_c45():
    from sklearn.ensemble import AdaBoostClassifier

    X = np.random.default_rng(0).normal(size=(200, 2))
    y, stump = X.sum(axis=1) > 0, treehood.learner("c45", max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y) + 0.1


@pytest.mark.parametrize("name", ["tree", "knn", "forest", "majority"])
def test_an_inner_fit_checks_class_weights_against_the_whole_table(name):
    X, y = [[row] for row in range(6)], ["ok", "warn"] * 3
    with treehood.inner_fits([*y, "fail"]):
        model = treehood.learner(name, class_weight={"fail": 5}).fit(X, y)
        with pytest.raises(SettingError, match=r"'fial'.*Did you mean 'fail'"):
            treehood.learner(name, class_weight={"fial": 5}).fit(X, y)
    assert model.classes_.tolist() == ["ok", "warn"]
    with pytest.raises(SettingError, match="'fail', which is not a label"):
        model.fit(X, y)
