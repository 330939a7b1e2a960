"""The figures that a page is given. test_page.py has what a browser makes of them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import treehood
from tests.tables import gappy, mixed, related
from treehood_lab import report
from treehood_lab.views.page.names import shorten


def figures_of(made):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', made.html)[1])


def table(seed, n=120):
    X, y, _ = related(seed, n)
    return X | {"y": y}


@pytest.mark.parametrize("learner", ["c45", "forest", "knn"])
def test_a_saved_model_is_described_as_it_is(learner, tmp_path):
    small = {"forest": {"n_trees": 3}, "knn": {"distance": "gower", "k": 5}}.get(learner, {})
    model = treehood.learner(learner, "classification", **small).fit(*related(0)[:2])
    model.save(tmp_path / "model.json")
    pd.DataFrame(table(1))[["y", *model.schema_.names]].to_csv(tmp_path / "new.csv", index=False)
    found = figures_of(report(tmp_path / "model.json", test=tmp_path / "new.csv", positive="mid"))
    X, y, _ = related(1)
    assert (found["title"], found["target"]) == ("model.json on new.csv", "y")
    [errors] = found["stages"]["errors"]
    assert errors[found["stages"]["start"]] == pytest.approx(1 - model.score(X, y))
    [curves], chance = found["ranking"][str(found["positive"])], model.predict_proba(X)[:, 1]
    assert curves["auc"] == pytest.approx(roc_auc_score(y == "mid", chance.round(12)))
    assert sum(one["rows"] * one["said"] for one in curves["bins"]) == pytest.approx(chance.sum())
    assert sum(one["rows"] * one["seen"] for one in curves["bins"]) == pytest.approx(
        sum(y == "mid")
    )


def test_lift_takes_tied_rows_evenly():
    rows = {"x": [0] * 2 + [1] * 8, "y": list("++" + "+-------")}
    [curves] = figures_of(report(rows, positive="+"))["ranking"]["0"]
    found = [curves["lift"][percent - 1] for percent in (10, 20, 60, 100)]
    assert found == pytest.approx([1 / 0.3, 1 / 0.3, 2.5 / 6 / 0.3, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "--test new.csv"),
        ({"test": table(1), "max_depth": 2}, "no use for max_depth"),
        ({"test": table(1), "positive": "high"}, "none of the labels"),
        ({"test": related(1)[0]}, "no target to measure against"),
        ({"test": table(1) | {"id": range(120)}}, "'y', 'id'. Name the target"),
    ],
)
def test_what_a_saved_model_cannot_be_given(keywords, message):
    with pytest.raises(treehood.TreehoodError, match=message):
        report(treehood.TreeClassifier(max_depth=1).fit(*related(0)[:2]), **keywords)


@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@pytest.mark.parametrize("gaps", ["best_side", "surrogates", "fractional"])
@pytest.mark.parametrize("setting", ["plain", "costs", "linear"])
def test_each_stop_of_the_slider_has_the_error_of_the_tree_cut_there(gaps, setting):
    (X, labels, targets), new = related(0), gappy(0)
    y, truth = (targets, related(1000, 50, 0)[2]) if setting == "linear" else (labels, labels[:50])
    kind = treehood.TreeRegressor if setting == "linear" else treehood.TreeClassifier
    more = {"costs": {"costs": {"low": {"top": 7}}}, "linear": {"leaf": "linear"}}.get(setting, {})
    model = kind(gaps=gaps, min_samples_leaf=8, **more).fit(X, y)
    found, matrix = figures_of(report(model, test=new | {"y": truth})), model.schema_.encode(new)
    ranks = np.array([node.get("rank", np.inf) for node in found["tree"]["nodes"]])
    for kept, error in zip(found["tree"]["splits"], found["stages"]["errors"][0], strict=True):
        cut = model.tree_.collapsed(ranks >= kept)
        if setting == "linear":
            assert error == pytest.approx(np.sqrt(np.mean((cut.answer(matrix) - truth) ** 2)))
            continue
        said = model.classes_[cut.classify(matrix)]
        dear = (truth == "low") & (said == "top") & (setting == "costs")
        assert error == pytest.approx(np.mean((said != truth) + 6 * dear))
    assert sum(leaf["sets"][1]["rows"] for leaf in found["leaves"]["listed"]) == pytest.approx(50)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["tree", "forest", "knn"])
def test_quantiles_are_scored_by_their_own_loss(learner):
    more = {"forest": {"n_trees": 2}, "knn": {"distance": "gower"}}.get(learner, {})
    model = treehood.learner(learner, "regression", leaf="quantiles([0.1, 0.9])", **more)
    (X, _, y), (new, _, truth) = related(0), related(1)
    found = figures_of(report(model.fit(X, y), test=new | {"y": truth}))
    under = truth[:, None] - model.predict(new)
    pinball = np.maximum([0.1, 0.9] * under, [-0.9, -0.1] * under).mean()
    assert found["stages"]["errors"][0][found["stages"]["start"]] == pytest.approx(pinball)


def test_c45_shows_gain_and_ratio_and_raised_splits_keep_their_rivals():
    [root, *_] = figures_of(report("playtennis", "c45"))["tree"]["nodes"]
    assert root["heads"] == ["information gain", "gain ratio"]
    assert [float(one) for one in root["rivals"][0][1]] == pytest.approx([0.247, 0.156], abs=1e-3)

    X, y, _ = mixed(0, 600)
    nodes = figures_of(report(X | {"y": y}, "c45", holdout=0))["tree"]["nodes"]
    assert any("Pruning moved it up" in node["why"] for node in nodes)
    for node in nodes[1:]:
        split, _, fate = nodes[node["parent"]]["rivals"][0]
        assert fate == "chosen"
        assert node["test"]["subject"] in split


def test_a_saved_trees_losing_splits_need_its_own_rows():
    model = treehood.TreeClassifier(max_depth=2).fit(*related(0)[:2])
    roots = [
        figures_of(report(model, test=table(1), train=train))["tree"]["nodes"][0]
        for train in (None, table(2), table(0))
    ]
    assert ["rivals" in root for root in roots] == [False, False, True]
    assert "--train" in roots[0]["why"]
    assert "did not give this tree" in roots[1]["why"]


@pytest.mark.parametrize(("criterion", "spread"), [("variance", 3), ("absolute_error", None)])
def test_a_saved_tree_gives_a_spread_only_if_it_knows_one(criterion, spread):
    rows = {"x": [1, 1, 2, 2], "y": [0.5, 2.5, 7.5, 13.5]}
    model = treehood.TreeRegressor(criterion).fit({"x": rows["x"]}, rows["y"])
    assert figures_of(report(model, test=rows))["tree"]["nodes"][2].get("spread") == spread


def test_long_names_stay_apart():
    names = [f"{'x' * 30}{a}{'y' * 30}{b}" for a in "12" for b in "12"] + ["x" * 30, "x"]
    assert len(set(shorten(names))) == len(names)
    assert max(map(len, shorten(names))) <= 26


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_rows_kept_for_pruning_are_in_no_leafs_count(task, is_saved):
    X, labels, targets = related(0, 200)
    rows = X | {"y": labels if task == "classification" else targets}
    made = report(rows, holdout=0, pruning="reduced_error")
    found = figures_of(report(made.model, test=rows) if is_saved else made)
    for leaf in found["leaves"]["listed"]:
        node = made.model.tree_.node(leaf["node"])
        assert leaf["sets"][0]["rows"] == node.rows or not node.is_leaf
    assert "the 150 rows that grew it" in found["tree"]["countsNote"]
    assert ("those kept" if is_saved else "other 50 training rows") in found["tree"]["countsNote"]
    assert figures_of(report(rows, max_depth=2))["tree"]["countsNote"] == ""


@pytest.mark.filterwarnings("ignore:The search reached")
def test_a_search_that_ran_out_of_time_is_not_called_optimal():
    rows = {name: values for name, values in table(0).items() if name in ("size", "tier", "y")}
    late = report(rows, "optimal_tree", max_depth=4, time_limit=0)
    for found in figures_of(late), figures_of(report(late.model, test=rows)):
        assert "optimal" not in found["title"].lower()
        assert "ran out of time" in found["summary"]
    assert "optimal" in figures_of(report(rows, "optimal_tree", max_depth=1))["title"]


def test_a_split_that_is_ruled_out_has_a_reason():
    rows = {
        "telling": list("aaaaaaaabbbbbbbb"),
        "weak": list("cccccdddcccddddd"),
        "idle": list("efefefefefefefef"),
        "noise": [0, 2, 4, 6, 9, 11, 13, 15, 1, 3, 5, 7, 8, 10, 12, 14],
        "y": list("++++++++--------"),
    }
    root = figures_of(report(rows, "c45"))["tree"]["nodes"][0]
    fates = {split.split()[0]: fate for split, _, fate in root["rivals"]}
    assert fates["weak"] == "ruled out: its gain is below the average"
    assert fates["idle"] == "ruled out: it gains nothing"
    assert fates["noise"].startswith("ruled out: its gain does not pay for trying")
    assert "at least average gain" in root["why"]


def test_a_page_says_which_rows_it_holds_as_points():
    rows = {"x": range(6), "y": list("aaabbb")}
    knn = report(rows, "knn", k=1)
    assert "the x and y of 6 training rows as points" in knn.caution
    assert figures_of(knn)["caution"] == knn.caution
    assert "6 training rows" in report(knn.model, test={"x": [1, 4], "y": ["a", "b"]}).caution
    numbers = report({"x": range(8), "y": np.arange(8) / 3}, holdout=2)
    assert "the y of 6 training rows and 2 held-out rows" in numbers.caution
    assert report(rows).caution == ""
