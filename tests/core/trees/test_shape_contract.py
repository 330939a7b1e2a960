"""What the engine does with the candidates of an outside split shape."""

import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries, thirds
from treehood import Along, PluginError, Thresholds, TreeClassifier, TreeRegressor, Within


def shape(function, **declared):
    return treehood.split_shape(name="outside", **{"columns": "number", **declared})(function)


def every_cut(values):
    n = values.x.shape[-1]
    return np.arange(n) > np.arange(n - 1)[:, None]


def midpoints(values):
    return Thresholds((values.x[..., 1:] + values.x[..., :-1]) / 2)


THRESHOLDS = {
    "along": lambda values: Along(values.x[..., None, :]),
    "true and false": every_cut,
    "numbers": lambda values: 5 * every_cut(values) + 2,
    "a copy for each case": lambda v: every_cut(v) + np.zeros_like(v.x, int)[..., None, :],
    "thresholds": midpoints,
    "in a list": lambda values: [every_cut(values)[:1], every_cut(values)[1:]],
}


def outline(model):
    return [(node.column, node.shape, node.rows) for node in model.tree_.walk()]


@pytest.mark.parametrize("way", THRESHOLDS)
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_every_way_to_propose_thresholds_grows_the_same_tree(either_way, kind, way):
    X, labels, targets = mixed(3, gaps=0 if way == "in a list" else 0.15)
    y, weights = labels if kind is TreeClassifier else targets, np.arange(120) % 3 + 1
    expected = kind(min_samples_leaf=2).fit(X, y, weights)
    found = kind(numeric_split=shape(THRESHOLDS[way]), min_samples_leaf=2).fit(X, y, weights)
    assert outline(found) == outline(expected)
    assert found.apply(X).tolist() == expected.apply(X).tolist()


def conditions(model):
    return [str(child.condition) for child in model.tree_.node(0).children]


def stump(function, x, y, **declared):
    model = TreeClassifier(numeric_split=shape(function, **declared), max_depth=1)
    return model.fit({"x": x}, list(y))


def test_three_intervals_meet_at_midpoints(either_way):
    model = stump(thirds.function, [1, 2, 4, 6, 8, 9, None], "aabbccb")
    assert conditions(model) == ["x <= 3", "3 < x <= 7 or missing", "x > 7"]
    assert "".join(model.predict({"x": [3, 3.1, 7, 7.1, None]})) == "abbcb"


def test_gaps_are_also_tried_alone():
    model = stump(thirds.function, [1, 2, 3, None, None], "aaabb")
    assert conditions(model) == ["x is present", "x is missing"]


def test_a_shape_may_take_gaps_as_a_value():
    model = stump(lambda v: np.arange(v.x.shape[-1])[None], [1, 2, None], "abc", gaps=True)
    assert conditions(model) == ["x <= 1.5", "x > 1.5", "x is missing"]


def test_a_given_threshold_is_stored_as_it_is():
    model = stump(lambda values: Thresholds(np.array([np.nan, -5, 2.25, 99])), [1, 2, 3], "aab")
    assert conditions(model) == ["x <= 2.25", "x > 2.25"]


def test_a_run_at_the_top_is_stored_as_a_threshold():
    model = stump(lambda values: Within([2], [2]), [1, 2, 3, None], "aabb")
    assert conditions(model) == ["x <= 2.5", "x > 2.5 or missing"]


def test_a_candidate_with_one_branch_is_dropped():
    assert stump(lambda values: np.full((1, 3), 4), [1, 2, 3], "aab").n_leaves_ == 1


def test_the_earliest_of_equal_candidates_wins():
    for first, expected in (0, "x <= 1.5"), (1, "x <= 2.5"):
        model = stump(lambda v, by=first: np.roll(every_cut(v), by, 0), [1, 2, 3], "aba")
        assert conditions(model)[0] == expected


