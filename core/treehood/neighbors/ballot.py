"""The record of one query's vote."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from treehood.components.ties import name_of_rule
from treehood.neighbors.elect import Outcome, VotingRules
from treehood.neighbors.voters import Voters


@attrs.frozen
class Ballot:
    """Who voted on a query, and what came of it. The first five fields have an item per voter.

    Voters come nearest first, and the earlier row first on a tie. Under `distance_ties="all"`,
    identical rows of one label are one voter. In regression, under a vote that does not use the
    targets, all identical rows are, with the weighted mean of theirs.
    """

    rows: tuple[int, ...]
    """Training row numbers, from 0. For identical rows, the earliest."""
    distances: tuple[float, ...]
    labels: tuple[Any, ...]
    """Labels or, in regression, targets."""
    weights: tuple[float, ...]
    """The whole vote: the `vote`'s weight times that of all the rows that the voter stands for."""
    multiplicities: tuple[int, ...]
    totals: dict[Any, float]
    """The sum of the votes for each label that got any, in the order of `classes_`. Under a
    `leaf`, the probabilities that it gave."""
    prediction: Any
    """A list, if the `leaf` has several outputs."""
    tied: tuple[Any, ...]
    """The labels that shared the lead. Empty if one had it alone."""
    decided_by: str | None
    """The tie-breaker that chose among them, or "their order" if none did."""
    from_prior: bool
    """No vote was cast. `totals` holds the classes' training shares; a regressor gave the mean."""


def write_ballots(voters: Voters, outcome: Outcome, rules: VotingRules) -> Iterator[Ballot]:
    """The record of each query in an election."""
    queue, classes = voters.queue, rules.classes
    for case, size in enumerate(voters.sizes.tolist()):
        at = case, np.lexsort((queue.rows[case, :size], queue.distances[case, :size]))
        labels, answer = queue.labels[at], outcome.answers[case : case + 1]
        totals, tied, rule = {}, [], None
        if classes is not None and outcome.totals is not None and outcome.winners is not None:
            labels, answer = classes[labels], classes[answer]
            backed = outcome.totals[case] > 0
            sums = outcome.totals[case, backed].tolist()
            totals = dict(zip(classes[backed].tolist(), sums, strict=True))
            tied = classes[outcome.winners.tied[case]].tolist()
            rule = name_of_rule(rules.tie_breakers, int(outcome.winners.decided_by[case]))
        yield Ballot(
            rows=tuple(queue.rows[at].tolist()),
            distances=tuple(queue.distances[at].tolist()),
            labels=tuple(labels.tolist()),
            weights=tuple(outcome.votes[at].tolist()),
            multiplicities=tuple(queue.counts[at].tolist()),
            totals=totals,
            prediction=answer.tolist()[0],
            tied=tuple(tied) if len(tied) > 1 else (),
            decided_by=rule,
            from_prior=bool(outcome.from_prior[case]),
        )
