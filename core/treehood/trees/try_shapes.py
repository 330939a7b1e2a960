"""Asking a split shape for its candidates in some columns, and keeping the best of each."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, Ints, offsets, ranges
from treehood.components.audit import Audit
from treehood.components.caller import Caller, Restart
from treehood.components.shape import SplitShape, Thresholds, Values
from treehood.errors import PluginError
from treehood.forms import STOP, THRESHOLD, SplitForms
from treehood.trees import make_splits
from treehood.trees.blocks import Block, PairValues
from treehood.trees.candidates import Family, part_gaps, read_candidates
from treehood.trees.contest import Contest, score_family
from treehood.trees.rows import Rows
from treehood.trees.scoreboard import Describe, Scoreboard, ValueBranches

Propose = Callable[[Block], list[Family]]

_FEW_CLASSES = 32
"""Up to so many classes, dropping a node's absent ones saves less than the extra calls cost."""


def try_shape(
    shape: SplitShape, inputs: dict[str, Any], board: Scoreboard, columns: Ints
) -> Describe:
    """Put each node's best candidate in each of those columns on the board."""
    audit = Caller(shape).audit
    is_batched = audit.is_batched  # read once, since another thread may change it
    winners = _Winners(shape, board)
    if board.cuts is not None:
        board.cuts.shapes.update(dict.fromkeys(columns.tolist(), shape))
    by_width = board.tally.width > _FEW_CLASSES and not shape.ends_only
    for nodes, pair_columns, width in board.batch_pairs(columns, by_width, shape.min_rows):
        if shape.ends_only:
            source, propose = _ask_about_ends(shape, inputs, board, nodes, pair_columns, width)
        else:
            found = board.rows.sum_values(board.tally, nodes, pair_columns, width)
            source = PairValues(board, nodes, pair_columns, found)
            propose = partial(_ask_batch if is_batched else _ask_alone, shape, inputs, audit)
        contest = Contest(source, board.cuts)
        for block in source.make_blocks(shape, is_batched):
            families = propose(block) if block.length > 1 else []
            if block.has_gaps:
                families.insert(1, part_gaps(block))
            for family in families:
                contest.enter(family)
        contest.settle()
        winners.add(source, contest)
    return winners.describe


def _ask_about_ends(
    shape: SplitShape,
    inputs: dict[str, Any],
    board: Scoreboard,
    nodes: Ints,
    columns: Ints,
    width: int,
) -> tuple[PairValues, Propose]:
    """Ask for every pair's threshold first, so that only the sums on its two sides are needed."""
    thresholds = np.full((len(nodes), 1), np.inf)

    def call(given: Mapping[str, Any]) -> Floats:
        proposed = shape.apply(**given)
        if not isinstance(proposed, Thresholds):
            raise PluginError(f"{shape.title} declares ends_only, so it must return Thresholds.")
        return np.where(np.isnan(proposed.t), np.inf, proposed.t)

    def choose(low: Floats, high: Floats) -> Floats:
        varied = (low < high).nonzero()[0]
        if len(varied):
            ends = np.array([low[varied], high[varied]]).T
            values = Values("to a shape that declares ends_only", x=ends, column=columns[varied])
            caller = Caller(shape, key="ends", call=call, **inputs)
            thresholds[varied] = caller((len(varied), 1), values=values)
        return thresholds[:, 0]

    def propose(block: Block) -> list[Family]:
        return list(read_candidates(block, Thresholds(thresholds[block.pairs])))

    # Constraints and logs read other sums of every value, so no values may be merged.
    is_exact = board.rules.candidate_constraints or board.cuts is not None
    store = Rows if is_exact else type(board.rows)
    found = store.sum_sides(board.rows, board.tally, nodes, columns, width, choose)
    return PairValues(board, nodes, columns, found), propose


