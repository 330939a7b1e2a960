"""Constraints."""

import treehood
from treehood_constraints import directions, paths


@treehood.hookimpl
def treehood_constraints() -> list[treehood.Constraint]:
    return [directions.monotone, paths.interactions]
