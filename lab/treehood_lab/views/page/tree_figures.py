"""A tree for the page: its nodes, the splits that lost, its leaves, and its errors as it is cut."""

import math
from typing import Any

import numpy as np

import treehood
from treehood import Array, Condition, Tree, TreeNode, registry
from treehood.text import amount, grouped, plural, printable
from treehood.trees.detours import columns_in, find_detour, used_columns
from treehood.trees.formula_text import read_formula
from treehood.trees.trimming import trim_categories
from treehood_lab.inputs import learners
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.setup import Setup
from treehood_lab.views.page.cutting import RoutedRows, list_stops, score_stops, split_order
from treehood_lab.views.page.fields import NOTATION, describe_column
from treehood_lab.views.page.leaf_figures import leaf_figures
from treehood_lab.views.page.rivals import Rivals
from treehood_lab.views.page.scoring import ScoredRows
from treehood_lab.views.page.spreads import measure_spreads, recall_spreads

MOST_NODES = 100_000


def tree_figures(model: Any, setup: Setup | None, parts: list[ScoredRows]) -> dict[str, Any]:
    """The figures `stages`, `tree` and `leaves`. `setup` can fit the model again."""
    tree = facts_of(model).trees[0]
    if len(tree) > MOST_NODES:
        raise treehood.SettingError(
            f"The tree has {len(tree):,} nodes, and a page holds {MOST_NODES:,}. Make it smaller, "
            "as with --max-depth 12 or --min-samples-leaf 20."
        )
    sets = [RoutedRows.of(model, tree, part) for part in parts]
    # Like a model file, the page lists no names or addresses that the tree never asks about.
    [trimmed] = trim_categories([tree])
    columns = used_columns(trimmed)
    places = {column.name: place for place, column in enumerate(columns)}
    rivals = Rivals(model, setup, parts[0].rows)
    is_strict = _are_most_cuts_strict(trimmed)
    described = [
        _describe_node(node, places, is_strict)
        | _describe_answer(node, places)
        | rivals.describe(node)
        for node in sorted(trimmed.walk(), key=lambda node: node.index)
    ]
    order = split_order(tree)
    for rank, split in enumerate(order):
        described[split]["rank"] = rank

    # Unless the tree grew on just the page's training rows, its own counts speak for it.
    n_training = len(parts[0].rows) if parts[0].name == "training" else None
    has_own_rows = n_training is not None and _fall_as_counted(tree, sets[0])
    stored_spreads = recall_spreads(model, tree)
    means = tree.value
    spreads = stored_spreads
    if tree.classes is None and has_own_rows:
        means, spreads = measure_spreads(tree, sets[0])
    if spreads is not None:
        for index in np.isfinite(spreads).nonzero()[0]:
            described[index] |= {"mean": float(means[index]), "spread": float(spreads[index])}

    stops = list_stops(len(order))
    leaves = np.r_[1, 1 + (tree.n_children[order] - 1).cumsum()]
    scores = [score_stops(tree, order, stops, rows) for rows in sets]
    others = [rows for rows in sets if rows.part.name != "training"]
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
            "costs": None if tree.costs is None else tree.costs.tolist(),
            "rowLeaf": None if tree.row_leaf is None else printable(tree.row_leaf.leaf.name),
            "columns": [describe_column(column) for column in columns],
            "notation": NOTATION,
            "countsNote": "" if has_own_rows else _explain_counts(model, tree, n_training),
        },
        "leaves": leaf_figures(tree, sets[0] if has_own_rows else None, others, stored_spreads),
    }


def _fall_as_counted(tree: Tree, rows: RoutedRows) -> bool:
    """Whether each leaf gets as many of the rows as the tree says that it has."""
    reached = np.bincount(rows.node, rows.share, len(tree))
    is_whole = math.isclose(reached.sum(), tree.rows[0])
    return is_whole and np.allclose(reached[tree.is_leaf], tree.rows[tree.is_leaf])


def _explain_counts(model: Any, tree: Tree, n_training: int | None) -> str:
    """Which rows the tree's counts are of, if those may not be all the training rows."""
    n_grown = round(float(tree.rows[0]))
    counts = f"The tree's counts are of the {plural(n_grown, 'row')} that grew it"
    keeps_rows = _keeps_rows_back(model)
    if n_training is None:
        return f"{counts}, without those kept to stop or prune it." if keeps_rows else ""
    if keeps_rows and n_grown < n_training:
        return (
            f"{counts}. The other {plural(n_training - n_grown, 'training row')} were kept to "
            "stop or prune it, and count only in the training error, its matrix and its curves."
        )
    return f"{counts}. The {n_training:,} training rows here fall into its leaves otherwise."


