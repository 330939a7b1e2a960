"""Scoring the candidates that a split shape proposes for a block of nodes."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from treehood.arrays import CELLS_AT_ONCE, Array, Bools, Floats, Ints, list_distinct
from treehood.components.shape import Along, Branches, Thresholds, Within
from treehood.trees.scoreboard import Scoreboard


@attrs.define(eq=False)
class Block:
    """Pairs of a node and a column that have equally many values, and so make one batch."""

    board: Scoreboard
    nodes: Ints
    columns: Ints
    x: Floats
    """`[pair, value]`: the values that the shape sees."""
    sums: Floats
    """`[position, pair, value]`, stacked."""
    gap_sums: Floats | None
    """`[position, pair]`: the gaps that the shape does not see, which are tried in each branch."""
    pairs: Ints = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.pairs = np.arange(len(self.x))


@attrs.define(eq=False)
class Scored:
    """A family of candidates. Each is tried once for each place that the gaps can take."""

    scores: Floats
    """`[pair, candidate, the gaps' branch]`; -inf where it is ruled out."""
    n_candidates: Floats
    branches: Callable[[Ints], Array]
    """The branch of each value `[pair, value]`, given one candidate for each pair."""
    thresholds: Floats | None = None
    """`[pair, candidate]`, where they are to be stored as they were given."""


def score_candidates(block: Block, proposed: Any) -> Iterator[Scored]:
    """Score what a shape returned. A wrong type or shape raises a ValueError."""
    if isinstance(proposed, list) and all(not isinstance(part, list) for part in proposed):
        for part in proposed:
            yield from score_candidates(block, part)
        return
    kinds: dict[type, Callable[[Block, Any], Iterator[Scored]]]
    kinds = {Along: _score_along, Within: _score_within, Thresholds: _score_thresholds}
    stated = getattr(proposed, "n_candidates", None)
    proposed = proposed.branch if isinstance(proposed, Branches) else proposed
    for scored in kinds.get(type(proposed), _score_dense)(block, proposed):
        if stated is not None:
            scored = attrs.evolve(scored, n_candidates=(scored.n_candidates > 0) * stated * 1.0)
            stated = 0  # it stands for all of an `Along`'s orders
        yield scored


def score_gaps_alone(block: Block) -> Scored:
    """The one candidate that parts the gaps from all the values."""
    known = block.sums.sum(axis=2, keepdims=True)
    scores, n = _score_two_ways(
        block, 1, lambda pairs: known[:, pairs], False, is_ordered=True, parts_gaps=True
    )
    return Scored(scores, n, lambda _: np.zeros(block.x.shape, np.int64))


def _score_along(block: Block, along: Along) -> Iterator[Scored]:
    pair = block.pairs[:, None]
    # Of two sets of categories, the one with the first category is the first branch.
    is_unordered = block.board.rows.sample.schema.is_category[block.columns[0]]
    for key in _per_pair(block, along.key, "Along's key", by_value=True).transpose(1, 0, 2):
        order = np.broadcast_to(key.argsort(axis=1, kind="stable"), block.x.shape)

        def left(pairs: slice, order: Ints = order) -> Floats:
            sums: Floats = block.sums[:, pair[pairs], order[pairs, :-1]].cumsum(axis=2)
            return sums

        def branches(cut: Ints, order: Ints = order) -> Array:
            is_right = order.argsort(axis=1) > cut[:, None]
            return is_right != (is_right[:, :1] & is_unordered)

        is_ordered = _rises(key[:, None])
        yield Scored(*_score_two_ways(block, key.shape[1] - 1, left, None, is_ordered), branches)


def _score_within(block: Block, within: Within) -> Iterator[Scored]:
    first = last = _per_pair(block, within.first, "Within's first")
    if not (is_single := within.last is within.first):  # then each run is one value
        first, last = np.broadcast_arrays(first, _per_pair(block, within.last, "Within's last"))
    if ((first < 0) | (first > last) | (last >= block.x.shape[1])).any():
        raise ValueError("Within needs 0 <= first <= last < the number of values")
    pair = block.pairs
    running = block.sums if is_single else block.sums.cumsum(axis=2)

    def pick(sums: Floats, places: Ints, pairs: slice) -> Floats:
        if len(places) == 1:
            return sums[:, pairs].take(places[0], axis=2)
        return sums[:, pair[pairs, None], places[pairs]]

    def inside(pairs: slice) -> Floats:
        at_first = pick(block.sums, first, pairs)
        if is_single:
            return at_first
        return pick(running, last, pairs) - pick(running, first, pairs) + at_first

    def branches(run: Ints) -> Array:
        place, at = np.arange(block.x.shape[1]), (pair if len(first) > 1 else 0, run, None)
        return place != first[at] if is_single else (place < first[at]) | (place > last[at])

    yield Scored(*_score_two_ways(block, first.shape[1], inside, within.gaps), branches)


def _score_thresholds(block: Block, thresholds: Thresholds) -> Iterator[Scored]:
    t, pair = _per_pair(block, thresholds.t, "Thresholds"), block.pairs[:, None]
    t = np.broadcast_to(t, (len(pair), t.shape[1]))
    if t.shape[1] == 1:  # one threshold needs no running sums
        yield attrs.evolve(next(_score_dense(block, ~(block.x <= t)[:, None])), thresholds=t)
        return
    # Complex numbers sort by their real part first, so one search serves every pair.
    keys = pair + 1j * np.nan_to_num(block.x, nan=np.finfo(float).max)
    found = keys.ravel().searchsorted(pair + 1j * np.where(np.isfinite(t), t, 0), "right")
    n_left = (found - pair * block.x.shape[1]) * np.isfinite(t)
    n_left[n_left == block.x.shape[1]] = 0
    running = np.concatenate([np.zeros_like(block.sums[:, :, :1]), block.sums.cumsum(axis=2)], 2)

    def left(pairs: slice) -> Floats:
        return running[:, pair[pairs], n_left[pairs]]

    scores, n = _score_two_ways(block, t.shape[1], left, is_ordered=True)
    yield Scored(scores, n, lambda cut: ~(block.x <= t[pair, cut[:, None]]), t)


def _score_dense(block: Block, given: Any) -> Iterator[Scored]:
    branch, pair = _per_pair(block, given, "the result", by_value=True), block.pairs
    if branch.dtype == bool:
        is_left = (~branch).transpose(0, 2, 1).astype(np.float64)

        def left(pairs: slice) -> Floats:
            if len(branch) == 1:
                return block.sums[:, pairs] @ is_left[0]
            return (block.sums[:, pairs].transpose(1, 0, 2) @ is_left[pairs]).transpose(1, 0, 2)

        scores, n = _score_two_ways(block, branch.shape[1], left, is_ordered=_rises(branch))
    elif block.gap_sums is None and _is_one_each(branch):
        scores, n = _score_one_each(block)
    elif branch.dtype.kind in "iu" and branch.min(initial=0) >= 0:
        branch = _drop_empty(branch)
        scores, n = _score_many_ways(block, branch)
    else:
        raise ValueError(f"it gave {branch.dtype} values, where branches are whole numbers from 0")
    yield Scored(scores, n, lambda candidate: branch[pair if len(branch) > 1 else 0, candidate])


def _score_two_ways(
    block: Block,
    n: int,
    sum_left: Callable[[slice], Floats],
    gaps_left: bool | None = None,
    is_ordered: bool | Bools = False,
    parts_gaps: bool = False,
) -> tuple[Floats, Floats]:
    """Score `n` candidates a pair. `sum_left(pairs)` gives `[position, pair, candidate]`."""
    board, gaps, width = block.board, block.gap_sums, len(block.sums)
    sides = [0] if gaps is None else [0, 1] if gaps_left is None else [int(not gaps_left)]
    scores = np.full((len(block.x), n, 1 if gaps is None else 2), -np.inf)
    n_fitting, step = np.zeros(len(block.x)), max(1, CELLS_AT_ONCE // (8 * width * max(n, 1)))
    ordered = np.full((len(block.x), n), is_ordered)
    for start in range(0, len(block.x) if n else 0, step):
        pairs = slice(start, start + step)
        nodes, left = block.nodes[pairs], sum_left(pairs)
        for side in sides:
            tables = np.empty((width, 2, *left.shape[1:]))
            tables[:, 0] = left if gaps is None or side else left + gaps[:, pairs, None]
            np.subtract(board.totals[:width, nodes, None], tables[:, 0], out=tables[:, 1])
            fits = np.minimum(tables[0, 0], tables[0, 1]) >= board.least
            if gaps is not None:
                fits &= left[0] > 0  # the gaps alone are a candidate of their own
            at, found = (nodes, block.columns[pairs]), scores[pairs, :, side]
            if tables[0].all():
                found[:] = board.score_tables(
                    tables.reshape(width, 2, -1), *at, n, ordered[pairs].ravel(), parts_gaps
                ).reshape(-1, n)
            elif fits.any():  # the criterion is promised that no branch is empty
                found[fits] = board.score_tables(
                    tables[:, :, fits], *at, fits.sum(axis=1), ordered[pairs][fits], parts_gaps
                )
            found[~fits] = -np.inf
            n_fitting[pairs] += fits.sum(axis=1)
    return scores, n_fitting


def _score_one_each(block: Block) -> tuple[Floats, Floats]:
    """Where each value is a branch, the values' sums are already the table."""
    board, tables = block.board, block.sums.transpose(0, 2, 1)
    if board.least == 1:  # every value has a whole row, so no branch is too small
        scores = board.score_tables(tables.copy(), block.nodes, block.columns, is_ordered=True)
        return scores[:, None, None], np.ones(len(scores))
    fits, scores = board.is_large_enough(tables[0]), np.full((len(block.x), 1, 1), -np.inf)
    if fits.any():
        at = block.nodes[fits], block.columns[fits]
        scores[fits, 0, 0] = board.score_tables(tables.compress(fits, axis=2), *at, is_ordered=True)
    return scores, fits.astype(np.float64)


