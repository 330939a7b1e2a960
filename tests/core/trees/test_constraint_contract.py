"""What a constraint from outside may count on, and what it is told when it goes wrong."""

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries

X, LABELS, Y = mixed(0)


@treehood.constraint()
def once_each(node):
    return ~node.used


def find_most_repeats(node, above=()):
    if node.is_leaf:
        return len(above) - len(set(above))
    return max(find_most_repeats(child, (*above, node.column)) for child in node.children)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"gaps": "fractional"}, {"bins": 8}])
def test_a_column_that_is_ruled_out_is_not_tested(settings, either_way):
    tree = treehood.TreeClassifier(constraints=once_each, **settings).fit(X, LABELS)
    forest = treehood.ForestRegressor(constraints=once_each, n_trees=3, **settings).fit(X, Y)
    assert {find_most_repeats(one.node(0)) for one in [tree.tree_, *forest.trees_]} == {0}
    assert tree.depth_ == 4
    assert find_most_repeats(treehood.TreeClassifier().fit(X, LABELS).tree_.node(0)) > 0


def test_a_constraint_may_look_at_the_nodes_rows():
    @treehood.constraint()
    def no_gaps(node, X, weights):
        return ~(np.isnan(X) & (weights[..., None] > 0)).any(axis=-2)

    table = {"side": list("llrr"), "x": [1, None, 1, 2]}
    model = treehood.TreeRegressor(constraints=no_gaps).fit(table, [0, 2, 10, 12])
    assert model.predict(table).tolist() == [1, 1, 10, 12]


@pytest.mark.parametrize("numeric_split", ["threshold", "range", "oblique"])
@pytest.mark.parametrize("categorical_split", ["multiway", "subset", "one_vs_rest"])
def test_a_constraint_on_sizes_grows_the_tree_of_min_samples_leaf(numeric_split, categorical_split):
    @treehood.constraint()
    def large(node, split):
        return split.rows.min(axis=-1) >= 7

    shapes = {"numeric_split": numeric_split, "categorical_split": categorical_split}
    ours = treehood.TreeRegressor(constraints=large, **shapes).fit(X, Y)
    theirs = treehood.TreeRegressor(stopping="min_samples_leaf(7, every=True)", **shapes).fit(X, Y)
    assert str(ours) == str(theirs)


def test_the_best_cut_that_is_allowed_may_lie_inside_a_run_of_one_class(either_way):
    even = treehood.constraint(name="even")(lambda node, split: np.ptp(split.weights, -1) == 0)
    model = treehood.TreeClassifier(constraints=even, max_depth=1)
    assert model.fit([[x] for x in range(6)], list("abbbbb")).tree_.node(0).threshold == 2.5


def test_a_proposal_holds_its_branches_figures():
    seen = set()

    @treehood.constraint()
    def look(node, split):
        figures = split.rows, split.weights, split.values[..., 1]
        seen.update(map(tuple, np.concatenate(figures, axis=-1).reshape(-1, 6).tolist()))
        return split.is_ordered & (split.column == 0)

    treehood.TreeClassifier(constraints=look, max_depth=1).fit(
        [[1], [2], [2]], [0, 0, 1], [5, 1, 3]
    )
    assert seen == {(1, 2, 5, 4, 0, 0.75)}


def bounded(bounds):
    return treehood.constraint(name="mine", bounds=bounds)(lambda node: node.used | True)


def test_bounds_are_inherited_and_never_widened():
    def bounds(node, split):
        return np.where(node.depth == 0, 1, -9)[..., None], np.where(node.low > 0, 9, 2)[..., None]

    model = treehood.TreeRegressor(constraints=bounded(bounds)).fit(X, Y)
    assert (model.predict(queries(0)).min(), model.predict(queries(0)).max()) == (1, 2)
    assert model.predict(X) == pytest.approx(Y.clip(1, 2))


def test_bounds_on_a_probability_decide_the_label_and_the_mistakes():
    model = treehood.TreeClassifier(constraints=bounded(lambda node, split: (0.6, 1)))
    assert model.fit([[0], [1]], ["a", "b"]).predict([[0]]).tolist() == ["b"]
    assert model.predict_proba([[0]]).tolist() == [[0.4, 0.6]]
    assert model.tree_.mistakes[1:].tolist() == [1, 0]


def make_constraint(function):
    return treehood.constraint(name="mine")(function)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (make_constraint(lambda node: node.depth < 2), r"expected shape \(4,\)"),
        (make_constraint(lambda node, split: split.rows > 1), "expected one number"),
        (make_constraint(lambda node: None), "returned None"),
        (make_constraint(lambda node: node.columns), "columns"),
        (bounded(lambda node, split: (2, 1)), "low > high"),
        (bounded(lambda node, split: (np.nan, 1)), "NaN"),
        (bounded(lambda node, split: (np.inf, np.inf)), "allow no answer"),
        (bounded(lambda node, split: ("a", "b")), "failed"),
        (bounded(lambda node, split: None), "failed"),
        (bounded(lambda node, split: (np.zeros(17), 1)), "failed"),
    ],
)
def test_a_faulty_constraint_is_named(constraint, message):
    with pytest.raises(treehood.PluginError, match=f"The constraint 'mine'.*{message}"):
        treehood.TreeRegressor(constraints=constraint).fit(X, Y)


def test_one_constraint_cannot_ask_for_both_rows_and_candidates():
    with pytest.raises(treehood.PluginError, match="names both split and a node's rows"):
        make_constraint(lambda node, split, y: True)
