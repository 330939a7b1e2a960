"""Small inputs on which tree libraries have gone wrong."""

import copy
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood import DataError, PluginError, TreeClassifier, TreeRegressor
from treehood_lab import show

pytestmark = pytest.mark.usefixtures("either_way")
NAN = np.nan


def fit(x, y, weights=None, criterion="gini", **settings):
    X = [[value] for value in x] if isinstance(x, list) and not isinstance(x[0], tuple) else x
    y = list(y) if isinstance(y, str) else y
    return TreeClassifier(criterion, label_ties="first", **settings).fit(X, y, weights)


def labels(model, x):
    return "".join(model.predict([v if isinstance(v, tuple) else [v] for v in x]))


@pytest.mark.parametrize(
    "x",
    [
        [1800000001, 1800000002, 1800000003, 1800000004],
        [1e-9, 2e-9, 3e-9, 4e-9],
        [5e-324, 1e-323, 1.5e-323, 2e-323],
        [-1.7e308, -1e308, 1e308, 1.7e308],
    ],
)
def test_s01_far_from_zero_or_tiny(x):
    model = fit(x, "aabb")
    assert model.n_leaves_ == 2
    assert model.predict_proba([[v] for v in x])[:, 0].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "x", [[1.0000000000000002, 1.0000000000000004], [1.2e308, 1.6e308], [-5e-324, 0.0]]
)
def test_s02_a_midpoint_that_rounds_up_or_overflows(x):
    model = fit(x, "ab")
    assert x[0] <= model.tree_.node(0).threshold < x[1]
    assert labels(model, x) == "ab"


@pytest.mark.parametrize("y", [[3e9, 3e9, 3e9 + 1, 3e9 + 1], [1e-100, 1e-100, 3e-100, 3e-100]])
def test_s03_variance_lost_to_cancellation(y):
    model = TreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], y)
    assert model.tree_.node(0).threshold == 2.5
    assert model.predict([[1], [2], [3], [4]]).tolist() == y


def test_s05_tied_splits():
    assert labels(fit([(0, 0), (1, 1)], "ab"), [(0, 1)]) == "a"
    for x, weight in ([1, 2, 3], 1), ([3, 2, 1], 1), ([1, 2, 3], 0.01):
        model = fit(x, "aba", [weight] * 3, max_depth=1)
        assert model.tree_.node(0).threshold == 1.5
        assert model.predict_proba([[1], [3]])[:, 0] == pytest.approx([1, 0.5])


def test_s06_a_row_of_no_weight_is_absent():
    model = fit([0, 4, 10], "abb", [1, 0, 1])
    assert (model.tree_.node(0).threshold, labels(model, [3])) == (5, "a")


@pytest.mark.parametrize(
    ("weights", "why"), [([2, -1, 2], "negative"), ([0, 0, 0], "zero"), ([1, NAN, 1], "finite")]
)
def test_s06_bad_weights(weights, why):
    with pytest.raises(DataError, match=f"weight.*{why}"):
        fit([0, 0, 10], "abb", weights)


@pytest.mark.parametrize(
    ("x", "y", "rule"),
    [
        (["blue", "green", "red"], "aba", "IF colour in {blue, red} THEN a"),
        ([0.001, 0.002], "ab", "IF colour <= 0.0015 THEN a"),
        ([5, 5, NAN, NAN], "aabb", "IF colour is missing THEN b"),
        (["blue", 'it\'s "green"', "red"], "aba", 'IF colour = it\'s "green" THEN b'),
    ],
)
def test_s07_an_export_describes_the_model(x, y, rule, tmp_path):
    model = fit({"colour": x}, y, categorical_split="subset")
    assert rule in show(model, "rules")
    assert "inf" not in show(model, "rules") + str(model)
    model.save(tmp_path / "m.json")
    json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)
    assert "".join(treehood.load(tmp_path / "m.json").predict({"colour": x})) == y


@pytest.mark.parametrize("split", ["multiway", "subset", "one_vs_rest"])
@pytest.mark.parametrize("x", [["red"] * 3 + ["blue"], ["blue"] * 3 + ["red"]])
def test_s08_an_unseen_category(x, split):
    assert labels(fit(x, "aaab", categorical_split=split), ["green", None]) == "aa"


def test_s09_nothing_to_learn_from():
    model = fit([(NAN, 1), (NAN, 2), (NAN, 8), (NAN, 9)], "aabb")
    assert labels(model, [(NAN, 1.4), (3, 8.6)]) == "ab"
    assert fit([1, 2], "aa").predict_proba([[5]]).tolist() == [[1]]
    assert labels(fit([1], "a"), [5]) == "a"
    assert fit([(1, 1)] * 3, "abb").n_leaves_ == 1


