"""A leaf fitted to each query's voters."""

import numpy as np
import pytest

import treehood
from tests.core.neighbors.samples import sample
from treehood import KNNClassifier, KNNRegressor


def test_the_median_sees_identical_rows_one_by_one():
    X, y = [[0]] * 4 + [[1], [50]], [1, 2, 3, 900, 4, 7]
    assert KNNRegressor(2, leaf="median").fit(X, y).predict([[0], [1]]).tolist() == [2.5, 3]


def test_votes_and_row_weights_weigh_the_voters():
    X, y = [[1], [4], [5]], [10, 20, 30]
    model = KNNRegressor(3, leaf="median", vote="inverse_distance")
    assert model.fit(X, y).predict([[0]]).tolist() == [10]
    assert model.fit(X, y, [1, 1, 10]).predict([[0]]).tolist() == [30]


def test_quantiles_are_columns_and_are_saved(tmp_path):
    model = KNNRegressor(5, leaf="quantiles([0.1, 0.9])").fit([[0], [1], [2], [3], [4]], range(5))
    model.save(tmp_path / "m.json")
    for each in model, treehood.load(tmp_path / "m.json"):
        assert (each.outputs_, each.predict([[2]]).tolist()) == (("q0.1", "q0.9"), [[0, 4]])
    assert next(model.sweep(None, [1]))[0][0].tolist() == [1, 1]


def test_a_local_formula_is_in_the_table_s_own_units():
    X = np.random.default_rng(0).normal(size=(200, 2)) * [1, 1000]
    y = 3 + 2 * X[:, 0] - X[:, 1] / 100
    model = KNNRegressor(8, leaf="linear", scale="standard").fit(X, y)
    assert model.predict([[10, 0], [0, 500]]) == pytest.approx([23, -2])


def test_with_no_neighbour_all_the_rows_answer():
    model = KNNRegressor(1, leaf="median").fit([[0], [1], [2]], [1, 2, 90])
    assert model.predict([[np.nan], [2]]).tolist() == [2, 90]


def test_a_leaf_gives_a_classifier_s_probabilities():
    model = KNNClassifier(3, leaf="laplace").fit([[0], [1], [2], [9]], list("aaab"))
    assert model.predict_proba([[0]]).tolist() == [[0.8, 0.2]]


@pytest.mark.filterwarnings("ignore:No value in", "ignore:Training row")
@pytest.mark.parametrize("ties", ["all", "first"])
def test_the_mean_as_a_leaf_changes_nothing(ties):
    @treehood.leaf(task="regression")
    def mean(y, weights):
        return (y * weights).sum(axis=-1) / weights.sum(axis=-1)

    for seed in range(8):
        table, settings = sample(seed, 40), {"vote": "rank", "distance_ties": ties}
        plain, local = (table.fit(KNNRegressor, 3, leaf=leaf, **settings) for leaf in (None, mean))
        np.testing.assert_allclose(local.predict(table.queries), plain.predict(table.queries))
