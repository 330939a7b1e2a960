import itertools
import pickle

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries

COSTS = {"top": {"low": 9, "mid": 30}, "low": {"top": 2.5}}
MATRIX = np.array([[0, 1, 2.5], [1, 0, 1], [9, 30, 0]])
LEARNERS = {
    "tree": {"max_depth": 1},
    "forest": {"n_trees": 5, "max_depth": 2},
    "knn": {"k": 9, "scale": "range"},
    "majority": {},
}


def assert_cheapest(model, X, matrix=MATRIX):
    expected = model.predict_proba(X) @ matrix
    given = expected[np.arange(len(expected)), model.classes_.searchsorted(model.predict(X))]
    np.testing.assert_allclose(given, expected.min(axis=1))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *LEARNERS.items(),
        ("tree", {"max_depth": 3, "gaps": "fractional"}),
        ("forest", {"n_trees": 3, "max_depth": 3, "gaps": "fractional"}),
    ],
)
def test_costs_move_the_labels_and_leave_the_probabilities(name, settings, tmp_path):
    (X, y, _), new = mixed(0), queries(0)
    plain = treehood.learner(name, **settings).fit(X, y)
    model = treehood.learner(name, costs=COSTS, **settings).fit(X, y)
    np.testing.assert_array_equal(model.costs_, MATRIX)
    np.testing.assert_array_equal(model.predict_proba(new), plain.predict_proba(new))
    assert (model.predict(new) != plain.predict(new)).any() or name == "majority"
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert one.costs == COSTS
        assert_cheapest(one, new)
    assert model.set_params(costs=None).fit(X, y).costs_ is None


@pytest.mark.parametrize("name", ["tree", "knn", "majority", "memorizer", "optimal_tree", "c45"])
def test_one_bad_row_in_five_is_worth_refusing_at_five_to_one(name):
    X, y = [[0]] * 5, ["good"] * 4 + ["bad"]
    for cost, label in (5, "bad"), (3, "good"):
        model = treehood.learner(name, costs={"bad": {"good": cost}}).fit(X, y)
        assert model.predict([[0]]).tolist() == [label]
        assert model.predict_proba([[0]]).tolist() == [[0.2, 0.8]]


def test_a_tree_prints_the_cheapest_label_and_counts_its_cost():
    model = treehood.TreeClassifier(costs={1: {0: 5}}).fit([[0]] * 5, [0, 0, 0, 0, 1])
    assert str(model) == "all rows -> 1  [0: 4, 1: 1]"
    assert model.tree_.mistakes.tolist() == [4]
    assert "20%" in model.tree_.svg()


def test_an_outside_model_needs_only_the_setting():
    class Prior(treehood.Model):
        def __init__(self, costs=None):
            self.costs = costs

        def fit(self, X, y):
            self.totals_ = np.bincount(self.read_target(y, None, len(y))[0]) * 1.0
            return self

        def predict(self, X):
            return self.classes_[self.choose_labels(np.tile(self.totals_, (len(X), 1)), None)]

    assert Prior().fit([[0]] * 3, list("aab")).predict([[0]]) == "a"
    assert Prior({"b": {"a": 3}}).fit([[0]] * 3, list("aab")).predict([[0]]) == "b"


@pytest.mark.parametrize(
    "pruning", ["cost_complexity", "pessimistic", "reduced_error(neutral=True)", "max_leaves(2)"]
)
def test_pruners_keep_a_split_that_saves_only_cost(pruning):
    X, y = [[0]] * 100 + [[1]] * 100, ["good"] * 165 + ["bad"] * 35
    plain = treehood.TreeClassifier(pruning=[pruning, "merge_leaves"]).fit(X, y)
    model = treehood.TreeClassifier(pruning=pruning, costs={"bad": {"good": 5}}).fit(X, y)
    assert plain.n_leaves_ == 1
    assert model.predict([[0], [1]]).tolist() == ["good", "bad"]


