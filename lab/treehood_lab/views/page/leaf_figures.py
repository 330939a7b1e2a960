"""The table of leaves: each one's rule, and what the training and held-out rows there show."""

import math
from typing import Any

import numpy as np

from treehood import Array, Tree
from treehood.text import printable
from treehood.trees.clauses import describe_paths
from treehood_lab.studies.intervals import UPPER_QUANTILE, effective_size
from treehood_lab.views.page.cutting import RoutedRows

MOST_LEAVES = 500
_FEWEST_FOR_A_MEAN = 5


def leaf_figures(
    tree: Tree, training: RoutedRows | None, others: list[RoutedRows], spreads: Array | None
) -> dict[str, Any]:
    """The heaviest leaves, and the splits at which some row stays.

    `training` has the rows that grew the tree. Without them, its own counts stand for them.
    """
    sets = others if training is None else [training, *others]
    stayed = np.zeros(len(tree))
    for routed in sets:
        stayed += np.bincount(routed.node, routed.share, len(tree))
    ends = (tree.is_leaf | (stayed > 0)).nonzero()[0]
    size = np.where(tree.is_leaf, tree.rows, stayed)[ends]
    largest = ends[np.argsort(-size, kind="stable")[:MOST_LEAVES]].tolist()
    rules = describe_paths(tree, largest)
    listed = []
    for node in largest:
        first = _recall(tree, node, spreads) if training is None else _measure(training, node)
        found = [first, *(_measure(routed, node) for routed in others)]
        listed.append({"node": node, "rule": printable(rules[node]), "sets": found})
    return {
        "more": len(ends) - len(listed),
        "sets": ["training", *(routed.part.name for routed in others)],
        "fromCounts": training is None,
        "listed": listed,
    }


def _measure(routed: RoutedRows, node: int) -> dict[str, Any]:
    """The rows that end at the node. A divided row counts by its share."""
    here = (routed.node == node).nonzero()[0]
    if not len(here):
        return {"rows": 0}
    truth = routed.part.truth[routed.row[here]]
    share = routed.share[here]
    weights = routed.part.weights[routed.row[here]] * share
    found = {"rows": float(share.sum()), "n": min(effective_size(weights), float(share.sum()))}
    if routed.part.labels is not None:
        return found | {"shares": _list_shares(np.bincount(truth, weights))}
    mean = float(np.average(truth, weights=weights))
    spread = math.sqrt(np.average((truth - mean) ** 2, weights=weights))
    return found | {"mean": mean, "interval": _around(mean, spread, found["n"])}


def _recall(tree: Tree, index: int, spreads: Array | None) -> dict[str, Any]:
    """As `_measure`, from what the tree remembers of its training rows."""
    node = tree.node(index)
    if not node.is_leaf:
        return {"rows": round(node.rows - sum(child.rows for child in node.children))}
    found: dict[str, Any] = {"rows": node.rows, "n": node.rows}
    if tree.classes is not None:
        return found | {"shares": _list_shares(tree.counts[index])}
    if spreads is None:  # its answer may not be a mean
        return found
    mean = node.prediction
    return found | {"mean": mean, "interval": _around(mean, spreads[index], node.rows)}


def _list_shares(totals: Array) -> dict[int, float]:
    return {int(label): float(totals[label] / totals.sum()) for label in totals.nonzero()[0]}


def _around(mean: float, spread: float, n: float) -> list[float] | None:
    """Student's 95% interval for the mean of n rows with that standard deviation.

    >>> [round(end, 3) for end in _around(0, 3, 10)]
    [-2.262, 2.262]
    """
    if n < _FEWEST_FOR_A_MEAN - 1e-9 or not math.isfinite(spread):
        return None
    from scipy.special import stdtrit

    half = stdtrit(n - 1, UPPER_QUANTILE) * spread / math.sqrt(n - 1)
    return [float(mean - half), float(mean + half)]
