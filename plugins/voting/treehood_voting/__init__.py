"""Votes and tie-breakers."""

import treehood
from treehood_voting import ties, votes


@treehood.hookimpl
def treehood_votes() -> list[treehood.Vote]:
    return [votes.majority, votes.inverse_distance, votes.gaussian, votes.rank, votes.balanced]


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
        ties.shrink_k,
    ]
