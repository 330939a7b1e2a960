"""What a leaf from outside may count on, and what it is told when it goes wrong."""

import json

import attrs
import numpy as np
import pytest

import treehood
from tests.tables import mixed, queries

X, LABELS, Y = mixed(0)
WEIGHTS = np.arange(len(Y)) % 4 / 2
LEAVES = ["median", "quantiles([0.25, 0.75])", "linear(1)"]


@treehood.leaf(task="regression")
def midrange(y, weights):
    there = weights > 0
    low, high = np.where(there, y, np.inf).min(axis=-1), np.where(there, y, -np.inf).max(axis=-1)
    return (low + high) / 2


@treehood.leaf(task="regression")
def mean(y, weights):
    return (y * weights).sum(axis=-1) / weights.sum(axis=-1)


def test_every_node_is_fitted_to_its_own_rows(either_way):
    model = treehood.TreeRegressor(leaf=midrange, max_depth=3).fit(X, Y, WEIGHTS)
    tree, node = model.tree_, model.apply(X)
    for depth in range(3, -1, -1):
        for number in np.unique(node[(tree.depth[node] == depth) & (WEIGHTS > 0)]):
            own = (node == number) & (WEIGHTS > 0)
            middle = (Y[own].min() + Y[own].max()) / 2
            assert tree.value[number] == pytest.approx(middle)
            assert tree.mistakes[number] == pytest.approx(WEIGHTS[own] @ (Y[own] - middle) ** 2)
        node = np.where(tree.depth[node] == depth, tree.parent[node], node)


@pytest.mark.parametrize(
    "settings",
    [
        {"gaps": "fractional"},
        {"gaps": "surrogates", "pruning": "reduced_error"},
        {"pruning": "cost_complexity(cost='error', folds=3)"},
        {"stopping": "validation"},
        {"numeric_split": "oblique"},
        {"bins": 8},
    ],
)
def test_a_leaf_that_is_the_mean_changes_nothing(settings):
    plain, own = (
        treehood.TreeRegressor(leaf=leaf, max_depth=4, **settings).fit(X, Y, WEIGHTS)
        for leaf in (None, mean)
    )
    assert own.predict(queries(0)) == pytest.approx(plain.predict(queries(0)))
    assert own.tree_.mistakes == pytest.approx(plain.tree_.mistakes)


def test_what_is_learned_once_reaches_every_node_and_names_the_outputs():
    calls = []

    def learn(y, side, columns, rng):
        calls.append((len(y), side.shape[1], len(columns), type(rng)))
        return [y.min(), np.median(y)]

    @treehood.leaf(task="regression", learn=learn, outputs=lambda learned: map(str, learned))
    def share_above(y, weights, learned):
        return mean(y[..., None, :] > np.array(learned)[:, None], weights[..., None, :])

    model = treehood.TreeRegressor(leaf=share_above, side_columns=["s"], max_depth=1)
    model.fit({"x": [1, 1, 2, 2, 2], "s": [0] * 5}, [1, 2, 7, 8, 9], [1, 1, 1, 1, 0])
    assert calls == [(4, 1, 2, np.random.Generator)]
    assert model.tree_.outputs == ("1.0", "4.5")
    assert model.predict({"x": [1, 2]}).tolist() == [[0.5, 0], [1, 1]]


@pytest.mark.parametrize("leaf", LEAVES)
@pytest.mark.parametrize("gaps", ["best_side", "fractional"])
@pytest.mark.parametrize(
    "pruning",
    ["reduced_error", "cost_complexity(folds=2)", "max_leaves(4)", "best_first(4)", "merge_leaves"],
)
def test_pruners_keep_the_answers_of_the_nodes_that_stay(leaf, gaps, pruning):
    settings = {"leaf": leaf, "gaps": gaps, "max_depth": 3, "categorical_split": "subset"}
    held = {"X_val": mixed(1)[0], "y_val": mixed(1)[2] ** 3} if pruning == "reduced_error" else {}
    whole = treehood.TreeRegressor(**settings).fit(X, Y**3)
    pruned = treehood.TreeRegressor(pruning=pruning, **settings).fit(X, Y**3, **held)
    assert 1 < len(pruned.tree_) <= len(whole.tree_)
    assert all(value in whole.tree_.value.tolist() for value in pruned.tree_.value.tolist())


