"""The whole ONNX model: read the columns, find each tree's node, and look up its answer."""

import json
from collections.abc import Hashable

import numpy as np

from treehood import Array, SettingError, Tree
from treehood_exporters.ensemble.graph import Graph
from treehood_exporters.ensemble.inputs import read_column, weigh_columns
from treehood_exporters.ensemble.nodes import Stages
from treehood_exporters.voters import TIE, Voters

_DOUBLE = np.dtype(float)


def write_onnx(voters: Voters) -> bytes:
    """The outputs are "prediction" and, for a classifier, "probabilities"."""
    trees = voters.trees
    if any(tree.splits.divides_rows for tree in trees):
        raise SettingError(
            "This model divides a row with a gap among the branches (gaps='fractional', or "
            "surrogates that divide), but in ONNX a row takes one path. Export it as Python, or "
            "fit it with gaps='largest' or gaps='surrogates'."
        )
    schema = trees[0].schema
    learned_from = [column.name for column in schema.columns if column.kind != "identifier"]
    stages = Stages(trees, any_column=learned_from[0])

    # Many nodes give one answer, so let each leaf weigh its place among the different answers.
    reached = np.concatenate([_tabulate(tree) for tree in trees])[stages.trees.leaf_weights]
    answers, places = np.unique(reached, axis=0, return_inverse=True)
    stages.trees.leaf_weights = places.ravel().tolist()

    weighed = []
    if trees[0].fill is not None:
        weighed = np.flatnonzero(answers[:, 1 : 1 + len(schema)].any(axis=0)).tolist()
    graph = Graph(taken=schema.names)
    matrix, names, found = _find_answers(graph, trees[0], stages, weighed)

    notes = {}
    if trees[0].classes is not None:
        _add_labels(graph, voters, answers, found)
        notes["classes"] = json.dumps(trees[0].classes.tolist(), default=str)
    elif trees[0].fill is not None:
        cells = [names.index(schema.names[place]) for place in weighed]
        numbers = _work_out_formulas(graph, answers, found, matrix, cells, weighed)
        graph.add_output("prediction", _average(graph, numbers), _DOUBLE)
    else:
        outputs = trees[0].outputs
        numbers = graph.apply("Gather", answers if outputs else answers[:, 0], found)
        widths = [len(outputs)] if outputs else []
        graph.add_output("prediction", _average(graph, numbers), _DOUBLE, *widths)
        if outputs:
            notes["outputs"] = json.dumps(outputs)
    return graph.serialize(notes)


def _tabulate(tree: Tree) -> Array:
    """A row for each node: its probabilities and label, its numbers, or its formula."""
    if tree.classes is not None:
        return np.column_stack([tree.value, tree.label])
    if tree.fill is None:
        return tree.value.reshape(len(tree), -1)
    formula = tree.formula_at(np.arange(len(tree)))
    return np.column_stack(
        [formula.intercept, formula.slopes, formula.fill, formula.low, formula.high]
    )


def _find_answers(
    graph: Graph, tree: Tree, stages: Stages, weighed: list[int]
) -> tuple[str, list[str], str]:
    """The encoded `[row, column]`, those columns' names, and each answer's place `[row, tree]`."""
    tested = dict.fromkeys(check.feature for check in stages.splits.checks + stages.trees.checks)
    sums = [feature for feature in tested if isinstance(feature, tuple)]
    needed = {*tested, *(column.name for terms in sums for _, column in terms)}
    needed |= {tree.schema.names[place] for place in weighed}
    columns = [column for column in tree.schema.columns if column.name in needed]
    names = [column.name for column in columns]
    matrix = graph.apply("Concat", *(read_column(graph, column) for column in columns), axis=1)

    listed: list[Hashable] = [*names, *sums, *range(len(stages.splits.roots))]
    places = {feature: place for place, feature in enumerate(listed)}
    features = matrix
    if sums:
        totals = weigh_columns(graph, matrix, names, sums)
        features = graph.apply("Concat", features, totals, axis=1)
    if stages.splits.roots:
        children = graph.apply("TreeEnsemble", features, **stages.splits.write_attributes(places))
        features = graph.apply("Concat", features, children, axis=1)
    found = graph.apply("TreeEnsemble", features, **stages.trees.write_attributes(places))
    return matrix, names, graph.cast(found, np.int64)


def _average(graph: Graph, by_tree: str) -> str:
    return graph.apply("ReduceMean", by_tree, [1], keepdims=0)


def _add_labels(graph: Graph, voters: Voters, answers: Array, found: str) -> None:
    classes = voters.trees[0].classes
    assert classes is not None
    labels = answers[:, -1].astype(np.int64)
    probabilities = _average(graph, graph.apply("Gather", answers[:, :-1], found))
    if voters.is_forest:
        winners = _elect(graph, voters, probabilities, labels, found)
    else:
        winners = graph.apply("Squeeze", graph.apply("Gather", labels, found), [1])
    if classes.dtype.kind not in "biuf":
        classes = np.array([str(label) for label in classes.tolist()], object)
    graph.add_output("prediction", graph.apply("Gather", classes, winners), classes.dtype)
    graph.add_output("probabilities", probabilities, _DOUBLE, len(classes))


def _elect(graph: Graph, voters: Voters, probabilities: str, labels: Array, found: str) -> str:
    """A forest's class number: the best, then that with most votes, then the first in turn."""
    merits = probabilities
    costs = voters.trees[0].costs
    if costs is not None:  # the label that saves most beside the worst has the least expected cost
        merits = graph.apply("MatMul", probabilities, costs.max(axis=1, keepdims=True) - costs)
    enough = graph.apply("Mul", graph.apply("ReduceMax", merits, [1]), 1 - TIE)
    is_tied = graph.apply("GreaterOrEqual", merits, enough)

    # Coming early in the order for ties is worth less than one vote.
    n_classes = len(voters.tie_order)
    standing: str | Array = -np.argsort(voters.tie_order) / n_classes
    if voters.ties_by_votes:
        ballots = graph.apply("Gather", np.eye(n_classes)[labels], found)
        votes = graph.apply("ReduceSum", ballots, [1], keepdims=0)
        standing = graph.apply("Add", votes, standing)
    return graph.apply("ArgMax", graph.apply("Where", is_tied, standing, -1.0), axis=1, keepdims=0)


def _work_out_formulas(
    graph: Graph, answers: Array, found: str, matrix: str, cells: list[int], weighed: list[int]
) -> str:
    """`[row, tree]`. The `weighed` columns of the schema are the `cells` of the matrix."""
    n_columns = (answers.shape[1] - 3) // 2

    def look_up(entry: int) -> str:
        return graph.apply("Gather", answers[:, entry], found)

    total = look_up(0)
    for cell, place in zip(cells, weighed, strict=True):
        x = graph.apply("Gather", matrix, [cell], axis=1)
        filled = graph.apply("Where", graph.apply("IsNaN", x), look_up(1 + n_columns + place), x)
        total = graph.apply("Add", total, graph.apply("Mul", look_up(1 + place), filled))
    return graph.apply("Min", graph.apply("Max", total, look_up(-2)), look_up(-1))
