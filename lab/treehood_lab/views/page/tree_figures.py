"""A tree for the page: its nodes, the splits that lost, its leaves, and its errors as it is cut."""

import math
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column, Condition, Tree, TreeNode
from treehood.mistakes import weigh_labels
from treehood.text import amount, printable
from treehood.trees.detours import columns_in, find_detour, used_columns
from treehood_lab.inputs import learners
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.losses import find_loss_plugin
from treehood_lab.modelling.setup import Setup
from treehood_lab.views.page.cutting import RoutedRows, list_stops, score_stops, split_order
from treehood_lab.views.page.leaf_figures import leaf_figures
from treehood_lab.views.page.rivals import Rivals
from treehood_lab.views.page.scoring import ScoredRows

MOST_NODES = 100_000


def tree_figures(model: Any, setup: Setup | None, parts: list[ScoredRows]) -> dict[str, Any]:
    tree = facts_of(model).trees[0]
    if len(tree) > MOST_NODES:
        raise treehood.SettingError(
            f"The tree has {len(tree):,} nodes, and a page holds {MOST_NODES:,}. Make it smaller, "
            "as with --max-depth 12 or --min-samples-leaf 20."
        )
    sets, columns = [RoutedRows.of(model, tree, part) for part in parts], used_columns(tree)
    places = {column.name: place for place, column in enumerate(columns)}
    rivals, divides = Rivals(model, setup, parts[0].rows), tree.splits.divides_rows
    described = [
        _describe_node(node, places)
        | _describe_answer(node, places, divides)
        | rivals.describe(node)
        for node in sorted(tree.walk(), key=lambda node: node.index)
    ]
    order = split_order(tree)
    for rank, split in enumerate(order):
        described[split]["rank"] = rank
    stored_spreads = _recall_spreads(model, tree)
    means, spreads = tree.value, stored_spreads
    if tree.classes is None and parts[0].name == "training":
        means, spreads = _measure_spreads(tree, sets[0])
    if spreads is not None:
        for index in np.isfinite(spreads).nonzero()[0]:
            described[index] |= {"mean": float(means[index]), "spread": float(spreads[index])}

    stops = list_stops(len(order))
    leaves = np.r_[1, 1 + (tree.n_children[order] - 1).cumsum()]
    scores = [score_stops(tree, order, stops, rows) for rows in sets]
    return {
        "stages": {
            "x": leaves[stops].tolist(),
            "start": len(stops) - 1,
            "errors": [one["errors"] for one in scores],
            "pairs": [one["pairs"] for one in scores],
        },
        "tree": {
            "nodes": described,
            "weighted": tree.is_weighted,
            "splits": stops.tolist(),
            "ends": [one["ends"] for one in scores],
            "criterion": rivals.criterion,
            "outputs": [printable(name) for name in tree.outputs],
            "savings": _list_savings(tree),
            "columns": [_describe_column(tree, column) for column in columns],
        },
        "leaves": leaf_figures(tree, sets, stored_spreads),
    }


def _list_savings(tree: Tree) -> list[list[float]] | None:
    """`[predicted][actual]`: what a label saves beside the worst answer, if there are costs."""
    if tree.costs is None:
        return None
    return list(weigh_labels(np.eye(len(tree.costs)), tree.costs).T.tolist())


def _describe_column(tree: Tree, column: Column) -> dict[str, Any]:
    return {
        "name": printable(column.name),
        "kind": column.kind,
        "categories": [printable(column.show(code)) for code in range(len(column.categories))],
        "fill": None if tree.fill is None else tree.fill[tree.schema.names.index(column.name)],
    }


def _describe_node(node: TreeNode, places: dict[str, int]) -> dict[str, Any]:
    """Its size, the test that leads to it, and where it sends the rows that it cannot place."""
    found: dict[str, Any] = {"parent": int(node.tree.parent[node.index]), "rows": node.rows}
    found["weight"] = node.weight
    if test := node.condition:
        found["test"] = _describe_test(test, places)
    if note := node.gap_note:
        found["gapNote"] = note
    if detour := find_detour(node):
        found["detour"] = {
            "takesUnseen": node.takes_unseen,
            "shares": list(detour.shares.items()),
            "standIns": [
                [(child, _describe_test(test, places)) for child, test in tests.items()]
                for tests in detour.stand_ins
            ],
        }
    return found


