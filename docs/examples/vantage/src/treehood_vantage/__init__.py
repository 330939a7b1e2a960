"""A vantage-point tree (Yianilos, 1993): exact neighbours under any metric."""

import numpy as np

import treehood


@treehood.distance(metric=True, gaps=False, own_units=True)
def canberra(u, v):
    """sum(|u - v| / (|u| + |v|)): a metric with no Minkowski order, so no k-d tree serves it."""
    size = np.abs(u) + np.abs(v)
    return (np.abs(u - v) / np.where(size > 0, size, 1)).sum(axis=-1)


@treehood.index(exact=True, needs_metric=True)
def vantage(points, measure, rng, *, leaf_size=64):
    """Halve the points by their distance to one of them. A query skips a half that is too far."""

    def build(rows):
        """A leaf is its rows. A node is a vantage point, the median distance to it, and halves."""
        if len(rows) <= max(leaf_size, 1):
            return rows
        centre = points[rng.choice(rows)]
        apart = measure(centre, points[rows])
        inner, outer = np.array_split(apart.argsort(), 2)
        return centre, apart[inner[-1]], build(rows[inner]), build(rows[outer])

    root = build(np.arange(len(points)))

    def search(queries, k):
        best = np.full((len(queries), k), np.inf)
        best_rows = np.full((len(queries), k), -1)

        def visit(node, asking):
            """All the queries that reach a node are measured there in one call."""
            if not len(asking):
                return
            if not isinstance(node, tuple):
                apart = np.c_[best[asking], measure(queries[asking, None], points[node])]
                rows = np.c_[best_rows[asking], np.tile(node, (len(asking), 1))]
                nearest = apart.argsort(axis=1)[:, :k]
                best[asking] = np.take_along_axis(apart, nearest, axis=1)
                best_rows[asking] = np.take_along_axis(rows, nearest, axis=1)
                return
            centre, median, inner, outer = node
            apart = measure(queries[asking], centre)
            is_inside = apart <= median
            visit(inner, asking[is_inside])
            visit(outer, asking[~is_inside])
            # By the triangle inequality, nothing in the other half is nearer than the border is.
            may_cross = np.abs(apart - median) <= best[asking, -1] + 1e-9 * median
            visit(outer, asking[is_inside & may_cross])
            visit(inner, asking[~is_inside & may_cross])

        visit(root, np.arange(len(queries)))
        return best_rows

    return search


@treehood.hookimpl
def treehood_distances():
    return [canberra]


@treehood.hookimpl
def treehood_indexes():
    return [vantage]
