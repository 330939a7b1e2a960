"""Leaves."""

import treehood
from treehood_leaves import formulas, order, shares


@treehood.hookimpl
def treehood_leaves() -> list[treehood.Leaf]:
    return [order.median, order.quantiles, formulas.linear, shares.laplace]
