"""Building a k-d tree, and packing points into leaves."""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood_compiled.indexes.loops import BRANCHES, SLOTS, Boxes, Form, Leaves, aligned, pad_width
from treehood_compiled.jit import kernel

_LEAST = 8
"""Points in a leaf, so that few slots are empty."""
_SAMPLE = 31


class Halves(NamedTuple):
    """The binary tree. Fields are by node, and a child comes after its parent."""

    children: Array
    """The first of two adjacent children; -1 for a leaf."""
    spans: Array
    """`[node, 2]`: where its points start and end, in the tree's order."""
    columns: Array
    thresholds: Array
    """Lower values went to the first child, and gaps to the second."""


def build(points: Array, form: Form) -> tuple[Halves, Boxes, Leaves]:
    """Halve the points until they fit in leaves. Then draw the boxes, and join the levels."""
    most = 2 * (len(points) // _LEAST + 2)
    halves = Halves(
        np.empty(most, np.int64),
        np.empty((most, 2), np.int64),
        np.zeros(most, np.int64),
        np.zeros(most),
    )
    order = np.arange(len(points))
    has_gaps = bool(np.isnan(points.min()))
    apart = form.mismatch ** (1 if form.order == np.inf else 1 / form.order)
    count = _divide(points, apart, has_gaps, SLOTS, order, halves, np.empty(_SAMPLE))
    halves = Halves(*(field[:count] for field in halves))
    is_leaf = halves.children < 0
    # The leaves lie in memory as they do in space.
    leaf_nodes = is_leaf.nonzero()[0][halves.spans[is_leaf, 0].argsort()]
    leaf_of = np.full(count, -1)
    leaf_of[leaf_nodes] = np.arange(len(leaf_nodes))
    leaves = _packed(points, order, halves.spans[leaf_nodes])
    bounds = np.empty((count, points.shape[1], 2))
    box_has_gaps = np.zeros((count, points.shape[1]), bool)
    _enclose(leaves.cells, halves.children, leaf_of, bounds, box_has_gaps)
    costs = np.where(box_has_gaps, form.gap_costs, np.inf) if has_gaps else None
    return halves, _join_levels(halves.children, leaf_of, bounds, costs), leaves


def _join_levels(children: Array, leaf_of: Array, bounds: Array, gap_costs: Array | None) -> Boxes:
    is_kept = np.zeros(len(children), bool)
    owner = np.zeros(len(children), np.int64)
    _keep_few(children, BRANCHES, is_kept, np.ones(len(children), np.int64), owner)
    is_node = is_kept & (leaf_of < 0)
    is_node[0] = True
    number = is_node.cumsum() - 1
    branches = is_kept.nonzero()[0]
    branches = branches[owner[branches].argsort(kind="stable")]
    node = number[owner[branches]]
    sizes = np.bincount(node)
    place = np.arange(len(node)) - (sizes.cumsum() - sizes)[node]
    below = np.zeros((len(sizes), BRANCHES), np.int64)
    below[node, place] = np.where(leaf_of < 0, number, -1 - leaf_of)[branches]
    flat = aligned(len(sizes) * bounds[0].size * BRANCHES)
    flat.reshape(len(sizes), -1, 2, BRANCHES)[node, :, :, place] = bounds[branches]
    if gap_costs is None:
        return Boxes(below, sizes, flat, aligned(0))
    flat_costs = aligned(len(flat) // 2)
    flat_costs.reshape(len(sizes), -1, BRANCHES)[node, :, place] = gap_costs[branches]
    return Boxes(below, sizes, flat, flat_costs)


def sort_by_leaf(halves: Halves, queries: Array) -> Array:
    """The queries' numbers, in the order of the leaves that they fall in."""
    nodes = np.zeros(len(queries), np.int64)
    _descend(halves, queries, nodes)
    order: Array = halves.spans[nodes, 0].argsort()
    return order


def in_order(points: Array) -> Leaves:
    """Full leaves, for a scan. Rows with gaps come last, so that few leaves have any."""
    order = np.isnan(points.sum(axis=1)).argsort(kind="stable")
    starts = np.arange(0, len(points), SLOTS)
    return _packed(points, order, np.column_stack([starts, (starts + SLOTS).clip(max=len(points))]))


def _packed(points: Array, order: Array, spans: Array) -> Leaves:
    width = pad_width(points.shape[1])
    cells = aligned(len(spans) * width * SLOTS).reshape(len(spans), width, SLOTS)
    indices = np.empty((len(spans), SLOTS), np.int64)
    has_gaps = np.zeros(len(spans), bool)
    _pack(points, order, spans, cells, indices, has_gaps)
    return Leaves(cells, indices, has_gaps, cells.ravel())


@kernel()
def _pack(
    points: Array, order: Array, spans: Array, cells: Array, indices: Array, has_gaps: Array
) -> None:
    """An empty slot repeats the leaf's last point."""
    for leaf in range(len(spans)):
        start = spans[leaf, 0]
        end = spans[leaf, 1]
        gaps = False
        for slot in range(cells.shape[2]):
            index = order[min(start + slot, end - 1)]
            indices[leaf, slot] = index if start + slot < end else -1
            for column in range(points.shape[1]):
                cells[leaf, column, slot] = points[index, column]
                gaps |= np.isnan(points[index, column])
        has_gaps[leaf] = gaps


@kernel()
def _divide(
    points: Array,
    apart: Array,
    has_gaps: bool,
    slots: int,
    order: Array,
    halves: Halves,
    sample: Array,
) -> int:
    """Split each node near the median of its widest column. Returns the number of nodes.

    Rows with a gap in one column are split off first, so that the others' boxes stay bounded.
    """
    spans = halves.spans
    spans[0, 0] = 0
    spans[0, 1] = len(points)
    node = 0
    count = 1
    while node < count:
        start = spans[node, 0]
        end = spans[node, 1]
        halves.children[node] = -1
        if end - start > slots:
            column = -1
            threshold = np.inf
            least = _LEAST
            if has_gaps:
                column = _column_with_gaps(points, order, start, end)
            if column < 0:
                column = _widest(points, apart, order, start, end)
                threshold = _median(points, column, order, start, end, sample)
                least = max(_LEAST, (end - start) // 64)
            middle = start
            for at in range(start, end):
                index = order[at]
                order[at] = order[middle]
                order[middle] = index
                middle += int(points[index, column] < threshold)
            # Any cut is right, since boxes are drawn around what a node holds. None is lopsided.
            middle = min(max(middle, start + least), end - least)
            halves.children[node] = count
            halves.columns[node] = column
            halves.thresholds[node] = threshold
            spans[count, 0] = start
            spans[count, 1] = middle
            spans[count + 1, 0] = middle
            spans[count + 1, 1] = end
            count += 2
        node += 1
    return count


@kernel()
def _column_with_gaps(points: Array, order: Array, start: int, end: int) -> int:
    """The first column in which enough of the points have gaps, and enough have none; or -1."""
    for column in range(points.shape[1]):
        gaps = 0
        for at in range(start, end):
            gaps += int(np.isnan(points[order[at], column]))
        if _LEAST <= gaps <= end - start - _LEAST:
            return column
    return -1


@kernel()
def _widest(points: Array, apart: Array, order: Array, start: int, end: int) -> int:
    """The column in which a sample of the points differ most. `apart` is 0 for numbers."""
    size = min(_SAMPLE, 7 + (end - start) // 8)
    step = (end - start) // (size + 1)
    widest = 0
    most = -1.0
    for column in range(points.shape[1]):
        total = 0.0
        for i in range(size):
            at = start + i * step
            term = abs(points[order[at], column] - points[order[at + step], column])
            if term > 0:
                total += apart[column] if apart[column] > 0 else term
        if total > most:
            widest = column
            most = total
    return widest


@kernel()
def _median(points: Array, column: int, order: Array, start: int, end: int, sample: Array) -> float:
    """A threshold near the median, with at least one of a sample's values below it."""
    wanted = min(_SAMPLE, 7 + (end - start) // 16)
    size = 0
    for i in range(wanted):
        value = points[order[start + i * (end - start) // wanted], column]
        if not np.isnan(value):
            place = size
            while place and sample[place - 1] > value:
                sample[place] = sample[place - 1]
                place -= 1
            sample[place] = value
            size += 1
    median: float = sample[size // 2] if size else 0.0
    return np.nextafter(median, np.inf) if size and sample[0] == median else median


@kernel()
def _enclose(cells: Array, children: Array, leaf_of: Array, bounds: Array, has_gaps: Array) -> None:
    """For each `[node, column]`: the lowest and the highest value below it, and any gap."""
    for node in range(len(children) - 1, -1, -1):
        child = children[node]
        for column in range(bounds.shape[1]):
            if child >= 0:
                low = min(bounds[child, column, 0], bounds[child + 1, column, 0])
                high = max(bounds[child, column, 1], bounds[child + 1, column, 1])
                has_gaps[node, column] = has_gaps[child, column] or has_gaps[child + 1, column]
            else:
                low = np.inf
                high = -np.inf
                for slot in range(cells.shape[2]):
                    value = cells[leaf_of[node], column, slot]
                    if np.isnan(value):
                        has_gaps[node, column] = True
                    else:
                        low = min(low, value)
                        high = max(high, value)
            bounds[node, column, 0] = low
            bounds[node, column, 1] = high


@kernel()
def _keep_few(children: Array, most: int, is_kept: Array, below: Array, owner: Array) -> None:
    """Keep the leaves, and so few nodes that each has at most `most` kept ones next below it.

    `owner` is the nearest node above that is kept, or the root.
    """
    for node in range(len(children) - 1, -1, -1):
        child = children[node]
        if child < 0:
            is_kept[node] = True
        else:
            below[node] = below[child] + below[child + 1]
            if below[node] > most:
                is_kept[child] = True
                is_kept[child + 1] = True
                below[node] = 2
    for node in range(len(children)):
        child = children[node]
        if child >= 0:
            owner[child] = owner[child + 1] = node if is_kept[node] else owner[node]


@kernel()
def _descend(halves: Halves, queries: Array, nodes: Array) -> None:
    """Move every query down a level at a time, so that the processor can overlap their steps."""
    is_moving = True
    while is_moving:
        is_moving = False
        for query in range(len(queries)):
            node = nodes[query]
            if halves.children[node] >= 0:
                is_lower = queries[query, halves.columns[node]] < halves.thresholds[node]
                nodes[query] = halves.children[node] + 1 - int(is_lower)
                is_moving = True
