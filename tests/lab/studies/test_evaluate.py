import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as theirs
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import treehood
from treehood_lab import evaluate
from treehood_lab.studies import Metric

FOLDS = np.arange(60) % 5
SPLIT = PredefinedSplit(FOLDS)


@pytest.mark.parametrize(
    ("metric", "scoring", "sign"),
    [
        ("accuracy", "accuracy", 1),
        ("balanced_accuracy", "balanced_accuracy", 1),
        ("f1", theirs.make_scorer(theirs.f1_score, pos_label="yes"), 1),
        ("f1:no", theirs.make_scorer(theirs.f1_score, pos_label="no"), 1),
        ("auc", "roc_auc", 1),
        ("log_loss", "neg_log_loss", -1),
        (theirs.matthews_corrcoef, "matthews_corrcoef", 1),
    ],
)
def test_fold_scores_are_scikit_learns_with_the_scale_learned_inside_each_fold(
    noisy, metric, scoring, sign
):
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(15))
    expected = sign * cross_val_score(peer, *noisy, cv=SPLIT, scoring=scoring)
    result = evaluate(noisy, "knn", k=15, scale="standard", folds=FOLDS, metric=metric)
    assert [fold["score"] for fold in result.folds] == pytest.approx(expected)
    assert result.interval[0] < result.score < result.interval[1]


def test_confusion_precision_recall_baseline_and_interval(noisy):
    X, y = noisy
    said = cross_val_predict(KNeighborsClassifier(3), X, y, cv=SPLIT)
    result = evaluate(noisy, k=3, folds=FOLDS)
    precision, recall, *_ = theirs.precision_recall_fscore_support(y, said, average=None)
    assert (result.predictions == said[result.held_out_rows]).all()
    assert (result.confusion == theirs.confusion_matrix(y, said)).all()
    assert list(result.precision.values()) == pytest.approx(precision)
    assert list(result.recall.values()) == pytest.approx(recall)
    assert result.baseline == pytest.approx(
        1 - cross_val_score(DummyClassifier(), X, y, cv=SPLIT).mean()
    )
    wilson = stats.binomtest(int((said != y).sum()), 60).proportion_ci(method="wilson")
    assert result.interval == pytest.approx(tuple(wilson))


def test_repeating_the_splits_does_not_narrow_the_interval(noisy):
    once, often = (evaluate(noisy, "majority", folds=3, repeats=n).interval for n in (1, 5))
    assert often == pytest.approx(once)


@pytest.mark.parametrize("way", [{"folds": FOLDS}, {"folds": "loo"}, {"holdout": 20}])
def test_regression_pools_the_squared_errors(noisy, way):
    X, y = noisy[0][:, ::2], noisy[0][:, 0] ** 2
    result = evaluate((X, y), k=2, **way)
    rmse = theirs.root_mean_squared_error(y[result.held_out_rows], result.predictions)
    assert (result.metric, result.score) == ("RMSE", pytest.approx(rmse))
    assert 0 <= result.interval[0] < rmse < result.interval[1]
    assert rmse < result.baseline
    if way.get("folds") is FOLDS:
        said = cross_val_predict(KNeighborsRegressor(2), X, y, cv=SPLIT)
        assert rmse == pytest.approx(theirs.root_mean_squared_error(y, said))


def test_a_distance_that_learns_from_labels_never_sees_the_held_out_ones():
    y = np.arange(40) % 2
    names = {"name": [f"row {n}" for n in range(40)]}
    assert evaluate((names, y), k=1, distance="value_difference", folds=4).score == 0.5


@pytest.mark.parametrize(
    "study", ["evaluate", "compare", "curve --vary max_depth=2", "tune --vary max_depth=2"]
)
def test_a_class_weight_may_name_a_label_that_a_fold_lacks(run, folder, study):
    (folder / "t.csv").write_text("x,y\n" + "1,ok\n" * 8 + "5,warn\n" * 6 + "9,fail\n")
    status, out, _ = run(f"{study} t.csv --folds 3 --class-weight fail=5")
    assert (status, "0.0667" in out) == (0, True)
    status, out, err = run(f"{study} t.csv --folds 3 --class-weight fial=5")
    assert (status, "not a label" in out + err) == (1, True)


@pytest.mark.filterwarnings("ignore:AUC comes from")
@pytest.mark.parametrize("metric", ["error", "balanced_accuracy", "f1", "auc", "log_loss"])
def test_a_weight_counts_as_repeated_rows(noisy, metric):
    X, y = noisy
    weights = np.arange(60) % 3
    rows = np.repeat(np.arange(60), weights)
    weighted = evaluate((X, y), weights=weights, folds=FOLDS, max_depth=1, metric=metric)
    repeated = evaluate((X[rows], y[rows]), folds=FOLDS[rows], max_depth=1, metric=metric)
    assert (weighted.score, weighted.baseline) == pytest.approx((repeated.score, repeated.baseline))
    assert (weighted.confusion == repeated.confusion).all()


