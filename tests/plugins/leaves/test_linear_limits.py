"""A formula fills gaps from its own rows, ignores rounding, and stays near its targets."""

import numpy as np
import pytest

import treehood

LEARNERS = {
    "tree": lambda: treehood.TreeRegressor(leaf="linear", max_depth=1),
    "forest": lambda: treehood.ForestRegressor(
        leaf="linear", max_depth=1, max_features="all", split_ties="first"
    ),
    "m5": lambda: treehood.learner("m5", "regression"),
    "knn": lambda: treehood.KNNRegressor(k=20, leaf="linear"),
}


@pytest.fixture(params=LEARNERS)
def model(request):
    return LEARNERS[request.param]()


def test_a_column_that_varies_only_by_rounding_is_constant(model):
    model.fit({"x": [0.3, 0.1 + 0.2] * 20}, [2.0, 4.0] * 20)
    assert 2 <= model.predict({"x": [0.31]})[0] <= 4
    for tree in model.get_facts().get("trees", []):
        assert not tree.value[:, 1:].any()


def test_a_gap_is_filled_from_the_leafs_own_rows(model, tmp_path):
    bikes = np.linspace(8, 12, 40)
    vans = np.linspace(1800, 2200, 40)
    X = {"kind": ["bike"] * 40 + ["van"] * 40, "kg": np.r_[bikes, vans]}
    model.fit(X, np.r_[1500 - 100 * bikes, 10 * vans])
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"):
        assert 300 <= one.predict({"kind": ["bike"], "kg": [None]})[0] <= 700


def test_an_answer_stays_near_the_range_of_its_targets(model):
    x = np.arange(40.0)
    low, high = model.fit(x[:, None], 1 + 10 * x).predict([[-1e6], [1e6]])
    assert 0 <= low <= 1  # and positive targets give no negative answer
    assert 391 <= high <= 391 + 390 / 4


@pytest.mark.parametrize(("extrapolation", "limit"), [(0, 3), (0.5, 4), (None, 201)])
def test_the_limit_is_a_setting(extrapolation, limit):
    model = treehood.TreeRegressor(leaf=f"linear(extrapolation={extrapolation})", max_depth=0)
    assert model.fit([[0], [1]], [1, 3]).predict([[100]]) == pytest.approx([limit])
