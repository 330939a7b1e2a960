"""Asking a split shape for its candidates in some columns, and keeping the best of each."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from treehood.arrays import CELLS_AT_ONCE, Array, Floats, Ints, ranges
from treehood.components.shape import SplitShape, Values
from treehood.errors import PluginError, TreehoodError, warn
from treehood.trees import forms
from treehood.trees.candidates import Block, Scored, score_candidates, score_gaps_alone
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.splits import THRESHOLD, Splits

_NARROW = 32
"""Up to so many classes, dropping a node's absent ones saves less than the extra calls cost."""
_AUDITS = 8
"""So many of a shape's batches are checked against single cases."""


def try_shape(
    shape: SplitShape, inputs: dict[str, Any], board: Scoreboard, columns: Ints
) -> Describe:
    """Put each node's best candidate in each of those columns on the board."""
    # The winners' values and branches are kept end to end. Only a few will be described.
    start, size = np.zeros((2, *board.score.shape), np.int64)
    threshold = np.empty(board.score.shape)
    xs: list[Floats] = []
    branches: list[Ints] = []
    n_kept = 0

    for block, values in _make_blocks(shape, board, columns):
        at = block.nodes, block.columns
        families = _ask(shape, inputs, block, values) if block.x.shape[1] > 1 else []
        if block.gap_sums is not None:
            families.insert(1, score_gaps_alone(block))
        board.score[at], branch, threshold[at] = _keep_best(block, families)
        board.n_candidates[at] = sum(family.n_candidates for family in families)
        x = block.x if block.gap_sums is None else np.c_[block.x, np.full(len(branch), np.nan)]
        start[at], size[at] = n_kept + np.arange(len(x)) * x.shape[1], x.shape[1]
        n_kept += x.size
        xs.append(x.ravel())
        branches.append(branch.ravel())

    def describe(nodes: Ints, columns: Ints) -> Splits:
        sizes, given = size[nodes, columns], threshold[nodes, columns]
        kept, bounds = ranges(start[nodes, columns], sizes), np.append(0, sizes.cumsum())
        store = forms.store_categories if shape.columns == "category" else forms.store_numbers
        x, branch = np.concatenate(xs)[kept], np.concatenate(branches)[kept]
        splits = store(shape, columns, bounds, x, branch)
        np.copyto(splits.high, given, where=~np.isnan(given) & (splits.shape == THRESHOLD))
        return splits

    return describe


