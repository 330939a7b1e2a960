"""What a pruner is shown, and what becomes of the edits that it returns."""

import numpy as np
import pytest

import treehood
from tests.plugins.pruning.tables import EIGHT, copy_of, noisy, rows, tree
from tests.reference import pruning as reference
from tests.tables import mixed, queries
from treehood import Edits
from treehood.threads import Threads
from treehood.trees.grow import grow

VALIDATION = {"X_val": [[2], [6], [8]], "y_val": list("abb")}


def returning(result):
    return treehood.pruner(name="fixed")(lambda tree: result)


def shown(model, *data, needs_validation=False, **fit):
    """The `GrownTree` that a pruner gets, after those that the model has."""
    seen = []
    spy = treehood.pruner(name="spy", needs_validation=needs_validation)(
        lambda tree: seen.append(tree) or []
    )
    model.set_params(pruning=[*model.pruning, spy]).fit(*data, **fit)
    return seen[0]


@treehood.pruner(needs_validation=True)
def no_help(tree):
    return tree.validation_mistakes <= tree.sum_over_leaves(tree.validation_mistakes)


def test_the_arrays_by_hand():
    grown = shown(tree(), *EIGHT, needs_validation=True, **VALIDATION)
    assert grown.parent.tolist() == [-1, 0, 0, 2, 2]
    assert grown.counts.tolist() == [[5, 3], [4, 0], [1, 3], [0, 3], [1, 0]]
    assert grown.mistakes.tolist() == [3, 0, 1, 0, 0]
    assert grown.validation_weight.tolist() == [3, 1, 2, 1, 1]
    assert grown.validation_mistakes.tolist() == [2, 0, 0, 0, 1]
    assert grown.sum_over_leaves(1).tolist() == [3, 1, 2, 1, 1]
    assert grown.descend([0, 5, 7], 2).tolist() == [3, 3, 4]
    with pytest.raises(ValueError, match="read-only"):
        grown.mistakes[0] = 0


def test_a_mask_in_two_lines():
    assert tree(pruning=no_help).fit(*EIGHT, **VALIDATION).n_leaves_ == 2
    model = tree("regression", pruning=no_help)
    model.fit([[1], [2], [3], [4]], [10, 12, 30, 34], X_val=[[1], [4]], y_val=[12, 34])
    assert model.predict([[1], [2], [3], [4]]).tolist() == [11, 11, 30, 34]


def test_validation_rows_that_stop_at_a_split_count_in_its_subtree():
    rng = np.random.default_rng(0)
    (X, y), (X_val, y_val) = noisy(rng, 40, gaps=0), noisy(rng, 60, gaps=0.2)
    grown = shown(tree(gaps="best_side"), X, y, needs_validation=True, X_val=X_val, y_val=y_val)
    assert grown.is_empty.any()
    assert grown.sum_over_leaves(grown.validation_weight) == pytest.approx(grown.validation_weight)
    expected = reference.mistakes(copy_of(tree(gaps="best_side").fit(X, y)), rows(X_val, y_val))
    assert grown.sum_over_leaves(grown.validation_mistakes)[0] == expected


def test_new_values_change_probabilities_and_labels_and_are_saved(tmp_path):
    @treehood.pruner()
    def smoothed(tree, *, m=4):
        return Edits(
            values=(tree.counts + m * tree.value[tree.parent]) / (tree.weight + m)[:, None]
        )

    model = tree(pruning=smoothed).fit(*EIGHT)
    model.save(tmp_path / "model.json")
    for one in model, treehood.load(tmp_path / "model.json"):
        assert one.predict_proba([[8]]).tolist() == [[2 / 5, 3 / 5]]
        assert one.predict([[8]]).tolist() == ["b"]
        assert one.tree_.node(4).mistakes == 1


def test_new_values_follow_their_nodes_when_others_collapse():
    edits = Edits(collapse=[1], values=np.arange(7.0))
    model = tree("regression", pruning=returning(edits)).fit([[1], [2], [3], [4]], [10, 12, 30, 34])
    assert model.predict([[1], [2], [3], [4]]).tolist() == [1, 1, 5, 6]


def test_a_child_in_its_parents_place_is_counted_afresh():
    model = tree(pruning=returning(Edits(raised={0: 2}))).fit(*EIGHT)
    assert str(model).splitlines() == [
        "all rows  [a: 5, b: 3]",
        "|-- x0 <= 7.5 -> a  [a: 4, b: 3]",
        "`-- x0 > 7.5 -> a  [a: 1]",
    ]
    assert tree(pruning=returning(Edits(raised={2: 3}))).fit(*EIGHT).n_leaves_ == 2


def test_a_raised_split_is_scored_on_its_new_rows():
    model = tree(criterion="gini", pruning=returning(Edits(raised={0: 2}))).fit(*EIGHT)
    assert model.tree_.node(0).score == pytest.approx(30 / 64 - 7 / 8 * 24 / 49)


@pytest.mark.parametrize("criterion", ["gain_ratio", "variance", "absolute_error"])
def test_splits_that_keep_their_rows_keep_their_scores(criterion):
    task = treehood.component("criterion", criterion).task
    X, y = noisy(np.random.default_rng(0), 60, task)
    grown = tree(task, criterion=criterion).fit(X, y).tree_
    last = len(grown) - 1  # a leaf, so raising it only collapses its parent
    pruner = returning(Edits(raised={grown.parent[last]: last}))
    edited = tree(task, criterion=criterion, pruning=pruner).fit(X, y).tree_
    assert edited.score == pytest.approx(grown.collapsed([grown.parent[last]]).score)


