"""Bands of quantiles hold their share of new targets, in a forest and in a full tree."""

import json
import pickle

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries

BAND = "quantiles([.05, .95])"


def noisy(seed, n):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 5))
    return X, 4 * X[:, 0] + (0.5 + X[:, 1]) * rng.normal(size=n)


def find_coverage(model):
    X, y = noisy(1, 2000)
    low, high = model.fit(*noisy(0, 1000)).predict(X).T
    return np.mean((low <= y) & (y <= high))


def test_a_forests_band_holds_new_targets():
    assert 0.86 <= find_coverage(treehood.ForestRegressor(leaf=BAND)) <= 0.96


def test_it_does_so_where_the_trees_are_all_alike():
    X, y = noisy(0, 3000)
    model = treehood.ForestRegressor(leaf=BAND, n_trees=30).fit(X[:1000, :1], y[:1000])
    low, high = model.predict(X[1000:, :1]).T
    assert 0.86 <= np.mean((low <= y[1000:]) & (y[1000:] <= high)) <= 0.96


def test_a_full_trees_band_holds_most_new_targets():
    assert find_coverage(treehood.TreeRegressor(leaf=BAND)) > 0.8
    assert find_coverage(treehood.TreeRegressor(leaf="quantiles([.05, .95], pooled=False)")) == 0


def test_a_node_that_is_too_small_answers_as_its_parent_does():
    tree = treehood.TreeRegressor(leaf=BAND).fit(*noisy(0, 600)).tree_
    inherits = (tree.value == tree.value[tree.parent]).all(axis=1)
    assert inherits[tree.rows < 50].all()
    assert not inherits[tree.rows >= 50].all()


def by_definition(model, X, y, weights, row, levels):
    """Meinshausen's weights, one tree and one training row at a time."""
    pooled = np.zeros(len(y))
    for tree in model.trees_:
        under = np.zeros((len(tree), len(y)))
        sizes = np.zeros(len(tree))
        for other, node, part in zip(*tree.spread(X), strict=True):
            while node >= 0:
                under[node, other] += weights[other] * part
                sizes[node] += 1
                node = tree.parent[node]
        for _, node, share in zip(*tree.spread(row[None]), strict=True):
            while node and sizes[node] < model.get_state()["pool"]["min_rows"]:
                node = tree.parent[node]
            pooled += share * under[node] / under[node].sum()
    return treehood.component("leaf", "quantiles")(y, pooled, levels=levels)


@pytest.mark.parametrize(
    "settings",
    [{}, {"gaps": "best_side"}, {"gaps": "fractional"}, {"pruning": "reduced_error"}],
    ids=str,
)
def test_a_forest_answers_with_the_quantiles_of_its_pooled_rows(settings):
    X, _, y = mixed(0, 60)
    weights = 1 + np.arange(60) % 3 / 2
    levels = [0, 0.1, 0.5, 1]
    model = treehood.ForestRegressor(leaf=f"quantiles({levels})", n_trees=3, **settings)
    new = queries(0, 12)
    found = model.fit(X, y, weights).predict(new)
    matrix = model.schema_.encode(X)
    for row, answer in zip(model.schema_.encode(new), found, strict=True):
        assert answer == pytest.approx(by_definition(model, matrix, y, weights, row, levels))


def test_the_out_of_bag_loss_is_that_of_new_rows():
    model = treehood.ForestRegressor(leaf=BAND).fit(*noisy(0, 1000))
    X, y = noisy(1, 2000)
    above = y[:, None] - model.predict(X)
    loss = np.maximum([0.05, 0.95] * above, [-0.95, -0.05] * above).mean()
    assert model.oob_error_ == pytest.approx(loss, rel=0.15)


@pytest.mark.parametrize("settings", [{}, {"bins": 16}, {"bootstrap": False}], ids=str)
def test_the_pool_survives_saving(settings, tmp_path):
    X, _, y = mixed(0)
    model = treehood.ForestRegressor(leaf=BAND, n_trees=5, **settings).fit(X, y)
    model.save(tmp_path / "model.json")
    for loaded in treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert loaded.predict(queries(0)).tolist() == model.predict(queries(0)).tolist()
    assert model.set_params(leaf=None).fit(X, y).predict(X).shape == y.shape


@pytest.mark.parametrize("field", ["levels", "targets", "trees"])
def test_a_damaged_pool_is_refused(field, tmp_path):
    path = tmp_path / "model.json"
    treehood.ForestRegressor(leaf=BAND, n_trees=2).fit(*noisy(0, 30)).save(path)
    saved = json.loads(path.read_text())
    saved["state"]["pool"][field].pop()
    path.write_text(json.dumps(saved))
    with pytest.raises(treehood.ModelFileError, match="pool"):
        treehood.load(path)


def test_only_a_forest_that_is_the_mean_of_its_trees_has_contributions():
    X, y = noisy(0, 50)
    with pytest.raises(treehood.SettingError, match="pooled=False"):
        treehood.ForestRegressor(leaf=BAND, n_trees=2).fit(X, y).contributions(X)
    model = treehood.ForestRegressor(leaf="quantiles([.05, .95], pooled=False)", n_trees=2)
    total = model.fit(X, y).contributions(X).sum(axis=1) + model.expected_value_
    assert total == pytest.approx(model.predict(X))
