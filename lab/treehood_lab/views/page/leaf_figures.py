"""The table of leaves: each one's rule, and what the training and held-out rows there show."""

import math
from typing import Any

import numpy as np

from treehood import Array, Tree
from treehood.text import printable
from treehood.trees.clauses import describe_paths
from treehood_lab.studies.intervals import effective_size
from treehood_lab.views.page.cutting import RoutedRows

MOST_LEAVES = 500
_FEWEST_FOR_A_MEAN = 5


def leaf_figures(tree: Tree, sets: list[RoutedRows], spreads: Array | None) -> dict[str, Any]:
    """The heaviest leaves, and the splits at which some row stays.

    Without training rows, the tree's own counts stand for them.
    """
    ends = np.union1d(tree.is_leaf.nonzero()[0], np.concatenate([one.node for one in sets]))
    stayed = sum(np.bincount(one.node, one.share, len(tree)) for one in sets)
    size = np.where(tree.is_leaf, tree.rows, stayed)[ends]
    listed = ends[np.argsort(-size, kind="stable")[:MOST_LEAVES]].tolist()
    rules = describe_paths(tree, listed)
    has_training = sets[0].part.name == "training"
    return {
        "more": len(ends) - len(listed),
        "sets": ["training"] * (not has_training) + [one.part.name for one in sets],
        "fromCounts": not has_training,
        "listed": [
            {
                "node": node,
                "rule": printable(rules[node]),
                "sets": ([] if has_training else [_recall(tree, node, spreads)])
                + [_measure(one, node) for one in sets],
            }
            for node in listed
        ],
    }


def _measure(routed: RoutedRows, node: int) -> dict[str, Any]:
    """The rows that end at the node. A divided row counts by its share."""
    here = (routed.node == node).nonzero()[0]
    if not len(here):
        return {"rows": 0}
    truth, share = routed.part.truth[routed.row[here]], routed.share[here]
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
        return {"rows": 0}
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
    """Student's 95% interval for a mean. His quantile is the normal's, expanded in 1 / (n - 1).

    >>> [round(end, 2) for end in _around(0, 3, 10)]  # the tables give 2.262
    [-2.26, 2.26]
    """
    if n < _FEWEST_FOR_A_MEAN - 1e-9 or not math.isfinite(spread):
        return None
    free = n - 1
    half = (1.96 + 2.372 / free + 2.823 / free**2 + 2.556 / free**3) * spread / math.sqrt(free)
    return [float(mean - half), float(mean + half)]