def test_leaves_with_equal_vectors_are_merged():
    model = treehood.TreeRegressor(leaf="quantiles([0, 1])", pruning="merge_leaves")
    assert model.fit([[0]] * 3 + [[1]] * 3, [0, 0, 9, 0, 9, 9]).n_leaves_ == 1
    assert model.fit([[0]] * 3 + [[1]] * 3, [0, 0, 9, 0, 9, 10]).n_leaves_ == 2


def test_a_pruner_sees_the_declared_loss_on_training_and_validation_rows():
    seen = []
    look = treehood.pruner(name="look", needs_validation=True)(lambda tree: seen.append(tree) or [])
    model = treehood.TreeRegressor(leaf="median", pruning=look, max_depth=1)
    model.fit([[0], [0], [0], [1]], [1, 2, 6, 20], X_val=[[0], [1]], y_val=[5, 10])
    assert seen[0].mistakes.tolist() == [3 + 2 + 2 + 16, 1 + 4, 0]
    assert seen[0].validation_mistakes.tolist() == [1 + 6, 3, 10]


def test_a_pruner_may_rewrite_formulas():
    double = treehood.pruner(name="double")(lambda tree: treehood.Edits(values=2 * tree.value))
    model = treehood.TreeRegressor(leaf="linear", pruning=double, max_depth=0)
    assert model.fit([[0], [1]], [1, 3]).predict([[0.25], [2]]) == pytest.approx([3, 3.5])
    assert model.tree_.mistakes == pytest.approx([1 + 0.5**2])  # its limit is 3.5


def make_leaf(function=mean.function, **declared):
    return treehood.leaf(name="mine", **{"task": "regression"} | declared)(function)


def pair(y, weights):
    return np.stack([mean(y, weights)] * 2, axis=-1)


@pytest.mark.parametrize(
    ("leaf", "message"),
    [
        (make_leaf(pair), r"returned shape \(2,\).*expected one number"),
        (make_leaf(outputs=["a", "b"]), r"expected shape \(2,\)"),
        (make_leaf(linear=True), r"expected shape \(5,\)"),
        (make_leaf(pair, outputs=["a", "a"]), "outputs.*different names"),
        (make_leaf(pair, outputs="ab"), "outputs.*different names"),
        (make_leaf(outputs=lambda learned: learned or []), "outputs.*different names"),
        (make_leaf(outputs=lambda: None), "outputs.*different names"),
        (make_leaf(lambda y, weights: mean(y, weights) * np.nan), "returned NaN"),
        (make_leaf(lambda y, weights: mean(y, weights) + np.inf), "expected finite numbers"),
        (make_leaf(lambda y, weights: y.sort()), "read-only"),
        (make_leaf(learn=lambda y: 1 / 0), "ZeroDivisionError"),
        (make_leaf(loss=lambda answer, y: y - answer), "0 or more for each"),
        (make_leaf(loss=lambda answer, y: np.abs(y - answer).sum()), "0 or more for each"),
        (make_leaf(loss=lambda answer, y: "small"), "small"),
    ],
)
def test_a_faulty_leaf_is_named(leaf, message):
    with pytest.raises(treehood.PluginError, match=f"The leaf 'mine'.*{message}"):
        treehood.TreeRegressor(leaf=leaf, max_depth=1).fit(X, Y)


def test_probabilities_must_sum_to_one():
    ones = make_leaf(lambda y, weights: np.ones((*y.shape[:-1], 3)), task="any")
    with pytest.raises(treehood.PluginError, match="class probabilities that sum to 1"):
        treehood.TreeClassifier(leaf=ones).fit(X, LABELS)


