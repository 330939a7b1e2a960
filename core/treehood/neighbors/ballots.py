"""The record of one query's vote."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from treehood.components.ties import name_rules
from treehood.neighbors.elect import Election, VotingRules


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


def write_ballots(election: Election, rules: VotingRules) -> Iterator[Ballot]:
    """The record of each query in an election."""
    queue = election.voters.queue
    classes = rules.classes
    winners = election.winners
    deciders = name_rules(rules.tie_breakers, winners.decided_by) if winners else None
    for case, size in enumerate(election.voters.sizes.tolist()):
        order = np.lexsort((queue.rows[case, :size], queue.distances[case, :size]))
        labels = queue.labels[case, order]
        answer = election.answers[case : case + 1]
        totals = {}
        tied = []
        if classes is not None and winners and election.totals is not None:
            labels = classes[labels]
            answer = classes[answer]
            has_votes = election.totals[case] > 0
            sums = election.totals[case, has_votes].tolist()
            totals = dict(zip(classes[has_votes].tolist(), sums, strict=True))
            tied = classes[winners.tied[case]].tolist()
        yield Ballot(
            rows=tuple(queue.rows[case, order].tolist()),
            distances=tuple(queue.distances[case, order].tolist()),
            labels=tuple(labels.tolist()),
            weights=tuple(election.votes[case, order].tolist()),
            multiplicities=tuple(queue.counts[case, order].tolist()),
            totals=totals,
            prediction=answer.tolist()[0],
            tied=tuple(tied) if len(tied) > 1 else (),
            decided_by=None if deciders is None else deciders[case],
            from_prior=bool(election.from_prior[case]),
        )