def _describe_test(test: Condition, places: dict[str, int]) -> dict[str, Any]:
    subject, brief = map(printable, test.brief())
    terms = test.terms or [(1.0, column) for column in columns_in(test)]
    return {
        "text": printable(test),
        "subject": subject,
        "brief": brief,
        "terms": [(weight, places[column.name]) for weight, column in terms],
        "operator": test.operator,
        "low": test.low,
        "high": test.high,
        "codes": test.column.codes_of(test.categories) if test.column else [],
        "gaps": test.gaps,
    }


def _describe_answer(node: TreeNode, places: dict[str, int], divides: bool) -> dict[str, Any]:
    """`answer` is a class's number, or what is scored. `values` are averaged for a divided row."""
    tree, index, prediction = node.tree, node.index, node.prediction
    if tree.classes is not None:
        found = {"answer": int(tree.label[index]), "counts": _list_present(tree.counts[index])}
        return found | (
            {"values": _list_present(tree.value_at(np.array([index]))[0])} if divides else {}
        )
    if tree.fill is not None:
        intercept = prediction.pop(None)
        return {
            "formula": [intercept, [(weight, places[name]) for name, weight in prediction.items()]],
            "says": [amount(intercept)]
            + [printable(f"{'-+'[w > 0]} {amount(abs(w))}·{x}") for x, w in prediction.items()],
        }
    if tree.outputs:
        values = list(prediction.values())
        says = [printable(f"{name}: {amount(value, 4)}") for name, value in prediction.items()]
    else:
        values, says = [prediction], [amount(prediction)]
    return {"answer": values[0], "values": list(enumerate(values)), "says": says}


def _list_present(values: Array) -> list[tuple[int, float]]:
    present = values.nonzero()[0]
    return [*zip(present.tolist(), values[present].tolist(), strict=True)]


def _measure_spreads(tree: Tree, rows: RoutedRows) -> tuple[Array, Array]:
    """The mean and standard deviation of the targets that pass through each node."""
    truth, centre = rows.part.truth[rows.row], float(np.median(rows.part.truth))
    unit = float(np.abs(truth - centre).max()) or 1.0  # so that no square overflows
    y, weights = (truth - centre) / unit, rows.part.weights[rows.row] * rows.share
    sums = np.transpose([np.bincount(rows.node, weights * y**n, len(tree)) for n in range(3)])
    for node in range(len(tree) - 1, 0, -1):
        sums[tree.parent[node]] += sums[node]
    mean, square = sums.T[1:] / np.where(sums[:, 0] > 0, sums[:, 0], math.nan)
    variance = square - mean**2
    return centre + unit * mean, unit * np.sqrt(np.where(variance < 1e-14 * square, 0, variance))


def _recall_spreads(model: Any, tree: Tree) -> Array | None:
    """The standard deviations, if the tree's answers are means and its mistakes squared errors."""
    settings = learners.settings_of(model)
    if tree.classes is not None or settings.get("leaf") or "criterion" not in settings:
        return None
    if not _is_installed(settings["criterion"]) or find_loss_plugin(model):
        return None
    totals, inner = tree.weight * tree.value, ~tree.is_leaf
    if not np.allclose(np.bincount(tree.parent[1:], totals[1:], len(tree))[inner], totals[inner]):
        return None  # means would add up
    spreads: Array = np.sqrt(tree.mistakes / tree.weight)
    return spreads


def _is_installed(criterion: Any) -> bool:
    """A saved tree opens without its criterion, and then nothing says what its mistakes are."""
    try:
        return not isinstance(criterion, str) or bool(treehood.component("criterion", criterion))
    except treehood.TreehoodError:
        return False