def test_probabilities_keep_their_classes_when_a_fold_lacks_one():
    X, y = np.array([[0], [5], [5], [9], [9]]), np.array(list("abbcc"))
    given = Metric(lambda y, p: p[np.arange(len(y)), y].mean(), probabilities=True)
    result = evaluate((X, y), folds=[0, 0, 1, 0, 1], metric=given)
    assert [fold["score"] for fold in result.folds] == pytest.approx([2 / 3, 1])


def test_groups_stop_a_leak_and_time_looks_only_back():
    patient = np.repeat(np.arange(20), 3)
    table = {"patient": patient, "x": patient + np.tile([0, 0.1, 0.2], 20), "y": patient % 2}
    assert evaluate(table, k=1, ignore=["patient"], folds="loo").score == 0
    assert evaluate(table, k=1, group="patient", folds="loo").score == 1
    timed = evaluate(table, k=1, time="patient", folds=3)
    assert [fold["training_rows"] for fold in timed.folds] == [15, 30, 45]
    assert "in order of patient" in timed.splits


def test_a_test_file_is_read_as_the_training_file_was(folder):
    (folder / "t.csv").write_text("label,w,v,u\nyes,0,0,9\nyes,0,0,-9\nmaybe,0,0,-9\n")
    with pytest.warns(treehood.TreehoodWarning, match="no training row has: 'maybe'"):
        result = evaluate("a.csv", max_depth=1, test="t.csv")
    assert result.classes == ["maybe", "no", "yes"]
    assert result.confusion.tolist() == [[0, 1, 0], [0, 0, 0], [0, 1, 1]]


def test_any_estimator_will_do_and_is_left_unfitted(noisy):
    peer = KNeighborsClassifier(3)
    assert evaluate(noisy, peer, folds=3).score == evaluate(noisy, "knn(k=3)", folds=3).score
    assert not hasattr(peer, "classes_")
    seeded = treehood.TreeClassifier(max_depth=1, random_state=7)
    assert [fold["seed"] for fold in evaluate(noisy, seeded, folds=2).folds] == [7, 7]
    assert [fold["seed"] for fold in evaluate(noisy, max_depth=1, folds=2, seed=3).folds] == [3, 4]


def test_a_pipeline_that_ends_in_a_regressor_does_regression(noisy):
    X, y = noisy[0], noisy[0][:, 0] ** 2
    theirs = evaluate((X, y), make_pipeline(KNeighborsRegressor(2)), folds=3)
    assert (theirs.metric, theirs.score) == (
        "RMSE",
        pytest.approx(evaluate((X, y), k=2, folds=3).score),
    )


def test_a_reader_can_be_named(run, folder):
    (folder / "s.toml").write_text('folds = 2\n[data.a]\nreader = "nothing"\n')
    for line in "evaluate a.csv --reader nothing", "compare s.toml":
        status, _, err = run(line)
        assert (status, "no reader 'nothing'" in err) == (1, True)


def test_a_density_is_scored_by_its_held_out_log_density(noisy):
    X = noisy[0]
    result = evaluate(X, "density_tree", test=X[:20])
    expected = treehood.DensityTree().fit(X).score_samples(X[:20]).mean()
    assert (result.metric, result.score) == ("log density", pytest.approx(expected))


def test_the_command_prints_and_writes(run, folder):
    (folder / "a.folds").write_text("".join(f"{n}\n" for n in FOLDS))
    status, out, _ = run("evaluate a.csv --max-depth 1 --folds a.folds -o r.json -o r.csv")
    expected = evaluate("a.csv", max_depth=1, folds=FOLDS)
    assert (status, out) == (0, f"{expected}\n")
    assert "majority baseline" in out
    saved = json.loads((folder / "r.json").read_text())
    assert (saved["score"], saved["leaves"]) == (expected.score, 2)
    assert len((folder / "r.csv").read_text().splitlines()) == 6


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--test b.csv --folds 3", "either a test file or folds"),
        ("--folds b.csv", "entry 1"),
        ("--folds short", "2 fold numbers, but a.csv has 60 rows"),
        ("--folds ten", "Cannot read the folds"),
        ("--metric rmse", "no metric 'rmse' for classification"),
        ("--metric f1:perhaps", "not a label"),
        ("--group label --target label", "both the group and the target"),
        ("--group nobody", "no column 'nobody'"),
        ("--time label --target u", "has no order"),
        ("--group u --time v", "Choose one"),
        ("--criterion gnii", "Did you mean 'gini'"),
        ("-o a.csv", "also an input"),
        ("-o r.doc", ".csv or .json"),
        ("--n-jobs 0", "n_jobs is 0"),
    ],
)
def test_mistakes_are_explained(run, folder, flags, words):
    (folder / "short").write_text("0\n1\n")
    status, out, err = run(f"evaluate a.csv {flags}")
    assert (status, out) == (1, "")
    assert words in err


def test_mistakes_in_python_are_explained(noisy):
    with pytest.raises(treehood.SettingError, match=r"as a pair \(X, y\)"):
        evaluate(*noisy)
    with pytest.raises(treehood.DataError, match="mixes labels"):
        evaluate(([[0], [1]], [1, "1"]))
    with pytest.raises(treehood.SettingError, match="which way is better"):
        evaluate(noisy, metric=lambda y, said: 1)
