import csv

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.model_selection import KFold as Consecutive
from sklearn.neighbors import KNeighborsClassifier

import treehood
from treehood.neighbors.queries import Search
from treehood_lab import curve, evaluate, tune


def test_each_point_is_what_evaluate_gives(noisy):
    found = curve(noisy, vary="max_depth=0,1,none", folds=3)
    each = [evaluate(noisy, max_depth=depth, folds=3) for depth in (0, 1, None)]
    assert found.held_out == [one.score for one in each]
    assert found.training == [one.training_score for one in each]
    assert found.intervals == [one.interval for one in each]
    assert (found.best, found.leaves[:2], found.training[2]) == (1, [1, 2], 0)


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_a_sweep_over_k_searches_once_and_changes_no_score(noisy, monkeypatch, metric):
    each = [evaluate(noisy, k=k, folds=2, metric=metric).score for k in (1, 2, 3, 4)]
    searches, search = [], Search.run
    monkeypatch.setattr(Search, "run", lambda *a, **k: searches.append(1) or search(*a, **k))
    found = curve(noisy, vary={"k": range(1, 5)}, folds=2, metric=metric)
    assert found.held_out == each
    assert len(searches) == 2 * 2  # in each fold, for the held-out and for the training rows
    assert found.held_out[found.best_index] == (max if metric == "auc" else min)(each)


@pytest.mark.parametrize("key", ["distance.p", "minkowski.p"])
def test_a_plugins_parameter_can_vary(noisy, key):
    found = curve(noisy, "knn", distance="minkowski", vary={key: [0.3, 2]}, folds=3)
    each = [evaluate(noisy, distance=f"minkowski({p})", folds=3).score for p in (0.3, 2)]
    assert found.held_out == each
    assert each[0] != each[1]


def test_one_of_several_rules_can_vary(noisy):
    rules = ["min_samples_leaf(2)", "max_depth(9)"]
    parameter = next(iter(treehood.component("stopping_rule", "max_depth").defaults))
    found = curve(noisy, stopping=rules, vary=f"max_depth.{parameter}=0,1", holdout=0.5)
    assert found.leaves == [1, 2]


def test_the_number_of_training_rows_can_vary():
    X, y = np.arange(40.0)[:, None], np.arange(40.0) + 0.5
    found = curve((X, y), vary="rows=2,0.5,1.0", folds=2)
    assert found.values == found.leaves == [2, 10, 20]
    assert found.held_out[-1] == evaluate((X, y), folds=2).score < found.held_out[0]


def test_the_curve_command_marks_draws_and_writes(run, folder):
    status, out, _ = run("curve a.csv --vary max_depth=0..2 --folds 3 -o c.csv --plot c.svg")
    [marked] = [line for line in out.splitlines() if line.endswith("<- best")]
    rows = list(csv.DictReader((folder / "c.csv").read_text().splitlines()))
    assert status == 0
    assert marked.split()[0] == min(rows, key=lambda row: float(row["held_out"]))["max_depth"]
    assert "<svg" in (folder / "c.svg").read_text()


def test_tuning_is_scikit_learns_nested_cross_validation(noisy):
    grid, folds = {"n_neighbors": [1, 3, 9]}, np.arange(60) // 20
    search = GridSearchCV(KNeighborsClassifier(), grid, cv=Consecutive(4))
    found = tune(noisy, vary="k=1,3,9", folds=3, inner_folds=4, consecutive=True)
    nested = cross_val_score(search, *noisy, cv=PredefinedSplit(folds)).mean()
    search.fit(*noisy)
    assert found.best == {"k": search.best_params_["n_neighbors"]}
    assert found.selection_scores[0] == pytest.approx(1 - search.best_score_)
    assert found.score == pytest.approx(1 - nested)
    assert (found.model.predict(noisy[0]) == search.predict(noisy[0])).all()


def test_on_noise_the_selection_score_flatters_and_the_reported_one_does_not():
    selected, reported = [], []
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(40, 4))
        found = tune((X, np.arange(40) % 2), vary="k=1..15", folds=4, inner_folds=4)
        selected.append(found.selection_scores[0])
        reported.append(found.score)
    assert np.mean(selected) < 0.43 < np.mean(reported)


def test_the_inner_folds_keep_groups_together():
    patient = np.repeat(np.arange(12), 3)
    table = {"patient": patient, "x": patient + np.tile([0, 0.1, 0.2], 12), "y": patient % 2}
    found = tune(table, vary="k=1", group="patient", holdout=0.3, inner_folds=8)
    assert found.selection_scores[0] > 0.5


def test_the_tune_command_saves_the_best_fitted_on_every_row(run, folder):
    line = "tune a.csv --vary max_depth=0,1 --vary criterion=gini,error --tries 3 --test b.csv"
    status, out, _ = run(f"{line} -o m.json --results r.csv")
    model = treehood.load(folder / "m.json")
    assert (status, model.max_depth, model.tree_.node(0).rows) == (0, 1, 60)
    assert "3 candidates" in out
    assert "no test score" in out
    assert (folder / "r.csv").read_text().startswith("max_depth,criterion,selection_score,leaves\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("curve a.csv", "varies one setting"),
        ("curve a.csv --vary k=1,2 --vary vote=rank", "use compare or tune"),
        ("curve a.csv --vary depth=1,2", "Did you mean 'max_depth'"),
        ("curve a.csv --vary criterion.q=1,2", "no such plugin or parameter"),
        ("curve a.csv --vary rows=10,100", "more than the 54 rows"),
        ("curve a.csv --vary k=1,2 --plot c.doc", "c.doc"),
        ("tune a.csv", "nothing to search"),
        ("tune a.csv --vary k=1,2 -o a.csv", "also an input"),
        ("tune a.csv --vary k=1,2 --inner-folds 1", "inner_folds is 1"),
    ],
)
def test_mistakes_are_explained(run, line, words):
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert words in err