def test_declarations_that_cannot_go_together_are_refused():
    with pytest.raises(treehood.PluginError, match="add task='regression'"):
        attrs.evolve(mean, task="any", linear=True)
    with pytest.raises(treehood.PluginError, match="both linear and outputs"):
        attrs.evolve(mean, outputs=["a"], linear=True)


@pytest.mark.parametrize(
    ("leaf", "field", "damage"),
    [
        ("quantiles([0.1, 0.9])", "outputs", lambda names: names[:1]),
        ("quantiles([0.1, 0.9])", "outputs", lambda names: [1, 2]),
        ("quantiles([0.1, 0.9])", "outputs", lambda names: names[:1] * 2),
        ("quantiles([0.1, 0.9])", "values", lambda values: values[1:]),
        ("linear", "fill", lambda fill: fill[1:]),
        ("linear", "fill", lambda fill: None),
        ("linear", "formulas", lambda part: part | {"fill": part["fill"][1:]}),
        ("linear", "formulas", lambda part: part | {"low": part["high"], "high": part["low"]}),
        ("linear", "fill", lambda fill: [None] * len(fill)),
        ("linear", "values", lambda values: [1] * len(values)),  # a category has a weight
    ],
)
def test_a_damaged_file_is_refused(leaf, field, damage, tmp_path):
    path = tmp_path / "model.json"
    treehood.TreeRegressor(leaf=leaf, max_depth=1).fit(X, Y).save(path)
    saved = json.loads(path.read_text())
    saved["state"]["tree"][field] = damage(saved["state"]["tree"][field])
    path.write_text(json.dumps(saved))
    with pytest.raises(treehood.ModelFileError):
        treehood.load(path)


def test_a_forest_whose_trees_answer_in_different_forms_is_refused(tmp_path):
    path = tmp_path / "model.json"
    treehood.ForestRegressor(leaf="quantiles([0.1, 0.9])", n_trees=2).fit(X, Y).save(path)
    saved = json.loads(path.read_text())
    saved["state"]["trees"][1]["outputs"].reverse()
    path.write_text(json.dumps(saved))
    with pytest.raises(treehood.ModelFileError, match="outputs"):
        treehood.load(path)


def test_a_pruner_may_not_weigh_a_category():
    ones = treehood.pruner(name="ones")(lambda tree: treehood.Edits(values=tree.value * 0 + 1))
    with pytest.raises(treehood.PluginError, match=r"'ones'.*category"):
        treehood.TreeRegressor(leaf="linear", pruning=ones, max_depth=0).fit(X, Y)


def test_a_saved_model_needs_no_plugin(tmp_path):
    model = treehood.TreeRegressor(leaf=midrange, max_depth=2).fit(X, Y)
    model.save(tmp_path / "model.json")
    assert treehood.load(tmp_path / "model.json").predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    "function",
    [lambda weights, y: 0, lambda X, y: 0, lambda y, X: 0, lambda y, n_classes: 0],
)
def test_inputs_in_the_wrong_order_are_refused(function):
    with pytest.raises(treehood.PluginError, match=r"given y first.*def swapped\(y, weights"):
        treehood.leaf(name="swapped")(function)


def test_a_leaf_that_takes_no_weights_gets_no_padding():
    unweighted = make_leaf(lambda y: y.mean(axis=-1))
    own = treehood.TreeRegressor(leaf=unweighted, max_depth=4).fit(X, Y)
    assert own.tree_.value == pytest.approx(
        treehood.TreeRegressor(max_depth=4).fit(X, Y).tree_.value
    )


def test_a_loss_may_name_the_target_first():
    leaf = make_leaf(loss=lambda y, answer: np.maximum(y - answer, 0) ** 2)
    model = treehood.TreeRegressor(leaf=leaf, max_depth=0).fit([[0]] * 3, [0, 0, 3])
    assert model.tree_.mistakes.tolist() == [4]
