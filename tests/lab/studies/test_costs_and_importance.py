import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import treehood
from treehood_lab import compare, curve, evaluate, fit, tune
from treehood_lab.studies import metrics

COSTS = {"bad": {"good": 5}}


def loans(n=300, seed=0):
    rng = np.random.default_rng(seed)
    debt, noise = rng.random((2, n))
    y = np.where(rng.random(n) < 0.7 * debt**2, "bad", "good")
    return pd.DataFrame({"noise": noise, "debt": debt, "flat": "x", "y": y})


def mean_cost(y, said):
    return np.mean(5 * ((y == "bad") & (said == "good")) + ((y == "good") & (said == "bad")))


def test_a_study_reports_the_cost_wherever_it_is_given():
    table = loans()
    result = evaluate(table, max_depth=2, costs=COSTS, folds=3)
    assert (result.metric, list(result.scores)) == ("cost", ["cost", "error"])
    assert result.score == pytest.approx(
        mean_cost(table.y.to_numpy()[result.held_out_rows], result.predictions)
    )
    assert result.interval[0] < result.score < result.interval[1]
    assert result.baseline == pytest.approx((table.y == "good").mean())
    model = treehood.TreeClassifier(max_depth=2, costs=COSTS)
    assert evaluate(table, model, folds=3).score == result.score
    assert curve(table, vary="max_depth=2", costs=COSTS, folds=3).held_out == [result.score]
    assert compare(table, [model, "majority"], folds=3).scores[0, 0] == result.score
    assert tune(table, vary="max_depth=2", costs=COSTS, folds=3).score == result.score


def test_a_study_file_gives_its_costs_to_every_learner(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'folds = 3\nmetric = ["cost", "f1"]\npositive = "bad"\n[data.loans]\n'
        "costs = {bad = {good = 5}}\n[learners.majority]\n"
    )
    result = compare(tmp_path / "study.toml")
    assert result.scores[0, 0] == pytest.approx((loans().y == "good").mean())
    assert result.others[0].metrics["loans"].name == "F1 of bad"


def test_fit_reports_the_cost(command):
    table = loans()
    table.to_csv("loans.csv", index=False)
    result = fit("loans.csv", max_depth=2, costs=COSTS, test="loans.csv")
    expected = mean_cost(table.y, result.model.predict(table.drop(columns="y")))
    assert result.training.cost.value == result.held_out.cost.value == pytest.approx(expected)
    printed = command("fit loans.csv --max-depth 2 --cost bad:good=5")[1]
    for words in "Training cost", "Estimated cost", "always bad, the cheapest label":
        assert words in printed
    printed = command("fit loans.csv --learner forest --n-trees 3 --cost bad:good=5")[1]
    assert "Out-of-bag cost" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cost setosa=5", "like --cost bad:good=5"),
        ("--cost setosa:virginca=5", "Did you mean 'virginica'"),
        ("--cost setosa:virginica=much", "0 or more"),
        ("--metric cost", "needs costs"),
        ("--positive rose", "positive names 'rose', which is not a label"),
        ("--target petal_width --cost a:b=2", "Costs are for labels"),
    ],
)
def test_mistaken_flags_are_explained(command, flags, message):
    status, _, remarks = command(f"evaluate iris {flags}")
    assert status == 1
    assert message in remarks


def test_several_metrics_are_what_each_is_alone(tmp_path):
    table, names = loans(), ["auc", "f1", "log_loss", "lift"]
    options = {"max_depth": 2, "folds": 3, "positive": "bad"}
    together = evaluate(table, metric=",".join(names), **options)
    alone = [evaluate(table, metric=name, **options) for name in names]
    assert together.scores == {one.metric: one.scores[one.metric] for one in alone}
    assert list(together.scores) == ["AUC of bad", "F1 of bad", "log loss", "lift of bad"]
    together.write(tmp_path / "all.json")
    assert json.loads((tmp_path / "all.json").read_text())["scores"]["log loss"]["score"] > 0
    found = curve(table, vary="random_state=0", metric=names, **options)
    assert found.others == {one.metric: [one.score] for one in alone[1:]}
    for resumed in 0, 3:
        rivals = compare(table, "tree", metric=names, log=tmp_path / "log.csv", **options)
        assert [row["score"] for row in rivals.rows()] == pytest.approx([a.score for a in alone])
        assert rivals.resumed == rivals.others[-1].resumed == resumed


def test_auc_and_lift_are_about_the_positive_class():
    classes, y = np.array(list("abc")), np.arange(20) % 3
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 20)
    auc, lift = (metrics.choose(n, "classification", y, classes, "b") for n in ("auc", "lift"))
    assert auc.of(y, shares) == pytest.approx(roc_auc_score(y == 1, shares[:, 1]))
    assert metrics.choose("lift", "classification", classes[y], classes).name == "lift of c"
    shares[:, 1] = [0, 0.9, 0.5, 0.5, 0.5, 0.5] + [0] * 14  # one hit, then a tie with one in four
    assert lift.of(y, shares) == pytest.approx((1 + 1 / 4) / 2 / (7 / 20))


@pytest.mark.parametrize(
    "options",
    [
        {"folds": 3},
        {"holdout": 0.5},
        {"folds": 3, "metric": "log_loss"},
        {"learner": "knn", "k": 25, "folds": 3},
    ],
    ids=str,
)
def test_importance_finds_the_column_that_matters(options):
    options = {"metric": "auc"} | options | ({} if "k" in options else {"min_samples_leaf": 50})
    first, *others = evaluate(loans(600), importance=True, **options).importances
    assert first.column == "debt"
    assert 0 < first.interval[0] < first.worsening < first.interval[1]
    assert all(one.interval[0] <= 0 <= one.interval[1] + 0.01 for one in others)
    assert {one.column: one.interval for one in others}["flat"] == (0, 0)


def test_importance_has_the_value_that_theory_gives():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    table = {"a": x[:, 0], "b": x[:, 1], "y": np.where(x[:, 0] > 0, "up", "down")}
    for rows, way in (2000, {"folds": 2}), (40, {"folds": "loo"}):
        some = {name: values[:rows] for name, values in table.items()}
        first = evaluate(some, max_depth=1, importance=True, **way).importances[0]
        assert first.interval[0] < 0.5 < first.interval[1] < 0.5 + 2 / np.sqrt(rows)


def test_another_library_gets_its_frame_shuffled_and_is_judged_by_the_costs():
    table = loans().set_axis(np.arange(300)[::-1] // 2)
    model = make_pipeline(make_column_transformer(("passthrough", ["debt"])), LogisticRegression())
    result = evaluate(table, model, importance=True, metric="auc", costs=COSTS, folds=2)
    assert [one.worsening > 0.1 for one in result.importances] == [True, False, False]
    assert "shuffled column" in str(result)
    assert result.scores["cost"].score > 0.5
