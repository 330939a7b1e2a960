"""CART's pruning: every leaf has a price."""

import heapq
from typing import Any, Literal

import numpy as np

import treehood
from treehood import Array, Edits, GrownTree
from treehood_pruning.subtrees import ROUNDING, added_leaves, ranks, savings

_STEPS_KEPT = 1000
"""A longer path is thinned in the notes, or it would dwarf the pruned model."""


@treehood.pruner()
def cost_complexity(
    tree: GrownTree,
    *,
    alpha: float | None = None,
    cost: Literal["impurity", "error"] = "impurity",
    folds: int = 10,
    one_se: bool = False,
) -> Edits:
    """The smallest subtree of least cost + alpha * leaves; by default alpha is cross-validated.

    The cost is the leaves' mean "impurity", as in scikit-learn, or their training "error", as in
    rpart. Cross-validation takes the smallest tree of least error over `folds` folds or, with
    `one_se`, the smallest within one standard error of that. The notes hold `alpha` and the `path`.

    >>> X, y = [[x] for x in range(1, 9)], list("aaaabbba")
    >>> model = treehood.TreeClassifier("gini", pruning="cost_complexity(0.2)").fit(X, y)
    >>> path = model.pruning_["cost_complexity"]["path"]
    >>> model.n_leaves_, path["alpha"], path["leaves"]
    (2, [0.0, 0.1875, 0.28125], [3, 2, 1])
    """
    if alpha is not None and not (type(alpha) in (int, float) and 0 <= alpha < np.inf):
        raise treehood.SettingError(
            f"cost_complexity was given alpha={alpha!r}; give a number from 0, or leave it out to "
            "choose it by cross-validation."
        )
    price = _prices(tree, cost)
    alphas = np.unique(price)
    step = alphas.searchsorted(price)

    def of_splits_left(values: Array) -> Array:
        return np.r_[np.bincount(step, values)[:0:-1].cumsum()[::-1], 0]

    error = tree.mistakes[0] / tree.weight[0] - of_splits_left(savings(tree, "error"))
    path = {
        "alpha": alphas,
        "leaves": 1 + of_splits_left(added_leaves(tree)).astype(np.int64),
        "training_error": np.maximum(error, 0),
    }
    if alpha is not None:
        chosen = int(alphas.searchsorted(alpha * (1 + ROUNDING), "right")) - 1
    elif len(alphas) == 1:
        chosen, alpha = 0, 0.0
    else:
        error, spread = _cross_validated(tree, alphas, cost, folds)
        path |= {"validation_error": error, "standard_error": spread}
        best = _last_within(error, error.min())
        chosen = _last_within(error, error[best] + spread[best]) if one_se else best
        alpha = float(alphas[chosen])

    is_link = ~tree.is_leaf & (step <= chosen) & (step < _of_parent(tree, step, len(alphas)))
    links = is_link.nonzero()[0]
    return Edits(
        collapse=links[step[links].argsort(kind="stable")],
        notes={"alpha": alpha, "path": _thinned(path, chosen)},
    )


def _prices(tree: GrownTree, cost: str) -> Array:
    """For each node, the least alpha at which it is no longer a split."""
    saved, added = savings(tree, cost).tolist(), added_leaves(tree).tolist()
    parent, price = tree.parent.tolist(), np.zeros(len(tree))
    # A split stands or falls with the groups of splits below it that save more for each leaf than
    # it does. The other groups wait in a heap, the most saving first, for a split higher up.
    waiting: dict[int, list[tuple[float, float, int]]] = {}
    for node in (~tree.is_leaf).nonzero()[0][::-1].tolist():
        groups, saving, leaves = waiting.pop(node, []), saved[node], added[node]
        while groups and (not leaves or -groups[0][0] > saving / leaves):
            _, more_saving, more_leaves = heapq.heappop(groups)
            saving, leaves = saving + more_saving, leaves + more_leaves
        if leaves:
            price[node] = max(saving / leaves, 0)
            heapq.heappush(groups, (-saving / leaves, saving, leaves))
        few, many = sorted((groups, waiting.get(parent[node], [])), key=len)
        for group in few:
            heapq.heappush(many, group)
        waiting[parent[node]] = many
    for level in tree.levels[1:]:
        price[level] = np.minimum(price[level], price[tree.parent[level]])
    rank = ranks(price, ROUNDING * price)
    lowest = np.full(rank.max() + 1, np.inf)
    np.minimum.at(lowest, rank, price)
    return lowest[rank]


def _cross_validated(tree: GrownTree, alphas: Array, cost: str, folds: int) -> tuple[Array, Array]:
    """The held-out error of each step of the path, and its standard error."""
    # A step is the best tree from its alpha to the next, and is tried at their geometric mean.
    tried = np.r_[np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]) * (1 + ROUNDING), np.inf]
    changes = np.zeros((2, len(alphas) + 1))
    for fold in tree.folds(folds):
        start = tried.searchsorted(_prices(fold, cost))
        end = _of_parent(fold, start, len(alphas))
        ever = start < end  # a node is a leaf from its own step until its parent's
        for change, losses in zip(
            changes, (fold.validation_mistakes, fold.validation_squares), strict=True
        ):
            np.add.at(change, start[ever], losses[ever])
            np.subtract.at(change, end[ever], losses[ever])
    error, square = np.maximum(changes.cumsum(axis=1)[:, :-1], 0) / tree.weight[0]
    return error, np.sqrt(np.maximum(square - error**2, 0) / tree.rows[0])


def _of_parent(tree: GrownTree, values: Array, at_root: int) -> Array:
    return np.r_[at_root, values[tree.parent[1:]]]


def _last_within(errors: Array, limit: float) -> int:
    return int((errors <= limit * (1 + ROUNDING) + 1e-14 * errors.max()).nonzero()[0][-1])


def _thinned(path: dict[str, Array], chosen: int) -> dict[str, Any]:
    """The chosen step and the smallest trees, then ever fewer of the larger ones."""
    n = len(path["alpha"])
    if n <= _STEPS_KEPT:
        return path
    kept = np.union1d(n - np.geomspace(1, n, _STEPS_KEPT).round().astype(np.int64), [chosen])
    return {name: values[kept] for name, values in path.items()}
