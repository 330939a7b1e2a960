"""Reading what a split shape proposes, as families of candidates that are ready to be scored."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, list_distinct
from treehood.components.shape import Along, Branches, Thresholds, Within
from treehood.trees.blocks import Block

Some = Ints | slice
"""Some of a block's pairs."""


@attrs.define(eq=False)
class Family:
    """`n` candidates for each pair of a block. Each is tried with the gaps in each of `gap_sides`.

    Two-way candidates give `sum_left`, so that many families can be scored in one call. The others
    come with their `scores`.
    """

    block: Block
    n: int
    find_branches: Callable[[Ints, Ints], Array]
    """The branch of each value `[pair, value]`, given some pairs and a candidate for each."""
    sum_left: Callable[[Some], Floats] | None = None
    """`[position, pair, candidate]`: the first branch's sums. With no rows, it is no candidate."""
    scores: Floats | None = None
    """`[pair, candidate, the gaps' side]`; -inf where it is ruled out."""
    n_fitting: Floats | None = None
    """`[pair]`: how many of those had rows enough."""
    gap_sides: tuple[int, ...] = (0, 1)
    find_ordered: Callable[[], Bools | bool] = bool
    """`[pair, candidate]`: whether each branch takes higher values than the one before."""
    parts_gaps: bool = False
    thresholds: Floats | None = None
    """`[pair, candidate]`, where they are to be stored as they were given."""
    n_stated: Floats | None = None
    """`[pair]`: how many splits the shape says that these stand for."""
    chosen: Ints | None = None
    """Where its pairs are in the block that the shape saw, if it has only some of those."""

    @property
    def n_sides(self) -> int:
        return len(self.gap_sides) if self.block.has_gaps else 1


def read_candidates(block: Block, proposed: Any) -> Iterator[Family]:
    """The families in what a shape returned. A wrong type or shape raises a ValueError."""
    if isinstance(proposed, list) and not any(isinstance(part, list) for part in proposed):
        for part in proposed:
            yield from read_candidates(block, part)
        return
    stated = getattr(proposed, "n_candidates", None)
    if isinstance(proposed, Branches):
        proposed = proposed.branch
    for family in _READERS.get(type(proposed), _read_branches)(block, proposed):
        if stated is not None:
            n_stated = np.full(len(block), stated, np.float64)
            family.n_stated = n_stated if family.chosen is None else n_stated[family.chosen]
            stated = 0  # it stands for all of an `Along`'s orders
        yield family


def part_gaps(block: Block) -> Family:
    """The one candidate that parts the hidden gaps from all the values."""
    totals = block.board.totals[: len(block.gap_sums), block.nodes]
    known = (totals - block.gap_sums)[:, :, None]
    return Family(
        block,
        n=1,
        find_branches=lambda pairs, _: np.zeros((len(pairs), block.length), bool),
        sum_left=lambda pairs: known[:, pairs],
        gap_sides=(1,),
        find_ordered=lambda: True,
        parts_gaps=True,
    )


def _read_along(block: Block, along: Along) -> Iterator[Family]:
    keys = _per_pair(block, along.key, "Along's key", by_value=True)
    keys = _for_every_pair(block, keys)
    if along.rest is None:
        for order in range(keys.shape[1]):
            yield _cut_order(block, keys[:, order], None)
        return
    rest = np.broadcast_to(along.rest, keys.shape[:2])
    chosen = (keys != keys[:, :, :1]).any(axis=(1, 2)).nonzero()[0]
    some = block.take(chosen)
    for order in range(keys.shape[1] if len(chosen) else 0):
        family = _cut_order(some, keys[chosen, order], rest[chosen, order])
        family.chosen = chosen
        yield family


