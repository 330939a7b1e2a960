"""Density trees: each leaf spreads its share of the rows evenly over its region."""

import treehood


@treehood.hookimpl
def treehood_models() -> list[str]:
    return ["treehood_density.estimator:DensityTree"]