def _make_blocks(
    shape: SplitShape, board: Scoreboard, columns: Ints
) -> Iterator[tuple[Block, Values]]:
    """Every node with two or more values in one of those columns, in batches without padding."""
    for nodes, pair_columns, width in board.batch_pairs(columns, board.tally.width > _NARROW):
        found = board.rows.sum_values(board.tally, nodes, pair_columns, width)
        stacked, sizes = board.stack(found, nodes, pair_columns), np.diff(found.bounds)
        hides_gaps = shape.columns == "number" and not shape.gaps
        is_hidden = np.isnan(found.x[found.bounds[1:] - 1]) & hides_gaps
        answers = cache(partial(board.sum_answers, nodes, pair_columns))

        kinds = 2 * sizes + is_hidden
        for kind in np.bincount(kinds)[4:].nonzero()[0] + 4:
            alike, (size, has_gaps) = (kinds == kind).nonzero()[0], divmod(int(kind), 2)
            step = max(1, 2 * CELLS_AT_ONCE // (size * max(size, width)))
            for first in range(0, len(alike), step):
                pair = alike[first : first + step]
                at = found.bounds[pair, None] + np.arange(size - has_gaps)
                gaps = stacked[:, at[:, -1] + 1] if has_gaps else None
                sums = stacked.take(at, axis=1)
                block = Block(board, nodes[pair], pair_columns[pair], found.x[at], sums, gaps)
                yield block, _show(block, found.weights[at], lambda a=answers, at=at: a()[:, at])


def _show(block: Block, weights: Floats, sum_answers: Any) -> Values:
    """A block as the shape sees it."""
    board = block.board
    by_task = {
        "classification": {"counts": lambda: sum_answers().transpose(1, 2, 0)},
        "regression": {"means": lambda: sum_answers()[0] / weights},
    }
    task = "classification" if board.rows.sample.n_classes else "regression"
    return Values(
        f"in {task}",
        x=block.x,
        rows=block.sums[0],
        weights=weights,
        sums=lambda: board.tally.show_sums(board.unstack(block.sums), block.nodes),
        column=block.columns,
        has_gaps=block.gap_sums is not None,
        **by_task[task],
    )


def _ask(shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values) -> list[Scored]:
    """The shape's candidates, scored. If it cannot take a batch, it gets one case at a time."""
    known = shape.__dict__.setdefault("_batches", {"audits": 0, "work": True})
    n_pairs, call = len(block.x), partial(_call, shape, inputs)
    if known["work"]:
        try:
            families = call(block, values)
            is_random = "rng" in shape.inputs or block.board.scorer.is_random
            if is_random or n_pairs == 1 or known["audits"] >= _AUDITS:
                return families
            known["audits"] += 1
            together = _keep_best(block, families)[0][-1]
            alone = _keep_best(*_ask_singly(call, block, values, n_pairs - 1))[0][0]
            if np.isclose(together, alone, rtol=1e-9, atol=1e-12):
                return families
        except PluginError:
            pass  # the single calls report what is more than a batch's fault
    singles = [_ask_singly(call, block, values, pair) for pair in range(n_pairs)]
    if known["work"]:
        known["work"] = False
        warn(
            f"{shape.title} cannot take a batch, so it is called on one case at a time, which is "
            "far slower. To make it fast, give every sum and sort axis=-1, and index with [..., i]."
        )
    score, branch, threshold = map(
        np.concatenate, zip(*(_keep_best(*one) for one in singles), strict=True)
    )
    scores = np.full((n_pairs, 1, branch.shape[1]), -np.inf)
    scores[np.arange(n_pairs), 0, 0 if block.gap_sums is None else branch[:, -1]] = score
    counted = [sum(family.n_candidates[0] for family in families) for _, families in singles]
    shown = branch[:, : block.x.shape[1]]
    return [Scored(scores, np.array(counted, float), lambda _: shown, threshold[:, None])]


def _ask_singly(call: Any, block: Block, values: Values, pair: int) -> tuple[Block, list[Scored]]:
    at, gaps = slice(pair, pair + 1), block.gap_sums
    parts = block.nodes[at], block.columns[at], block.x[at], block.sums[:, at]
    one = Block(block.board, *parts, None if gaps is None else gaps[:, at])
    try:
        return one, call(one, values[pair], 0)
    except PluginError:  # it may count on having a batch axis
        return one, call(one, values[at])


def _call(
    shape: SplitShape, inputs: dict[str, Any], block: Block, values: Values, case: Any = ...
) -> list[Scored]:
    def score(candidates: Any) -> Array:
        families = score_candidates(block, candidates)
        return np.hstack([family.scores.max(axis=2) for family in families])[case]

    tolerance = block.board.tolerance[block.nodes][case]
    try:
        proposed = shape.apply(values=values, score=score, tolerance=tolerance, **inputs)
    except TreehoodError:
        raise
    except Exception as error:
        raise shape.failure(error) from error
    try:
        return list(score_candidates(block, proposed))
    except (ValueError, IndexError, TypeError) as error:
        raise PluginError(f"{shape.title} returned no usable candidates: {error}.") from None


def _keep_best(block: Block, families: list[Scored]) -> tuple[Floats, Ints, Floats]:
    """Each pair's best score, its branch for each value, and its given threshold (or NaN).

    The earliest candidate wins a tie. Hidden gaps are one more value, the last.
    """
    board, (n_pairs, n_values) = block.board, block.x.shape
    best, threshold = np.full(n_pairs, -np.inf), np.full(n_pairs, np.nan)
    branch = np.zeros((n_pairs, n_values + (block.gap_sums is not None)), np.int64)
    pair = np.arange(n_pairs)
    for family in families:
        if not (scores := family.scores.reshape(n_pairs, -1)).size:
            continue
        top = scores.max(axis=1)
        first = (scores >= (top - board.find_margin(block.nodes, top))[:, None]).argmax(axis=1)
        won = scores[pair, first] > best + board.find_margin(block.nodes, best)
        candidate, gap = np.divmod(first, family.scores.shape[2])
        best[won], branch[won, :n_values] = (
            scores[pair, first][won],
            family.branches(candidate)[won],
        )
        branch[won, n_values:] = gap[won, None]
        given = family.thresholds
        threshold[won] = np.nan if given is None else given[pair, candidate][won]
    return best, branch, threshold
