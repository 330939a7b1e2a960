"""Tie-breakers, as a tree uses them for labels and for columns."""

import pytest

import treehood

TRIPLETS = {"m": [0, 1], "a": [0, 1], "Z": [0, 1]}


def tied_label(label_ties, **settings):
    """At a leaf where a, B, c and d tie. Its parent has most c, and the training rows most d."""
    X = [[0, 0]] * 4 + [[0, 1]] * 3 + [[1, 0]] * 9
    y = list("aBcd" + "ccc" + "d" * 9)
    model = treehood.TreeClassifier(label_ties=label_ties, **settings).fit(X, y)
    return model.predict([[0, 0]])[0]


def tied_column(split_ties, **settings):
    model = treehood.TreeClassifier(split_ties=split_ties, **settings)
    return model.fit(TRIPLETS, ["no", "yes"]).tree_.node(0).column


@pytest.mark.parametrize(
    ("rule", "label"),
    [("first", "B"), ("last", "d"), ("alphabetical", "a"), ("parent", "c"), ("prior", "d")],
)
def test_labels(rule, label):
    assert tied_label(rule) == label


def test_prior_is_not_just_the_last_label():
    model = treehood.TreeClassifier(label_ties="prior").fit([[0]] * 3 + [[1]], list("abcb"))
    assert model.predict([[0]]).tolist() == ["b"]


@pytest.mark.parametrize(("rule", "column"), [("first", "m"), ("last", "Z"), ("alphabetical", "a")])
def test_columns(rule, column):
    assert tied_column(rule) == column


def test_a_tie_that_remains_goes_to_the_next_rule():
    for rules, label in (("parent", "last"), "b"), (("parent", "first"), "a"):
        model = treehood.TreeClassifier(label_ties=rules).fit([[0], [0]], ["a", "b"])
        assert model.predict([[0]]).tolist() == [label]


@pytest.mark.parametrize(("choose", "options"), [(tied_label, "aBcd"), (tied_column, "maZ")])
def test_random_reaches_every_option_and_follows_the_seed(choose, options):
    chosen = [choose("random", random_state=seed) for seed in range(24)]
    assert set(chosen) == set(options)
    assert [choose("random", random_state=seed) for seed in range(6)] == chosen[:6]


@pytest.mark.parametrize(
    ("choose", "rule"),
    [
        *[(tied_label, "nearest"), (tied_label, "shrink_k")],
        *[(tied_column, "nearest"), (tied_column, "parent"), (tied_column, "prior")],
    ],
)
def test_a_rule_that_does_not_apply_says_so(choose, rule):
    with pytest.raises(treehood.TreehoodError, match=f"{rule}.*not apply"):
        choose(rule)
