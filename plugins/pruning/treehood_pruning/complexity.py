"""CART's pruning: every leaf has a price."""

import heapq
from typing import Any, Literal

import numpy as np

import treehood
from treehood import Array, Edits, GrownTree
from treehood_pruning.subtrees import (
    ROUNDING,
    added_leaves,
    ranks,
    require_node_values,
    savings,
    surprise,
)

_STEPS_KEPT = 1000
"""A longer path is thinned in the notes, or it would dwarf the pruned model."""
_STEPS_RANKED = 40
"""AUC is no sum over the leaves, so each step takes a sort. It is measured at about so many."""


@treehood.pruner()
def cost_complexity(
    tree: GrownTree,
    *,
    alpha: float | None = None,
    cost: Literal["impurity", "error", "log_loss"] = "impurity",
    folds: int = 10,
    one_se: bool = False,
    metric: Literal["error", "log_loss", "auc"] | None = None,
) -> Edits:
    """The smallest subtree of least cost + alpha * leaves; by default alpha is cross-validated.

    The cost is the leaves' mean "impurity", as in scikit-learn, their training "error", as in
    rpart, or the "log_loss" of their probabilities. Cross-validation takes the smallest tree of
    best `metric` over `folds` folds or, with `one_se`, the smallest within one standard error of
    that. The metric is "error", "log_loss" (the default under that cost) or "auc". The notes hold
    `alpha` and the `path`, whose `validation_error` is in that metric; for AUC, it is 1 - AUC.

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
    metric = metric or ("log_loss" if cost == "log_loss" else "error")
    price = _prices(tree, cost)
    known = ("error", "log_loss", "auc") if tree.task == "classification" else ("error",)
    if metric not in known:
        raise treehood.SettingError(
            f"cost_complexity was given metric={metric!r}; write 'error' or, for labels, "
            "'log_loss' or 'auc'."
        )
    if metric != "error":
        require_node_values(tree, metric)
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
        chosen = 0
        alpha = 0.0
    else:
        error, spread = _cross_validated(tree, alphas, cost, folds, metric)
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
    saved = savings(tree, cost).tolist()
    added = added_leaves(tree).tolist()
    parent = tree.parent.tolist()
    price = np.zeros(len(tree))
    # A split stands or falls with the groups of splits below it that save more for each leaf than
    # it does. The other groups wait in a heap, the most saving first, for a split higher up.
    waiting: dict[int, list[tuple[float, float, int]]] = {}
    for node in (~tree.is_leaf).nonzero()[0][::-1].tolist():
        groups = waiting.pop(node, [])
        saving = saved[node]
        leaves = added[node]
        while groups and (not leaves or -groups[0][0] > saving / leaves):
            _, more_saving, more_leaves = heapq.heappop(groups)
            saving = saving + more_saving
            leaves = leaves + more_leaves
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


def _cross_validated(
    tree: GrownTree, alphas: Array, cost: str, folds: int, metric: str
) -> tuple[Array, Array]:
    """The held-out error of each step of the path, and its standard error."""
    # A step is the best tree from its alpha to the next, and is tried at their geometric mean.
    tried = np.r_[np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]) * (1 + ROUNDING), np.inf]
    changes = np.zeros((2, len(alphas) + 1))
    aucs = []
    for fold in tree.folds(folds):
        start = tried.searchsorted(_prices(fold, cost))
        end = _of_parent(fold, start, len(alphas))
        ever = start < end  # a node is a leaf from its own step until its parent's
        if metric == "auc":
            aucs.append(_rank_steps(fold, start, end, len(alphas)))
            continue
        for change, losses in zip(changes, _held_out_losses(fold, metric), strict=True):
            np.add.at(change, start[ever], losses[ever])
            np.subtract.at(change, end[ever], losses[ever])
    if metric == "auc":
        return _pool_aucs(np.array(aucs))
    error, square = np.maximum(changes.cumsum(axis=1)[:, :-1], 0) / tree.weight[0]
    return error, np.sqrt(np.maximum(square - error**2, 0) / tree.rows[0])


def _held_out_losses(fold: GrownTree, metric: str) -> tuple[Array, Array]:
    """For each node as a leaf, the sum of its held-out rows' losses, and of their squares."""
    if metric == "error":
        return fold.validation_mistakes, fold.validation_squares
    counts = _held_out_counts(fold)
    each = surprise(fold.value)
    return (counts * each).sum(axis=1), (counts * each**2).sum(axis=1)


def _held_out_counts(fold: GrownTree) -> Array:
    """`[node, class]`: the weight of the held-out rows that reach each node."""
    held = fold.validation
    counts = np.zeros(fold.counts.shape)
    row, node, share = held.spread(np.arange(len(held.y)), 0)
    leaf = np.arange(len(fold))  # a row that stops at a split is at its empty branch
    leaf[fold.parent[fold.is_empty]] = fold.is_empty.nonzero()[0]
    np.add.at(counts, (leaf[node], held.y[row]), held.row_weights[row] * share)
    return fold.sum_over_leaves(counts)


def _rank_steps(fold: GrownTree, start: Array, end: Array, n_steps: int) -> Array:
    """`[step, class]`: held-out AUC. A step that is not measured gets the next smaller tree's."""
    steps = np.unique(n_steps - np.geomspace(1, n_steps, _STEPS_RANKED).round().astype(np.int64))
    counts = _held_out_counts(fold)
    aucs = []
    node, y = counts.nonzero()
    for step in steps:
        at = (start[node] <= step) & (step < end[node])
        aucs.append(treehood.auc_by_class(y[at], fold.value[node[at]], counts[node[at], y[at]]))
    return np.array(aucs)[steps.searchsorted(np.arange(n_steps))]


def _pool_aucs(aucs: Array) -> tuple[Array, Array]:
    """From `[fold, step, class]`: 1 - AUC, in which each class counts once, and its spread."""
    is_defined = ~np.isnan(aucs[:, :1])
    if not is_defined.any():
        raise treehood.DataError(
            "No fold holds out two classes, so there is no AUC to prune by. The table needs more "
            "rows, or use the metric 'log_loss'."
        )
    n_folds = is_defined.sum(axis=0)
    weights = is_defined / np.maximum(n_folds, 1) / np.count_nonzero(n_folds)
    parts = (np.nan_to_num(1 - aucs) * weights).sum(axis=2)
    shares = weights.sum(axis=2)
    error = parts.sum(axis=0)
    return error, np.linalg.norm(parts - shares * error, axis=0)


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