def test_new_categories_go_to_the_rest(either_way):
    pairs = shape(lambda values: np.array([[0, 0, 1, 2]]), columns="category", unseen="rest")
    model = TreeClassifier(categorical_split=pairs).fit({"c": list("pqrs")}, list("aabc"))
    assert conditions(model) == ["c in {p, q}", "c = r", "c not in {p, q, r}"]
    assert "".join(model.predict({"c": ["q", "r", "s", "new", None]})) == "abcca"  # the most rows


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_the_values_that_a_shape_sees(either_way, kind):
    seen = {}

    def look(values):
        answers = values.counts if kind is TreeClassifier else values.means
        if values.x.ndim == 2:  # and not the audit's call with one case
            seen.update(x=values.x, rows=values.rows, weights=values.weights, answers=answers)
        return []

    kind(numeric_split=shape(look)).fit([[5], [3], [5]], [0, 1, 1], [3, 2, 1])
    answers = [[[0, 2], [3, 1]]] if kind is TreeClassifier else [[1, 0.25]]
    expected = {"x": [[3, 5]], "rows": [[1, 2]], "weights": [[2, 4]], "answers": answers}
    assert {name: values.tolist() for name, values in seen.items()} == expected


@pytest.mark.parametrize(
    "slow",
    [
        lambda values: [np.array([[x > cut for x in values.x] for cut in values.x[:-1]])],
        lambda values: Thresholds(np.array([values.x.mean()])),  # a mean over the whole batch
    ],
)
def test_a_shape_that_cannot_take_a_batch_is_called_case_by_case(slow):
    X, y, _ = mixed(4)
    X["twin"] = [None if size is None else 50 - size for size in X["size"]]
    with pytest.warns(treehood.TreehoodWarning, match="cannot take a batch"):
        found = TreeClassifier(numeric_split=shape(slow)).fit(X, y)

    def by_mean(values):
        return Thresholds(values.x.mean(axis=-1, keepdims=True))

    is_dense = isinstance(slow(treehood.Values(x=np.arange(2.0))), list)
    expected = TreeClassifier(numeric_split=shape(every_cut if is_dense else by_mean)).fit(X, y)
    assert str(found) == str(expected)
    new = queries(4) | {"twin": [49.5] * 60}
    assert found.predict(new).tolist() == expected.predict(new).tolist()


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "is None"),
        (np.zeros((1, 2), int), r"shape \(1, 2\); expected \[..., candidate, value\], for 4"),
        (np.array([[0, 0.5, 1, 1]]), "whole numbers"),
        (np.array([[0, 1, 0, 1]]), "one interval, or the outside of one"),
        (Within([2], [1]), "first <= last"),
    ],
)
def test_a_wrong_result_names_the_shape(result, message):
    with pytest.raises(PluginError, match=f"split shape 'outside'.*{message}"):
        stump(lambda values: result, [1, 2, 3, 4], "abab")


def test_a_shape_is_refused_for_the_wrong_columns():
    with pytest.raises(treehood.SettingError, match="'subset' is for categories"):
        TreeClassifier(numeric_split="subset").fit([[1], [2]], ["a", "b"])


def test_a_plane_from_outside():
    def diagonal(cut):
        return [1, -1], cut([1, -1]).threshold

    X = [[a, b] for a in range(4) for b in range(4)]
    model = TreeClassifier(numeric_split=shape(diagonal, columns="several"))
    assert conditions(model.fit(X, [a > b for a, b in X])) == ["x0 - x1 <= 0.5", "x0 - x1 > 0.5"]


def test_a_shape_in_plain_loops_grows_the_tree_of_its_vectorised_twin():
    @treehood.split_shape(columns="number")
    def looped(values):
        total = sum(x * w for x, w in zip(values.x, values.weights, strict=True))
        return treehood.Thresholds([total / sum(values.weights)])

    @treehood.split_shape(columns="number")
    def vectorised(values):
        total = (values.x * values.weights).sum(axis=-1, keepdims=True)
        return treehood.Thresholds(total / values.weights.sum(axis=-1, keepdims=True))

    table = [[0.25, 2], [1, 0]], [0, 1], [3, 0.25]
    with pytest.warns(treehood.TreehoodWarning, match="cannot take a batch"):
        slow = treehood.TreeClassifier(numeric_split=looped).fit(*table)
    assert str(slow) == str(treehood.TreeClassifier(numeric_split=vectorised).fit(*table))
