"""Sending rows down splits, as the core's `Router` does. One loop serves every form of split."""

from collections.abc import Callable

import numpy as np

from treehood.arrays import Floats, Ints, offsets, once, read_only
from treehood.forms import (
    INTERVALS,
    LEAF,
    MISSING,
    MULTIWAY,
    OBLIQUE,
    ONE_VS_REST,
    RANGE,
    REST,
    STOP,
    SUBSET,
    THRESHOLD,
    SplitForms,
)
from treehood_compiled.jit import ROW, kernel

_BLOCK = 128
"""Rows that descend together, so that the processor can wait on many nodes at once."""
_STEPS_AT_ONCE = 5
_MASK_STEPS_AT_ONCE = 3
_SHAPE_BITS = 4
_LAST_CODE = 60.0
"""Categories from this code on share one bit."""
_NODES_A_ROW = 8
"""With fewer rows than one for so many nodes, making the masks costs more than it saves."""
_INDEX = (1 << 62) - 1
"""Like `& ROW`, for a place among all the table's cells."""

_Rest = tuple[Floats, Ints, Ints, Ints, Ints, Floats]
"""The arrays of `SplitForms` that a threshold does not need."""


def pack_splits(
    splits: SplitForms, first_child: Ints, steps: int | None = None
) -> Callable[[Floats, Ints, Ints], Ints]:
    """A function that gives where each of `X[rows]` is, at most `steps` splits below its node."""
    pack = once(lambda: _pack(splits, first_child))  # a tree of thresholds needs it only for gaps
    rest = splits.low, splits.gap, splits.n_branches, splits.bounds, splits.keys, splits.values
    is_plain = steps is None and splits.shape.max() <= THRESHOLD
    looped = _loop_leaves(splits, first_child) if is_plain else None
    mask = once(lambda: _mask_splits(splits, first_child))
    has_masks = steps is None and splits.n_branches.max() == 2

    def descend(X: Floats, rows: Ints, nodes: Ints) -> Ints:
        X = read_only(X)
        reached = nodes.copy()
        done = 0
        if looped is not None:
            done = _descend_thresholds(X, rows, reached, looped, looped.view(np.float64))
        if done < len(rows):
            reached[done:] = nodes[done:]
            finish(X, rows[done:], reached[done:])
        return reached

    def finish(X: Floats, rows: Ints, reached: Ints) -> None:
        waiting: Ints | slice = slice(None)
        if has_masks and len(rows) > len(splits) // _NODES_A_ROW:
            _descend_masks(X, rows, reached, mask(), mask().view(np.float64))
            waiting = splits.n_branches[reached].nonzero()[0]
        nodes = reached[waiting]
        if len(nodes):
            highs = pack().view(np.float64)
            _descend(X, rows[waiting], nodes, steps or len(splits), pack(), highs, rest)
            reached[waiting] = nodes

    return descend


def _pack(splits: SplitForms, first_child: Ints) -> Ints:
    """All that a threshold needs, side by side."""
    packed = np.empty((len(splits), 2), np.int64)
    packed[:, 0] = first_child << 32 | splits.column << _SHAPE_BITS | splits.shape
    packed[:, 1] = splits.high.view(np.int64)
    return packed


def _loop_leaves(splits: SplitForms, first_child: Ints) -> Ints:
    """A tree of thresholds alone, packed so that each leaf leads to itself."""
    is_leaf = splits.shape == LEAF
    packed = np.empty((len(splits), 2), np.int64)
    packed[:, 0] = np.where(is_leaf, np.arange(len(splits)), first_child) << 32 | splits.column
    packed[:, 1] = np.where(is_leaf, np.inf, splits.high).view(np.int64)
    return packed