def _cut_order(block: Block, key: Array, rest: Array | None) -> Family:
    """Every cut of the values, when they are sorted by `key[pair, value]`."""
    order = key.argsort(axis=1, kind="stable")
    line = np.arange(len(block))[:, None]

    def sum_left(pairs: Some) -> Floats:
        places = block.places[line[pairs], order[pairs, :-1]]
        sums: Floats = block.source.sums.take(places, axis=1).cumsum(axis=2)
        if rest is not None:
            ascending = key[line[pairs], order[pairs]]
            sums[0, ascending[:, :-1] == ascending[:, 1:]] = 0
        return sums

    def find_branches(pairs: Ints, cut: Ints) -> Array:
        is_high = np.empty((len(pairs), block.length), bool)
        is_high[line[: len(pairs)], order[pairs]] = np.arange(block.length) > cut[:, None]
        if rest is not None:
            middle = key[pairs, order[pairs, cut]] / 2 + key[pairs, order[pairs, cut + 1]] / 2
            return is_high == (rest[pairs] > middle)[:, None]
        if block.is_category:  # the set with the first category is the first branch
            return is_high != is_high[:, :1]
        return is_high

    family = Family(block, block.length - 1, find_branches, sum_left)
    family.find_ordered = lambda: _rises(key[:, None])
    return family


def _read_within(block: Block, within: Within) -> Iterator[Family]:
    first = _per_pair(block, within.first, "Within's first")
    last = first
    is_single = within.last is within.first  # then each run is one value
    if not is_single:
        first, last = np.broadcast_arrays(first, _per_pair(block, within.last, "Within's last"))
    if (
        first.dtype.kind not in "iu"
        or ((first < 0) | (first > last) | (last >= block.length)).any()
    ):
        raise ValueError("Within needs 0 <= first <= last < the number of values")
    first = _for_every_pair(block, first)
    last = _for_every_pair(block, last)

    def sum_left(pairs: Some) -> Floats:
        line = np.arange(len(block))[pairs, None]
        if is_single:
            return block.source.sums.take(block.places[line, first[pairs]], axis=1)
        sums = block.sums[:, pairs]
        running = sums.cumsum(axis=2).reshape(len(sums), -1)
        before = running - sums.reshape(len(sums), -1)
        starts = np.arange(len(line))[:, None] * block.length
        up_to_last = running.take(starts + last[pairs], axis=1)
        return up_to_last - before.take(starts + first[pairs], axis=1)

    def find_branches(pairs: Ints, run: Ints) -> Array:
        place = np.arange(block.length)
        return (place < first[pairs, run, None]) | (place > last[pairs, run, None])

    sides = (0, 1) if within.gaps is None else (0,) if within.gaps else (1,)
    yield Family(block, first.shape[1], find_branches, sum_left, gap_sides=sides)


def _read_thresholds(block: Block, thresholds: Thresholds) -> Iterator[Family]:
    t = _for_every_pair(block, _per_pair(block, thresholds.t, "Thresholds"))
    n_left = _count_up_to(block.x, t)
    n_left[n_left == block.length] = 0

    def sum_left(pairs: Some) -> Floats:
        if block.length == 2:  # the first value or none, so no running sums are needed
            return block.source.sums.take(block.starts[pairs, None], axis=1) * n_left[pairs]
        return block.source.sums_before.take(block.starts[pairs, None] + n_left[pairs], axis=1)

    def find_branches(pairs: Ints, cut: Ints) -> Array:
        return np.arange(block.length) >= n_left[pairs, cut, None]

    yield Family(
        block, t.shape[1], find_branches, sum_left, find_ordered=lambda: True, thresholds=t
    )


def _count_up_to(x: Floats, t: Floats) -> Ints:
    """`[pair, candidate]`: how many of a pair's values `x` are at most each threshold."""
    if t.shape[1] == 1:
        return (x <= t).sum(axis=1, keepdims=True)
    if t.shape[1] != x.shape[1] - 1:
        return _search_each(x, t)
    # Most likely there is one in every interval. Only the pairs where it is not so need a search.
    is_past_end = t >= x[:, -1:]  # as where the values are padding
    n_left: Ints = np.where(is_past_end, x.shape[1], np.arange(1, x.shape[1]))
    is_between = (x[:, :-1] <= t) & (t < x[:, 1:])
    others = np.flatnonzero(~(is_between | is_past_end).all(axis=1))
    if len(others):
        n_left[others] = _search_each(x[others], t[others])
    return n_left