def _score_many_ways(block: Block, branch: Ints) -> tuple[Floats, Floats]:
    """Score `branch[pair, candidate, value]`. Those with equally many branches make one batch."""
    board, gaps, (width, n_pairs, _) = block.board, block.gap_sums, block.sums.shape
    n_branches = np.broadcast_to(branch.max(axis=2) + 1, (n_pairs, branch.shape[1]))
    scores = np.full((*n_branches.shape, 1 if gaps is None else n_branches.max(initial=1)), -np.inf)
    n_fitting = np.zeros(n_pairs)
    for size in list_distinct(n_branches[n_branches > 1]):
        pair, candidate = (n_branches == size).nonzero()
        cell = branch[pair % len(branch), candidate] * len(pair) + np.arange(len(pair))[:, None]
        added = [np.bincount(cell.ravel(), sums[pair].ravel()) for sums in block.sums]
        tables: Array = np.reshape(added, (width, size, len(pair)))
        for side in range(1 if gaps is None else size):
            tried = tables
            if gaps is not None:
                tried = tables.copy()
                tried[:, side] += gaps[:, pair]
            fits: Bools = board.is_large_enough(tried[0])
            if len(at := pair[fits]):
                tried = tried if fits.all() else tried.compress(fits, axis=2)
                ordered = _rises(branch)[at % len(branch), candidate[fits]]
                found = board.score_tables(tried, block.nodes[at], block.columns[at], 1, ordered)
                scores[at, candidate[fits], side] = found
                n_fitting += np.bincount(at, minlength=n_pairs)
    return scores, n_fitting


