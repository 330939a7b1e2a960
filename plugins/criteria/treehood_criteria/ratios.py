"""Information gain, corrected for its love of splits with many or lopsided branches."""

import numpy as np

import treehood
from treehood import Array, Cuts
from treehood_criteria.impurities import mutual_information


def _shares(counts: Array) -> Array:
    """Each branch's share of the node."""
    sizes = counts.sum(axis=-1)
    return sizes / sizes.sum(axis=-1, keepdims=True)


@treehood.criterion(symmetric=True)
def split_information(counts: Array) -> Array:
    """The entropy of the branches' shares of the rows."""
    return mutual_information(_shares(counts))


@treehood.criterion(symmetric=True)
def gain_ratio(counts: Array) -> Array:
    """Information gain, divided by the entropy of the branches' shares of the rows.

    >>> round(float(gain_ratio(np.array([[2, 3], [4, 0], [3, 2]]))), 3)  # PlayTennis, outlook
    0.156
    """
    gain = mutual_information.score(counts)
    # A tiny branch has a tiny divisor, which would blow a gain that is only rounding up.
    return np.where(gain > 1e-14, gain, 0) / np.maximum(split_information(counts), 1e-300)


def _best_ratio_of_the_good(cuts: Cuts, *, slack: float) -> Array:
    if not (isinstance(slack, int | float) and slack >= 0):
        raise treehood.SettingError(f"c45_gain_ratio was given slack={slack!r}; give 0 or more.")
    charge = np.log2(np.maximum(cuts.n_candidates, 1)) / cuts.weight[..., None]
    gain = cuts.score / cuts.n_targets - np.where(cuts.numeric, charge, 0)
    # A column that is nearly an ID would lift the average out of every other column's reach.
    is_plain = cuts.variety < 0.3
    counted = np.where(cuts.numeric, gain > slack, gain >= 0)
    counted &= is_plain | ~is_plain.any(axis=-1, keepdims=True)
    average = np.where(counted, gain, 0).sum(axis=-1) / np.maximum(counted.sum(axis=-1), 1)
    good = (gain > 0) & (gain >= average[..., None] - 1e-3) & counted.any(axis=-1, keepdims=True)
    divisor = cuts.rescore(split_information) / cuts.n_targets
    if (cuts.known < 1).any():  # the gaps that were left out count as one more branch
        divisor = divisor + mutual_information(np.stack([cuts.known, 1 - cuts.known], -1).clip(0))
    ratio = np.where(good, np.where(good, gain, 0) / np.maximum(divisor, 1e-300), -np.inf)
    return _level_near_ties(ratio, slack) if slack else ratio


def _level_near_ties(ratio: Array, slack: float) -> Array:
    """From the left, a column takes the lead only if it beats the leader, or 0, by the slack."""
    lead = np.zeros_like(ratio[..., :1])
    while (wins := ratio > lead + slack).any():
        first = np.take_along_axis(ratio, wins.argmax(axis=-1, keepdims=True), axis=-1)
        lead = np.where(wins.any(axis=-1, keepdims=True), first, lead)
    return np.where(lead > 0, np.minimum(ratio, lead), -np.inf)


@treehood.impurity(
    strictly_concave=True, symmetric=True, choose=_best_ratio_of_the_good, weights_as_rows=True
)
def c45_gain_ratio(p: Array, *, slack: float = 0.0) -> Array:
    """C4.5's rule: the best gain ratio, among the columns of at least average gain.

    Each column is cut where it gains most, and a numeric one pays log2(cuts tried) / weight. A
    split must gain something, and may fall short of the average by 0.001 bits. Columns with 3 or
    more categories for every 10 training rows stay out of the average, unless all have so many.
    Gaps that the gap rule leaves out count as a branch in the divisor. A column must beat those on
    its left by `slack`, which is 1e-6 in Weka.

    >>> X = {"rare": list("abbbbbbbbb"), "telling": list("ccccdddddd")}
    >>> y = list("+++-----+-")
    >>> for name in "gain_ratio", "c45_gain_ratio":
    ...     print(treehood.TreeClassifier(name).fit(X, y).tree_.node(0).column)
    rare
    telling
    """
    return mutual_information(p)


@treehood.criterion(symmetric=True)
def marshall(counts: Array) -> Array:
    """Marshall's correction: information gain times the product of the branches' shares.

    Each share is multiplied by the number of branches, so an even split keeps its whole gain. This
    form has not been checked against Buntine and Niblett's paper.

    >>> float(marshall(np.array([[2, 0], [0, 2]])))  # 1 bit, times (2 * 1/2) * (2 * 1/2)
    1.0
    """
    # Summing logs keeps the product of thousands of branches from overflowing on the way.
    evenness = np.exp2(np.log2(_shares(counts) * counts.shape[-2]).sum(axis=-1))
    return mutual_information.score(counts) * evenness
