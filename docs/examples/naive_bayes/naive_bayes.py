"""A leaf that holds a naive Bayes model of its rows, as in Kohavi's NBTree (1996)."""

import numpy as np

import treehood


def list_bins(X, columns, *, bins):
    """The bins of all the columns, end to end: one for each category, or quantiles of a number."""
    found = {"column": [], "low": [], "high": []}
    for place, column in enumerate(columns):
        if column.is_category:
            edges = np.arange(len(column.categories) + 1) - 0.5
        else:
            known = X[~np.isnan(X[:, place]), place]
            cuts = np.quantile(known, np.arange(1, bins) / bins) if len(known) else []
            edges = np.r_[-np.inf, np.unique(cuts), np.inf]
        found["column"] += [place] * (len(edges) - 1)
        found["low"] += edges[:-1].tolist()
        found["high"] += edges[1:].tolist()
    return {name: np.array(values) for name, values in found.items()}


def find_bins(X, learned):
    """`[..., row, bin]`: 1 where the row is in the bin. A gap or a new category is in none."""
    x = X[..., learned["column"]]
    return ((x > learned["low"]) & (x <= learned["high"])).astype(float)


def apply_bayes_rule(stored, X, learned):
    """Each row's class probabilities, from the logarithms that its node stored."""
    prior = stored[..., 0]
    evidence = (stored[..., 1:] * find_bins(X, learned)[:, None, :]).sum(axis=-1)
    score = prior + evidence
    odds = np.exp(score - score.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@treehood.leaf(task="classification", learn=list_bins, answer=apply_bayes_rule)
def naive_bayes(y, weights, X, n_classes, learned, *, bins=5):
    """log P(class), then log P(bin | class) for each bin, with one more row counted in each."""
    by_class = (y[..., None, :] == np.arange(n_classes)[:, None]) * weights[..., None, :]
    prior = by_class.sum(axis=-1, keepdims=True) + 1
    counts = by_class @ find_bins(X, learned) + 1
    is_same_column = learned["column"][:, None] == learned["column"]
    likelihood = counts / (counts @ is_same_column)
    return np.log(np.concatenate([prior / prior.sum(axis=-2, keepdims=True), likelihood], axis=-1))
