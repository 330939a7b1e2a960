import numpy as np
import pytest

import treehood

RNG = np.random.default_rng(0)
X = dict(zip("abcde", RNG.normal(size=(5, 200)), strict=True))
Y = X["a"] * X["c"] + X["b"] + X["d"] * X["e"] + RNG.normal(size=200)


def list_paths(node, above=frozenset()):
    """The columns that are tested on the way to each leaf."""
    if node.is_leaf:
        return {above}
    return set().union(*(list_paths(child, above | {node.column}) for child in node.children))


def test_every_path_stays_in_one_group_and_the_unnamed_columns_form_one():
    rule = "interactions([['a', 'b'], ['b', 2]])"
    forest = treehood.ForestRegressor(constraints=rule, n_trees=20, max_features=1).fit(X, Y)
    paths = set().union(*(list_paths(tree.node(0)) for tree in forest.trees_))
    assert {"".join(sorted(path)) for path in paths if len(path) > 1} == {"ab", "bc", "de"}


def test_one_group_of_every_column_changes_nothing():
    free, bound = (
        treehood.TreeRegressor(constraints=rule, max_depth=4).fit(X, Y)
        for rule in ((), "interactions([[0, 1, 2, 3, 4]])")
    )
    assert str(free) == str(bound)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraints": "interactions(['a', 'b'])"}, "give a list of lists"),
        ({"constraints": "interactions([['a', 'z']])"}, "no column 'z' for interactions"),
        ({"constraints": "interactions([['a']])", "numeric_split": "oblique"}, "'oblique'"),
    ],
)
def test_bad_groups_are_refused(settings, message):
    with pytest.raises(treehood.TreehoodError, match=message):
        treehood.TreeRegressor(**settings).fit(X, Y)
