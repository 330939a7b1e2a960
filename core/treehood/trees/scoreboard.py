"""The best score of each node in each column, and the one place where candidates are judged."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import (
    CELLS_AT_ONCE,
    ROUNDING,
    Bools,
    Floats,
    Ints,
    cached,
    list_distinct,
    offsets,
    split_by_size,
)
from treehood.components.constraint import Proposal
from treehood.components.criterion import Criterion
from treehood.events import wanted
from treehood.forms import SplitForms
from treehood.trees.ask_constraints import allow_candidates
from treehood.trees.call_criterion import Scorer
from treehood.trees.criterion_sums import tally_answers
from treehood.trees.cut_log import CutLog
from treehood.trees.output_means import find_spreads
from treehood.trees.rows import ValueSums
from treehood.trees.rules import Rules
from treehood.trees.tally import Tally

Describe = Callable[[Ints, Ints], SplitForms]
"""What a search returns: it gives the best split that was found, for pairs of nodes and columns."""

_SHARE_ROUNDING = 1e-9
"""The shares of divided rows may add up to a hair less than a whole number."""


class ValueBranches(NamedTuple):
    """The values of some pairs, as in `ValueSums`, and the branch that each takes."""

    bounds: Ints
    sums: Floats
    branch: Ints


def _takes_counts(criterion: Criterion) -> bool:
    return criterion.statistics is None and not criterion.needs_rows


class Scoreboard:
    """A search fills in `score` and `n_candidates`, for the `[node, column]` that are `allowed`.

    Searches work on *stacked* sums, so that one running sum serves for all that they need: the
    number of rows; for constraints, the weight and the answer's sums; and then the criterion's.
    """

    def __init__(self, scorer: Scorer, allowed: Bools, rules: Rules) -> None:
        self.scorer = scorer
        self.tally = scorer.tally
        self.rows = scorer.rows
        self.rules = rules
        self.tolerance = scorer.tolerance
        slack = 0 if self.rows.shares is None else _SHARE_ROUNDING
        self.least = rules.least_rows[0] - slack
        """The rows that two branches must have."""
        self.least_in_every = rules.least_rows[1] - slack
        self.cuts: CutLog | None = None
        """Where the searches note every cut, if someone listens."""
        self._n_extra = 2 + self.answers.width if rules.candidate_constraints else 1
        self._clear(allowed)

    def _clear(self, allowed: Bools) -> None:
        self.allowed = allowed
        self.score: Floats = np.full(allowed.shape, -np.inf)
        self.n_candidates: Floats = np.zeros(allowed.shape)
        self._describers: list[Describe] = []
        self._found_by = np.zeros(allowed.shape, np.int32)
        self._parts: list[tuple[Scoreboard, Ints, Ints]] = []
        self._tables: list[tuple[Ints, Ints, Floats]] = []

    def start_over(self, allowed: Bools, is_constrained: bool = True) -> "Scoreboard":
        """An empty board for the same nodes, which may leave the constraints out."""
        if not is_constrained:
            return Scoreboard(self.scorer, allowed, attrs.evolve(self.rules, constraints=()))
        board = copy(self)
        board._clear(allowed)
        return board

    @property
    def needs_every_score(self) -> bool:
        """Whether even the columns that are sure to lose must be scored."""
        criterion = self.scorer.criterion
        is_compared = criterion.choose is not None or self.rules.numeric_split.columns == "several"
        reads_more = bool({"rng", "column"} & set(criterion.inputs))
        return is_compared or reads_more or wanted("NodeDecision")

    @cached
    def known(self) -> Floats:
        """`[node, column]`: the share of the node's weight that was scored."""
        return np.ones(self.score.shape)

    def credit(self, pairs: Any, describe: Describe) -> None:
        """Note which search found the splits at `[pairs]`."""
        if self._describers:  # the first search has the number 0, which is there already
            self._found_by[pairs] = len(self._describers)
        self._describers.append(describe)

    def include(self, part: "Scoreboard", nodes: Ints, columns: Ints) -> None:
        """Take in a board whose node `i` is the rows of `nodes[i]` that have `columns[i]`."""
        at = (nodes, columns)
        own = (np.arange(len(nodes)), columns)
        self.known[at] = part.scorer.level.weight / self.scorer.level.weight[nodes]
        self.score[at] = self._discount(self.scorer.criterion, part.score[own], at)
        self.n_candidates[at] = part.n_candidates[own]
        keys = nodes << 32 | columns  # ascending
        self.credit(at, lambda n, c: part.describe(keys.searchsorted(n << 32 | c), c))
        self._parts.append((part, nodes, columns))
        if self.cuts is not None and part.cuts is not None:
            for (pair, column), tried in part.cuts.found.items():
                scores = self._discount(self.scorer.criterion, tried.scores, (nodes[pair], column))
                self.cuts.found[nodes[pair], column] = attrs.evolve(tried, scores=scores)

    def describe(self, nodes: Ints, columns: Ints) -> SplitForms:
        """The best splits of those nodes in those columns."""
        if len(self._describers) == 1 and len(nodes):
            return self._describers[0](nodes, columns)
        found_by = self._found_by[nodes, columns]
        parts = []
        places = [nodes[:0]]
        for number, describe in enumerate(self._describers):
            at = (found_by == number).nonzero()[0]
            if len(at):
                parts.append(describe(nodes[at], columns[at]))
                places.append(at)
        if len(parts) == 1:
            return parts[0]
        return SplitForms.placed(parts, np.concatenate(places), len(nodes))

    def list_found(self) -> Iterator[tuple[Scorer, Ints, Ints, SplitForms]]:
        """Every best split, in groups: their scorer, its nodes, this board's, and the splits."""
        is_own = self.score > -np.inf
        for part, nodes, columns in self._parts:
            is_own[nodes, columns] = False
            for scorer, pairs, _, splits in part.list_found():
                yield scorer, pairs, nodes[pairs], splits
        nodes, columns = (np.ascontiguousarray(at) for at in is_own.nonzero())
        yield self.scorer, nodes, nodes, self.describe(nodes, columns)

    def keep_tables(self, nodes: Ints, columns: Ints, values: ValueBranches) -> None:
        """Keep the class counts of those pairs' best splits, if `choose` may want them rescored."""
        if self.scorer.criterion.choose is None or not _takes_counts(self.scorer.criterion):
            return
        n_branches = np.maximum.reduceat(values.branch, values.bounds[:-1]) + 1
        first = offsets(n_branches)
        slot = first[:-1].repeat(np.diff(values.bounds)) + values.branch
        counts = np.array([np.bincount(slot, one, first[-1]) for one in values.sums])
        has_split = self.score[nodes, columns] > -np.inf
        for size in list_distinct(n_branches[has_split]):
            alike = (has_split & (n_branches == size)).nonzero()[0]
            tables = counts.take(first[alike] + np.arange(size)[:, None], axis=1)
            self._tables.append((nodes[alike], columns[alike], tables))

    def rescore(self, criterion: Criterion) -> Floats:
        """`[node, column]`: another criterion's scores for the same best splits."""
        scores = np.full(self.score.shape, -np.inf)
        is_left = self.score > -np.inf
        for part, nodes, columns in self._parts:
            found = part.rescore(criterion)[np.arange(len(nodes)), columns]
            scores[nodes, columns] = self._discount(criterion, found, (nodes, columns))
            is_left[nodes, columns] = False
        scorer = self.scorer.with_criterion(criterion)
        if _takes_counts(criterion) and criterion.declared("symmetric"):  # classes may be dropped
            for nodes, columns, tables in self._tables:
                scores[nodes, columns] = scorer.score(tables, nodes, columns)
                is_left[nodes, columns] = False
        nodes, columns = (np.ascontiguousarray(at) for at in is_left.nonzero())
        if len(nodes):
            scores[nodes, columns] = scorer.score_splits(nodes, self.describe(nodes, columns))
        return scores

    def _discount(
        self, criterion: Criterion, scores: Floats, at: tuple[Ints, Ints | int]
    ) -> Floats:
        """A score counts for the share of rows that had the value. A total does so already."""
        return scores if criterion.declared("is_total") else scores * self.known[at]

    @cached
    def totals(self) -> Floats:
        """`[position, node]`: each node's stacked sums."""
        extra = [self.scorer.level.weight, *self.answers.totals.T] if self._n_extra > 1 else []
        return np.vstack([self.rows.n_rows, *extra, self.tally.totals.T])

    def batch_pairs(
        self, columns: Ints, by_width: bool = True, min_rows: int = 0
    ) -> Iterator[tuple[Ints, Ints, int]]:
        """The allowed nodes and columns, in batches of bounded size, with their sums' width."""
        level = self.scorer.level
        groups = self.tally.by_width if by_width else [(self.tally.width, np.arange(len(level)))]
        counts = level.weight if self.rows.sample.weighting == "repeats" else level.rows
        for width, nodes in groups:
            nodes = nodes[counts[nodes] >= min_rows] if min_rows else nodes
            is_allowed = self.allowed.take(nodes, axis=0).take(columns, axis=1)
            which, place = np.divmod(np.flatnonzero(is_allowed), len(columns))
            pair_nodes = nodes[which]
            pair_columns = columns[place]
            if not len(which):
                continue
            if len(self.rows.row) * len(columns) * width < CELLS_AT_ONCE:
                yield pair_nodes, pair_columns, width
                continue
            for some in split_by_size(self.rows.count_cells(pair_nodes, pair_columns, width)):
                yield pair_nodes[some], pair_columns[some], width

    def stack(self, values: ValueSums, nodes: Ints, columns: Ints, padding: int = 0) -> Floats:
        """`[position, value]`: the stacked sums of those pairs' values, then `padding` zeros."""
        parts = [values.rows[None], values.sums]
        if self._n_extra > 1:
            answers = values.sums if self.sums_answers else self.sum_answers(nodes, columns)
            parts[1:1] = values.weights[None], answers
        n_values = len(values.x)
        stacked = np.empty((self._n_extra + len(values.sums), n_values + padding))
        np.concatenate(parts, out=stacked[:, :n_values])
        stacked[:, n_values:] = 0
        return stacked

    def stack_groups(self, items: Ints, group: Ints, n_groups: int) -> Floats:
        """`[position, group]`: the stacked sums of some rows, each in its group."""
        shares = None if self.rows.shares is None else self.rows.shares[items]
        parts = [np.bincount(group, shares, n_groups), self.tally.add_up(items, group, n_groups)]
        if self._n_extra > 1:
            weights = np.bincount(group, self.tally.weights[items], n_groups)
            parts[1:1] = weights, self.answers.add_up(items, group, n_groups)
        return np.vstack(parts)

    def unstack(self, stacked: Floats) -> Floats:
        """The part of stacked sums that the criterion sees."""
        return stacked[self._n_extra :]

    def sum_answers(self, nodes: Ints, columns: Ints) -> Floats:
        """`[position, value]`: those pairs' class counts or, in regression, sums of targets."""
        return self.rows.sum_values(self.answers, nodes, columns, self.answers.width).sums

    @property
    def sums_answers(self) -> bool:
        """Whether the criterion's sums are the class counts, with no class left out."""
        has_own_sums = self.scorer.has_statistics or self.scorer.criterion.needs_rows
        return not has_own_sums and self.tally.n_used is None

    @cached
    def rows_per_weight(self) -> Floats:
        """For each node, how many rows of equal weight a unit of its weight is worth (Kish)."""
        return self.scorer.level.weight / self.rows.sum_squared_weights()

    @cached
    def answers(self) -> Tally:
        """What each row adds to its class counts or, in regression, its sum of targets."""
        return tally_answers(self.rows, self.scorer.level)

    @cached
    def spreads(self) -> Floats:
        """With several targets: each node's squared error, added up over the outputs."""
        return find_spreads(self.rows)

    def is_large_enough(self, rows: Floats) -> Bools:
        """Whether splits with `rows[branch, ...]` are candidates at all."""
        fits: Bools = np.add.reduce(rows >= self.least) >= 2
        if self.least_in_every > 1:
            fits &= rows.min(axis=0) >= self.least_in_every
        return fits

    def score_tables(
        self,
        tables: Floats,
        nodes: Ints,
        columns: Ints,
        repeats: Ints | int = 1,
        is_ordered: bool | Bools = False,
        parts_gaps: bool | Bools = False,
    ) -> Floats:
        """The score of stacked `tables[position, branch, candidate]`.

        Each node and column has `repeats` candidates in a row. Those that a constraint rules out
        get -inf. `is_ordered` and `parts_gaps` are as in `Proposal`.
        """
        scores = self.scorer.score(self.unstack(tables), nodes, columns, repeats)
        if self._n_extra == 1:
            return scores
        nodes = nodes.repeat(repeats)
        columns = columns.repeat(repeats)
        is_allowed = self.ask_constraints(tables, nodes, columns, is_ordered, parts_gaps)
        return np.where(is_allowed, scores, -np.inf)

    def ask_constraints(
        self,
        tables: Floats,
        nodes: Ints,
        columns: Ints,
        is_ordered: bool | Bools,
        parts_gaps: bool | Bools,
    ) -> Bools:
        """Whether they allow stacked `tables`, given each candidate's node and column."""
        sample = self.rows.sample

        def find_values() -> Floats:
            values: Floats = (tables[2 : self._n_extra] / tables[1]).T
            return values if sample.n_classes else values[..., 0]

        proposal = Proposal(
            "with several targets",
            column=columns,
            is_ordered=lambda: is_ordered & ~sample.schema.is_category[columns],
            parts_gaps=lambda: np.full(len(columns), parts_gaps),
            rows=tables[0].T,
            weights=tables[1].T,
            **({"values": find_values} if sample.several is None else {}),
        )
        return allow_candidates(self.rules, sample, self.scorer.level, nodes, proposal)

    def find_first_best(self, nodes: Ints, sizes: Ints, scores: Floats) -> Ints:
        """In each node's run of so many scores, the place of the first that ties with the best."""
        starts = offsets(sizes)[:-1]
        top = np.maximum.reduceat(scores, starts)
        enough = top - self.find_margin(nodes, top)
        tied = (scores >= enough.repeat(sizes)).nonzero()[0]
        return tied[tied.searchsorted(starts)]

    def find_margin(self, nodes: Ints, scores: Floats) -> Floats:
        """How much better than those scores another must be, not to tie."""
        sizes = np.minimum(np.abs(scores), 1e300)  # finite, even where there is no candidate
        margin: Floats = np.maximum(self.tolerance[nodes], ROUNDING * sizes)
        return margin
