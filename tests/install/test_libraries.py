"""One use of each library that no command needs. CI also runs this on their lowest versions."""

import distributed
import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from sklearn.model_selection import GridSearchCV

import treehood
from treehood_lab import evaluate

X, y = {"size": [1.0, 2, 8, 9, None, 7], "coat": list("ssllsl")}, list("ccddcd")


@pytest.mark.parametrize("frame", [pd.DataFrame, polars.DataFrame, pyarrow.table])
def test_frames(frame):
    assert treehood.TreeClassifier().fit(frame(X), y).predict(frame(X)).tolist() == y


@pytest.mark.parametrize(("name", "write"), [("t.parquet", "to_parquet"), ("t.xlsx", "to_excel")])
def test_files(tmp_path, name, write):
    getattr(pd.DataFrame(X), write)(tmp_path / name, index=False)
    table = treehood.read_table(tmp_path / name)
    assert [table.text(name) for name in X] == [treehood.as_table(X).text(name) for name in X]


def test_scipy_finds_running_medians():
    scan = treehood.component("criterion", "absolute_error").scan
    assert scan(np.array([1.0, 10, 2, 11, 12]), np.ones(5)).tolist() == [1.8, 0.2, 2, 0.4]


def test_scikit_learn():
    search = GridSearchCV(treehood.TreeClassifier(), {"max_depth": [0, 1]}, cv=2)
    assert search.fit(pd.DataFrame(X), y).best_params_ == {"max_depth": 1}


@pytest.mark.slow
def test_numba_compiles_for_a_large_table():
    rows = np.random.default_rng(0).random((300_000, 3))
    labels = rows[:, 1] > 0.5
    assert treehood.TreeClassifier().fit(rows, labels).score(rows, labels) == 1
    assert treehood.KNNClassifier(1).fit(rows, labels).score(rows[:5000], labels[:5000]) == 1


@pytest.mark.slow
def test_dask():
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(scheduler_kwargs={"dashboard": False}, **options) as cluster:
        there = evaluate("iris", folds=2, scheduler=cluster.scheduler_address)
    assert there.score == evaluate("iris", folds=2).score
