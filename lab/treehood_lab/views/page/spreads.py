"""How widely a regression's training targets are spread in each node."""

import math
from typing import Any

import numpy as np

import treehood
from treehood import Array, Tree
from treehood_lab.inputs import learners
from treehood_lab.inputs.losses import find_loss_plugin
from treehood_lab.views.page.cutting import RoutedRows


def measure_spreads(tree: Tree, rows: RoutedRows) -> tuple[Array, Array]:
    """The mean and standard deviation of the targets that pass through each node."""
    truth = rows.part.truth[rows.row]
    centre = float(np.median(rows.part.truth))
    unit = float(np.abs(truth - centre).max()) or 1.0  # so that no square overflows
    y = (truth - centre) / unit
    weights = rows.part.weights[rows.row] * rows.share
    sums = np.transpose([np.bincount(rows.node, weights * y**n, len(tree)) for n in range(3)])
    for node in range(len(tree) - 1, 0, -1):
        sums[tree.parent[node]] += sums[node]
    mean, square = sums.T[1:] / np.where(sums[:, 0] > 0, sums[:, 0], math.nan)
    variance = square - mean**2
    return centre + unit * mean, unit * np.sqrt(np.where(variance < 1e-14 * square, 0, variance))


def recall_spreads(model: Any, tree: Tree) -> Array | None:
    """The standard deviations, if the tree's answers are means and its mistakes squared errors."""
    settings = learners.settings_of(model)
    if tree.classes is not None or settings.get("leaf") or "criterion" not in settings:
        return None
    if not _is_installed(settings["criterion"]) or find_loss_plugin(model):
        return None
    totals = tree.weight * tree.value
    of_children = np.bincount(tree.parent[1:], totals[1:], len(tree))
    if not np.allclose(of_children[~tree.is_leaf], totals[~tree.is_leaf]):
        return None  # means would add up
    spreads: Array = np.sqrt(tree.mistakes / tree.weight)
    return spreads


def _is_installed(criterion: Any) -> bool:
    """A saved tree opens without its criterion, and then nothing says what its mistakes are."""
    try:
        return not isinstance(criterion, str) or bool(treehood.component("criterion", criterion))
    except treehood.TreehoodError:
        return False
