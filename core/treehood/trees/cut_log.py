"""Keeping every cut that a search tries, for those who `listen` for `ColumnCuts`.

A search otherwise keeps only each column's best, and makes no log at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.shape import SplitShape
from treehood.trees.call_criterion import Scorer

_MOST_CELLS = 5_000_000
"""The most branch numbers or sums that are kept for one column at one node."""
_ROWS, _WEIGHT, _SUMS = 0, 1, 2
"""A value's totals are its rows, its weight, and then what the criterion adds up."""


@attrs.frozen(eq=False, kw_only=True)
class TriedCuts:
    """The cuts of one column at one node. Arrays have an entry for each cut."""

    shape: SplitShape | None
    """None where they are all the thresholds."""
    x: Floats
    """The column's distinct values there, ascending. A gap is last."""
    find_branches: Callable[[int], Ints]
    """The branch of each value under one cut."""
    weights: Floats
    """`[branch, cut]`; 0 for a branch that a cut lacks."""
    sums: Floats
    """`[position, branch, cut]`. A criterion that takes the rows themselves has no position."""
    impurities: Floats | None
    """`[branch, cut]`, if the criterion is an impurity."""
    scores: Floats
    verdicts: Array
    """Each is "best", "tied", "too small", "ruled out", "passed over" or empty."""


class _Batch(NamedTuple):
    """Some of a shape's candidates for one column at one node."""

    branches: Ints
    """`[cut, value]`."""
    scores: Floats
    is_offered: bool
    """False for those that the shape only had scored, to compare them."""
    parts_gaps: bool


