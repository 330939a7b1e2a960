"""Three rows of `bad` that weigh 5 each are never called 15 rows."""

import pytest

import treehood
import treehood_lab as lab

X, Y = {"debt": [1, 2, 3, 7, 8, 9]}, ["good"] * 3 + ["bad"] * 3
WEIGHTS = {"class_weight": {"bad": 5}}

VIEWS = {
    "print": str,
    "drawing": lambda model: model.tree_.svg(),
    "explain": lambda model: lab.explain(model, {"debt": 8}),
    "rules": lambda model: lab.show(model, format="rules"),
    "dot": lambda model: lab.show(model, format="dot"),
}


@pytest.mark.parametrize("view", VIEWS)
def test_weights_are_called_weights(view, tmp_path):
    treehood.TreeClassifier(**WEIGHTS).fit(X, Y).save(tmp_path / "model.json")
    assert "3 rows, weights bad: 15" in str(VIEWS[view](treehood.load(tmp_path / "model.json")))
    assert "weight" not in str(VIEWS[view](treehood.TreeClassifier().fit(X, Y))).replace(
        "font-weight", ""
    )


def test_a_trace_tells_rows_from_weights():
    text = str(lab.trace(X | {"y": Y}, **WEIGHTS))
    assert "6 rows, with the weights [bad: 15, good: 3]" in text
    assert "counts" not in text


def test_the_classes_of_a_weighted_table_are_counted_in_rows():
    text = str(lab.fit(X | {"w": [10] * 6, "y": Y}, weights="w", estimate=False))
    assert "bad (3), good (3)" in text


def test_weights_that_add_up_to_the_rows_are_still_weights():
    model = treehood.TreeClassifier(class_weight="balanced").fit([[0]] * 4, list("abbb"))
    assert model.tree_.node(0).contents == "4 rows, weights a: 2, b: 2"


def test_regression_gives_both():
    model = treehood.TreeRegressor().fit([[0], [0]], [1, 1], [2, 0.5])
    assert str(model) == "all rows -> 1  [2 rows, weight 2.5]"
