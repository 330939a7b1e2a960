"""M5's pruning: small formulas in place of subtrees, smoothed along each path."""

from collections.abc import Sequence

import numpy as np

import treehood
from treehood import Array, Column, Edits, GrownTree

FLAT = 0.05
"""A node is a leaf if its targets' standard deviation is below this share of the root's."""
_EXACT = 1e-5
"""Errors below this share of that deviation count as none."""
_ROUNDING = 1e-14
"""A column is constant if it varies by less than this share of its size."""


@treehood.pruner(task="regression", weights_as_rows=True)
def m5(tree: GrownTree, columns: Sequence[Column], *, smoothing: float = 15) -> Edits:
    """M5's pruning, for linear leaves: a formula replaces a subtree if its error is no higher.

    As in Weka's M5P, the error of v parameters on n rows is the RMSE times (n + 2v) / (n - v). A
    node's formula starts from the numbers that its subtree tests, and drops terms by Akaike's
    criterion. A node of under 4 rows, or under 5% of the root's standard deviation, is a leaf.
    An answer p from n rows is smoothed with each formula q above it in turn:
    (n p + k q) / (n + k), with k = `smoothing`.

    A stored formula has no terms for categories, so a split on one stands in for M5's term. It
    costs one parameter less than a threshold, needs one row less, and is not smoothed away.

    >>> X, y = [[x] for x in range(12)], [1 + 2 * x for x in range(12)]
    >>> model = treehood.TreeRegressor(leaf="linear", pruning="m5").fit(X, y)
    >>> model.n_leaves_, model.predict([[12]]).round(6).tolist()
    (1, [25.0])
    """
    if tree.fill is None:
        raise treehood.SettingError("The pruner 'm5' fits formulas, so it needs leaf='linear'.")
    if not (isinstance(smoothing, int | float) and 0 <= smoothing < np.inf):
        raise treehood.SettingError(f"m5 was given smoothing={smoothing!r}; give a number from 0.")
    is_number = np.array([not column.is_category for column in columns])
    on_category = (tree.column >= 0) & ~is_number[tree.column]
    pieces = _list_pieces(tree)
    centres = np.c_[np.ones(len(tree)), tree.node_fill]  # the mean row, after 1 for the intercept
    variance = np.zeros(len(tree))
    for node, (rows, weights) in pieces.items():
        shares = weights / weights.sum()
        y = tree.y[rows]
        variance[node] = shares @ (y - shares @ y) ** 2
    is_leaf = tree.is_leaf | (tree.weight < 4 - on_category) | (variance < FLAT**2 * variance[0])

    formulas = np.zeros(tree.value.shape)
    # Totals over each subtree, which every node adds to its parent's. A threshold is a parameter.
    tested = _find_tested(tree)
    squares = np.zeros(len(tree))
    size = 1.0 - on_category
    for node in sorted(pieces, reverse=True):
        rows, weights = pieces[node]
        n = tree.weight[node]
        tested[node] &= is_number & ~is_leaf[node]
        terms = tested[node].nonzero()[0]
        X = tree.X[rows[:, None], terms]
        X = np.where(np.isnan(X), tree.node_fill[node, terms], X)
        exact = n * _EXACT**2 * variance[0]
        intercept, slopes, own = _fit_formula(X, tree.y[rows], weights, exact)
        formulas[node, 0] = intercept
        formulas[node, 1 + terms] = slopes
        own_size = 1 + int(np.count_nonzero(slopes))
        as_split = _estimate_error(squares[node], n, size[node])
        if is_leaf[node] or own <= exact or _estimate_error(own, n, own_size) <= as_split:
            is_leaf[node] = True
            squares[node] = own
            size[node] = own_size
        if node > 0:
            for total in (tested, squares, size):
                total[tree.parent[node]] += total[node]
    values = _smooth(tree, formulas, smoothing, centres, on_category)
    return Edits(collapse=is_leaf & ~tree.is_leaf, values=values)


def _find_tested(tree: GrownTree) -> Array:
    """`[node, column]`. An oblique split counts as testing all that its node's formula weighs."""
    is_weighed = tree.value[:, 1:] != 0
    column = tree.column[:, None]
    return np.where(column >= 0, column == np.arange(is_weighed.shape[1]), is_weighed)


def _estimate_error(squares: float, n: float, v: float) -> float:
    """The error to expect on new rows, of v parameters that leave those squares on n rows."""
    return np.sqrt(squares / n) * ((n + 2 * v) / (n - v) if n > v else 10)


def _list_pieces(tree: GrownTree) -> dict[int, tuple[Array, Array]]:
    """The training rows that reach each node, and their weights there."""
    rows, nodes, shares = tree.spread(np.arange(len(tree.y)), 0)
    weights = tree.row_weights[rows] * shares
    pieces = {}
    for depth in range(tree.depth.max(), -1, -1):
        at = (tree.depth[nodes] == depth).nonzero()[0]
        at = at[nodes[at].argsort(kind="stable")]
        found, starts = np.unique(nodes[at], return_index=True)
        for node, own in zip(found.tolist(), np.split(at, starts)[1:], strict=True):
            pieces[node] = rows[own], weights[own]
        nodes[at] = tree.parent[nodes[at]]
    return pieces


def _fit_formula(X: Array, y: Array, weights: Array, exact: float) -> tuple[float, Array, float]:
    """The intercept and slopes that are left after dropping terms, and their squared error."""
    n = weights.sum()
    centre = weights @ X / n
    mean = weights @ y / n
    if not X.size:
        return mean, centre, weights @ (y - mean) ** 2
    spread = np.ptp(X, axis=0)
    terms = (spread > _ROUNDING * np.abs(centre)).nonzero()[0]
    Z = (X - centre)[:, terms] / spread[terms]
    y = y - mean
    noise = None
    while True:
        # A tiny ridge lets columns that repeat each other be solved for.
        inverse = np.linalg.inv(Z.T * weights @ Z + 1e-11 * n * np.eye(len(terms)))
        slopes = inverse @ (weights * y @ Z)
        squares = weights @ (y - Z @ slopes) ** 2
        if noise is None:  # the variance that the fullest formula leaves
            noise = max(squares, exact) / max(n - len(terms) - 1, 1)
        rise = slopes**2 / inverse.diagonal()  # in the squared error, without each term
        if not len(terms) or rise.min() > 2 * noise:  # Akaike's criterion
            break
        Z = np.delete(Z, rise.argmin(), axis=1)
        terms = np.delete(terms, rise.argmin())
    by_column = np.zeros(X.shape[1])
    by_column[terms] = slopes / spread[terms]
    return mean - centre @ by_column, by_column, squares


def _smooth(
    tree: GrownTree, formulas: Array, k: float, centres: Array, on_category: Array
) -> Array:
    """Each node's formula, blended with those above it. A blend of formulas is a formula.

    Under a split on a category, those above are shifted to be right on average, as a term for that
    category would shift them.
    """
    own = np.ones((len(tree), 1))
    inherited = np.zeros(formulas.shape)
    for level in tree.levels[1:]:
        above = tree.parent[level]
        n = tree.weight[level, None]
        kept = np.divide(n, n + k, out=np.zeros(n.shape), where=n > 0)
        own[level] = own[above] * kept
        inherited[level] = inherited[above] + own[above] * (1 - kept) * formulas[above]
        shifted = level[on_category[above]]
        bias = (inherited[shifted] - (1 - own[shifted]) * formulas[shifted]) * centres[shifted]
        inherited[shifted, 0] -= bias.sum(axis=1)
    return own * formulas + inherited
