import numpy as np
import pytest

import treehood

LEVEL = np.arange(12) + 0.5
LABELS = ["low"] * 4 + ["fine"] * 4 + ["high"] * 4


def fit(X, y, prices, mistake):
    return treehood.learner("charged_tree", prices=prices, mistake=mistake).fit(X, y)


def list_tests(model):
    return [node.column for node in model.tree_.walk() if not node.is_leaf]


def test_the_cheaper_of_two_equal_tests_is_taken():
    X = {"scan": LEVEL, "blood": LEVEL}
    assert list_tests(fit(X, LABELS, {"scan": 9, "blood": 5}, 100)) == ["blood", "blood"]


def test_a_test_that_is_paid_for_beats_a_cheaper_new_one():
    X = {"cheap": [0, 0, 1, 1] + [0] * 4 + [1] * 4, "blood": LEVEL}
    model = fit(X, LABELS, {"cheap": 4.9, "blood": 5}, 100)
    assert list_tests(model) == ["blood", "blood"]
    gain = np.log2(3) - 2 / 3
    assert model.tree_.score[model.tree_.score > 0] == pytest.approx([(2**gain - 1) / 6, 1])


@pytest.mark.parametrize(("mistake", "n_leaves"), [(7.4, 1), (7.6, 3)])
def test_the_bill_counts_a_test_once(mistake, n_leaves):
    """Testing 12 rows at 5 each saves 8 mistakes, so it pays if one costs over 7.5."""
    assert fit({"blood": LEVEL}, LABELS, {"blood": 5}, mistake).n_leaves_ == n_leaves


def test_a_mistyped_column_is_refused():
    with pytest.raises(treehood.SettingError, match="'blod'"):
        fit({"blood": LEVEL}, LABELS, {"blod": 5}, 1)