def _mask_splits(splits: SplitForms, first_child: Ints) -> Ints:
    """Two-way splits as `[node, 4]`: first child and column, threshold, and two sets of bits.

    A value has a bit, by `_descend_masks`. If that is in the first set the row goes right, and if
    in the second it stays. A leaf, and a split that bits cannot hold, keep every row.
    """
    packed = np.empty((len(splits), 4), np.int64)
    packed[:, 0] = first_child << 32 | splits.column
    packed[:, 1] = np.where(splits.shape == THRESHOLD, splits.high, np.inf).view(np.int64)
    listed = splits.bounds, splits.keys, splits.values
    _write_masks(splits.shape, splits.high, splits.gap, listed, packed)
    return packed


@kernel()
def _write_masks(
    shape: Ints, high: Floats, gap: Ints, listed: tuple[Ints, Ints, Floats], packed: Ints
) -> None:
    bounds, keys, values = listed
    for node in range(len(shape)):
        form = shape[node]
        right = 0
        stays = -1
        if form in (THRESHOLD, MISSING):
            stays = 0
        elif form == ONE_VS_REST and high[node] < _LAST_CODE:
            right = ~(4 << int(high[node]))
            stays = 0
        elif form in (MULTIWAY, SUBSET, REST) and keys[bounds[node + 1] - 1] < _LAST_CODE:
            left = 0
            for at in range(bounds[node], bounds[node + 1]):
                left |= int(values[at] == 0) << (keys[at] + 2)
                right |= int(values[at] == 1) << (keys[at] + 2)
            right = ~left if form == REST else right
            stays = ~(left | right)
        if stays != -1:  # the lowest bit is for gaps
            right = right & ~1 | int(gap[node] == 1)
            stays = stays & ~1 | int(gap[node] == STOP)
        packed[node, 2] = right
        packed[node, 3] = stays


@kernel()
def _descend_masks(X: Floats, rows: Ints, reached: Ints, packed: Ints, highs: Floats) -> None:
    """Descend through thresholds, categories and gaps with no branch that could be mispredicted."""
    cells = X.ravel()
    moving = np.empty(_BLOCK, np.int64)
    at = np.empty(_BLOCK, np.int64)
    first_cell = np.empty(_BLOCK, np.int64)
    goes_on = np.empty(_BLOCK, np.int64)
    for start in range(0, len(rows), _BLOCK):
        n_moving = min(_BLOCK, len(rows) - start)
        for j in range(n_moving):
            moving[j] = start + j
            at[j] = reached[start + j]
            first_cell[j] = rows[start + j] * X.shape[1]
        while n_moving:
            for _ in range(_MASK_STEPS_AT_ONCE):
                for j in range(n_moving):
                    node = at[j] & ROW
                    word = packed[node, 0]
                    x = cells[(first_cell[j] + (word & ROW)) & _INDEX]
                    # Bit 0 is for a gap, and bit 1 for a category that training never saw.
                    low = x if x > -1.0 else -1.0
                    bit = (int(low if low < _LAST_CODE else _LAST_CODE) + 1 + int(x == x)) & 63
                    child = (word >> 32) + (int(x > highs[node, 1]) | packed[node, 2] >> bit & 1)
                    goes_on[j] = ~packed[node, 3] >> bit & 1
                    at[j] = node + goes_on[j] * (child - node)
            still = 0
            for j in range(n_moving):  # drop the rows that have stopped
                i = moving[j]
                node = at[j]
                cell = first_cell[j]
                reached[i & ROW] = node
                moving[still & ROW] = i
                at[still & ROW] = node
                first_cell[still & ROW] = cell
                still += goes_on[j]
            n_moving = still


def find_branches(splits: SplitForms, X: Floats, rows: Ints, owners: Ints) -> Ints:
    """The branch that each row takes at its split, numbered across all the splits; or `STOP`."""
    n = len(splits)
    reached = pack_splits(splits, offsets(splits.n_branches)[:-1] + n, 1)(X, rows, owners)
    reached -= n
    return np.maximum(reached, STOP, out=reached)


