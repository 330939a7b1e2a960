"""Building a k-d tree, and packing points into leaves."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints, aligned
from treehood.compiled import kernel
from treehood.neighbors.loops import SLOTS, Leaves, Nodes
from treehood.neighbors.space import Form

_LEAST = 8
"""Points in a leaf, so that few slots are empty."""
_SAMPLE = 31


def build(points: Floats, form: Form) -> tuple[Nodes, Leaves]:
    """Rows with gaps go below a child of their own, so that the others' boxes stay bounded."""
    has_gaps = np.isnan(points.sum(axis=1))
    order = has_gaps.argsort(kind="stable")
    most = 2 * (len(points) // _LEAST + 2)
    children, spans = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    apart = form.mismatch ** (1 if form.order == np.inf else 1 / form.order)
    complete = len(points) - int(has_gaps.sum())
    count = _divide(
        points, form.is_category, apart, complete, SLOTS, order, children, spans, np.empty(_SAMPLE)
    )
    children = children[:count].copy()
    is_leaf = children < 0
    children[is_leaf] = -1 - np.arange(is_leaf.sum())
    leaves = _packed(points, order, spans[:count][is_leaf])
    boxes = np.empty((count, points.shape[1], 2))
    _enclose(leaves.cells, children, boxes)
    return Nodes(children, boxes), leaves


def in_order(points: Floats) -> Leaves:
    """Full leaves, for a scan. Rows with gaps come last, so that few leaves have any."""
    order = np.isnan(points.sum(axis=1)).argsort(kind="stable")
    starts = np.arange(0, len(points), SLOTS)
    return _packed(points, order, np.column_stack([starts, (starts + SLOTS).clip(max=len(points))]))


def _packed(points: Floats, order: Ints, spans: Ints) -> Leaves:
    width = -(-points.shape[1] // 4) * 4
    cells = aligned(len(spans) * width * SLOTS).reshape(len(spans), width, SLOTS)
    indices, has_gaps = np.empty((len(spans), SLOTS), np.int64), np.zeros(len(spans), bool)
    _pack(points, order, spans, cells, indices, has_gaps)
    return Leaves(cells, indices, has_gaps, cells.ravel())


@kernel()
def _pack(
    points: Floats, order: Ints, spans: Ints, cells: Floats, indices: Ints, has_gaps: Bools
) -> None:
    """An empty slot repeats the leaf's last point."""
    for leaf in range(len(spans)):
        start, end = spans[leaf, 0], spans[leaf, 1]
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
    points: Floats,
    is_category: Bools,
    apart: Floats,
    complete: int,
    slots: int,
    order: Ints,
    children: Ints,
    spans: Ints,
    sample: Floats,
) -> int:
    """Split each node near the median of its widest column. Returns the number of nodes."""
    spans[0, 0], spans[0, 1] = 0, len(points)
    node, count = 0, 1
    while node < count:
        start, end = spans[node, 0], spans[node, 1]
        children[node] = -1
        if end - start > slots:
            middle = complete
            if not start < complete < end:
                column = _widest(points, is_category, apart, order, start, end)
                middle = _cut(points, column, order, start, end, sample)
            children[node] = count
            spans[count, 0], spans[count, 1] = start, middle
            spans[count + 1, 0], spans[count + 1, 1] = middle, end
            count += 2
        node += 1
    return count


@kernel()
def _widest(
    points: Floats, is_category: Bools, apart: Floats, order: Ints, start: int, end: int
) -> int:
    """The column in which a sample of the points differ most."""
    step = (end - start) // (_SAMPLE + 1)
    widest, most = 0, -1.0
    for column in range(points.shape[1]):
        total = 0.0
        for i in range(_SAMPLE):
            at = start + i * step
            term = abs(points[order[at], column] - points[order[at + step], column])
            if term > 0:
                total += apart[column] if is_category[column] else term
        if total > most:
            widest, most = column, total
    return widest


@kernel()
def _cut(points: Floats, column: int, order: Ints, start: int, end: int, sample: Floats) -> int:
    """Move the lower values to the front, keeping equal ones together. Returns where they end."""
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
    median = sample[size // 2] if size else 0.0
    takes_equal = size > 0 and sample[0] == median
    middle = start
    for at in range(start, end):
        index = order[at]
        value = points[index, column]
        order[at], order[middle] = order[middle], index
        middle += int((value < median) | (takes_equal & (value == median)))
    # Any cut is right, since boxes are drawn around what a node holds. None may be lopsided.
    least = max(_LEAST, (end - start) // 64)
    return min(max(middle, start + least), end - least)


@kernel()
def _enclose(cells: Floats, children: Ints, boxes: Floats) -> None:
    for node in range(len(children) - 1, -1, -1):
        child = children[node]
        for column in range(boxes.shape[1]):
            if child >= 0:
                low = min(boxes[child, column, 0], boxes[child + 1, column, 0])
                high = max(boxes[child, column, 1], boxes[child + 1, column, 1])
            else:
                low, high = np.inf, -np.inf
                for slot in range(cells.shape[2]):
                    value = cells[-1 - child, column, slot]
                    if np.isnan(value):
                        low, high = -np.inf, np.inf
                        break
                    low, high = min(low, value), max(high, value)
            boxes[node, column, 0], boxes[node, column, 1] = low, high
