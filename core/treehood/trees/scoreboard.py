"""The best score of each node in each column, and the one place where candidates are judged."""

from collections.abc import Callable, Iterator

import numpy as np

from treehood.arrays import CELLS_AT_ONCE, ROUNDING, Bools, Floats, Ints, cached, split_by_size
from treehood.components.criterion import Criterion
from treehood.trees.rows import ValueSums
from treehood.trees.scorer import Scorer
from treehood.trees.splits import Splits
from treehood.trees.tally import Tally, tally_answers

Describe = Callable[[Ints, Ints], Splits]
"""What a search returns: it gives the best split that was found, for pairs of nodes and columns."""


class Scoreboard:
    """A search fills in `score` and `n_candidates`, for the `[node, column]` that are `allowed`.

    Searches work on *stacked* sums: the number of rows first, and then what the criterion needs.
    So one running sum serves for both.
    """

    def __init__(self, scorer: Scorer, allowed: Bools, least: int, least_in_every: int) -> None:
        self.scorer, self.tally, self.rows = scorer, scorer.tally, scorer.rows
        self.allowed = allowed
        self.least, self._least_in_every = least, least_in_every
        """The rows that two branches must have, and those that every branch must."""
        self.tolerance = scorer.tolerance
        self.score: Floats = np.full(allowed.shape, -np.inf)
        self.n_candidates: Floats = np.zeros(allowed.shape)
        self.searches: list[tuple[Ints, Describe]] = []
        """The columns of each search that was made, and how it describes its splits."""

    def describe(self, nodes: Ints, columns: Ints) -> Splits:
        """The best splits of those nodes in those columns."""
        if len(self.searches) == 1 and len(nodes):
            return self.searches[0][1](nodes, columns)
        parts, places = [], [nodes[:0]]
        for searched, describe in self.searches:
            is_searched = np.zeros(self.score.shape[1], bool)
            is_searched[searched] = True
            if len(at := is_searched[columns].nonzero()[0]):
                parts.append(describe(nodes[at], columns[at]))
                places.append(at)
        if len(parts) == 1:
            return parts[0]
        return Splits.placed(parts, np.concatenate(places), len(nodes))

    def rescore(self, criterion: Criterion) -> Floats:
        """`[node, column]`: another criterion's scores for the same best splits."""
        nodes, columns = (np.ascontiguousarray(at) for at in (self.score > -np.inf).nonzero())
        scores, scorer = np.full(self.score.shape, -np.inf), self.scorer.with_criterion(criterion)
        scores[nodes, columns] = scorer.score_splits(nodes, self.describe(nodes, columns))
        return scores

    @cached
    def totals(self) -> Floats:
        """`[position, node]`: each node's stacked sums."""
        return np.concatenate([self.scorer.level.rows[None], self.tally.totals.T])

    def batch_pairs(self, columns: Ints, by_width: bool = True) -> Iterator[tuple[Ints, Ints, int]]:
        """The allowed nodes and columns, in batches of bounded size, with their sums' width."""
        tally, every_node = self.tally, np.arange(len(self.score))
        for width, nodes in tally.by_width if by_width else [(tally.width, every_node)]:
            which, place = self.allowed[nodes[:, None], columns].nonzero()
            pair_nodes, pair_columns = nodes[which], columns[place]
            if len(self.rows.row) * len(columns) * width < CELLS_AT_ONCE:
                batches = [np.arange(len(which))]
            else:
                cells = self.rows.count_values(pair_nodes, pair_columns) * width
                batches = split_by_size(np.maximum(cells, self.rows.sizes[pair_nodes]))
            yield from ((pair_nodes[at], pair_columns[at], width) for at in batches if len(at))

    def stack(self, values: ValueSums, nodes: Ints, columns: Ints) -> Floats:
        """`[position, value]`: the stacked sums of those pairs' values."""
        return np.concatenate([values.rows[None], values.sums])

    def stack_groups(self, items: Ints, group: Ints, n_groups: int) -> Floats:
        """`[position, group]`: the stacked sums of some rows, each in its group."""
        sums = self.tally.add_up(items, group, n_groups)
        return np.concatenate([np.bincount(group, minlength=n_groups)[None], sums])

    def unstack(self, stacked: Floats) -> Floats:
        """The part of stacked sums that the criterion sees."""
        return stacked[1:]

    def sum_answers(self, nodes: Ints, columns: Ints) -> Floats:
        """`[position, value]`: those pairs' class counts or, in regression, sums of targets."""
        return self.rows.sum_values(self._answers, nodes, columns, self._answers.width).sums

    @cached
    def _answers(self) -> Tally:
        return tally_answers(self.rows, self.scorer.level)

    def is_large_enough(self, rows: Floats) -> Bools:
        """Whether splits with `rows[branch, ...]` are candidates at all."""
        fits: Bools = (rows >= self.least).sum(axis=0) >= 2
        if self._least_in_every > 1:
            fits &= rows.min(axis=0) >= self._least_in_every
        return fits

    def score_tables(
        self, tables: Floats, nodes: Ints, columns: Ints, repeats: Ints | int = 1
    ) -> Floats:
        """The score of stacked `tables[position, branch, candidate]`.

        Each node and column has `repeats` candidates in a row.
        """
        return self.scorer.score(self.unstack(tables), nodes, columns, repeats)

    def find_margin(self, nodes: Ints, scores: Floats) -> Floats:
        """How much better than those scores another must be, not to tie."""
        sizes = np.minimum(np.abs(scores), 1e300)  # finite, even where there is no candidate
        margin: Floats = np.maximum(self.tolerance[nodes], ROUNDING * sizes)
        return margin
