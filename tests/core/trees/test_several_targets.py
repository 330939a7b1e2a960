"""Trees and forests of several targets: against scikit-learn, and with every kind of plugin."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import tree as sklearn_trees

import treehood
from treehood import (
    DataError,
    ForestClassifier,
    ForestRegressor,
    SettingError,
    TreeClassifier,
    TreeRegressor,
)


def make_table(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
    noise = rng.normal(size=(n_rows, 3))
    numbers = np.exp(np.c_[X[:, 0], X[:, 1] * X[:, 0], X[:, 2]] / 2 + noise / 4)
    labels = np.c_[numbers[:, 0] > 1, np.digitize(numbers[:, 1], [0.8, 1.3]), numbers[:, 2] > 2]
    return X, numbers, labels, rng.uniform(0.5, 2, n_rows)


def make_mixed_table():
    """With gaps, a category of few values and one of many, and labels of two types."""
    X, numbers, labels, weights = make_table()
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame["sky"] = np.where(X[:, 0] > 0.3, "sun", np.where(X[:, 1] > 0, "fog", "rain"))
    frame["shop"] = [f"s{number}" for number in np.digitize(X[:, 2], np.linspace(-1.5, 1.5, 15))]
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.1)
    named = pd.DataFrame({"buys": np.where(labels[:, 0], "yes", "no"), "stars": labels[:, 1]})
    return frame, pd.DataFrame(numbers, columns=["u", "v", "w"]), named, weights


def flatten(answers):
    return np.hstack(answers) if isinstance(answers, list) else answers


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("gini", "gini"),
        ("entropy", "entropy"),
        ("variance", "squared_error"),
        ("poisson", "poisson"),
        ("absolute_error", "absolute_error"),
    ],
)
def test_a_tree_equals_scikit_learns(either_way, ours, theirs, is_weighted):
    X, numbers, labels, weights = make_table()
    has_labels = ours in ("gini", "entropy")
    y = labels if has_labels else numbers
    weights = weights if is_weighted else None
    limits = {"max_depth": 3, "min_samples_leaf": 8}
    peer = "DecisionTreeClassifier" if has_labels else "DecisionTreeRegressor"
    peers = [
        getattr(sklearn_trees, peer)(criterion=theirs, random_state=s, **limits) for s in (0, 1)
    ]
    queries = make_table(seed=1)[0]
    expected, again = (one.fit(X, y, weights).predict(queries) for one in peers)
    np.testing.assert_allclose(expected, again)  # or its tree depends on its seed

    settings = {"label_ties": "first"} if has_labels else {}
    model = (TreeClassifier if has_labels else TreeRegressor)(ours, **limits, **settings)
    model.fit(X, y, weights)
    np.testing.assert_allclose(model.predict(queries), expected)
    np.testing.assert_allclose(model.feature_importances_, peers[0].feature_importances_, atol=1e-9)
    assert model.n_outputs_ == 3
    if has_labels:
        for found, wanted in zip(model.predict_proba(X), peers[0].predict_proba(X), strict=True):
            np.testing.assert_allclose(found, wanted)
        assert [own.tolist() for own in model.classes_] == [[0, 1], [0, 1, 2], [0, 1]]
        assert model.score(X, y) == (peers[0].predict(X) == y).all(axis=1).mean()
    else:
        assert model.score(X, y) == pytest.approx(peers[0].score(X, y))


@pytest.mark.parametrize("given", ["balanced", [{0: 1, 1: 3}, {0: 2, 1: 1, 2: 1}, {0: 1, 1: 1}]])
def test_class_weights_multiply_as_in_scikit_learn(given):
    X, _, labels, _ = make_table()
    settings = {"criterion": "gini", "max_depth": 3, "class_weight": given}
    expected = sklearn_trees.DecisionTreeClassifier(**settings).fit(X, labels).predict_proba(X)
    found = TreeClassifier(**settings).fit(X, labels).predict_proba(X)
    np.testing.assert_allclose(flatten(found), flatten(expected))


@pytest.mark.parametrize(
    "settings",
    [
        {"criterion": "gain_ratio"},
        {"criterion": "chi_square"},
        {"criterion": "marshall"},
        {"criterion": "error"},
        {"criterion": "c45_gain_ratio"},
        {"gaps": "fractional"},
        {"gaps": "surrogates"},
        {"numeric_split": "range"},
        {"pruning": "merge_leaves"},
        {"pruning": "max_leaves(5)"},
        {"pruning": "best_first(5)"},
        {"pruning": "shrinkage(20)"},
        {"pruning": "cost_complexity(0.02, cost='error')"},
        {"stopping": "training_error(0.2)"},
        {"constraints": "min_share(0.2)"},
        {"criterion": "variance", "gaps": "fractional"},
        {"criterion": "variance", "pruning": "cost_complexity(folds=3)"},
        {"criterion": "variance", "pruning": "reduced_error"},
        {"criterion": "variance", "pruning": "rpart_cp"},
        {"criterion": "variance", "pruning": "shrinkage"},
        {"criterion": "variance", "stopping": "validation"},
        {"criterion": "variance", "bins": 16},
        {"criterion": "standard_deviation"},
        {"criterion": "absolute_error", "pruning": "reduced_error"},
    ],
    ids=str,
)
def test_a_target_given_twice_gives_the_tree_of_that_target(either_way, settings):
    X, numbers, labels, weights = make_mixed_table()
    X = X.drop(columns="shop")
    has_numbers = settings.get("criterion") in ("variance", "standard_deviation", "absolute_error")
    y = numbers["u"] if has_numbers else labels["stars"]
    kind = TreeRegressor if has_numbers else TreeClassifier
    one = kind(max_depth=3, **settings).fit(X, y, weights)
    two = kind(max_depth=3, **settings).fit(X, {"first": y, "second": y}, weights)
    assert one.n_leaves_ > 1
    assert two.apply(X).tolist() == one.apply(X).tolist()
    np.testing.assert_allclose(two.predict(X), np.c_[one.predict(X), one.predict(X)])
    np.testing.assert_allclose(two.tree_.mistakes, one.tree_.mistakes, atol=1e-9)
    if not has_numbers:
        np.testing.assert_allclose(two.predict_proba(X)[1], one.predict_proba(X))


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
def test_a_target_given_twice_gives_the_forest_of_that_target(either_way, kind):
    X, _, labels, _ = make_table(120)
    y = labels[:, 1]
    one = kind(n_trees=4).fit(X, y)
    two = kind(n_trees=4).fit(X, np.c_[y, y])
    queries = make_table(seed=1)[0]
    np.testing.assert_allclose(two.predict(queries)[:, 1], one.predict(queries))
    assert two.oob_error_ == pytest.approx(one.oob_error_)


def test_a_column_of_many_values_is_split_for_any_target_that_it_tells_of():
    shop = np.arange(400) % 20
    noise = np.random.default_rng(0).normal(size=(400, 2))
    X = {"shop": [f"s{number}" for number in shop]}
    assert TreeRegressor().fit(X, noise).n_leaves_ == 1
    assert TreeRegressor().fit(X, noise + np.c_[0 * shop, shop % 2 * 5]).n_leaves_ == 2
    assert TreeClassifier().fit(X, np.c_[noise[:, 0] > 0, shop % 2]).n_leaves_ == 2


def test_a_test_of_significance_is_no_easier_to_pass_with_more_targets():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 1))
    noise = rng.integers(2, size=(200, 12))
    assert TreeClassifier("chi_square_test").fit(X, noise).n_leaves_ == 1
    assert TreeClassifier("chi_square_test").fit(X, np.c_[noise, X]).n_leaves_ == 2


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor, ForestClassifier, ForestRegressor])
def test_files_and_pickles_give_the_same_answers(kind, tmp_path):
    X, numbers, labels, weights = make_mixed_table()
    y = labels if kind.task == "classification" else numbers
    settings = {"n_trees": 3} if "Forest" in kind.__name__ else {"pruning": "reduced_error"}
    model = kind(gaps="fractional", **settings).fit(X, y, weights)
    model.save(tmp_path / "model.json")
    for copy in treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.target_names_ == tuple(y.columns)
        assert copy.predict(X).tolist() == model.predict(X).tolist()
        assert str(copy) == str(model)
        if y is labels:
            assert (
                flatten(copy.predict_proba(X)).tolist() == flatten(model.predict_proba(X)).tolist()
            )
    assert model.predict(X.iloc[:0]).shape == (0, y.shape[1])
    assert model.fit(X, y.iloc[:, 0]).predict(X).shape == (len(X),)
    assert (model.target_names_, model.n_outputs_) == ((), 1)


def test_labels_keep_their_types_and_targets_are_matched_by_name():
    X, _, labels, _ = make_mixed_table()
    model = TreeClassifier(pruning="reduced_error")
    model.fit(X[:200], labels[:200], X_val=X[200:], y_val=labels[200:][["stars", "buys"]])
    assert [type(label) for label in model.predict(X)[0]] == [str, int]
    assert model.score(X, labels[["stars", "buys"]]) == model.score(X, labels) > 0.4
    with pytest.raises(DataError, match="targets are 'buys', 'stars'"):
        model.score(X, labels.rename(columns={"buys": "sells"}))


def test_contributions_add_up_to_every_output():
    X, numbers, labels, _ = make_table()
    for model in TreeRegressor(max_depth=3).fit(X, numbers), TreeClassifier().fit(X, labels):
        expected = flatten(getattr(model, "predict_proba", model.predict)(X[:20]))
        found = model.contributions(X[:20]).sum(axis=1) + model.expected_value_
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (TreeClassifier(pruning="pessimistic"), "pessimistic"),
        (TreeClassifier(pruning="cost_complexity(cost='log_loss')"), "cost_complexity"),
        (TreeClassifier(stopping="chi_square"), "chi_square"),
        (TreeClassifier(leaf="laplace"), "laplace"),
        (TreeClassifier(costs={0: {1: 2}}), "costs"),
        (TreeClassifier(class_weight={0: 2}), "class_weight"),
        (TreeRegressor(numeric_split="oblique"), "oblique"),
        (TreeRegressor(constraints="monotone({0: 1})"), "monotone"),
        (TreeRegressor(constraints="significant"), "significant"),
    ],
)
def test_what_takes_one_target_is_refused_by_name(model, culprit):
    X, _, labels, _ = make_table()
    with pytest.raises(SettingError, match=f"{culprit}.* target"):
        model.fit(X, labels)


def test_a_gap_in_a_target_is_refused_with_its_name():
    with pytest.raises(DataError, match=r"target 'b'.*missing"):
        TreeRegressor().fit([[1], [2]], {"a": [1, 2], "b": [1, None]})