def _search_each(x: Floats, t: Floats) -> Ints:
    """Complex numbers sort by their real part first, so one search serves every pair."""
    line = np.arange(len(x))[:, None]
    keys = line + 1j * np.nan_to_num(x, nan=np.finfo(float).max)
    found = keys.ravel().searchsorted(line + 1j * np.where(np.isfinite(t), t, 0), "right")
    n_left: Ints = (found - line * x.shape[1]) * np.isfinite(t)
    return n_left


def _read_branches(block: Block, given: Any) -> Iterator[Family]:
    branch = _per_pair(block, given, "the result", by_value=True)
    if branch.dtype == bool:
        yield _read_two_ways(block, branch)
    elif branch.dtype.kind in "iu" and branch.min(initial=0) >= 0:
        yield _score_many_ways(block, branch)
    else:
        raise ValueError(f"it gave {branch.dtype} values, where branches are whole numbers from 0")


def _read_two_ways(block: Block, is_right: Bools) -> Family:
    is_left = (~is_right).transpose(0, 2, 1).astype(np.float64)

    def sum_left(pairs: Some) -> Floats:
        sums = block.sums[:, pairs]
        if len(is_left) == 1:
            return sums @ is_left[0]
        return (sums.transpose(1, 0, 2) @ is_left[pairs]).transpose(1, 0, 2)

    family = Family(block, is_right.shape[1], _look_up(is_right), sum_left)
    family.find_ordered = lambda: _rises(is_right)
    return family


def _look_up(branch: Array) -> Callable[[Ints, Ints], Array]:
    """`find_branches`, for candidates that are given as `branch[pair, candidate, value]`."""
    if len(branch) == 1:
        return lambda _, candidate: branch[0].take(candidate, axis=0)
    return lambda pairs, candidate: branch[pairs, candidate]


def _score_many_ways(block: Block, branch: Ints) -> Family:
    """Candidates of any number of branches. Those with equally many make one batch."""
    board = block.board
    if block.n_real is not None:  # padding joins the last value
        last = np.minimum(np.arange(block.length), block.n_real[:, None] - 1)
        branch = np.take_along_axis(branch, last[:, None], axis=2)
    if block.is_category and board.rules.pools_branches:
        branch = _pool_small_branches(block, _number_branches(branch))
    if not block.has_gaps and _is_one_each(branch):
        return _score_one_each(block, branch)

    branch = _number_branches(branch)
    of_pair = _for_every_pair(block, branch)
    n_branches = of_pair.max(axis=2, initial=0) + 1
    n_sides = int(n_branches.max(initial=1)) if block.has_gaps else 1
    scores = np.full((*n_branches.shape, n_sides), -np.inf)
    n_fitting = np.zeros(len(block))
    is_ordered = _rises(of_pair)
    for size in list_distinct(n_branches[n_branches > 1]):
        pair, candidate = (n_branches == size).nonzero()
        cell = of_pair[pair, candidate] * len(pair) + np.arange(len(pair))[:, None]
        added = [np.bincount(cell.ravel(), sums[pair].ravel()) for sums in block.sums]
        without_gaps: Array = np.reshape(added, (len(block.sums), size, len(pair)))
        for side in range(size if block.has_gaps else 1):
            tables = without_gaps.copy()
            if block.has_gaps:
                tables[:, side] += block.gap_sums[:, pair]
            fits = board.is_large_enough(tables[0])
            if not fits.any():
                continue
            at = pair[fits], candidate[fits]
            scores[*at, side] = board.score_tables(
                tables.compress(fits, axis=2),
                block.nodes[at[0]],
                block.columns[at[0]],
                is_ordered=is_ordered[at],
            )
            n_fitting += np.bincount(at[0], minlength=len(block))
    family = Family(block, branch.shape[1], _look_up(branch), scores=scores, n_fitting=n_fitting)
    family.gap_sides = tuple(range(n_sides))
    return family


