"""scikit-learn's conventions, and frames."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_class_weight_classifiers,
    check_classifier_multioutput,
    check_classifiers_train,
    check_estimator,
)

import treehood
from tests.tables import mixed

ESTIMATORS = [
    treehood.TreeClassifier(),
    treehood.TreeRegressor(),
    treehood.KNNClassifier(),
    treehood.KNNRegressor(),
    treehood.NearestNeighbors(),
    treehood.ForestClassifier(n_trees=8),
    treehood.ForestRegressor(n_trees=8),
    treehood.OptimalTreeClassifier(2),
    treehood.DensityTree(pruning="cost_complexity(folds=2)"),
    treehood.MajorityClassifier(),
    treehood.Memorizer(),
    treehood.learner("tuned_tree"),
    treehood.learner("tuned_tree", "regression"),
    treehood.learner("tuned_knn"),
    treehood.learner("tuned_knn", "regression"),
]

CONFLICTS = {
    "check_class_weight_classifiers": (
        ("Tree", "Forest", "Optimal", "Memorizer"),
        "A pure leaf keeps its label however light its class. The check limits the weight of "
        "scikit-learn's own leaves, by a setting that it knows by name.",
    ),
    "check_sample_weight_equivalence_on_dense_data": (
        ("KNN", "Forest", "Tuned"),
        "A weight multiplies a row's say, but k, the bootstrap and folds count rows.",
    ),
    "check_sample_weight_equivalence_on_sparse_data": (
        ("KNN", "Forest", "Tuned"),
        "As on dense data.",
    ),
    "check_classifiers_train": (
        ("KNN",),
        "A tied vote goes to the nearest neighbour's label, not to the first.",
    ),
    "check_classifier_multioutput": (("KNN",), "As for one target."),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_check_estimator(model):
    results = check_estimator(model, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    print(*(f"{name}: {str(error)[:400]}" for name, error in failed.items()), sep="\n")
    assert len(results) > 30
    excused = {c for c, (kinds, _) in CONFLICTS.items() if type(model).__name__.startswith(kinds)}
    assert failed.keys() == excused & {result["check_name"] for result in results}


def test_the_excused_checks_pass_under_settings_that_remove_the_conflict():
    check_classifiers_train("KNNClassifier", treehood.KNNClassifier(label_ties="first"))
    check_classifier_multioutput("KNNClassifier", treehood.KNNClassifier(label_ties="first"))
    check_class_weight_classifiers("TreeClassifier", treehood.TreeClassifier(min_samples_leaf=10))


def test_a_grid_search_over_plugin_names_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), treehood.TreeClassifier())
    grid = {
        "treeclassifier__criterion": ["gini", "random"],
        "treeclassifier__stopping": ["max_depth(0)", ["max_depth(2)", "min_gain"]],
    }
    search = GridSearchCV(pipeline, grid, cv=3).fit(*load_iris(return_X_y=True))
    assert list(search.best_params_.values()) == ["gini", ["max_depth(2)", "min_gain"]]


@pytest.mark.slow
def test_other_processes_get_a_component_of_this_one():
    farthest = treehood.distance(name="farthest")(lambda u, v: np.abs(u - v).max(axis=-1))
    X, y = load_iris(return_X_y=True)
    ours = cross_val_score(clone(treehood.KNNClassifier(distance=farthest)), X, y, n_jobs=2)
    built_in = cross_val_score(treehood.KNNClassifier(distance="chebyshev"), X, y)
    assert ours.tolist() == built_in.tolist()


@pytest.mark.parametrize("learner", ["tree", "knn"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_frame_gives_the_same_model(frame, learner, tmp_path):
    X, y, _ = mixed(0)
    treehood.learner(learner).fit(X, y.astype(object)).save(tmp_path / "plain.json")
    labels = frame({"y": y.tolist()})["y"]
    treehood.learner(learner).fit(frame(X), labels).save(tmp_path / "frame.json")
    assert (tmp_path / "frame.json").read_text() == (tmp_path / "plain.json").read_text()
