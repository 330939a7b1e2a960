"""Asking a split shape for its candidates in some columns, and keeping the best of each."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import CELLS_AT_ONCE, Array, Floats, Ints, list_distinct, offsets, once, ranges
from treehood.components.audit import Audit
from treehood.components.caller import Caller, Restart
from treehood.components.shape import SplitShape, Values
from treehood.errors import PluginError
from treehood.forms import THRESHOLD, SplitForms
from treehood.trees import storing
from treehood.trees.candidates import Block, Scored, score_candidates, score_gaps_alone
from treehood.trees.scoreboard import Describe, Scoreboard

_NARROW = 32
"""Up to so many classes, dropping a node's absent ones saves less than the extra calls cost."""


def try_shape(
    shape: SplitShape, inputs: dict[str, Any], board: Scoreboard, columns: Ints
) -> Describe:
    """Put each node's best candidate in each of those columns on the board."""
    # The winners' values and branches are kept end to end. Only a few will be described.
    start, size = np.zeros(board.score.shape, np.int64), np.zeros(board.score.shape, np.int64)
    threshold, kept_x, kept_branches, n_kept = np.full(board.score.shape, np.nan), [], [], 0

    audit = Caller(shape).audit
    is_batched = audit.is_batched  # read once, since another thread may change it
    ask = _ask_batch if is_batched else _ask_slowly
    for block, values in _make_blocks(shape, board, columns, is_batched):
        families = ask(shape, inputs, block, values, audit) if block.x.shape[1] > 1 else []
        if block.gap_sums is not None:
            families.insert(1, score_gaps_alone(block))
        (score, branch, given), at = _keep_best(block, families), (block.nodes, block.columns)
        x = block.x if block.gap_sums is None else np.c_[block.x, np.full(len(branch), np.nan)]
        board.score[at] = score
        board.n_candidates[at] = sum(family.n_candidates for family in families)
        start[at], size[at] = np.arange(n_kept, n_kept := n_kept + x.size, x.shape[1]), x.shape[1]
        if isinstance(given, np.ndarray):
            threshold[at] = given
        kept_x.append(x.ravel())
        kept_branches.append(branch.ravel())

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        sizes = size[nodes, columns]
        places = ranges(start[nodes, columns], sizes)
        x, branch = np.concatenate(kept_x)[places], np.concatenate(kept_branches)[places]
        won = shape, columns, offsets(sizes), x, branch.astype(np.int64)
        if shape.columns == "category":
            return storing.store_categories(*won)
        splits, given = storing.store_numbers(*won), threshold[nodes, columns]
        np.copyto(splits.high, given, where=~np.isnan(given) & (splits.shape == THRESHOLD))
        return board.rows.place_cuts(splits)

    return describe


