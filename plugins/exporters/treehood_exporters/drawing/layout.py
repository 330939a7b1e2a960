"""Which nodes a drawing has room for, and where they go."""

import heapq
from collections.abc import Collection, Sequence

import numpy as np

from treehood import Array, Tree


def unfolded(
    tree: Tree, root: int, max_leaves: int | None, keep: Collection[int] = ()
) -> dict[int, list[int]]:
    """The children to draw under each open node: the heaviest open first, while there is room.

    A split with more branches than fit shows its heaviest, and leaves a place to say so. The nodes
    in `keep`, paths down from the root, are drawn whatever the limit.
    """
    room = len(tree) if max_leaves is None else max_leaves - 1
    shown: dict[int, list[int]] = {}
    waiting = [(False, 0.0, root)]
    while waiting:
        node = heapq.heappop(waiting)[-1]
        first = int(tree.first_child[node])
        children = list(range(first, first + tree.n_children[node]))
        if not children:
            continue
        if len(children) - 1 <= room:
            room -= len(children) - 1
        elif node == root or room >= 4 or any(child in keep for child in children):
            children.sort(key=lambda child: (child not in keep, -tree.weight[child]))
            children = sorted(children[: max(room // 2, 2, sum(c in keep for c in children))])
            room -= len(children)
        else:
            continue
        shown[node] = children
        for child in children:
            heapq.heappush(waiting, (child not in keep, -float(tree.weight[child]), child))
    return shown


def leaves_below(tree: Tree) -> Array:
    """How many leaves each node's subtree has."""
    leaves, parents = tree.is_leaf.astype(int).tolist(), tree.parent.tolist()
    for node in range(len(tree) - 1, 0, -1):
        leaves[parents[node]] += leaves[node]
    return np.array(leaves)


def tidy(parents: Sequence[int], widths: Sequence[float], gap: float) -> Array:
    """The centre of each box, with the leftmost edge at 0. A box comes after its parent.

    As in Reingold and Tilford's layout, subtrees are pushed together until they are `gap` apart at
    some depth, and a parent is centred over its children.

    >>> tidy([-1, 0, 0], [10, 10, 10], gap=2).tolist()
    [11.0, 5.0, 17.0]
    """
    children: list[list[int]] = [[] for _ in parents]
    for box in range(1, len(parents)):
        children[parents[box]].append(box)
    x = np.zeros(len(parents))  # at first, from the parent's centre
    outlines: dict[int, tuple[Array, Array]] = {}  # a subtree's edges at each depth
    for box in reversed(range(len(parents))):
        left, right = np.zeros(0), np.zeros(0)
        for child in children[box]:
            starts, ends = outlines.pop(child)
            if shared := min(len(right), len(starts)):
                x[child] = (right[:shared] - starts[:shared]).max() + gap
            left = np.concatenate([left, starts[shared:] + x[child]])
            right = np.concatenate([ends + x[child], right[shared:]])
        middle = x[children[box][-1]] / 2 if children[box] else 0
        x[children[box]] -= middle
        outlines[box] = (
            np.r_[-widths[box] / 2, left - middle],
            np.r_[widths[box] / 2, right - middle],
        )
    x[0] = -outlines[0][0].min()
    for box in range(1, len(parents)):
        x[box] += x[parents[box]]
    return x