@pytest.mark.parametrize(
    ("name", "column", "share"), [("gain_ratio", 1, 0.2), ("entropy", 0, 2 / 3)]
)
def test_s10_gain_ratio(name, column, share):
    X = [(1, 1, 0, 7), (1, 0, 1, 7), (1, 0, 1, 7), (0, 0, 1, 7), (0, 0, 0, 7), (0, 0, 0, 7)]
    model = fit(X, "aabbbb", criterion=name, max_depth=1)
    assert model.tree_.node(0).column == f"x{column}"
    assert model.predict_proba([[1, 0, 0, 7]])[0, 0] == pytest.approx(share)


def test_s11_a_criterion_in_plain_python():
    def root(p):
        return float(p[0] * p[1]) ** 0.5

    x, y = [1, 2, 3, 4, 5, 6, 7], "aaabaab"
    with pytest.warns(treehood.TreehoodWarning, match="one case at a time"):
        model = fit(x, y, criterion=treehood.impurity()(root), max_depth=1)
    assert (model.tree_.node(0).threshold, model.predict_proba([[5]])[0, 1]) == (3.5, 0.5)
    with pytest.raises(PluginError, match="'void' returned NaN"):
        fit(x, y, criterion=treehood.impurity(name="void")(lambda p: p.sum(axis=-1) * NAN))


@pytest.mark.parametrize("y", [[1, "1"], np.array([1, "1"], object)])
def test_s23_labels_of_mixed_type(y):
    with pytest.raises(DataError, match=r"y.*int.*str"):
        fit([0, 1], y)


def test_s24_columns_changed_at_predict():
    model = fit({"u": [0, 9], "v": [9, 0]}, "ab")
    assert "".join(model.predict({"v": [9, 0], "extra": [1, 1], "u": [0, 9]})) == "ab"
    with pytest.raises(DataError, match="'v'"):
        model.predict({"u": [0, 9]})


def test_s25_infinity():
    bad = {"size": [1, 2], "ratio": [1, np.inf]}
    with pytest.raises(DataError, match=r"ratio.*infinite"):
        fit(bad, "ab")
    with pytest.raises(DataError, match=r"ratio.*infinite"):
        fit({"size": [1, 2], "ratio": [1, 2]}, "ab").predict(bad)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("Int64", [1, 2, 9, None]),
        ("boolean", [False, False, True, None]),
        ("string", ["p", "p", "q", None]),
        ("category", ["p", "p", "q", None]),
        ("int8", [-128, -127, 126, 127]),
        ("uint64", [0, 1, 2**63, 2**63 + 2**20]),
        ("float16", [1, 1.001, 1.002, None]),
    ],
)
def test_s26_column_types(dtype, values):
    X = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    predicted = fit(X, pd.Series([0, 0, 1, 1], dtype="Int64")).predict(X)
    assert (predicted.tolist(), predicted.dtype.kind) == ([0, 0, 1, 1], "i")


def test_s26_categories_match_by_value_and_dates_print_as_dates():
    def frame(order):
        return pd.DataFrame({"x": pd.Categorical(["p", "q"], list(order))})

    assert "".join(fit(frame("pq"), "ab").predict(frame("qp"))) == "ab"
    X = pd.DataFrame({"when": pd.to_datetime(["2031-03-01 00:00:00", "2031-03-01 00:00:01"])})
    model = fit(X, "ab")
    assert "".join(model.predict(X)) == "ab"
    assert "when <= 2031-03-01" in str(model)


def test_s27_integers_above_what_a_float_holds():
    big = np.array([2**53, 2**53 + 1])
    X = pd.DataFrame({"id": big, "half": [0.5, 0.5]})
    assert "".join(fit(X, "ab", categorical=["id"]).predict(X)) == "ab"
    for y in big, pd.Series(big, dtype="Int64"):
        assert fit([0, 1], y).predict([[0], [1]]).tolist() == big.tolist()
    with pytest.raises(DataError, match=r"'id'.*precision"):
        fit(X, "ab")


@pytest.mark.slow
@pytest.mark.parametrize("either_way", ["compiled"], indirect=True)
def test_s04_a_very_deep_tree(tmp_path):
    limit, X, y = sys.getrecursionlimit(), np.arange(3000)[:, None], list("ab" * 1500)
    model = fit(X, y)
    assert (model.depth_, model.n_leaves_) == (2999, 3000)
    model.save(tmp_path / "m.json")
    pickled = pickle.loads(pickle.dumps(model))
    for other in copy.deepcopy(model), pickled, treehood.load(tmp_path / "m.json"):
        assert other.predict(X).tolist() == y
    for format in "text", "rules", "dot", "sql":
        assert "2998.5" in show(model, format)
    assert show(model, "svg").endswith("</svg>")
    exec(show(model, "python"), scope := {})
    assert [scope["predict"]({"x0": x}) for x in (0, 1501, 2998)] == list("aba")
    assert sys.getrecursionlimit() == limit
