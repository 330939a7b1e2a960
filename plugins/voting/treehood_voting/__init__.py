"""Votes and tie-breakers."""

import treehood
from treehood_voting import ties


@treehood.hookimpl
def treehood_tie_breakers() -> list[treehood.TieBreaker]:
    return [
        ties.first,
        ties.last,
        ties.alphabetical,
        ties.random,
        ties.prior,
        ties.parent,
        ties.nearest,
    ]