def _is_one_each(branch: Array) -> bool:
    """Whether there is one candidate, which gives each value a branch of its own."""
    is_single = branch.shape[1] == 1 and branch.dtype.kind in "iu"
    return is_single and not np.count_nonzero(branch != np.arange(branch.shape[2]))


def _rises(by_value: Array) -> Bools:
    return np.logical_and.reduce(by_value[..., 1:] >= by_value[..., :-1], axis=-1)


def _drop_empty(branch: Array) -> Ints:
    """Number each candidate's branches from 0, in their order, without those that nothing takes."""
    order = branch.argsort(axis=-1)
    ascending = np.take_along_axis(branch, order, axis=-1)
    ranks = np.zeros(branch.shape, np.int64)
    steps = (ascending[..., 1:] != ascending[..., :-1]).cumsum(axis=-1)
    np.put_along_axis(ranks, order[..., 1:], steps, axis=-1)
    return ranks


def _per_pair(block: Block, given: Any, what: str, by_value: bool = False) -> Array:
    """An array with a batch axis. That has length 1 if all the pairs share the candidates."""
    array, (n_pairs, n_values) = np.asarray(given), block.x.shape
    axes = 2 if by_value else 1
    is_right = array.shape[:-axes] in ((), (1,), (n_pairs,)) and array.ndim >= axes
    if not is_right or (by_value and array.shape[-1] != n_values):
        wanted = "[..., candidate, value]" if by_value else "[..., candidate]"
        found = "is None" if given is None else f"has shape {array.shape}"
        raise ValueError(f"{what} {found}; expected {wanted}, for {n_values} values")
    if array.ndim > axes:
        return array[:1] if array.strides[0] == 0 else array
    return array[None]
