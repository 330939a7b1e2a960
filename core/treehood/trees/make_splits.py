"""From a winning candidate, which gives each value a branch, to the form in which it is stored."""

import numpy as np

from treehood import forms
from treehood.arrays import Floats, Ints, offsets
from treehood.components.shape import SplitShape
from treehood.errors import PluginError
from treehood.forms import STOP, SplitForms

_POWERS = np.array([float(f"1e{power}") for power in range(-9, 15)])
_SCALES = np.array([np.nan, *(float(f"1e{digits}") for digits in range(22, -1, -1)), np.nan])


def find_midpoints(below: Floats, above: Floats) -> Floats:
    """Halfway between two values, or the lower where that cannot be represented.

    Between short decimals it is the decimal midpoint, as on paper.

    >>> find_midpoints(np.array([0.1]), np.array([0.2])).tolist(), (0.1 + 0.2) / 2
    ([0.15], 0.15000000000000002)
    """
    scale = _SCALES[_POWERS.searchsorted(np.maximum(-below, above), "right")]  # to 14 digits
    low = np.rint(below * scale)
    high = np.rint(above * scale)
    are_short = (low / scale == below) & (high / scale == above)
    middle = np.where(are_short, (low + high) / 2 / scale, below / 2 + above / 2)
    return np.where((below <= middle) & (middle < above), middle, below) + 0.0


def make_thresholds(columns: Ints, below: Floats, above: Floats, gap: Floats) -> SplitForms:
    """Cuts between neighbouring values. Where `above` is a gap, the split is "is missing"."""
    splits = SplitForms.blank(len(columns))
    is_gap = np.isnan(above)
    splits.shape[:] = np.where(is_gap, forms.MISSING, forms.THRESHOLD)
    splits.high[:] = np.where(is_gap, 0, find_midpoints(below, above))
    splits.column[:] = columns
    splits.gap[:] = gap
    return splits


def make_category_maps(
    shape: int, columns: Ints, bounds: Ints, x: Floats, branch: Ints
) -> SplitForms:
    """Splits that send each category `x` down its `branch`. `bounds` is as in `ValueSums`."""
    is_gap = np.isnan(x)
    last = bounds[1:] - 1
    splits = SplitForms.blank(len(columns))
    splits.shape[:] = shape
    splits.column[:] = columns
    splits.n_branches[:] = np.maximum.reduceat(branch, bounds[:-1]) + 1
    splits.bounds[:] = bounds
    if np.count_nonzero(is_gap):
        splits.gap[:] = np.where(is_gap[last], branch[last], STOP)
        splits.bounds -= offsets(is_gap[last])
        x = x[~is_gap]
        branch = branch[~is_gap]
    splits.keys = x.astype(np.int64)
    splits.values = branch.astype(np.float64)
    return splits


def store_categories(
    shape: SplitShape, columns: Ints, bounds: Ints, x: Floats, branch: Ints
) -> SplitForms:
    """Category splits, each in the simplest form that holds it."""
    splits = make_category_maps(forms.SUBSET, columns, bounds, x, branch)
    if shape.empty_branches:  # unless small branches were pooled
        splits.shape[splits.n_branches == np.diff(bounds)] = forms.MULTIWAY
    if shape.unseen == "stop":
        return splits

    # The last branch takes whatever the others do not list.
    rest = splits.n_branches - 1
    splits.is_gap_guessed = splits.gap == STOP
    splits.gap[:] = np.where(splits.is_gap_guessed, rest, splits.gap)
    splits.drop_keys(splits.values == rest[splits.key_owner])
    n_keys = np.diff(splits.bounds)
    is_one = (rest == 1) & (n_keys == 1) & (splits.gap == 1)
    only_gap = (rest == 1) & (n_keys == 0)
    splits.shape[:] = np.select([is_one, only_gap], [forms.ONE_VS_REST, forms.MISSING], forms.REST)
    splits.high[is_one] = splits.keys[splits.bounds[:-1][is_one]]
    splits.gap[only_gap] = 1
    splits.drop_keys(is_one[splits.key_owner])
    return splits


def store_numbers(
    shape: SplitShape, columns: Ints, bounds: Ints, x: Floats, branch: Ints
) -> SplitForms:
    """Number splits, each in the simplest form that holds it."""
    splits = make_category_maps(forms.INTERVALS, columns, bounds, np.where(x == x, 0, x), branch)
    owner = splits.key_owner
    branch = branch[x == x]
    x = x[x == x]

    # An interval ends where the next value takes another branch, halfway to that value.
    is_last = np.append(owner[1:] != owner[:-1], True)
    splits.keys = branch
    splits.values = np.where(is_last, 0, find_midpoints(x, np.append(x[1:], 0)))
    splits.drop_keys(~is_last & (branch == np.append(branch[1:], 0)))

    first = splits.bounds[:-1]
    last = splits.bounds[1:] - 1
    n_intervals = np.diff(splits.bounds)
    has_outside = (n_intervals > 1) & (splits.keys[first] == splits.keys[last])
    taken = np.unique(splits.key_owner << 32 | splits.keys) >> 32
    if (np.bincount(taken) + has_outside < n_intervals).any():
        raise PluginError(
            f"{shape.title} sent values that are not neighbours down one branch. A number's branch "
            "must be one interval, or the outside of one."
        )

    two = (splits.n_branches == 2).nonzero()[0]
    first = first[two]
    n_intervals = n_intervals[two]
    is_range = n_intervals == 3
    splits.shape[two] = np.array([forms.MISSING, forms.THRESHOLD, forms.RANGE])[n_intervals - 1]
    splits.low[two] = np.where(is_range, splits.values[first], 0)
    splits.high[two] = splits.values[first + is_range]
    # These forms have their own order of branches: the low values, or the inside, come first.
    is_swapped = (splits.keys[first + is_range] == 1) & (splits.gap[two] != STOP)
    splits.gap[two[is_swapped]] ^= 1
    splits.drop_keys(splits.n_branches[splits.key_owner] == 2)
    return splits
