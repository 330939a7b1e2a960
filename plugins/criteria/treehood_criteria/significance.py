"""CHAID's choice of a column: the smallest p-value, once that is adjusted for the search."""

import numpy as np

import treehood
from treehood import Array, Cuts
from treehood_criteria.statistical import chi_square


@treehood.criterion(symmetric=True, is_total=True)
def surprise(counts: Array) -> Array:
    """-ln p, for Pearson's test. It still tells apart p-values that are too small for a float."""
    from scipy.special import chdtrc, gammaln

    n_classes = (counts.sum(axis=-2) > 0).sum(axis=-1)
    freedom = (counts.shape[-2] - 1) * np.maximum(n_classes - 1, 1)
    statistic = chi_square(counts)
    p = chdtrc(freedom, statistic)
    # Far out, the tail of a gamma distribution is close to x^a e^-x / (gamma(a) (x - a + 1)).
    a = freedom / 2
    x = np.maximum(statistic, freedom) / 2
    far_out = x - a * np.log(x) + gammaln(a) + np.log(x - a + 1)
    return np.where(p > 1e-300, -np.log(np.maximum(p, 1e-300)), far_out)


def _most_significant(cuts: Cuts, *, alpha: float) -> Array:
    if not (isinstance(alpha, int | float) and 0 < alpha <= 1):
        raise treehood.SettingError(
            f"chi_square_test was given alpha={alpha!r}; give a chance above 0 and at most 1."
        )
    evidence = cuts.rescore(surprise)
    if cuts.n_targets > 1:
        # However the targets are related, e times the geometric mean of their p-values is one too.
        evidence = evidence / cuts.n_targets - 1
    adjusted = evidence - np.log(np.maximum(cuts.n_candidates, 1))
    return np.where(np.maximum(adjusted, 0) >= -np.log(alpha), adjusted, -np.inf)


@treehood.criterion(symmetric=True, is_total=True, weights_as_rows=True, choose=_most_significant)
def chi_square_test(counts: Array, *, alpha: float = 0.05) -> Array:
    """CHAID's rule: the column of least p-value times splits tried, if that is at most `alpha`.

    Each column is split where Pearson's statistic is highest. Comparing p-values is fair to splits
    with few branches, and the multiplier (Bonferroni's) to columns with few values.

    >>> X, y = {"sky": ["fog"] * 10 + ["sun"] * 10}, list("aaaaaaaabb" + "aabbbbbbbb")  # p = 0.0073
    >>> tests = "chi_square_test(0.01)", "chi_square_test(0.005)"
    >>> [treehood.TreeClassifier(test).fit(X, y).n_leaves_ for test in tests]
    [2, 1]
    """
    return chi_square(counts)