def _score_one_each(block: Block, branch: Ints) -> Family:
    """Where each value is a branch, the values' sums are already the table."""
    board = block.board
    tables = block.source.sums.take(block.places.T, axis=1)
    scores = np.full(len(block), -np.inf)
    if board.least == 1:  # every value has a whole row, so no branch is too small
        fits = np.ones(len(block), bool)
        scores = board.score_tables(tables, block.nodes, block.columns, is_ordered=True)
    else:
        fits = board.is_large_enough(tables[0])
        if fits.any():
            at = block.nodes[fits], block.columns[fits]
            scores[fits] = board.score_tables(tables.compress(fits, axis=2), *at, is_ordered=True)
    return Family(block, 1, _look_up(branch), scores=scores[:, None, None], n_fitting=fits * 1.0)


def _pool_small_branches(block: Block, branch: Ints) -> Ints:
    """Make one branch, the last, of those with too few rows.

    If that is still too small, the smallest of the others joins it.
    """
    branch = _for_every_pair(block, branch)
    n_cases = branch.shape[0] * branch.shape[1]
    cell = np.arange(n_cases).reshape(*branch.shape[:2], 1) * block.length + branch
    value_rows = np.broadcast_to(block.sums[0][:, None], branch.shape)
    rows = np.bincount(cell.ravel(), value_rows.ravel(), branch.size).reshape(branch.shape)

    least = block.board.least_in_every
    is_pooled = rows < least
    pooled_rows = (rows * is_pooled).sum(axis=2, keepdims=True)
    smallest = np.where(is_pooled, np.inf, rows).argmin(axis=2, keepdims=True)
    needs_more = (pooled_rows > 0) & (pooled_rows < least)
    is_pooled |= needs_more & (np.arange(block.length) == smallest)
    return np.where(is_pooled.take(cell), block.length, branch)


def _is_one_each(branch: Array) -> bool:
    """Whether there is one candidate, which gives each value a branch of its own."""
    return branch.shape[1] == 1 and not np.count_nonzero(branch != np.arange(branch.shape[2]))


def _rises(by_value: Array) -> Bools:
    rises: Bools = np.logical_and.reduce(by_value[..., 1:] >= by_value[..., :-1], axis=-1)
    return rises


def _number_branches(branch: Array) -> Ints:
    """Number each candidate's branches from 0, in their order, without those that nothing takes."""
    order = branch.argsort(axis=-1)
    ascending = np.take_along_axis(branch, order, axis=-1)
    ranks = np.zeros(branch.shape, np.int64)
    steps = (ascending[..., 1:] != ascending[..., :-1]).cumsum(axis=-1)
    np.put_along_axis(ranks, order[..., 1:], steps, axis=-1)
    return ranks


def _per_pair(block: Block, given: Any, what: str, by_value: bool = False) -> Array:
    """An array with a batch axis. That has length 1 if all the pairs share the candidates."""
    array = np.asarray(given)
    axes = 2 if by_value else 1
    is_right = array.shape[:-axes] in ((), (1,), (len(block),)) and array.ndim >= axes
    if not is_right or (by_value and array.shape[-1] != block.length):
        wanted = "[..., candidate, value]" if by_value else "[..., candidate]"
        found = "is None" if given is None else f"has shape {array.shape}"
        raise ValueError(f"{what} {found}; expected {wanted}, for {block.length} values")
    if array.ndim == axes:
        return array[None]
    return array[:1] if array.strides[0] == 0 else array


def _for_every_pair(block: Block, array: Array) -> Array:
    if len(array) == len(block):
        return array
    return np.broadcast_to(array, (len(block), *array.shape[1:]))


_READERS: dict[type, Callable[[Block, Any], Iterator[Family]]] = {
    Along: _read_along,
    Within: _read_within,
    Thresholds: _read_thresholds,
}
