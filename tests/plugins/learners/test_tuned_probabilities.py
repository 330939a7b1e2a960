"""The tuned learners under a metric or costs. The benchmarks have the full figures."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import treehood
import treehood_lab
from tests.benchmarks.decisions import COSTS, cross_validate, judge, price, rare_event, stored
from tests.tables import mixed, queries, take
from treehood_lab.studies.splits import Splits


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auc", "log_loss"])
@pytest.mark.parametrize("name", ["tuned_tree", "tuned_knn"])
def test_the_choice_is_a_plain_model_and_is_scored_in_the_metric(name, metric):
    (X, y, _), new, costs = mixed(0, 60, gaps=0), queries(0), {"top": {"mid": 4}}
    model = treehood.learner(name, metric=metric, costs=costs).fit(X, y)
    plain = treehood.learner(name.removeprefix("tuned_"), costs=costs, **model.chosen_).fit(X, y)
    for one in model, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(one.predict_proba(new), plain.predict_proba(new))
        np.testing.assert_array_equal(one.predict(new), plain.predict(new))
    low, high = (0.7, 1) if metric == "auc" else (0.2, np.log(3))
    assert low < model.scores_[0][metric] < high


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["error", "auc", "log_loss"])
def test_tuned_knn_scores_what_separate_fits_would(metric):
    (X, y), folds = rare_event(0, 150), np.zeros(150, int)
    for number, rows in enumerate(treehood.stratified_folds(y, 5, np.random.default_rng(0))):
        folds[rows] = number
    costs = {"event": {"none": 9}}
    model = treehood.learner("tuned_knn", metric=metric, costs=costs).fit(X, y)
    plain = treehood.KNNClassifier(costs=costs, **model.chosen_)
    loss, auc = judge(plain, X, y, folds)
    cost = np.mean((cross_validate(plain, X, y, folds)[1] != y) * np.where(y == "event", 9, 1))
    expected = {"error": cost, "auc": auc, "log_loss": loss}[metric]
    assert model.scores_[0][metric] == pytest.approx(expected)


@pytest.mark.slow
def test_the_unit_of_the_costs_does_not_change_the_tree():
    X, y = rare_event(0, 200)
    trees = (
        treehood.learner("tuned_tree", costs={"event": {"none": 8 * unit}, "none": {"event": unit}})
        for unit in (1, 1 / 1024)
    )
    first, second = (str(tree.fit(X, y).tree_) for tree in trees)
    assert first == second
    assert "|--" in first


@pytest.mark.slow
def test_limits_hold_under_a_metric_too():
    X, y = rare_event(1, 400)
    assert 1 < treehood.learner("tuned_tree", metric="auc", max_leaves=3).fit(X, y).n_leaves_ <= 3
    monotone = {"constraints": "monotone({'dose': 1})"}
    X, y, _ = mixed(0, 60)
    model = treehood.learner("tuned_tree", metric="log_loss", candidates=[monotone])
    assert len(model.fit(X, y == "top").scores_) == 4
    for n in 1, 2:
        model.set_params(candidates=None)
        assert model.fit(take(X, range(n)), [True, False][:n]).n_leaves_ <= n


@pytest.mark.parametrize("name", ["tuned_tree", "tuned_knn"])
def test_an_unknown_metric_is_refused(name):
    with pytest.raises(treehood.SettingError, match="chooses by error, log_loss, auc"):
        treehood.learner(name, metric="f1").fit([[0], [1]], [0, 1])
    with pytest.raises(treehood.SettingError, match="in regression"):
        treehood.learner(name, "regression", metric="auc")


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_a_rare_event_is_ranked_as_well_as_by_a_tree_of_depth_three(metric):
    (X, y), (new, truth) = rare_event(0, 2000), rare_event(1, 20_000)
    models = treehood.learner("tuned_tree", metric=metric), treehood.TreeClassifier(max_depth=3)
    ours, theirs = (
        treehood.auc_by_class((truth == "none") * 1, model.fit(X, y).predict_proba(new))[0]
        for model in models
    )
    assert ours >= theirs > 0.6


@pytest.mark.slow
def test_fit_points_to_the_metric_when_a_class_is_rare(command):
    X, y = rare_event(0, 400)
    lines = (f"{a:.2f},{b:.2f},{label}\n" for (a, b), label in zip(X[:, :2], y, strict=True))
    with open("rare.csv", "w") as file:
        file.writelines(["a,b,y\n", *lines])
    printed = " ".join(command("fit rare.csv --learner c45")[1].split())
    assert "--learner tuned_tree --metric auc" in printed
    assert "--cost event:none=5" in printed
    printed = command("fit rare.csv --learner tuned_tree --metric auc --no-estimate")[1]
    assert "shrinkage" in printed
    assert "is rare" not in printed
    line = "evaluate rare.csv --learner tuned_tree --set metric=log_loss --metric auc --folds 2"
    printed = command(line)[1]
    assert "tuned_tree(metric=log_loss)" in printed
    assert "held-out AUC" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "name", "peer"), [("auc", "AUC", roc_auc_score), ("log_loss", "log loss", log_loss)]
)
def test_fit_reports_the_metric_that_the_learner_chose_by(metric, name, peer):
    (X, y), (new, truth) = rare_event(0, 300), rare_event(1, 200)
    train, test = ({"a": a[:, 0], "b": a[:, 1], "y": b} for a, b in ((X, y), (new, truth)))

    def figures(result):
        return {row["score"]: row["value"] for row in result.rows() if row["metric"] == name}

    result = treehood_lab.fit(train, "tuned_knn", metric=metric, test=test)
    shares = result.model.predict_proba({"a": test["a"], "b": test["b"]})[:, 1]
    assert figures(result)["Test"] == pytest.approx(peer(truth, shares))
    prior = np.full(len(truth), np.mean(y == "none"))
    assert figures(result)["Baseline"] == pytest.approx(peer(truth, prior))

    by_fold, model = [], treehood.learner("tuned_knn", metric=metric)
    for fold in Splits(folds=5).of(y):
        model.fit(X[fold.train, :2], y[fold.train])
        by_fold.append(peer(y[fold.test], model.predict_proba(X[fold.test, :2])[:, 1]))
    estimated = figures(treehood_lab.fit(train, "tuned_knn", metric=metric))["Estimated"]
    assert estimated == pytest.approx(np.mean(by_fold))


@pytest.mark.slow
def test_probabilities_beat_c45s_on_real_tables(shared):
    tables = [(X, y, folds % 2) for X, y, folds in map(stored, ["heart-c", "glass", "diabetes"])]
    (loss, auc), (their_loss, their_auc) = (
        np.mean([judge(treehood.learner(name), *one) for one in tables], axis=0)
        for name in ("tuned_tree(metric='log_loss')", "c45")
    )
    assert loss <= 0.7 * their_loss
    assert auc >= their_auc + 0.02


@pytest.mark.slow
def test_a_small_costed_tree_is_cheap_on_credit_and_its_probabilities_stay_true(shared):
    model = treehood.learner("cart", costs=COSTS, min_samples_leaf=0.05, pruning="max_leaves(6)")
    cost, bad = price(model, *stored("credit-g"))
    assert cost <= 0.6
    assert bad == pytest.approx(0.3, abs=0.02)
