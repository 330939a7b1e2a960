"""`explain` and the drawing, for rows with gaps and for leaves that are vectors or formulas."""

import re
from xml.etree import ElementTree

import pytest

import treehood
from tests.tables import GAP_RULES, gappy, related
from treehood import TreeClassifier, TreeRegressor
from treehood_lab import explain, predict, show

SHOES = {"height": [1, 2, 3, 4, 5], "shoe": [36, 37, 42, 43, 44]}


def words(explanation):
    """The lines that come before the contributions."""
    reasons = explanation.text.partition("  Contribution ")[0]
    return [" ".join(line.split()) for line in reasons.splitlines()]


def test_a_divided_row_shows_its_parts_and_their_mean():
    model = TreeRegressor(gaps="fractional").fit({"x": [1, 2, 3, 4]}, [0, 0, 0, 8])
    [found] = explain(model, {"x": None})
    assert found.ends == {1: 0.75, 2: 0.25}
    assert words(found)[3] == "- x <= 3.5 (missing), so 75% of it 0.75 1 3 rows, answer 0"
    assert words(found)[-3:] == ["1 0.75 0", "2 0.25 8", "mean 1 2"]


def test_a_stand_in_is_named_with_the_rows_value():
    model = TreeClassifier(gaps="surrogates").fit(SHOES, list("aabbb"))
    placed, lost = explain(model, {"height": [None, None], "shoe": [38, None]})
    assert words(placed)[-1] == "height <= 2.5 (missing), but shoe <= 39.5 (38) a: 2"
    assert words(lost)[-1] == "height > 2.5 (missing), by default b: 3"


@pytest.mark.parametrize(("gaps", "numbers", "categories"), GAP_RULES, ids=range(len(GAP_RULES)))
@pytest.mark.parametrize("leaf", [None, "linear"])
def test_the_printed_figures_come_to_the_answer(gaps, numbers, categories, leaf):
    X, _, y = related(0, gaps=0 if numbers == "oblique" else 0.1)
    shapes = {"numeric_split": numbers, "categorical_split": categories}
    model = TreeRegressor(gaps=gaps, leaf=leaf, min_samples_leaf=4, **shapes).fit(X, y)
    for one, node in zip(explain(model, gappy(0)), model.apply(gappy(0)), strict=True):
        lines = words(one)
        assert one.node.index == node
        if len(one.ends) > 1:
            parts = [line.split()[-2:] for line in lines[lines.index("Node Share Answer") + 1 : -1]]
            total = sum(float(share) * float(answer) for share, answer in parts)
        elif leaf:
            first = next(at for at, line in enumerate(lines) if line.startswith("intercept"))
            last = next(at for at, line in enumerate(lines) if line.startswith("sum "))
            total = sum(float(line.split()[-1]) for line in lines[first:last])
            limits = re.match(r"kept from (\S+) to (\S+)", lines[-1])
            if limits:
                total = min(max(total, float(limits[1])), float(limits[2]))
        else:
            total = float(re.findall(r"answer (\S+)", " ".join(lines))[-1])
        assert total == pytest.approx(one.prediction, abs=5e-3)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("learner", ["tree", "forest"])
def test_the_largest_contributions_add_up_to_the_answer(learner, task):
    X, labels, targets = related(0)
    small = {"n_trees": 5} if learner == "forest" else {}
    model = treehood.learner(learner, task, max_depth=4, gaps="fractional", **small)
    model.fit(X, labels if task == "classification" else targets)
    rows = gappy(0, 5)
    for at, one in enumerate(explain(model, rows)):
        _, start, *terms, total = (
            line.split() for line in one.text.partition("  Contribution ")[2].splitlines()
        )
        parts, expected = model.contributions(rows)[at], one.prediction
        if task == "classification":
            place = model.classes_.tolist().index(expected)
            parts, expected = parts[:, place], model.predict_proba(rows)[at, place]
        assert terms[0][0] == list(X)[abs(parts).argmax()]
        added = sum(float(line[-1]) for line in [start, *terms])
        assert [added, float(total[-1])] == pytest.approx([expected] * 2, abs=4e-3)


def test_costs_are_worked_out():
    model = TreeClassifier(costs={"bad": {"good": 5}}).fit([[0]] * 4, ["bad", *["good"] * 3])
    assert "answering bad: 0.75, good: 1.25. The least wins." in str(explain(model, [0]))


@pytest.mark.parametrize("learner", ["tree", "forest", "knn"])
def test_a_vector_has_its_names(learner):
    model = treehood.learner(learner, "regression", leaf="quantiles([0.1, 0.9])")
    low, high = model.fit(SHOES, range(5)).predict(SHOES)[0]
    assert words(explain(model, SHOES)[0])[0] == f"Row 1: q0.1: {low:g}, q0.9: {high:g}"
    assert [column[0] for column in predict(model, SHOES).values()] == [low, high]


def test_predict_gives_each_trees_leaf_and_refuses_a_knn():
    forest = treehood.ForestClassifier(n_trees=2).fit(SHOES, list("aabbb"))
    assert predict(forest, SHOES, leaf=True)["leaf_2"] == forest.apply(SHOES)[:, 1].tolist()
    with pytest.raises(treehood.SettingError, match="does not answer by leaves"):
        predict(treehood.KNNClassifier(1).fit(SHOES, list("aabbb")), SHOES, leaf=True)


def drawn(svg):
    return list(ElementTree.fromstring(svg).itertext())


def test_the_drawing_shows_shares_stand_ins_and_every_path_of_a_divided_row():
    tree = TreeClassifier(gaps="surrogates(divide=True)").fit(SHOES, list("aabbb")).tree_
    tree = tree.with_gap_routes()
    assert "and 40% of other gaps" in drawn(tree.svg())
    assert "shoe <= 39.5 counts as height <= 2.5" in "".join(drawn(tree.svg()))
    assert [tree.svg(highlight=ends).count('opacity="0.3"') for ends in ([1], [1, 2])] == [1, 0]


@pytest.mark.parametrize(
    ("leaf", "line"), [("linear", "+ 2·x"), ("quantiles([0.1, 0.9])", "q0.9: 7")]
)
def test_the_drawing_shows_formulas_and_vectors(leaf, line):
    model = TreeRegressor(leaf=leaf, max_depth=0).fit({"x": [1, 2, 3]}, [3, 5, 7])
    assert line in drawn(show(model, "svg"))
