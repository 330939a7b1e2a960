"""A row that is almost all gaps is near to many, unless a gap has a cost."""

import numpy as np
import pytest

import treehood
from treehood import KNNClassifier, NearestNeighbors, TreehoodWarning


@pytest.fixture
def patients():
    """The label follows the first number. The last row has only a sex, and its label is wrong."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(6, 120))
    y = np.where(numbers[0] > 0, "ill", "well")
    numbers[0] += np.sign(numbers[0])
    numbers[:, -1], y[-1] = np.nan, "odd"
    return {"sex": ["f", "f", "m", "f"] * 30, **dict(zip("abcdeg", numbers, strict=True))}, y


def test_fitting_warns_and_names_the_remedy(patients):
    X, y = patients
    with pytest.warns(TreehoodWarning, match=r"row 119 .* only in 'sex'.*gower\(gaps='expected'\)"):
        model = KNNClassifier(1, distance="gower").fit(X, y)
    assert (model.kneighbors()[1] == 119).sum() == 89
    assert not (
        NearestNeighbors(distance="gower(gaps='expected')").fit(X).kneighbors()[1][:, 0] == 119
    ).any()


def test_scattered_gaps_and_wholly_empty_rows_get_no_warning():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((300, 10)) < 0.1, np.nan, rng.normal(size=(300, 10)))
    X[0] = np.nan
    assert 0 not in NearestNeighbors().fit(X).kneighbors(X[1:])[1]


@pytest.mark.slow
def test_tuned_knn_is_not_fooled(patients):
    X, y = patients
    model = treehood.learner("tuned_knn").fit(X, y)
    assert all("gaps='expected'" in tried["distance"] for tried in model.scores_)
    assert (model.kneighbors(k=1)[1] == 119).sum() < 3
