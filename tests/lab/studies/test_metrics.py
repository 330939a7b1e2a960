"""Every metric, on every kind of split and in every study, against scikit-learn's."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as theirs

import treehood
from treehood_lab import compare, curve, evaluate, tune

pytestmark = pytest.mark.filterwarnings(
    "ignore:AUC comes from", "ignore:No held-out row", "ignore::UserWarning:sklearn"
)

N = 36
SPLITS = {
    "folds": {"folds": 5},
    "repeated": {"folds": 3, "repeats": 2},
    "leave-one-out": {"folds": "loo"},
    "groups": {"group": "unit", "folds": 4},
    "time": {"time": "unit", "folds": 3},
    "hold-out": {"holdout": 0.4},
    "repeated hold-out": {"holdout": 0.3, "repeats": 3},
    "given": {"folds": np.arange(N) ** 2 // 400},
    "consecutive": {"folds": 4, "consecutive": True},
}
PEERS = {
    (2, "error"): theirs.zero_one_loss,
    (2, "f1"): partial(theirs.f1_score, pos_label=1),
    (2, "auc"): None,
    (3, "accuracy"): theirs.accuracy_score,
    (3, "balanced_accuracy"): theirs.balanced_accuracy_score,
    (3, "f1"): partial(theirs.f1_score, average="macro"),
    (3, "f1:0"): partial(theirs.f1_score, labels=[0], average="macro"),
    (3, "auc"): None,
    (3, "log_loss"): partial(theirs.log_loss, labels=[0, 1, 2]),
    (0, "rmse"): theirs.root_mean_squared_error,
    (0, "mae"): theirs.mean_absolute_error,
}


class Echo(treehood.Estimator):
    """Answers from the row's own columns, so that a test knows every held-out answer."""

    def __init__(self, n_classes=2, unused=0):
        self.n_classes, self.unused = n_classes, unused

    @property
    def task(self):
        return "classification" if self.n_classes else "regression"

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.arange(self.n_classes)
        return self

    def predict_proba(self, X):
        shares = np.column_stack([X[name] for name in "abc"[: self.n_classes]])
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1) if self.n_classes else np.asarray(X["a"])


def uneven_table(n_classes):
    """The last class is too rare for every fold to hold it. Some probabilities tie, or are 0."""
    rng = np.random.default_rng(5)
    y = rng.permutation(np.repeat([0, n_classes - 2, n_classes - 1], [20, 12, 4]))
    table = {name: rng.integers(3, size=N) + 2.0 * (y == n) for n, name in enumerate("abc")}
    table["a"] += 0.5
    return table | {
        "unit": rng.integers(12, size=N),
        "w": rng.uniform(0.2, 4, N),
        "y": y if n_classes else rng.normal(size=N),
    }


def mean_auc(y, shares, weights, folds):
    """For each class, the mean over the folds that define it; then the mean over the classes."""
    by_class = [
        [
            theirs.roc_auc_score(y[rows] == n, shares[rows, n], sample_weight=weights[rows])
            for rows in folds
            if 0 < np.mean(y[rows] == n) < 1
        ]
        for n in range(shares.shape[1])
    ]
    return np.mean([np.mean(own) for own in by_class if own])


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True], ids=["", "weighted"])
@pytest.mark.parametrize("split", SPLITS)
def test_every_score_is_scikit_learns_on_the_same_answers(split, weighted):
    for (n_classes, metric), peer in PEERS.items():
        if (metric, split) == ("auc", "leave-one-out"):
            continue
        table, model = uneven_table(n_classes), Echo(n_classes)
        options = SPLITS[split] | {"metric": metric, "task": model.task}
        options |= {"weights": "w"} if weighted else {}
        result = evaluate(table, model, **options)
        y, rows = table["y"], result.held_out_rows
        weights = table["w"] if weighted else np.ones(N)
        answers = (model.predict_proba if metric in ("auc", "log_loss") else model.predict)(table)
        if peer is None:
            ends = np.cumsum([fold["held_out_rows"] for fold in result.folds])
            expected = mean_auc(y, answers, weights, np.split(rows, ends[:-1]))
        else:
            expected = peer(y[rows], answers[rows], sample_weight=weights[rows])
        assert result.score == pytest.approx(expected), metric
        low, high = result.interval
        assert low <= result.score <= high, metric
        assert low < high, metric
        if n_classes:
            assert result.confusion == pytest.approx(
                theirs.confusion_matrix(
                    y[rows], result.predictions, sample_weight=weights[rows], labels=result.classes
                )
            )


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.slow
def test_compare_curve_and_tune_score_as_evaluate_does(split):
    for number, (n_classes, metric) in enumerate(PEERS):
        if (metric, split) == ("auc", "leave-one-out"):
            continue
        table, model = uneven_table(n_classes), Echo(n_classes)
        options = SPLITS[split] | {"metric": metric, "task": model.task}
        options |= {"weights": "w"} if (number + len(split)) % 2 else {}
        expected = evaluate(table, model, **options)
        drawn = curve(table, model, vary="unused=1", **options)
        assert (drawn.held_out, drawn.intervals) == ([expected.score], [expected.interval])
        assert compare({"t": table}, model, **options).scores.item() == expected.score
        assert tune(table, model, vary="unused=1", inner_folds=2, **options).score == expected.score


