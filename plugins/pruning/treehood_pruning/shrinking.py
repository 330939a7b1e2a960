"""Hierarchical shrinkage (Agarwal and others, 2022): keep every split, but trust it less."""

import numpy as np

import treehood
from treehood import Array, Edits, GrownTree
from treehood_pruning.subtrees import ROUNDING, surprise

STRENGTHS = (0, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
"""Those that cross-validation tries, for rows of weight 1."""


@treehood.pruner(weights_as_rows=True)
def shrinkage(tree: GrownTree, *, strength: float | None = None, folds: int = 5) -> Edits:
    """Pull each answer towards its ancestors'; by default the strength is cross-validated.

    A split of N rows changes the answer by only N / (N + strength) of what its rows say. No node
    is removed. Cross-validation takes the least log loss or, in regression, the least error. The
    notes hold `strength` and the `path`. Weights count as rows.

    Here the step from 1/2 to 0 or 1 is halved:

    >>> model = treehood.TreeClassifier(pruning="shrinkage(4)")
    >>> model.fit([[1], [2], [3], [4]], list("aabb")).predict_proba([[1], [4]]).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    if strength is not None and not (type(strength) in (int, float) and 0 <= strength < np.inf):
        raise treehood.SettingError(
            f"shrinkage was given strength={strength!r}; give a number of rows from 0, or leave it "
            "out to choose it by cross-validation."
        )
    if strength is not None or len(tree) == 1:
        return Edits(values=_shrink(tree, strength or 0), notes={"strength": strength or 0})
    strengths = np.array(STRENGTHS) * float(f"{tree.weight[0] / tree.rows[0]:.3g}")
    losses = sum(_try_out(fold, strengths) for fold in tree.folds(folds)) / tree.weight[0]
    best = float(strengths[(losses <= losses.min() * (1 + ROUNDING)).argmax()])
    notes = {"strength": best, "path": {"strength": strengths, "validation_loss": losses}}
    return Edits(values=_shrink(tree, best), notes=notes)


def _shrink(tree: GrownTree, strength: float) -> Array:
    """Each node's answer is its parent's, plus a part of the step between their own."""
    values = tree.value.copy()
    for level in tree.levels[1:] if strength else ():
        parent = tree.parent[level]
        step = (tree.value[level] - tree.value[parent]).T / (1 + strength / tree.weight[parent])
        values[level] = values[parent] + step.T
    return values.clip(0, 1) if tree.task == "classification" else values


def _try_out(fold: GrownTree, strengths: Array) -> Array:
    """The total loss of the held-out rows at each strength."""
    held = fold.validation
    row, node, share = held.spread(np.arange(len(held.y)), 0)

    def find_losses(values: Array) -> Array:
        if fold.task == "classification":
            return surprise(np.bincount(row, share * values[node, held.y[row]]))
        return np.bincount(row, share * held.losses(row, node, values))

    return np.array([held.row_weights @ find_losses(_shrink(fold, one)) for one in strengths])
