"""Asking a shape with `columns="several"` for a split `a x + b y + ... <= t` at each node."""

from typing import Any

import numpy as np

from treehood.arrays import Floats, Ints, offsets, read_only
from treehood.components.shape import SplitShape
from treehood.errors import PluginError
from treehood.forms import OBLIQUE, STOP, SplitForms
from treehood.trees.make_splits import find_midpoints
from treehood.trees.scoreboard import Scoreboard


def try_planes(
    shape: SplitShape, inputs: dict[str, Any], board: Scoreboard, to_beat: Floats
) -> tuple[Ints, SplitForms, Floats]:
    """The nodes at which the shape's split beats that score, their splits and their scores."""
    rows = board.rows
    scores = board.score
    found = []
    for node in range(rows.n_nodes):
        cutter = _Cutter(shape, board, node)
        plane = shape.run(
            shape.function,
            X=read_only(cutter.X),
            y=read_only(board.tally.y[cutter.items]),
            weights=read_only(board.tally.weights[cutter.items]),
            scores=read_only(scores[node]),
            to_beat=max(float(to_beat[node]), 0.0),
            tolerance=float(board.tolerance[node]),
            cut=cutter.cut,
            **inputs,
        )
        if plane is None:
            continue
        if not (isinstance(plane, tuple) and len(plane) == 2 and np.ndim(plane[1]) == 0):
            raise PluginError(
                f"{shape.title} returned {plane!r}; expected (direction, threshold), or None."
            )
        score, _, _, gap = cutter.try_cuts(plane[0], plane[1])
        if score > max(to_beat[node], 0) + board.tolerance[node]:
            found.append((node, np.asarray(plane[0], np.float64), plane[1], gap, score))

    nodes, directions, thresholds, gaps, won = zip(*found, strict=True) if found else [()] * 5
    terms = np.reshape(directions, (len(found), scores.shape[1]))
    splits = SplitForms.blank(len(found))
    splits.shape[:] = OBLIQUE
    splits.high[:] = thresholds
    splits.gap[:] = gaps
    splits.bounds[:] = offsets(np.count_nonzero(terms, axis=1))
    splits.keys = terms.nonzero()[1].copy()
    splits.values = terms[terms != 0]
    return np.array(nodes, np.int64), splits, np.array(won)


class BestCut:
    """What `cut(direction)` returns: the best score, and the sums on either side of that cut."""

    def __init__(self, score: float, below: float, above: float) -> None:
        self.score = score
        self.below = below
        self.above = above

    @property
    def threshold(self) -> float:
        return float(find_midpoints(np.array([self.below]), np.array([self.above]))[0])


class _Cutter:
    """Cuts one node's rows along any direction."""

    def __init__(self, shape: SplitShape, board: Scoreboard, node: int) -> None:
        self._shape = shape
        self._board = board
        self._node = node
        self.items = np.arange(*board.rows.bounds[node : node + 2])
        self.X = board.rows.sample.X[board.rows.row[self.items]]

    def cut(self, direction: Any) -> BestCut:
        return BestCut(*self.try_cuts(direction)[:3])

    def try_cuts(
        self, direction: Any, only: float | None = None
    ) -> tuple[float, float, float, int]:
        """The best score, the sums on either side of its cut, and the branch for gaps."""
        board = self._board
        best = (-np.inf, 0.0, 0.0, STOP)
        values, group = np.unique(self._project(direction), return_inverse=True)
        has_gaps = bool(np.isnan(values[-1]))  # they are one group, the last
        cuts = np.arange(len(values) - has_gaps - 1)
        if only is not None:
            cuts = cuts[(values[cuts] <= only) & (only < values[cuts + 1])]
        if not len(cuts) or np.isinf(values).any():
            return best
        sums = board.stack_groups(self.items, group, len(values))
        total = sums.sum(axis=1, keepdims=True)
        margin = board.tolerance[self._node]
        running = sums.cumsum(axis=1)[:, cuts]
        for gap in (0, 1) if has_gaps else (STOP,):
            left = running + sums[:, -1:] * (gap == 0)
            tables = np.stack([left, total - left], axis=1)
            scores = board.score_tables(tables, np.array([self._node]), np.array([-1]), len(cuts))
            scores = np.where(board.is_large_enough(tables[0]), scores, -np.inf)
            at = (scores >= scores.max() - margin).argmax()
            if scores[at] > best[0] + margin:
                best = scores[at], values[cuts[at]], values[cuts[at] + 1], gap
        return best

    def _project(self, given: Any) -> Floats:
        """Each row's weighted sum, added term by term from the left, as when it is routed."""
        direction = np.asarray(given, np.float64)
        sample = self._board.rows.sample
        used = direction.ravel().nonzero()[0]
        is_usable = direction.shape == self.X.shape[1:] and np.isfinite(direction).all()
        if not is_usable or sample.schema.is_category[used].any() or set(sample.side) & set(used):
            raise PluginError(
                f"{self._shape.title} gave the direction {given!r}; expected a finite weight for "
                f"each of the {self.X.shape[1]} columns, with 0 for categories and side columns."
            )
        sums = np.zeros(len(self.X))
        for column in used:
            sums += direction[column] * self.X[:, column]
        return sums