class _Winners:
    """The values and branches of every pair's best candidate. Only a few will be described."""

    def __init__(self, shape: SplitShape, board: Scoreboard) -> None:
        self._shape = shape
        self._board = board
        self._number = np.empty(board.score.shape, np.int64)
        """`[node, column]`: the pair's place among those that were added."""
        self._n_pairs = 0
        self._parts: list[tuple[Ints, Floats, Floats, Ints]] = []

    def add(self, source: PairValues, contest: Contest) -> None:
        at = source.nodes, source.columns
        self._board.score[at] = contest.score
        self._board.n_candidates[at] = contest.n_candidates
        sums = self._board.unstack(source.sums)[:, :-1]
        branch: Array = contest.branch[:-1]
        self._board.keep_tables(*at, ValueBranches(source.bounds, sums, branch))
        self._number[at] = self._n_pairs + np.arange(len(source.nodes))
        self._n_pairs += len(source.nodes)
        sizes = np.diff(source.bounds)
        self._parts.append((sizes, contest.threshold, source.x, branch))

    def describe(self, nodes: Ints, columns: Ints) -> SplitForms:
        parts = zip(*self._parts, strict=True)
        sizes, threshold, x, branch = (np.concatenate(p) if len(p) > 1 else p[0] for p in parts)
        pairs = self._number[nodes, columns]
        bounds = offsets(sizes)
        is_given = ~np.isnan(threshold[pairs])
        if is_given.all() and not self._shape.gaps:  # then only the gaps' branch is yet to find
            last = bounds[pairs + 1] - 1
            splits = SplitForms.blank(len(pairs))
            splits.shape[:] = THRESHOLD
            splits.column[:] = columns
            splits.gap[:] = np.where(np.isnan(x[last]), branch[last], STOP)
        else:
            places = ranges(bounds[pairs], sizes[pairs])
            won = columns, offsets(sizes[pairs]), x[places], branch[places].astype(np.int64)
            if self._shape.columns == "category":
                return make_splits.store_categories(self._shape, *won)
            splits = make_splits.store_numbers(self._shape, *won)
        is_given &= splits.shape == THRESHOLD
        splits.high[is_given] = threshold[pairs[is_given]]
        return self._board.rows.place_cuts(splits)


def _ask_batch(
    shape: SplitShape, inputs: dict[str, Any], audit: Audit, block: Block
) -> list[Family]:
    """The shape's candidates. Now and then, the audit sees whether a pair gets the same alone."""
    values = block.show()
    try:
        families = _call(shape, inputs, block, values)
        if block.board.scorer.is_random or not audit.is_due():
            return families
        evaluate = partial(_evaluate, shape, inputs, block)
        cases = {"values": values, "pair": np.arange(len(block))}
        if audit.agrees(evaluate, cases, _summarise(block, families), [(len(block) - 1,)]):
            return families
    except PluginError:  # the single calls report what is more than a batch's fault
        pass
    audit.is_batched = False
    raise Restart


def _evaluate(
    shape: SplitShape, inputs: dict[str, Any], block: Block, cases: Mapping[str, Any]
) -> Floats:
    """`_summarise`, for those of a block's pairs that the audit picks: a batch, or just one."""
    some = block.take(np.atleast_1d(cases["pair"]))
    case = ... if np.ndim(cases["pair"]) else 0
    if "rng" in cases:
        inputs = inputs | {"rng": cases["rng"]}
    return _summarise(some, _call(shape, inputs, some, cases["values"], case))[case]


def _summarise(block: Block, families: list[Family]) -> Floats:
    """`[pair, 2]`: the best candidate's score, and its threshold if the shape gave one.

    The audit compares only the last pair, so the others' candidates are not scored.
    """
    contest = Contest(block.source)
    for family in families:
        contest.enter(family, first=len(family.block) - 1)
    contest.settle()
    return np.column_stack([contest.score[block.pairs], contest.threshold[block.pairs]])


def _ask_alone(
    shape: SplitShape, inputs: dict[str, Any], audit: Audit, block: Block
) -> list[Family]:
    """The candidates of a shape that cannot take a batch, whose blocks each have one pair."""
    values = block.show()
    try:
        families = _call(shape, inputs, block, values[0], 0)
    except PluginError:  # it may count on having a batch axis
        families = _call(shape, inputs, block, values)
    audit.warn_slow()
    return families


def _call(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, case: Any = ...
) -> list[Family]:
    """Call the shape. `case` is 0 if `values` is a block's only pair, with no batch axis."""
    if "tolerance" in shape.inputs:
        inputs = inputs | {"tolerance": block.board.tolerance[block.nodes][case]}
    with shape.guard():
        proposed = shape.apply(values=values, score=partial(_score, block, case), **inputs)
    try:
        return list(read_candidates(block, proposed))
    except (ValueError, IndexError, TypeError) as error:
        raise PluginError(f"{shape.title} returned no usable candidates: {error}.") from None


def _score(block: Block, case: Any, proposed: Any) -> Floats:
    """`[..., candidate]`: the scores of candidates that a shape wants to compare."""
    parts = []
    for family in read_candidates(block, proposed):
        scores = np.full((len(block), family.n), -np.inf)
        scores[... if family.chosen is None else family.chosen] = score_family(family)
        parts.append(scores)
    return np.hstack(parts)[case]
