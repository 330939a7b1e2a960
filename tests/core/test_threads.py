"""The thread pool, and the one check of `n_jobs`."""

import joblib
import numpy as np
import pytest

import treehood
from treehood.threads import thread_count


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2", True])
def test_a_wrong_n_jobs_is_named(n_jobs):
    with pytest.raises(treehood.SettingError, match=f"n_jobs is {n_jobs!r}"):
        thread_count(n_jobs)


@pytest.mark.slow
@pytest.mark.parametrize("bins", [None, 32])
def test_rows_that_threads_have_stored_can_go_to_other_processes(bins):
    X = np.random.default_rng(0).normal(size=(70_000, 3))
    forest = treehood.ForestClassifier(n_trees=9, max_depth=2, bins=bins, n_jobs=2)
    here = forest.fit(X, X[:, 0] > X[:, 1]).predict_proba(X[:50])
    with joblib.parallel_config("loky"):
        there = forest.fit(X, X[:, 0] > X[:, 1]).predict_proba(X[:50])
    np.testing.assert_array_equal(there, here)
