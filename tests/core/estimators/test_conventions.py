"""`score`, and scikit-learn's metadata routing."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline

import treehood

ROWS = [[0], [1]]
DAYS = np.array(["2030-01-01", "2030-01-02"], "M8[D]")


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([0, 1], ["0", "1"]),
        (["0", "1"], [0.0, 1.0]),
        ([False, True], ["FALSE", "true"]),
        (DAYS, DAYS.astype("M8[ns]")),
    ],
)
def test_score_matches_labels_that_are_written_otherwise(trained, given):
    model = treehood.TreeClassifier().fit(ROWS, trained)
    assert (model.score(ROWS, given), model.score(ROWS[::-1], given)) == (1, 0)


def test_score_names_labels_that_match_no_class():
    model = treehood.KNNClassifier(1).fit(ROWS, ["no", "yes"])
    with pytest.raises(treehood.DataError, match=r"the int 0.* the str 'no'"):
        model.score(ROWS, [0, 1])
    with pytest.warns(treehood.TreehoodWarning, match="'N'"):
        assert model.score(ROWS, ["N", "Y"]) == 0
    assert model.score(ROWS, ["no", "maybe"]) == 0.5


@pytest.mark.parametrize("name", ["tree", "knn", "majority"])
def test_indexes_in_different_orders_are_refused(name):
    X, y = pd.DataFrame({"x": range(6)}), pd.Series(list("aaabbb"))[::-1]
    model = treehood.learner(name).fit(X, y.to_numpy())
    for method in model.fit, model.score:
        with pytest.raises(treehood.DataError, match=r"\.loc\[other.index\].*to_numpy"):
            method(X, y)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("name", ["tree", "knn", "majority", "tuned_tree"])
def test_a_pipeline_scores_under_metadata_routing(name, routing):
    X, y = load_iris(return_X_y=True)
    alone = treehood.learner(name).fit(X, y).score(X, y)
    assert make_pipeline(treehood.learner(name)).fit(X, y).score(X, y) == alone


def test_requested_weights_reach_fit_and_score(routing):
    X, y = load_iris(return_X_y=True)
    weights, folds = np.where(y == 2, 10.0, 1.0), KFold(3, shuffle=True, random_state=0)
    model = treehood.TreeClassifier(max_depth=0)
    with pytest.raises(UnsetMetadataPassedError):
        cross_validate(model, X, y, params={"sample_weight": weights})
    model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    search = GridSearchCV(model, {}, cv=folds).fit(X, y, sample_weight=weights)
    shares = [np.average(y[held] == 2, weights=weights[held]) for _, held in folds.split(X)]
    assert search.best_score_ == pytest.approx(np.mean(shares))
    with pytest.raises(TypeError, match="Did you mean 'sample_weight'"):
        model.set_fit_request(sample_weights=True)
