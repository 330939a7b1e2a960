"""Gap rules."""

import treehood
from treehood_gaps import shares, stand_ins


@treehood.hookimpl
def treehood_gap_rules() -> list[treehood.GapRule]:
    return [shares.best_side, shares.largest, shares.fractional, stand_ins.surrogates]
