"""Identical rows, which are searched as one point and vote together."""

import attrs
import numpy as np

from treehood.arrays import Array, Floats, Ints, offsets
from treehood.neighbors.measure import CELLS


def fingerprints(X: Floats, salt: int = 0) -> Array:
    """64 well-mixed bits for each row, the same for equal rows on any machine.

    Parameters
    ----------
    X : array
        The encoded rows, `[row, column]`.
    salt : int, default 0
        Another salt gives unrelated bits.
    """
    odd = _mixed(np.arange(1, X.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    sums = np.empty(len(X), np.uint64)
    step = max(1, CELLS // X.shape[1])
    for start in range(0, len(X), step):
        bits = canonical(X[start : start + step]).view(np.uint64)
        bits ^= bits >> np.uint64(32)  # whole numbers differ only in their high bits
        bits *= odd
        bits ^= bits >> np.uint64(29)
        sums[start : start + step] = bits @ odd
    return _mixed(sums ^ _mixed(np.array([salt], np.uint64)))


def canonical(X: Floats) -> Floats:
    """A copy in which equal cells have equal bits: one zero, and one kind of gap."""
    copy = np.add(X, 0.0, order="C")
    copy[np.isnan(copy)] = np.nan
    return copy


def _mixed(bits: Array) -> Array:
    """SplitMix64's output function."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    mixed: Array = bits ^ bits >> np.uint64(31)
    return mixed


def distinct(X: Floats) -> tuple[Ints, Ints]:
    """The first row of each kind, in order, and the kind of every row."""
    rows = np.arange(len(X))
    column = np.sort(X[:, 0])
    if (column[1:] > column[:-1]).all():
        return rows, rows
    leader = _first_alike(fingerprints(X))
    copies = (leader != rows).nonzero()[0]
    step = max(1, CELLS // X.shape[1])
    for start in range(0, len(copies), step):
        some = copies[start : start + step]
        if not np.array_equal(X[some], X[leader[some]], equal_nan=True):
            leader = _first_alike(as_keys(X))  # two different rows share a fingerprint
            break
    leads = leader == rows
    return rows[leads], (leads.cumsum() - 1)[leader]


def as_keys(X: Floats) -> Array:
    """Each row as one value that can be sorted and looked up."""
    return canonical(X).view(f"V{8 * X.shape[1]}").ravel()


def _first_alike(keys: Array) -> Ints:
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first[kind]


@attrs.frozen(eq=False)
class Members:
    """What stands at each point: its rows one by one, or merged into an entry for each label."""

    bounds: Ints
    """Point i has the members from `bounds[i]` up to `bounds[i + 1]`."""
    rows: Ints
    """The member's earliest training row."""
    labels: Array
    counts: Ints
    weights: Floats
    of_row: Ints
    """The member that each training row is in; -1 for a row of no weight."""

    @property
    def one_each(self) -> bool:
        return len(self.rows) == len(self.bounds) - 1


def single_rows(present: Ints, point: Ints, y: Array, weights: Floats) -> Members:
    """Every row a member. `point` says where each of the `present` rows stands."""
    rows = present[point.argsort(kind="stable")]
    of_row = np.full(len(y), -1)
    of_row[rows] = np.arange(len(rows))
    ones = np.ones(len(rows), np.int64)
    return Members(offsets(np.bincount(point)), rows, y[rows], ones, weights[rows], of_row)


def merged_rows(present: Ints, point: Ints, y: Array, weights: Floats, by_label: bool) -> Members:
    """A member for each label at a point, or else one with the weighted mean of the targets."""
    order = np.lexsort((weights[present], y[present], point))  # sums owe nothing to row order
    rows = present[order]
    point = point[order]
    labels = y[rows]
    weights = weights[rows]
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (point[1:] != point[:-1]) | (by_label & (labels[1:] != labels[:-1]))
    starts = is_new.nonzero()[0]
    member = is_new.cumsum() - 1
    of_row = np.full(len(y), -1)
    of_row[rows] = member
    totals = np.add.reduceat(weights, starts)
    merged = labels[starts]
    if not by_label:
        merged = weighted_means(member, labels, weights, totals)
    first = np.minimum.reduceat(rows, starts)
    bounds = offsets(np.bincount(point[starts]))
    return Members(bounds, first, merged, np.bincount(member), totals, of_row)


@np.errstate(all="ignore")
def weighted_means(group: Ints, values: Floats, weights: Floats, totals: Floats) -> Floats:
    """Each group's mean, given its total weight. NaN for a group of no weight."""
    # Scaling by a power of two is exact, and no sum of shares can overflow.
    shares, exponents = np.frexp(totals)
    sums = np.bincount(group, np.ldexp(weights, -exponents[group]) * values, len(totals))
    means: Floats = sums / shares
    return means
