"""Any warning that a test does not expect fails it, so a bare call checks for a false alarm."""

import numpy as np
import pytest

import treehood
from treehood import DataError, TreeClassifier, TreehoodWarning

KIND = ["a"] * 6 + ["b"] * 6
NOISE = [0, 2, 4, 1, 3, 0, 2, 4, 1, 3, 0, 2]
LOANS = {"history": ["bad", "good"] * 6, "pet": ["cat"] * 12}, ["no", "yes"] * 6


def warning_of(work):
    with pytest.warns(TreehoodWarning) as caught:
        work()
    (only,) = caught
    return str(only.message)


def test_fit_warns_of_labels_that_look_alike():
    assert "'Yes', 'yes'" in warning_of(lambda: TreeClassifier().fit([[0], [1]], ["yes", "Yes"]))


@pytest.mark.parametrize("learner", ["tree", "forest", "knn"])
@pytest.mark.parametrize(("values", "word"), [([0, 1, None], "'good'"), ([None] * 3, "gap")])
def test_predict_warns_of_a_column_with_no_known_value(learner, values, word):
    model = treehood.learner(learner).fit(*LOANS)
    message = warning_of(lambda: model.predict({"history": values, "pet": ["cat"] * 3}))
    assert "'history'" in message
    assert word in message


def test_predict_warns_of_a_column_of_numbers_that_is_empty():
    model = TreeClassifier().fit(np.eye(2), [0, 1])
    assert "'x0'" in warning_of(lambda: model.predict(np.full((3, 2), np.nan)))


def test_ordinary_new_rows_are_no_cause():
    model = TreeClassifier().fit(*LOANS)
    model.predict({"history": ["new", None, "good"], "pet": ["eel"] * 3})
    model.predict({"history": [None], "pet": ["cat"]})
    sparse = TreeClassifier().fit({"cabin": ["A"] * 3 + [None] * 9}, KIND)
    sparse.predict({"cabin": [None] * 12})


def test_inner_fits_are_silent():
    with treehood.inner_fits():
        model = TreeClassifier().fit({"id": range(36), "len": NOISE * 3}, KIND * 3)
        assert len(model.predict({"len": [None] * 12})) == 12


@pytest.mark.parametrize(
    ("learner", "column", "n_rows"),
    [("tree", int, 30_000), ("forest", int, 3_000), ("tree", hex, 30_000)],
)
def test_too_many_nodes_times_classes_are_refused(learner, column, n_rows):
    names = [f"n{row}" for row in range(n_rows)]
    with pytest.raises(DataError, match=f"{n_rows:,} classes"):
        treehood.learner(learner).fit({"key": list(map(column, range(n_rows)))}, names)


def with_gaps(share, n=300, seed=0):
    """Three columns that all bear on the label, with that share of their cells blank."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return np.where(rng.random(X.shape) < share, np.nan, X), X.sum(axis=1) > 0


@pytest.mark.parametrize("learner", ["tree", "forest"])
def test_scattered_gaps_are_no_cause_but_an_empty_column_is(learner):
    model = treehood.learner(learner).fit(*with_gaps(0))
    X = with_gaps(0.25, seed=1)[0]
    assert len(model.predict(X)) == 300
    X[:, 0] = np.nan
    assert "all 300 rows" in warning_of(lambda: model.predict_proba(X))


def test_a_warning_points_at_the_users_own_line():
    with pytest.warns(treehood.TreehoodWarning, match="Did not learn") as caught:
        treehood.TreeClassifier().fit({"id": range(30), "a": [0] * 30}, [0, 1] * 15)
    assert [warning.filename for warning in caught] == [__file__]