@kernel()
def _descend_thresholds(X: Floats, rows: Ints, reached: Ints, packed: Ints, highs: Floats) -> int:
    """Descend with no branch that could be mispredicted, until a block of rows meets a gap.

    Returns how many rows are done.
    """
    cells = X.ravel()
    width = X.shape[1]
    met_gap = False
    moving = np.empty(_BLOCK, np.int64)
    at = np.empty(_BLOCK, np.int64)
    first_cell = np.empty(_BLOCK, np.int64)
    for start in range(0, len(rows), _BLOCK):
        n_moving = min(_BLOCK, len(rows) - start)
        for j in range(n_moving):
            moving[j] = start + j
            at[j] = reached[start + j]
            first_cell[j] = rows[start + j] * width
        while n_moving:
            for _ in range(_STEPS_AT_ONCE):
                for j in range(n_moving):
                    word = packed[at[j] & ROW, 0]
                    high = highs[at[j] & ROW, 1]
                    x = cells[(first_cell[j] + (word & ROW)) & _INDEX]
                    at[j] = (word >> 32) + int(x > high)
                    met_gap |= x != x
            if met_gap:
                return start
            still = 0
            for j in range(n_moving):  # drop the rows that are at a leaf
                i = moving[j]
                node = at[j] & ROW
                cell = first_cell[j]
                reached[i & ROW] = node
                moving[still & ROW] = i
                at[still & ROW] = node
                first_cell[still & ROW] = cell
                still += packed[node, 0] >> 32 != node
            n_moving = still
    return len(rows)


@kernel()
def _descend(
    X: Floats, rows: Ints, reached: Ints, steps: int, packed: Ints, highs: Floats, rest: _Rest
) -> None:
    low, gap, n_branches, bounds, keys, values = rest
    moving = np.empty(_BLOCK, np.int64)
    at = np.empty(_BLOCK, np.int64)
    cells = np.empty(_BLOCK)
    for start in range(0, len(rows), _BLOCK):
        n_moving = min(_BLOCK, len(rows) - start)
        for j in range(n_moving):
            moving[j] = start + j
            at[j] = reached[start + j]
        for _ in range(steps):
            for j in range(n_moving):  # in a loop of their own, the loads overlap
                column = (packed[at[j] & ROW, 0] & ROW) >> _SHAPE_BITS
                cells[j] = X[rows[moving[j] & ROW] & ROW, column]
            still = 0
            for j in range(n_moving):
                i = moving[j] & ROW
                node = at[j] & ROW
                x = cells[j]
                shape = packed[node, 0] & ((1 << _SHAPE_BITS) - 1)
                high = highs[node, 1]
                if shape == THRESHOLD and x == x:
                    branch = int(x > high)
                elif shape == LEAF:
                    branch = STOP
                else:
                    if shape == OBLIQUE:
                        x = 0.0
                        for term in range(bounds[node], bounds[node + 1]):
                            x += values[term] * X[rows[i], keys[term]]
                    if x != x:
                        branch = gap[node]
                    elif shape == OBLIQUE:
                        branch = int(x > high)
                    elif shape == MISSING:
                        branch = 0
                    elif shape == RANGE:
                        branch = int(x <= low[node] or x > high)
                    elif shape == ONE_VS_REST:
                        branch = int(x != high)
                    elif shape == INTERVALS:
                        place = bounds[node]
                        while place < bounds[node + 1] - 1 and x > values[place]:
                            place += 1
                        branch = keys[place]
                    else:
                        branch = _by_category(x, bounds[node], bounds[node + 1], keys, values)
                        if branch == STOP and shape == REST:
                            branch = n_branches[node] - 1
                if branch == STOP:
                    reached[i] = node
                else:
                    moving[still & ROW] = i
                    at[still & ROW] = (packed[node, 0] >> 32) + branch
                    still += 1
            n_moving = still
            if n_moving == 0:
                break
        for j in range(n_moving):
            reached[moving[j]] = at[j]


@kernel(forceinline=True)
def _by_category(code: float, first: int, stop: int, keys: Ints, values: Floats) -> int:
    last = stop
    while first < last:
        middle = (first + last) // 2
        if keys[middle] < code:
            first = middle + 1
        else:
            last = middle
    return int(values[first]) if first < stop and keys[first] == code else STOP
