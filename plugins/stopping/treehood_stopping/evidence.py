"""Rules that wait for the best split, and ask whether it is good enough."""

import numpy as np

import treehood
from treehood import Array, Node, Split
from treehood_stopping.parameters import require_amount, require_share


@treehood.stopping_rule()
def min_gain(split: Split, *, gain: float = 0.0) -> Array:
    """Split only where the criterion's score exceeds this. By default, where it gains anything.

    >>> min_gain(Split(score=np.array([0.0, 0.1]))).tolist()
    [True, False]
    """
    require_amount("min_gain", gain)
    return split.score <= gain * (1 + 1e-12)


@treehood.stopping_rule(task="classification", weights_as_rows=True)
def chi_square(split: Split, *, alpha: float = 0.05, corrected: bool = True) -> Array:
    """Split only where Pearson's test finds that branch and label depend on each other.

    The best of many splits looks good by chance, so the p-value is multiplied by the number tried
    (Bonferroni's correction), unless `corrected` is false. Weights count as rows.

    >>> counts = np.array([[8.0, 2.0], [2.0, 8.0]])  # chi-square 7.2, so p = 0.0073
    >>> [bool(chi_square(Split(counts=counts, n_candidates=n))) for n in (6, 7)]
    [False, True]
    """
    from scipy.special import chdtrc

    require_share("chi_square", alpha)
    counts = split.counts
    branches = counts.sum(axis=-1)
    classes = counts.sum(axis=-2)
    expected = branches[..., None] * (classes / classes.sum(axis=-1, keepdims=True))[..., None, :]
    statistic = ((counts - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))
    freedom = (counts.shape[-2] - 1) * np.maximum((classes > 0).sum(axis=-1) - 1, 1)
    p_value = chdtrc(freedom, statistic) * (split.n_candidates if corrected else 1)
    return np.greater(np.minimum(p_value, 1), alpha)


@treehood.stopping_rule(needs_validation=True)
def validation(node: Node, split: Split) -> Array:
    """Split only where that lowers the error on the validation rows.

    >>> node = Node(validation_mistakes=np.array([3.0, 3.0]))
    >>> validation(node, Split(validation_mistakes=np.array([2.0, 3.0]))).tolist()
    [False, True]
    """
    return split.validation_mistakes >= node.validation_mistakes * (1 - 1e-12)
