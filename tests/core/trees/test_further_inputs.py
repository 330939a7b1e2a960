"""What criteria, stopping rules and pruners may ask of columns, nodes and rows."""

import attrs
import numpy as np
import pytest

import treehood
from tests.tables import mixed

X, LABELS, Y = mixed(0)
ENTROPY = treehood.component("criterion", "entropy")
ABSOLUTE = treehood.component("criterion", "absolute_error")


@treehood.criterion()
def cheap_gain(counts, column, *, costs):
    return ENTROPY.score(counts) / np.asarray(costs)[column]


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"gaps": "fractional"}, {"bins": 200}])
def test_a_criterion_is_told_each_candidates_column(settings, either_way):
    costs = [2, 1e9, 3, 5]
    criterion = cheap_gain.with_params(costs=costs)
    root = treehood.TreeClassifier(criterion, max_depth=1, **settings).fit(X, LABELS).tree_.node(0)
    stump = treehood.TreeClassifier(max_depth=1, **settings)
    alone = [stump.fit({name: X[name]}, LABELS).tree_.score[0] for name in X]
    assert root.score == pytest.approx(max(np.divide(alone, costs)))
    assert root.column != "dose"


def test_a_criterion_is_told_each_candidates_node(either_way):
    @treehood.criterion()
    def scaled(counts, node, columns):
        return ENTROPY.score(counts) * (node.rows + node.depth + len(columns))

    plain, own = (treehood.TreeClassifier(one).fit(X, LABELS).tree_ for one in (ENTROPY, scaled))
    assert own.score == pytest.approx(plain.score * (plain.rows + plain.depth + 4))


def test_a_parameter_that_has_an_inputs_name_stays_a_parameter():
    @treehood.criterion()
    def times(counts, *, column=3):
        return ENTROPY.score(counts) * column

    plain, own = (treehood.TreeClassifier(one).fit(X, LABELS).tree_ for one in (ENTROPY, times))
    assert own.score == pytest.approx(3 * plain.score)


def scan_slowly(y, weights):
    order = y.argsort()
    is_left = order <= np.arange(len(y) - 1)[:, None]
    return ABSOLUTE(np.stack([is_left, ~is_left], axis=1) * weights[order], y[order])


@pytest.mark.slow
@pytest.mark.parametrize("weights", [None, np.arange(400) % 5 / 2])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_samples_leaf": 30},
        {"gaps": "fractional", "min_samples_leaf": 9},
        {"gaps": "surrogates"},
        {"constraints": "interactions([['size', 'colour']])"},
    ],
)
def test_a_scan_finds_what_the_tables_would(settings, weights, either_way):
    X, _, y = mixed(1, 400)
    y, scanned = y.round(1) + 2 * np.equal(X["size"], None), []

    def scan(y, weights):
        scanned.append(len(y))
        return scan_slowly(y, weights)

    own, plain = (
        treehood.TreeRegressor(attrs.evolve(ABSOLUTE, scan=one), max_depth=3, **settings)
        .fit(X, y, weights)
        .tree_
        for one in (scan, None)
    )
    assert len(set(scanned)) > 1
    assert str(own) == str(plain)
    assert own.score == pytest.approx(plain.score)
    assert own._n_candidates.tolist() == plain._n_candidates.tolist()


@pytest.mark.parametrize("scan", [lambda y, w: y, lambda y, w: y[1:] * np.nan, lambda y, w: None])
def test_a_faulty_scan_is_named(scan):
    with pytest.raises(treehood.PluginError, match="'absolute_error' has a scan that"):
        treehood.TreeRegressor(attrs.evolve(ABSOLUTE, scan=scan)).fit(X, Y)


def test_a_criterion_of_rows_sees_only_side_values_that_the_table_has():
    @treehood.criterion(task="regression", needs_rows=True)
    def choosy(weights, y, side):
        if not np.isin(side, [0, 10]).all():
            raise treehood.SettingError("The side column must hold 0 or 10.")
        return ABSOLUTE(weights, y)

    model = treehood.TreeRegressor(choosy, side_columns=["s"])
    assert model.fit({"x": [1, 2, 4], "s": [0, 10, 0]}, [0, 1, 5]).n_leaves_ == 3


def test_a_stopping_rule_is_told_the_splits_column():
    not_dose = treehood.stopping_rule(name="not_dose")(lambda node, split: split.column == 1)
    table = {"size": [1, 1, 2, 2], "dose": [1, 2, 1, 2]}
    model = treehood.TreeRegressor(stopping=not_dose).fit(table, [0, 2, 10, 12])
    assert model.predict(table).tolist() == [1, 1, 11, 11]


def show_pruner(X, y, **held):
    seen = []
    look = treehood.pruner(name="look", needs_validation=bool(held))(lambda t: seen.append(t) or [])
    treehood.TreeRegressor(pruning=look, max_depth=3).fit(X, y, **held)
    return seen[0]


def test_a_pruner_is_told_the_columns_the_candidates_and_the_validation_rows():
    table, held = {"a": [1, 1, 2, 2], "b": [1, 2, 1, 3]}, {"a": [2, 1], "b": [9, 0]}
    tree = show_pruner(table, [0, 2, 10, 12], X_val=held, y_val=[7, 8])
    assert tree.column.tolist() == [0, 1, 1, -1, -1, -1, -1]
    assert tree.n_candidates.tolist() == [3, 1, 1, 0, 0, 0, 0]
    assert tree.y.tolist() == [0, 2, 10, 12]
    assert (tree.validation.X.tolist(), tree.validation.y.tolist()) == ([[2, 9], [1, 0]], [7, 8])
    assert tree.validation.descend([0, 1], 0).tolist() == [6, 3]
    assert tree.validation.counts.shape == tree.counts.shape
    with pytest.raises(treehood.SettingError, match="needs_validation=True"):
        _ = show_pruner(table, [0, 2, 10, 12]).validation


@pytest.mark.parametrize("seed", range(5))
def test_bottom_up_finds_the_cheapest_subtree(seed):
    tree, rng = show_pruner(X, Y), np.random.default_rng(seed)
    as_leaf, as_split = rng.integers(4, size=len(tree)) * tree.rows, rng.integers(9, size=len(tree))
    collapses = tree.bottom_up(as_leaf, as_split)

    def find_cost(node):
        if tree.is_leaf[node]:
            assert not collapses[node]
            return as_leaf[node]
        kept = as_split[node] + sum(map(find_cost, (tree.parent == node).nonzero()[0]))
        assert collapses[node] == (as_leaf[node] <= kept)
        return min(as_leaf[node], kept)

    find_cost(0)
