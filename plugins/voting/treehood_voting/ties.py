"""Tie-breakers for labels and for columns."""

import numpy as np

import treehood
from treehood import Array, Tie


@treehood.tie_breaker(prefers_first=True)
def first(tie: Tie) -> Array:
    """The lowest label, or the leftmost column.

    >>> first(Tie(index=np.arange(3))).tolist()
    [0, -1, -2]
    """
    return -tie.index


@treehood.tie_breaker()
def last(tie: Tie) -> Array:
    """The highest label, or the rightmost column.

    >>> last(Tie(index=np.arange(3))).tolist()
    [0, 1, 2]
    """
    return tie.index


@treehood.tie_breaker()
def alphabetical(tie: Tie) -> Array:
    """The name that comes first in the alphabet, whatever its case.

    >>> alphabetical(Tie(names=np.array(["Wind", "humidity", "Outlook"]))).tolist()
    [-2, 0, -1]
    """
    order = np.lexsort((tie.names, np.strings.lower(tie.names)), axis=-1)
    return -order.argsort(axis=-1)


@treehood.tie_breaker(is_uniform=True)
def random(tie: Tie, rng: np.random.Generator) -> Array:
    """Any of them with equal chance, drawn from the learner's `random_state`.

    >>> random(Tie(tied=np.ones(3, bool)), np.random.default_rng(0)).round(2).tolist()
    [0.64, 0.27, 0.04]
    """
    return rng.random(tie.tied.shape)


@treehood.tie_breaker()
def prior(tie: Tie) -> Array:
    """The label that is commonest in the training rows.

    >>> prior(Tie(prior=np.array([0.25, 0.75]))).tolist()
    [0.25, 0.75]
    """
    return tie.prior


@treehood.tie_breaker()
def parent(tie: Tie) -> Array:
    """In a tree, the label that is commonest in the node's parent.

    >>> parent(Tie(parent=np.array([5.0, 2.0]))).tolist()
    [5.0, 2.0]
    """
    return tie.parent


@treehood.tie_breaker()
def nearest(tie: Tie) -> Array:
    """In kNN, the label of the nearest voter.

    >>> nearest(Tie(nearest=np.array([2.0, 0.5]))).tolist()
    [-2.0, -0.5]
    """
    return -tie.nearest


@treehood.tie_breaker()
def shrink_k(tie: Tie) -> Array:
    """In kNN, drop the farthest voters until one of the tied labels leads.

    Equally far voters go together. Here the labels 0, 1, 1, 0 tie, and without the last 1 leads:

    >>> voters = treehood.Neighbors(labels=np.array([0, 1, 1, 0]), rank=np.arange(1, 5))
    >>> shrink_k(Tie(tied=np.ones(2, bool), neighbors=voters, votes=np.ones(4))).tolist()
    [False, True]
    """
    tied = tie.tied
    ranks = tie.neighbors.rank
    first_cell = np.arange(0, tied.size, tied.shape[-1]).reshape(*tied.shape[:-1], 1)
    cells = (first_cell + tie.neighbors.labels).ravel()
    for farthest in np.unique(ranks)[::-1]:
        votes = np.where(ranks <= farthest, tie.votes, 0).ravel()
        totals = np.bincount(cells, votes, tied.size).reshape(tied.shape) * tied
        tied = tied & (totals >= totals.max(axis=-1, keepdims=True) * (1 - 1e-12))
        if tied.sum(axis=-1).max() <= 1:
            break
    return tied
