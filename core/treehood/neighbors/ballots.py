"""The record of one query's vote."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array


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


def write_ballots(seen: Mapping[str, Any], classes: Array | None) -> Iterator[Ballot]:
    """The record of each query in an election.

    `seen` has arrays by query: `sizes` (how many vote), `answers`, `from_prior` and `decided_by`;
    by query and voter: `rows`, `distances`, `labels`, `counts` and `votes`; and by query and class:
    `totals` and `tied`.
    """
    for case, size in enumerate(seen["sizes"].tolist()):
        at = case, np.lexsort((seen["rows"][case, :size], seen["distances"][case, :size]))
        labels, answer = seen["labels"][at], seen["answers"][case : case + 1]
        totals, tied, rule = {}, [], None
        if classes is not None:
            labels, answer = classes[labels], classes[answer]
            backed = seen["totals"][case] > 0
            sums = seen["totals"][case, backed].tolist()
            totals = dict(zip(classes[backed].tolist(), sums, strict=True))
            tied, rule = classes[seen["tied"][case]].tolist(), seen["decided_by"][case]
        yield Ballot(
            rows=tuple(seen["rows"][at].tolist()),
            distances=tuple(seen["distances"][at].tolist()),
            labels=tuple(labels.tolist()),
            weights=tuple(seen["votes"][at].tolist()),
            multiplicities=tuple(seen["counts"][at].tolist()),
            totals=totals,
            prediction=answer.tolist()[0],
            tied=tuple(tied) if len(tied) > 1 else (),
            decided_by=rule,
            from_prior=bool(seen["from_prior"][case]),
        )
