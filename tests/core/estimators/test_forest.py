import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import treehood
from tests import tables
from tests.tables import mixed
from treehood import ForestClassifier, ForestRegressor, TreeClassifier
from treehood_compiled import accelerator


def test_without_randomness_every_tree_is_the_greedy_tree():
    X, y, _ = mixed(0)
    settings = {"split_ties": "first", "categorical_split": "subset", "stopping": "min_gain(0.05)"}
    forest = ForestClassifier(n_trees=3, bootstrap=False, max_features=None, **settings).fit(X, y)
    tree = TreeClassifier(**settings).fit(X, y)
    assert [str(one) for one in forest.trees_] == [str(tree)] * 3
    assert forest.predict_proba(X).tolist() == tree.predict_proba(X).tolist()
    assert forest.oob_error_ is None


@pytest.mark.parametrize("pruning", ["pessimistic", "reduced_error"])
def test_each_tree_is_pruned_and_the_pruned_trees_answer(pruning):
    (X, y, _), (X_val, y_val, _) = mixed(0), mixed(1)
    held_out = {"X_val": X_val, "y_val": y_val} if pruning == "reduced_error" else {}
    only_bagged = {"n_trees": 4, "max_features": None, "split_ties": "first"}
    whole = ForestClassifier(**only_bagged).fit(X, y)
    pruned = ForestClassifier(**only_bagged, pruning=pruning).fit(X, y, **held_out)
    assert all(1 < len(a) < len(b) for a, b in zip(pruned.trees_, whole.trees_, strict=True))

    settings = {"split_ties": "first", "categorical_split": "subset", "pruning": pruning}
    forest = ForestClassifier(n_trees=2, bootstrap=False, max_features=None, **settings)
    tree = TreeClassifier(**settings).fit(X, y, **held_out)
    assert [str(one) for one in forest.fit(X, y, **held_out).trees_] == [str(tree)] * 2
    assert forest.predict_proba(X_val).tolist() == tree.predict_proba(X_val).tolist()


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
def test_it_beats_one_tree_and_out_of_bag_error_is_near_test_error(kind):
    which = 1 if kind is ForestClassifier else 2
    train, test = mixed(1, 3000), mixed(2, 3000)

    def error(model):
        answers = model.fit(train[0], train[which]).predict(test[0])
        return np.mean(answers != test[1] if which == 1 else (answers - test[2]) ** 2)

    forest = kind(n_trees=60, min_samples_leaf=3)
    assert (tested := error(forest)) < 0.9 * error(treehood.learner("tree", kind.task))
    assert forest.oob_error_ == pytest.approx(tested, rel=0.2)
    importances = dict(zip(train[0], forest.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert min(importances, key=importances.get) == "shape"


def test_columns_are_drawn_for_each_node_or_each_tree():
    X, y, _ = mixed(3)

    def used(per):
        forest = ForestClassifier(n_trees=12, max_features=1, max_features_per=per).fit(X, y)
        return [{node.column for node in tree.walk()} - {None} for tree in forest.trees_]

    assert min(map(len, used("node"))) > 1
    assert set(map(len, used("tree"))) == {1}
    assert len(set.union(*used("tree"))) > 2


@pytest.mark.slow
def test_threads_and_a_cluster_grow_the_same_forest():
    X, y, _ = mixed(4, 100)
    cubic = treehood.impurity(name="cubic")(lambda p: 1 - (p**3).sum(axis=-1))

    def grown(**settings):
        forest = ForestClassifier(cubic, n_trees=6, max_features_per="tree", **settings).fit(X, y)
        return [str(tree) for tree in forest.trees_], forest.oob_error_

    assert grown() == grown(n_jobs=3) != grown(random_state=1)
    cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        there = grown(n_jobs=2)
        assert all(client.run(lambda: "treehood" in __import__("sys").modules).values())
    assert there == grown()


@pytest.mark.parametrize("setting", [{"max_features": 9}, {"n_trees": 0}, {"bootstrap": "no"}])
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(treehood.SettingError, match=f"{next(iter(setting))} is"):
        ForestClassifier(**setting).fit(*mixed(0)[:2])


def few_valued(n=400):
    """Mostly categories, one of many values, and gaps: a table that is stored as codes."""
    X, labels, targets = tables.related(3, n)
    X["shop"] = [f"s{code}" for code in np.argsort(np.argsort(targets + np.cos(range(n)))) // 20]
    return X, labels, targets


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_samples_leaf": 5},
        {"categorical_split": "one_vs_rest"},
        {"categorical_split": "multiway", "gaps": "best_side"},
        {"gaps": "fractional", "max_depth": 4},
        {"gaps": "surrogates", "max_depth": 3},
        {"pruning": "cost_complexity(alpha=0.01)"},
        {"numeric_split": "random_threshold", "bootstrap": False},
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_compiled_loops_grow_the_same_forest(task, settings, is_weighted):
    X, labels, targets = few_valued()
    y = labels if task == "classification" else targets
    weights = np.linspace(0, 2, len(y)) if is_weighted else None
    asked = tables.gappy(0) | {"shop": ["s3", "new", None, "s19", "s7"] * 10}
    found = []
    for is_compiled in False, True:
        with accelerator.forced(is_compiled):
            forest = treehood.learner("forest", task, n_trees=3, **settings).fit(X, y, weights)
            found.append(([str(tree) for tree in forest.trees_], forest.apply(asked).tolist()))
    assert found[0] == found[1]


def test_a_tree_does_not_depend_on_those_that_grow_beside_it():
    X, labels, _ = few_valued()
    few = treehood.ForestClassifier(n_trees=3).fit(X, labels)
    more = treehood.ForestClassifier(n_trees=7, n_jobs=3).fit(X, labels)
    assert list(map(str, few.trees_)) == list(map(str, more.trees_[:3]))
