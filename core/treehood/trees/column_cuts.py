"""Every cut that was tried in one column at one node, for those who `listen` for `ColumnCuts`."""

import attrs
import numpy as np

from treehood.arrays import Bools, Floats
from treehood.components.shape import SplitShape
from treehood.tables.column import Column
from treehood.trees.conditions import Condition
from treehood.trees.cut_log import TriedCuts
from treehood.trees.decisions import Candidate


@attrs.frozen(eq=False)
class ColumnCuts:
    """Reported after a tree's `NodeDecision`s, for each of their candidates in a single column.

    There is none for numbers under `bins`, under a criterion that draws at random, or where the
    cuts are too many to keep.

    Attributes
    ----------
    node : int
        The node's number in the grown tree.
    best : Candidate
        The column's best cut, as the node's decision has it.
    """

    node: int
    best: Candidate
    _tried: TriedCuts = attrs.field(repr=False)

    @property
    def shape(self) -> SplitShape | None:
        """The shape that proposed the cuts, or None where every threshold was tried."""
        return self._tried.shape

    def __len__(self) -> int:
        return len(self._tried.scores)

    @property
    def n_tied(self) -> int:
        """How many other cuts are as good as the best."""
        return int((self._tried.verdicts == "tied").sum())

    def list_cuts(self) -> list[tuple[Candidate, str]]:
        """Each cut, with "best", "tied", "too small", "ruled out", "passed over" or no remark."""
        verdicts = self._tried.verdicts.tolist()
        return [(self._describe(cut), verdict) for cut, verdict in enumerate(verdicts)]

    def list_tied(self, most: int) -> list[Candidate]:
        """The first few of the cuts that tie with the best."""
        return [
            self._describe(cut) for cut in np.flatnonzero(self._tried.verdicts == "tied")[:most]
        ]

    def _describe(self, cut: int) -> Candidate:
        tried = self._tried
        if tried.verdicts[cut] == "best":
            return attrs.evolve(self.best, preference=None)
        column = self.best.conditions[0].column
        assert column is not None
        branches = tried.find_branches(cut)
        taken = np.unique(branches)
        weights = tried.weights[taken, cut]
        impurities = None
        after = None
        if tried.impurities is not None:
            impurities = tuple(tried.impurities[taken, cut].tolist())
            after = float(np.average(impurities, weights=weights))
        return attrs.evolve(
            self.best,
            conditions=tuple(_write_condition(column, tried.x, branches == b) for b in taken),
            sums=tuple(map(tuple, tried.sums[:, taken, cut].T.tolist())),
            weights=tuple(weights.tolist()),
            impurities=impurities,
            after=after,
            score=float(tried.scores[cut]),
            preference=None,
        )


def _write_condition(column: Column, x: Floats, is_member: Bools) -> Condition:
    """The condition of the branch that takes those of the ascending values `x`."""
    is_gap = np.isnan(x)
    gaps = bool((is_member & is_gap).any())
    x = x[~is_gap]
    is_member = is_member[~is_gap]
    if not is_member.any():
        return Condition(column, "missing", gaps=True)
    if column.is_category:
        values = tuple(column.categories[int(code)] for code in x[is_member])
        return Condition(column, "in", categories=values, gaps=gaps)
    ends = [float(f"{x[at] / 2 + x[at + 1] / 2:.15g}") for at in np.diff(is_member).nonzero()[0]]
    if not ends:
        return Condition(column, "present")
    if len(ends) > 1:
        low, high = ends[:2]
        return Condition(column, "outside" if is_member[0] else "between", low, high, gaps=gaps)
    if is_member[0]:
        return Condition(column, "<=", high=ends[0], gaps=gaps)
    return Condition(column, ">", low=ends[0], gaps=gaps)