def _make_blocks(
    shape: SplitShape, board: Scoreboard, columns: Ints, is_batched: bool
) -> Iterator[tuple[Block, Values]]:
    """Every node with two or more values in one of those columns, in batches without padding."""
    for nodes, pair_columns, width in board.batch_pairs(columns, board.tally.width > _NARROW):
        found = board.rows.sum_values(board.tally, nodes, pair_columns, width)
        stacked = board.stack(found, nodes, pair_columns)
        answers = once(partial(board.sum_answers, nodes, pair_columns))

        # A pair's kind is twice its number of values, plus 1 if the shape does not see its gaps.
        kinds = 2 * (found.bounds[1:] - found.bounds[:-1])
        if shape.columns == "number" and not shape.gaps:
            kinds += np.isnan(found.x[found.bounds[1:] - 1])
        for kind in [kind for kind in list_distinct(kinds) if kind >= 4]:
            alike, (size, has_gaps) = (kinds == kind).nonzero()[0], divmod(kind, 2)
            step = max(1, 2 * CELLS_AT_ONCE // (size * max(size, width))) if is_batched else 1
            for first in range(0, len(alike), step):
                pair = alike[first : first + step]
                at = found.bounds[pair][:, None] + np.arange(size - has_gaps)
                gaps = stacked[:, at[:, -1] + 1] if has_gaps else None
                sums = stacked.take(at, axis=1)
                block = Block(board, nodes[pair], pair_columns[pair], found.x[at], sums, gaps)
                yield block, _show(block, found.weights, answers, at)


def _show(block: Block, weights: Floats, sum_answers: Callable[[], Floats], at: Ints) -> Values:
    """A block as the shape sees it. It has the values `at`, of those that were summed."""
    board = block.board
    answers = {"means": lambda: sum_answers()[0, at] / weights[at]}
    if board.rows.sample.n_classes:
        answers = {"counts": lambda: sum_answers()[:, at].transpose(1, 2, 0)}
    return Values(
        f"in {board.rows.sample.task}",
        x=block.x,
        rows=block.sums[0],
        weights=lambda: weights[at],
        sums=lambda: board.tally.show_sums(board.unstack(block.sums), block.nodes),
        column=block.columns,
        has_gaps=block.gap_sums is not None,
        **answers,
    )


def _ask_batch(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, audit: "Audit"
) -> list[Scored]:
    """The shape's candidates, scored. Now and then, the last case is also asked about alone."""
    is_random, last = "rng" in shape.inputs or block.board.scorer.is_random, len(block.x) - 1
    with suppress(PluginError):  # the single calls report what is more than a batch's fault
        families = _call(shape, inputs, block, values)
        if is_random or not last or not audit.is_due():
            return families
        alone = _keep_best(*_ask_singly(shape, inputs, block, values, last)).score[0]
        if np.isclose(_keep_best(block, families).score[last], alone, rtol=1e-9, atol=1e-12):
            return families
    audit.is_batched = False
    raise Restart


def _ask_slowly(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, audit: "Audit"
) -> list[Scored]:
    """The same for a shape that cannot take a batch, whose blocks each have one pair."""
    _, families = _ask_singly(shape, inputs, block, values, 0)
    audit.warn_slow()
    return families


def _ask_singly(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, pair: int
) -> tuple[Block, list[Scored]]:
    at, gaps = slice(pair, pair + 1), block.gap_sums
    parts = block.nodes[at], block.columns[at], block.x[at], block.sums[:, at]
    one = Block(block.board, *parts, None if gaps is None else gaps[:, at])
    try:
        return one, _call(shape, inputs, one, values[pair], 0)
    except PluginError:  # it may count on having a batch axis
        return one, _call(shape, inputs, one, values[at])


def _call(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, case: Any = ...
) -> list[Scored]:
    def score(candidates: Any) -> Array:
        families = score_candidates(block, candidates)
        return np.hstack([family.scores.max(axis=2) for family in families])[case]

    if "tolerance" in shape.inputs:
        inputs = inputs | {"tolerance": block.board.tolerance[block.nodes][case]}
    with shape.guard():
        proposed = shape.apply(values=values, score=score, **inputs)
    try:
        return list(score_candidates(block, proposed))
    except (ValueError, IndexError, TypeError) as error:
        raise PluginError(f"{shape.title} returned no usable candidates: {error}.") from None


class _Winners(NamedTuple):
    """Each pair's best candidate."""

    score: Floats
    branch: Array
    """`[pair, value]`. Hidden gaps are one more value, the last."""
    threshold: Floats | float
    """Where the shape gave one; otherwise NaN."""


def _keep_best(block: Block, families: list[Scored]) -> _Winners:
    """The best of all the families. The earliest candidate wins a tie."""
    found = [_find_winners(block, family) for family in families if family.scores.size]
    if not found:
        return _Winners(np.full(len(block.x), -np.inf), np.zeros(block.x.shape, np.int64), np.nan)
    best = found[0]
    for new in found[1:]:
        won = new.score > best.score + block.board.find_margin(block.nodes, best.score)
        best = _Winners(
            np.where(won, new.score, best.score),
            np.where(won[:, None], new.branch, best.branch),
            np.where(won, new.threshold, best.threshold),
        )
    return best


def _find_winners(block: Block, family: Scored) -> _Winners:
    pair, scores = block.pairs, family.scores.reshape(len(block.x), -1)
    if scores.shape[1] == 1:
        first = np.zeros(len(pair), np.int64)
    else:
        top = np.maximum.reduce(scores, axis=1)
        enough = top - block.board.find_margin(block.nodes, top)
        first = (scores >= enough[:, None]).argmax(axis=1)
    if block.gap_sums is None:
        candidate, branch = first, family.branches(first)
    else:
        candidate, gap = np.divmod(first, family.scores.shape[2])
        branch = np.column_stack([family.branches(candidate), gap])
    given = np.nan if family.thresholds is None else family.thresholds[pair, candidate]
    return _Winners(scores[pair, first], branch, given)
