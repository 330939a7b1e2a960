"""Indexes: which few training rows are worth measuring for a query?"""

from collections.abc import Sequence

import attrs

from treehood.components.base import Claim, Component, Function, make_decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Index(Component):
    """An index is a function of `points[row, column]` that returns a search.

    The points are the distinct training rows, scaled, transformed and weighted, so that the order
    `p` alone says which are near. `search(queries, k)` returns `rows[query, candidate]`: numbers of
    points, in any order, padded with -1. It may be called from several threads at once.

    An index only shortlists. The distance measures the candidates, and the engine asks again with a
    larger k while ties may remain. Draw from `rng`, so that a loaded model builds the same index.

    An index that names the input `measure` needs no Minkowski order. It gets the rows themselves,
    scaled but not transformed, and `measure(a[..., column], b[..., column])` is the distance, with
    the query first. It takes categories and text, since the distance does.

    Parameters
    ----------
    exact : bool
        It never misses one of the k nearest.
    needs_metric : bool
        It relies on the triangle inequality, so it is refused on a distance that does not declare
        `metric`. Rows with gaps are measured without it, as that promise leaves them out.
    minkowski : float or list of float
        The orders that it can serve. By default, all.
    gaps : bool
        It takes NaN. A column with a gap is left out, and the sum of powers is divided by the sum
        of `shares[column]` over the rest. If `gap_costs` is not None, the two cells are
        `gap_costs[column]` apart instead. An index that does not name that input is refused there.
    categories : bool
        It takes category columns. They hold codes, and two that differ are `mismatch[column]`
        apart. That input is 0 for a column of numbers.
    ties : bool
        It finds ties itself, so the engine need not ask again. Its `search(queries, k, room)` also
        lists, once, each point within 1e-9 of the k-th, and allows for a transform that has moved
        a point by `rounding` times its size. If they are more than `room`, it lists none. It is
        then given more room, and in the end every pair is measured.
    radius : bool
        With `ties`, its `search(queries, k, room, radius)` also lists each point within 1e-9 of
        that radius. Otherwise `radius_neighbors` asks for a larger and larger k.
    pays : function of n_queries, n_points, n_columns and k
        Whether the index is worth building. It is then never refused: where it does not apply or
        does not pay, every pair is measured.

    Examples
    --------
    >>> import numpy as np
    >>> @index(exact=True)
    ... def by_sorting(points, p):
    ...     def search(queries, k):
    ...         apart = np.linalg.norm(queries[:, None] - points, ord=p, axis=-1)
    ...         return apart.argsort(axis=1)[:, :k]
    ...     return search
    >>> by_sorting(np.array([[0.0], [4.0], [9.0]]), p=2)(np.array([[8.0]]), 2).tolist()
    [[2, 1]]
    """

    kind = "index"
    noun = "index"
    plural = "indexes"
    hook = "treehood_indexes"
    settings = ("index",)
    decorators = "@treehood.index()"
    leading = ("points",)
    optional = ("rng",)
    offered = ("p", "mismatch", "shares", "gap_costs", "rounding", "measure")

    exact: Claim = False
    needs_metric: Claim = False
    minkowski: Sequence[float] | float | Function | None = None
    gaps: Claim = False
    categories: Claim = False
    ties: bool = False
    radius: bool = False
    pays: Function | None = None


index = make_decorator(Index, "index")