RARE = [[1]] * 30, ["well"] * 27 + ["ill"] * 3


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("balanced_accuracy", 0.5),
        pytest.param(theirs.balanced_accuracy_score, 0.5, marks=pytest.mark.slow),
        ("f1", 54 / 57),
    ],
)
def test_a_fold_that_lacks_a_class_does_not_flatter(metric, expected, tmp_path):
    result = evaluate(RARE, metric=metric)
    assert [result.score, result.baseline, result.training_score] == pytest.approx([expected] * 3)
    assert tune(RARE, vary="max_depth=1", metric=metric).selection_scores == [result.score]
    for resumed in 0, 10:
        found = compare(RARE, metric=metric, log=tmp_path / "log.csv")
        assert (found.resumed, found.scores.item()) == (resumed, result.score)


def test_the_training_score_counts_a_class_that_one_fit_lacks():
    assert evaluate(([[1]] * 10, [0] * 9 + [1]), metric="balanced_accuracy").training_score == 0.5


def test_a_paired_test_of_pooled_labels_is_the_usual_one_on_even_folds():
    table = uneven_table(2) | {"y": np.arange(N) % 2}
    tests = [
        compare({"t": table}, [Echo(), "majority"], folds=6, metric=metric).tests[0]
        for metric in ("accuracy", "balanced_accuracy")
    ]
    assert tests[0].p == pytest.approx(tests[1].p)
    assert 0 < tests[0].p < 1


def test_auc_says_how_many_folds_it_rests_on():
    with pytest.warns(treehood.TreehoodWarning, match="3 of the 10 folds"):
        result = evaluate(RARE, metric="auc")
    assert result.interval[0] < result.score == result.baseline == 0.5 < result.interval[1]


@pytest.mark.parametrize(
    "study", [evaluate, compare, partial(curve, vary="k=1"), partial(tune, vary="k=1")]
)
@pytest.mark.parametrize("way", [{"folds": "loo", "ignore": ["g"]}, {"group": "g", "folds": "loo"}])
def test_auc_is_refused_where_no_fold_has_two_classes(study, way):
    table = {"g": np.arange(12) // 3, "x": np.ones(12), "y": np.arange(12) // 6}
    with pytest.raises(treehood.SettingError, match="No fold holds out two classes"):
        study({"t": table} if study is compare else table, metric="auc", **way)


@pytest.mark.parametrize("metric", [theirs.roc_auc_score, theirs.average_precision_score])
def test_a_users_ranking_metric_is_refused_under_leave_one_out(metric):
    with pytest.raises(treehood.SettingError, match=f"one row has no {metric.__name__}"):
        evaluate(RARE, metric=metric, folds="loo")


@pytest.mark.filterwarnings("error::treehood.TreehoodWarning")
def test_a_users_metric_of_each_rows_probability_is_exact_under_leave_one_out():
    rows = (np.ones((10, 1)), ["a"] * 7 + ["b"] * 3)
    result = evaluate(rows, "majority", metric=theirs.brier_score_loss, folds="loo")
    assert result.score == pytest.approx(0.7 * (3 / 9) ** 2 + 0.3 * (7 / 9) ** 2)


def test_a_class_that_is_never_held_out_is_named():
    with pytest.warns(treehood.TreehoodWarning, match="has the label 'ill'"):
        evaluate(RARE, metric="balanced_accuracy", test=([[1]], ["well"]))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("function", "name"), [(theirs.roc_auc_score, "auc"), (theirs.log_loss, "log_loss")]
)
def test_a_function_that_expects_probabilities_gets_them(noisy, function, name, n_classes):
    X, y = noisy
    if n_classes == 3:
        y = np.where(X[:, 2] > 0.5, "maybe", y)
    given, built_in = (
        curve((X, y), vary="k=7", metric=metric, folds=3) for metric in (function, name)
    )
    assert given.held_out == pytest.approx(built_in.held_out)
    assert given.higher_is_better == built_in.higher_is_better


def test_a_function_of_probabilities_is_about_the_positive_label(noisy):
    def mean_chance(y, probabilities):
        return np.mean(probabilities[y == 1])

    X, y = noisy
    chances = treehood.KNNClassifier(7).fit(X, y).predict_proba(X)
    for place, label in enumerate(["no", "yes"]):
        result = evaluate(noisy, k=7, metric=mean_chance, positive=label, test=noisy)
        assert result.score == pytest.approx(chances[y == label, place].mean())
    with pytest.raises(treehood.SettingError, match="takes probabilities"):
        evaluate((X, X[:, 0]), metric=theirs.roc_auc_score)
