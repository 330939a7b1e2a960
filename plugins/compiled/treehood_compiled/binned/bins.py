"""The bins of every column, and where a cut between two of them lies."""

from functools import cached_property

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, Ints
from treehood.forms import INTERVALS, RANGE, THRESHOLD, SplitForms
from treehood_compiled.jit import kernel

MOST_BINS = 65_535


@attrs.frozen(eq=False, slots=False)
class Bins:
    """Column `c` has the bins from `first[c]` up to `first[c + 1]`. Its last is for gaps."""

    first: Ints
    values: Floats
    """A value of each bin, which stands for all of its values; NaN for the gaps."""
    edges: Floats
    """The most that each bin takes. A column's last two are infinite."""
    is_exact: Bools
    """For each column, whether every value has a bin of its own."""

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.first)

    @property
    def code_type(self) -> type:
        return np.uint8 if self.sizes.max() <= 256 else np.uint16

    def place_cuts(self, splits: SplitForms) -> SplitForms:
        """Move each cut to the upper edge of the last bin whose value it sends left."""
        is_rounded = ~self.is_exact[splits.column]
        if not is_rounded.any():
            return splits
        is_range = is_rounded & (splits.shape == RANGE)
        is_threshold = is_rounded & (splits.shape == THRESHOLD)
        self._move(splits.high, splits.column, is_range | is_threshold)
        self._move(splits.low, splits.column, is_range)
        # The last of a split's intervals has no end to move.
        owner = splits.key_owner
        has_next = np.append(owner[1:] == owner[:-1], False)[: len(owner)]
        has_intervals = is_rounded & (splits.shape == INTERVALS)
        self._move(splits.values, splits.column[owner], has_intervals[owner] & has_next)
        return splits

    def _move(self, cuts: Floats, columns: Ints, is_moved: Bools) -> None:
        _move_to_edges((self.first, self.values, self.edges), cuts, columns, is_moved)


@kernel()
def _move_to_edges(
    bins: tuple[Ints, Floats, Floats], cuts: Floats, columns: Ints, is_moved: Bools
) -> None:
    """A binary search with no branch, since the processor could not guess which way it goes."""
    first, values, edges = bins
    for at in range(len(cuts)):
        if is_moved[at]:
            below = first[columns[at]]
            n = first[columns[at] + 1] - below - 1
            while n > 1:
                below += (values[below + n // 2] <= cuts[at]) * (n // 2)
                n -= n // 2
            cuts[at] = edges[below]