def test_rows_that_a_raised_split_never_saw_stop_there():
    X, y = {"n": [0, 0, 0, 1, 1, 1], "c": list("rrqpqq")}, list("aaaabb")
    assert [n.column for n in tree(criterion="error").fit(X, y).tree_.walk() if n.column] == [
        "n",
        "c",
    ]
    model = tree(criterion="error", pruning=[returning(Edits(raised={0: 2}))])
    grown = shown(model, X, y)
    assert model.apply(X).tolist() == [0, 0, 2, 1, 2, 2]
    assert grown.counts[grown.is_empty].tolist() == [[2, 0]]
    assert grown.score[0] == pytest.approx(1 / 6)
    assert grown.sum_over_leaves(grown.counts)[0].tolist() == [4, 2]


def test_folds_are_stratified_and_regrown_with_the_earlier_pruners():
    X, y = np.arange(40)[:, None], (np.arange(40) >= 9) & (np.arange(40) != 30)
    folds = []

    @treehood.pruner()
    def regrowing(tree):
        folds.extend(tree.folds(5))
        return []

    assert tree(pruning=["max_leaves(2)", regrowing]).fit(X, y).tree_.node(0).rows == 40
    assert [fold.counts[0].tolist() for fold in folds] == [[8, 24]] * 5
    assert [fold.validation_weight[0] for fold in folds] == [8] * 5
    assert [(fold.is_leaf & ~fold.is_empty).sum() for fold in folds] == [2] * 5


def test_pruners_run_in_turn_and_leave_notes():
    @treehood.pruner()
    def counting(tree):
        return Edits(notes={"leaves": tree.is_leaf.sum(), "rows": tree.rows})

    model = tree(pruning=["max_leaves(2)", counting]).fit(*EIGHT)
    assert model.pruning_ == {"counting": {"leaves": 2, "rows": [8, 4, 4]}}


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "returned None"),
        (np.zeros(4, bool), "each of the 5 nodes"),
        (np.zeros(5), "float64 values"),
        ([5], "each of the 5 nodes"),
        ([-1], "each of the 5 nodes"),
        (Edits(values=np.ones(5)), r"shape \(5,\); expected \(5, 2\)"),
        (Edits(values=np.ones((5, 2))), "probabilities that sum to 1"),
        (Edits(values=np.full((5, 2), np.nan)), "probabilities that sum to 1"),
        (Edits(raised={1: 3}), "node 3 to node 1, which is not above it"),
        (Edits(raised={0: 9}), "not above it"),
        (Edits(notes={"alpha": np.inf}), "notes that are not finite"),
    ],
)
def test_a_wrong_answer_names_the_pruner(result, message):
    with pytest.raises(treehood.PluginError, match=f"'fixed'.*{message}"):
        tree(pruning=returning(result)).fit(*EIGHT)


def test_a_mask_of_zeros_and_ones_is_not_taken_for_node_numbers():
    with pytest.raises(treehood.PluginError, match=r"'fixed'.*True or False"):
        tree(pruning=returning(np.array([0, 0, 1, 0, 0]))).fit(*EIGHT)


def test_an_exception_names_the_pruner():
    with pytest.raises(treehood.PluginError, match=r"'broken'.*ZeroDivisionError"):
        tree(pruning=treehood.pruner(name="broken")(lambda tree: 1 / 0)).fit(*EIGHT)


def test_validation_statistics_must_be_asked_for():
    with pytest.raises(treehood.SettingError, match="needs_validation=True"):
        tree(pruning=treehood.pruner()(no_help.function)).fit(*EIGHT)


@pytest.mark.parametrize(
    "settings",
    [
        {"criterion": "c45_gain_ratio", "categorical_split": "multiway"},
        {"gaps": "fractional", "label_ties": ["prior", "first"], "class_weight": "balanced"},
        {"gaps": "surrogates", "stopping": "min_gain(0.01)", "leaf": "laplace"},
    ],
    ids=str,
)
def test_folds_that_grow_side_by_side_are_the_trees_of_their_rows(either_way, settings):
    X, y, _ = mixed(0)
    X = treehood.as_table(X | {"many": [f"v{row % 50}" for row in range(len(y))]})
    together = list(shown(tree(**settings), X, y).folds(4))
    for fold in together:
        alone = grow(fold._sample, fold._rules, Threads())
        assert str(fold._tree) == str(alone)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("cp", [0.002, 0.02])
def test_sparing_what_will_be_pruned_changes_no_tree(task, cp):
    X, labels, targets = mixed(0, 400)
    y = labels if task == "classification" else targets
    spared = treehood.learner("rpart", task, cp=cp, min_split=6).fit(X, y)
    with treehood.listen(treehood.PruningStep, lambda step: None):
        whole = treehood.learner("rpart", task, cp=cp, min_split=6).fit(X, y)
    assert spared.n_leaves_ > 2
    assert str(spared) == str(whole)
    nodes = zip(spared.tree_.walk(), whole.tree_.walk(), strict=True)
    assert all(one.stand_ins == other.stand_ins for one, other in nodes)
    assert spared.predict(queries(0)).tolist() == whole.predict(queries(0)).tolist()
