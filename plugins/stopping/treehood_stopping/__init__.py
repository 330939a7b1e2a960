"""Stopping rules."""

import treehood
from treehood_stopping import evidence, size


@treehood.hookimpl
def treehood_stopping_rules() -> list[treehood.StoppingRule]:
    return [
        size.max_depth,
        size.min_samples_split,
        size.min_fraction,
        size.min_samples_leaf,
        size.training_error,
        evidence.min_gain,
        evidence.chi_square,
        evidence.validation,
    ]