def _keeps_rows_back(model: Any) -> bool:
    """Whether a stopping rule or a pruner needs rows that the tree did not grow on."""
    settings = learners.settings_of(model)
    try:
        rules = registry.resolve_all(treehood.StoppingRule, settings.get("stopping"), "stopping")
        pruners = registry.resolve_all(treehood.Pruner, settings.get("pruning"), "pruning")
    except treehood.TreehoodError:  # a saved tree opens without its plugins
        return False
    return any(plugin.declared("needs_validation") for plugin in (*rules, *pruners))


def _are_most_cuts_strict(tree: Tree) -> bool:
    """A drawing writes all its cuts with < or all with ≤: whichever most of them need."""
    tests = [node.condition for node in tree.walk()]
    cuts = [test for test in tests if test and test.operator == "<="]
    return 2 * sum(test.is_strict for test in cuts) > len(cuts)


def _describe_node(node: TreeNode, places: dict[str, int], is_strict: bool) -> dict[str, Any]:
    """Its size, the test that leads to it, and where it sends the rows that it cannot place."""
    found: dict[str, Any] = {
        "parent": int(node.tree.parent[node.index]),
        "rows": node.rows,
        "weight": node.weight,
    }
    if node.condition is not None:
        found["test"] = _describe_test(node.condition, places, is_strict)
    if node.gap_note:
        found["gapNote"] = node.gap_note
    if node.met_gaps:
        found["metGaps"] = True
    detour = find_detour(node)
    if detour is not None:
        found["detour"] = {
            "takesUnseen": node.takes_unseen,
            "shares": list(detour.shares.items()),
            "standIns": [
                [(child, _describe_test(test, places)) for child, test in tests.items()]
                for tests in detour.stand_ins
            ],
        }
    return found


def _describe_test(
    test: Condition, places: dict[str, int], is_strict: bool | None = None
) -> dict[str, Any]:
    subject, brief = map(printable, test.brief(is_strict))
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
        "mentionsGaps": test.mentions_gaps,
    }


def _describe_answer(node: TreeNode, places: dict[str, int]) -> dict[str, Any]:
    """`answer` is a class's number, or what is scored. `values` are averaged for a divided row.

    A classifier's nodes have `values` only where those are not the shares of their `counts`.
    """
    tree = node.tree
    if tree.fill is not None:
        return _describe_formula(node, places)
    values = np.atleast_1d(tree.value_at(np.array([node.index]))[0])
    if tree.classes is not None:
        found: dict[str, Any] = {
            "answer": int(tree.label[node.index]),
            "counts": _list_present(tree.counts[node.index]),
        }
        if tree.estimates is not None:
            found["values"] = _list_present(values)
        return found
    says = [_write_number(values[0])]
    if tree.outputs:
        pairs = zip(tree.outputs, values, strict=True)
        says = [printable(f"{name}: {_write_number(value, 4)}") for name, value in pairs]
    return {"answer": float(values[0]), "values": list(enumerate(values.tolist())), "says": says}


def _describe_formula(node: TreeNode, places: dict[str, int]) -> dict[str, Any]:
    """Each term is a slope, its column's place, and the number that fills a gap."""
    tree = node.tree
    formula = tree.formula_at(node.index)
    terms = [
        (float(formula.slopes[at]), places[tree.schema.names[at]], float(formula.fill[at]))
        for at in formula.slopes.nonzero()[0]
    ]
    limits = [float(end) if math.isfinite(end) else None for end in (formula.low, formula.high)]
    readable = read_formula(tree, node.index)
    return {
        "formula": {"intercept": float(formula.intercept), "terms": terms, "limits": limits},
        "says": [printable(term) for term in readable.write_terms("·", _write_number)],
        "limitsNote": readable.write_limits(),
    }


def _write_number(number: float, digits: int = 6) -> str:
    return grouped(amount(number, digits))


def _list_present(values: Array) -> list[tuple[int, float]]:
    present = values.nonzero()[0]
    return [*zip(present.tolist(), values[present].tolist(), strict=True)]