class CutLog:
    """What the searches tried at one level, by node and column.

    `is_large_enough` and `find_margin` are the scoreboard's, whose rules the verdicts follow.
    """

    def __init__(
        self,
        scorer: Scorer,
        is_large_enough: Callable[[Floats], Bools],
        find_margin: Callable[[Ints, Floats], Floats],
    ) -> None:
        self.found: dict[tuple[int, int], TriedCuts] = {}
        self.shapes: dict[int, SplitShape] = {}
        """By column, the shape whose candidates are noted."""
        self._scorer = scorer
        self._is_large_enough = is_large_enough
        self._find_margin = find_margin
        self._batches: dict[tuple[int, int], list[_Batch]] = {}
        self._too_many: set[tuple[int, int]] = set()

    def note_thresholds(
        self, node: int, column: int, last_left: Ints, gaps_go_left: Bools, scores: Floats
    ) -> None:
        """Every threshold, by the place of the last value on its left."""
        order = np.lexsort([~gaps_go_left, last_left])
        last_left = last_left[order]
        gaps_go_left = gaps_go_left[order]
        x, totals = self._sum_values(node, column)
        gaps = totals[:, -1:] * gaps_go_left
        left = totals.cumsum(axis=1)[:, last_left] + gaps
        # Summed from its own end, so that a class which it lacks has exactly 0.
        right = totals[:, ::-1].cumsum(axis=1)[:, ::-1][:, last_left + 1] - gaps

        def find_branches(cut: int) -> Ints:
            branches: Ints = (np.arange(len(x)) > last_left[cut]).astype(np.int64)
            branches[-1] = not gaps_go_left[cut]
            return branches

        tables = np.stack([left, right], axis=1)
        offered = np.arange(len(scores))
        self._keep(node, column, x, find_branches, tables, scores[order], offered)

    def has_room(self, node: int, column: int, n_cells: int) -> bool:
        """Whether so many more branch numbers can be kept. If not, the column is not reported."""
        pair = node, column
        n_kept = sum(batch.branches.size for batch in self._batches.get(pair, ()))
        if n_kept + n_cells > _MOST_CELLS:
            self._too_many.add(pair)
        return pair not in self._too_many

    def note_candidates(
        self,
        node: int,
        column: int,
        branches: Ints,
        scores: Floats,
        *,
        is_offered: bool,
        parts_gaps: bool,
    ) -> None:
        """Some of a shape's candidates, as `branches[cut, value]`."""
        batch = _Batch(branches, scores, is_offered, parts_gaps)
        self._batches.setdefault((node, column), []).append(batch)

    def close(self) -> None:
        """Work out the figures of the shapes' candidates, while the rows are still in place."""
        for pair, batches in self._batches.items():
            if pair not in self._too_many:
                self._keep_candidates(*pair, batches)
        self._batches.clear()

    def _keep_candidates(self, node: int, column: int, batches: list[_Batch]) -> None:
        """List each distinct cut once, as first tried. The gaps against the rest come last."""
        distinct: dict[bytes, Ints] = {}
        scores: dict[bytes, float] = {}
        for batch in sorted(batches, key=lambda batch: (batch.parts_gaps, batch.is_offered)):
            for key, branches, score in zip(
                _identify(batch.branches), batch.branches, batch.scores, strict=True
            ):
                if any(key):  # one branch is no cut
                    distinct.setdefault(key, branches)
                    scores[key] = max(score, scores.get(key, -np.inf))
        place = {key: number for number, key in enumerate(distinct)}
        offers = [key for batch in batches if batch.is_offered for key in _identify(batch.branches)]
        offered = np.array([place[key] for key in offers if key in place], np.int64)
        if not len(offered):
            return
        every = np.array(list(distinct.values()))
        x, totals = self._sum_values(node, column)
        if len(every) * (every.max() + 1) * len(totals) > _MOST_CELLS:
            return
        tables = np.stack([totals @ (every == branch).T for branch in range(every.max() + 1)], 1)
        self._keep(
            node, column, x, every.__getitem__, tables, np.array([*scores.values()]), offered
        )

    def _sum_values(self, node: int, column: int) -> tuple[Floats, Floats]:
        """The distinct values, and their totals `[position, value]`."""
        tally = self._scorer.tally
        found = self._scorer.rows.sum_values(
            tally, np.array([node]), np.array([column]), tally.width
        )
        return found.x, np.vstack([found.rows, found.weights, found.sums])

    def _keep(
        self,
        node: int,
        column: int,
        x: Floats,
        find_branches: Callable[[int], Ints],
        tables: Floats,
        scores: Floats,
        offered: Ints,
    ) -> None:
        """`tables[position, branch, cut]` has the totals. The first of the `offered` wins ties."""
        top = scores[offered].max()
        if top == -np.inf:
            return
        margin = self._find_margin(np.array([node]), np.array([top]))[0]
        is_taken = tables[_WEIGHT] > 0
        verdicts = np.full(len(scores), "", "U11")
        for cut in np.flatnonzero(scores == -np.inf):
            fits = self._is_large_enough(tables[_ROWS, is_taken[:, cut], cut])
            verdicts[cut] = "ruled out" if fits else "too small"
        verdicts[scores >= top - margin] = "tied"
        verdicts[scores > top + margin] = "passed over"  # by a rule of the shape's own
        verdicts[offered[scores[offered] >= top - margin][0]] = "best"

        criterion = self._scorer.criterion
        impurities = None
        if criterion.is_impurity:
            impurities = np.zeros(is_taken.shape)
            taken = tables[_SUMS:, is_taken][:, None]
            nodes = np.full(is_taken.sum(), node)
            impurities[is_taken] = self._scorer.measure_tables(taken, nodes)[0]
        self.found[node, column] = TriedCuts(
            shape=self.shapes.get(column),
            x=x,
            find_branches=find_branches,
            weights=tables[_WEIGHT].copy(),
            sums=tables[:0].copy() if criterion.needs_rows else tables[_SUMS:],
            impurities=impurities,
            scores=np.where(np.abs(scores) <= self._scorer.tolerance[node], 0, scores),
            verdicts=verdicts,
        )


def _identify(branches: Ints) -> list[bytes]:
    """A key for each cut, which its mirror image shares: a branch goes by its first value."""
    first = np.column_stack([(branches == one).argmax(axis=1) for one in range(branches.max() + 1)])
    return [keys.tobytes() for keys in np.take_along_axis(first, branches, axis=1)]
