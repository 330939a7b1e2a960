"""A tree cut back step by step, and what it then answers for the page's rows."""

import heapq
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from treehood import Array, Tree
from treehood_lab.views import models
from treehood_lab.views.page.scoring import MOST_DOTS, ScoredRows
from treehood_lab.views.plane import some

MOST_STOPS = 48
_EVERY_STOP_UP_TO = 20


@attrs.frozen(eq=False)
class RoutedRows:
    """Rows in the whole tree, in pieces: each piece's row, the node where it ends, its share."""

    part: ScoredRows
    matrix: Array
    row: Array
    node: Array
    share: Array

    @classmethod
    def of(cls, model: Any, tree: Tree, part: ScoredRows) -> "RoutedRows":
        matrix = models.encode(model, part.rows.X)
        return cls(part, matrix, *tree.spread(matrix))


def split_order(tree: Tree) -> list[int]:
    """The splits as if added one at a time, each the one that gains most. Cutting undoes that."""
    gains = tree.gain.tolist()
    order = []
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting:
        node = heapq.heappop(waiting)[1]
        order.append(node)
        first = int(tree.first_child[node])
        for child in range(first, first + tree.n_children[node]):
            if not tree.is_leaf[child]:
                heapq.heappush(waiting, (-gains[child], child))
    return order


def list_stops(n_splits: int) -> Array:
    """How many splits are left at each stop of the slider. Past the first few, they multiply."""
    if n_splits <= MOST_STOPS:
        return np.arange(n_splits + 1)
    larger = np.geomspace(_EVERY_STOP_UP_TO, n_splits, MOST_STOPS - _EVERY_STOP_UP_TO)
    return np.union1d(np.arange(_EVERY_STOP_UP_TO), larger.round()).astype(int)


def score_stops(tree: Tree, order: list[int], stops: Array, rows: RoutedRows) -> dict[str, Any]:
    """The rows' `errors` at each stop, and what the page needs to pair truth with answer there.

    A whole row gets a node's stored answer, so the page follows its end up the tree: `ends`. Rows
    that are divided, or whose leaf works on them, have their `pairs` listed for each stop.
    """
    part = rows.part
    n_pieces = np.bincount(rows.row)
    end = rows.node[n_pieces.cumsum() - 1]
    leaves_read_rows = tree.fill is not None or tree.row_leaf is not None
    is_worked_out = (n_pieces > 1) | leaves_read_rows
    stored = tree.value if tree.classes is None else tree.label
    stored = stored if tree.fill is None else np.zeros(len(tree))
    shown = np.arange(len(end))
    shown = shown if tree.classes is not None else some(shown, MOST_DOTS)
    followed = shown[~is_worked_out[shown]]
    listed = shown[is_worked_out[shown]]
    listed_part = part.take(listed)
    matrix = rows.matrix[is_worked_out]
    errors = []
    pairs = []
    for stop, answerer in zip(stops, _find_answerers(tree, order, stops), strict=True):
        answers = stored[answerer[end]]
        if len(matrix):
            cut = tree.collapsed(np.array(order[stop:], int))
            answers[is_worked_out] = (cut.answer if tree.classes is None else cut.classify)(matrix)
        errors.append(part.score(answers))
        pairs.append(listed_part.pairs(answers[listed]))
    return {"errors": errors, "ends": part.take(followed).pairs(end[followed]), "pairs": pairs}


def _find_answerers(tree: Tree, order: list[int], stops: Array) -> Iterator[Array]:
    """At each stop, the node that answers for each node: itself, or the leaf left above it."""
    for stop in stops:
        is_split = np.zeros(len(tree), bool)
        is_split[order[:stop]] = True
        answerer = np.where(is_split[tree.parent], np.arange(len(tree)), tree.parent)
        answerer[0] = 0
        while (answerer[answerer] != answerer).any():
            answerer = answerer[answerer]
        yield answerer
