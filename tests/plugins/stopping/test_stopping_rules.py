"""Each stopping rule, on either side of its limit."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import treehood

# The root, with 3 mistakes in 8, is cut at 4.5; its right half, with 1 in 4, at 7.5.
X, Y = [[x] for x in range(1, 9)], list("aaaabbba")


def leaves(stopping, X=X, y=Y, **fit):
    return treehood.TreeClassifier("gini", stopping=stopping).fit(X, y, **fit).n_leaves_


def rows_of(counts):
    """One categorical column, and labels, with those counts `[branch, class]`."""
    branch, label = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return {"x": np.array(list("pqrstu"))[branch]}, label


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        *[("max_depth(0)", 1), ("max_depth(1)", 2), ("max_depth(2)", 3)],
        *[("min_samples_split(9)", 1), ("min_samples_split(5)", 2), ("min_samples_split(4)", 3)],
        *[("min_fraction(1)", 2), ("min_fraction(0.51)", 2), ("min_fraction(0.5)", 3)],
        *[("min_samples_leaf(5)", 1), ("min_samples_leaf(4)", 2), ("min_samples_leaf(1)", 3)],
        *[("training_error(0.375)", 1), ("training_error(0.25)", 2), ("training_error(0.24)", 3)],
        ("training_error(0.125, whole_tree=True)", 2),
        ("training_error(0.12, whole_tree=True)", 3),
        *[("min_gain(0.28125)", 1), ("min_gain(0.28)", 3)],  # 30/64 - 1/2 * 6/16
        (["max_depth(5)", "min_samples_split(5)"], 2),
    ],
)
def test_limits(rule, expected):
    assert leaves(rule) == expected


def test_min_samples_leaf_moves_the_cut_instead_of_refusing_it():
    model = treehood.TreeClassifier("gini", stopping="min_samples_leaf(2)").fit(X, Y)
    assert [n.threshold for n in model.tree_.walk() if not n.is_leaf] == [4.5, 6.5]


def test_a_multiway_split_pools_its_small_branches_unless_two_large_ones_will_do():
    assert leaves("min_samples_leaf(2, every=True)", *rows_of([[2, 0], [0, 2], [1, 0]])) == 2
    assert leaves("min_samples_leaf(2)", *rows_of([[2, 0], [0, 2], [1, 0]])) == 3
    assert leaves("min_samples_leaf(2)", *rows_of([[2, 0], [0, 1], [1, 0]])) == 1


@pytest.mark.parametrize(
    "rule", ["min_samples_split(5)", "min_samples_leaf(3)", "min_fraction(0.6)"]
)
def test_sizes_count_rows_not_weight(rule):
    assert leaves(rule, sample_weight=[1] * 4 + [3] * 4) == 2


def test_min_gain_stops_at_xor_and_nothing_else_does():
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]], list("abba")
    assert (leaves("min_gain", *xor), leaves((), *xor)) == (1, 4)


@pytest.mark.parametrize(
    "counts",
    [[[8, 2], [3, 7]], [[5, 1, 2], [1, 6, 2]], [[6, 1], [2, 5], [3, 3], [0, 4]]],
)
def test_chi_square_has_scipys_p_value(counts):
    p = chi2_contingency(counts, correction=False).pvalue
    assert leaves(f"chi_square({p * 1.001})", *rows_of(counts)) == len(counts)
    assert leaves(f"chi_square({p * 0.999})", *rows_of(counts)) == 1


def test_chi_square_gives_no_freedom_to_a_class_that_is_absent():
    rule = treehood.component("stopping_rule", "chi_square(0.008)")  # p is 0.0073, not 0.027
    assert not rule(treehood.Split(counts=np.array([[8, 0, 2], [2, 0, 8]]), n_candidates=1))


def test_chi_square_is_corrected_for_every_cut_of_every_column(either_way):
    table, y = np.c_[np.arange(8), np.arange(8) % 3], list("aaaabbbb")  # 7 cuts, and 2
    p = chi2_contingency([[4, 0], [0, 4]], correction=False).pvalue
    assert leaves(f"chi_square({9.01 * p})", table, y) == 2
    assert leaves(f"chi_square({8.99 * p})", table, y) == 1
    assert leaves(f"chi_square({1.01 * p}, corrected=False)", table, y) == 2


def test_chi_square_seldom_splits_noise_unless_uncorrected():
    rng = np.random.default_rng(0)
    noise = [(rng.random((40, 3)), rng.integers(2, size=40)) for _ in range(20)]
    assert sum(leaves("chi_square", *table) > 1 for table in noise) <= 2
    assert sum(leaves("chi_square(corrected=False)", *table) > 1 for table in noise) >= 10


@pytest.mark.parametrize(("labels", "expected"), [("aaa", 1), ("aab", 1), ("abb", 2), ("aba", 1)])
def test_validation_wants_fewer_mistakes_at_each_step(labels, expected):
    assert leaves("validation", X_val=[[2], [6], [8]], y_val=list(labels)) == expected


def test_validation_goes_on_while_splits_help():
    assert leaves("validation", X_val=[[5], [6], [8]], y_val=list("bba")) == 3


def test_validation_holds_rows_out_if_it_has_none():
    model = treehood.TreeClassifier(stopping="validation", validation_fraction=0.5)
    assert model.fit(X * 3, Y * 3).tree_.node(0).rows == 12


@pytest.mark.parametrize(
    ("rule", "fit", "expected"),
    [
        ("training_error(4)", {}, 2),  # the halves have mean squares 1 and 4
        ("training_error(1)", {}, 3),
        ("training_error(2.5, whole_tree=True)", {}, 2),
        ("min_gain(1)", {}, 3),
        ("validation", {"X_val": [[1], [4]], "y_val": [12, 34]}, 3),
    ],
)
def test_regression(rule, fit, expected):
    model = treehood.TreeRegressor(stopping=rule).fit(X[:4], [10, 12, 30, 34], **fit)
    assert model.n_leaves_ == expected


@pytest.mark.parametrize(
    "rule",
    [
        *["max_depth", "max_depth(-1)", "max_depth(1.5)", "max_depth(True)", "max_depth('3')"],
        *["min_samples_split(0)", "min_samples_split(0.1)", "min_samples_leaf(0)"],
        *["min_fraction(5)", "min_fraction(-0.1)", "chi_square(5)", "chi_square('low')"],
        *["training_error(-0.1)", "training_error('5%')", "min_gain('some')", "min_gain(None)"],
        *["training_error(0.1, 'no')", "chi_square(corrected='false')"],
    ],
)
def test_a_bad_parameter_is_refused_by_the_rules_name(rule):
    with pytest.raises(treehood.SettingError, match=rule.partition("(")[0]):
        leaves(rule)


def test_chi_square_is_refused_in_regression():
    with pytest.raises(treehood.TreehoodError, match=r"chi_square.*classification"):
        treehood.TreeRegressor(stopping="chi_square").fit(X, range(8))


@pytest.mark.parametrize("learner", ["tree", "optimal_tree"])
def test_every_branch_can_be_held_to_a_minimum(learner):
    X, y = {"kind": list("aaabbbc"), "side": list("lllrrrr")}, list("+++---+")
    for rule, sizes in ("min_samples_leaf(3)", [3, 3, 1]), ("min_samples_leaf(3, True)", [3, 4]):
        tree = treehood.learner(learner, stopping=rule).fit(X, y).tree_
        assert tree.rows[tree.is_leaf].tolist() == sizes
