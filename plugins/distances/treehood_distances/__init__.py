"""Distances between rows."""

import treehood
from treehood_distances import linear, mixed, norms, sets, sphere


@treehood.hookimpl
def treehood_distances() -> list[treehood.Distance]:
    return [
        norms.euclidean,
        norms.manhattan,
        norms.chebyshev,
        norms.minkowski,
        linear.cosine,
        linear.mahalanobis,
        mixed.hamming,
        mixed.gower,
        mixed.value_difference,
        sets.jaccard,
        sphere.haversine,
    ]
