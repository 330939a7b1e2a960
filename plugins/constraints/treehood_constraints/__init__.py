"""Constraints."""

import treehood
from treehood_constraints import directions, inference, paths


@treehood.hookimpl
def treehood_constraints() -> list[treehood.Constraint]:
    return [directions.monotone, paths.interactions, inference.significant, inference.min_share]
