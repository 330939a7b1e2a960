"""Replace each `raise` with your answer. README.md says what each function gets."""

import numpy as np  # noqa: F401

import treehood


@treehood.impurity()
def entropy(p):
    """Part 1: entropy in bits."""
    raise NotImplementedError


@treehood.stopping_rule()
def too_few(node, *, rows=10):
    """Part 2: stop at a node with fewer than `rows` rows."""
    raise NotImplementedError


@treehood.pruner(needs_validation=True)
def unhelpful(tree):
    """Part 3: collapse each subtree that does not beat its root on the validation rows."""
    raise NotImplementedError


@treehood.distance(metric=True)
def city(u, v):
    """Part 4: the Manhattan distance. A column with a gap is left out."""
    raise NotImplementedError


@treehood.vote()
def closer(neighbors):
    """Part 5: 1 / (1 + distance)."""
    raise NotImplementedError