@pytest.mark.parametrize("pruning", ["cost_complexity(cost='error')", "pessimistic"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_equal_costs_prune_as_none_do(pruning, unit):
    X, y, _ = mixed(1)
    costs = {a: dict.fromkeys(set(y) - {a}, unit) for a in set(y)}
    plain, model = (treehood.TreeClassifier(pruning=pruning, costs=c) for c in (None, costs))
    assert str(model.fit(X, y)) == str(plain.fit(X, y))


@pytest.mark.parametrize("seed", range(4))
def test_the_optimal_tree_has_the_least_cost(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(2, size=(60, 4)), (rng.random(60) < 0.25) * 1

    def least(rows, depth):
        as_leaf = min(4 * y[rows].sum(), (1 - y[rows]).sum())
        sides = ((rows & (x == 0), rows & (x == 1)) for x in X.T if depth)
        return min([as_leaf, *(least(a, depth - 1) + least(b, depth - 1) for a, b in sides)])

    tree = treehood.OptimalTreeClassifier(2, costs={1: {0: 4}}).fit(X, y).tree_
    assert tree.mistakes[tree.is_leaf].sum() == least(np.ones(60, bool), 2)


def test_the_optimal_tree_says_when_it_had_to_average_the_costs():
    X, y, _ = mixed(0)
    with pytest.warns(treehood.TreehoodWarning, match="used their mean"):
        model = treehood.OptimalTreeClassifier(1, costs=COSTS).fit(X, y)
    assert not model.is_optimal_
    assert_cheapest(model, X)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"bda": {"good": 5}}, "costs names 'bda', which is not a label. Did you mean 'bad'"),
        ({"bad": {"god": 5}}, "costs names 'god'"),
        ({"bad": 5}, "--cost bad:good=5"),
        ([[0, 5], [1, 0]], "name the actual label, then the predicted one"),
        *(({"bad": {"good": cost}}, "0 or more") for cost in (-1, np.nan, np.inf, "5")),
        ({"bad": {"bad": 1}}, "A right answer costs 0"),
    ],
)
def test_wrong_costs_are_refused(costs, message):
    for name in LEARNERS:
        with pytest.raises(treehood.SettingError, match=message):
            treehood.learner(name, costs=costs).fit([[0], [1]] * 3, ["bad", "good"] * 3)


def test_a_fold_may_lack_a_label_that_has_a_cost(tmp_path):
    with treehood.inner_fits(list("abc")):
        model = treehood.TreeClassifier(costs={"c": {"a": 5}}).fit([[0], [1]], list("ab"))
    model.save(tmp_path / "model.json")
    assert treehood.load(tmp_path / "model.json").costs_.tolist() == [[0, 1], [1, 0]]


def test_min_samples_leaf_takes_a_share_of_the_rows():
    X, y, _ = mixed(0)
    for (share, rows), weights in zip([(0.1, 12), (0.11, 7)], [None, [0, 1] * 60], strict=True):
        a, b = (treehood.TreeClassifier(min_samples_leaf=n) for n in (share, rows))
        assert str(a.fit(X, y, weights)) == str(b.fit(X, y, weights))
    for wrong in 0.0, 1.5, -0.1:
        with pytest.raises(treehood.SettingError, match="or a share below 1"):
            treehood.TreeClassifier(min_samples_leaf=wrong).fit(X, y)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("n_neighbors", "k"),
        ("ccp_alpha", "cost_complexity"),
        ("max_leaf_nodes", "best_first"),
        ("n_estimators", "n.trees"),
    ],
)
def test_a_setting_of_scikit_learn_is_answered_with_ours(theirs, ours, command):
    for name in "tree", "knn", "forest", "cart", "tuned_tree":
        with pytest.raises(treehood.SettingError, match=f"scikit-learn's name for .*{ours}"):
            treehood.learner(name, **{theirs: 3})
    for verb, flag in itertools.product(["fit", "evaluate"], [theirs, theirs.replace("_", "-")]):
        status, _, remarks = command(f"{verb} iris --{flag} 3")
        assert status == 2
        assert "scikit-learn's name for" in remarks
