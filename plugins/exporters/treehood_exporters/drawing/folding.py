"""Which nodes a drawing has room for. It keeps the splits that change the answer most."""

import heapq
from collections.abc import Collection

import numpy as np

from treehood import Array, Tree


def unfold(
    tree: Tree, root: int, max_leaves: int | None, keep: Collection[int] = ()
) -> dict[int, list[int]]:
    """The children to draw under each open node.

    A split with more branches than fit shows its heaviest, and leaves a place to say so. The nodes
    in `keep`, paths down from the root, are drawn whatever the limit.
    """
    room = len(tree) if max_leaves is None else max_leaves - 1
    wanted = _lead_to_each_label(tree, root, room)
    changes = _measure_changes(tree)
    gains = sum_below(tree, tree.gain)

    def rank(node: int) -> tuple[bool, bool, float, float, int]:
        return node not in keep, node not in wanted, -changes[node], -gains[node], node

    shown: dict[int, list[int]] = {}
    waiting = [rank(root)]
    while waiting:
        node = heapq.heappop(waiting)[-1]
        first = int(tree.first_child[node])
        children = list(range(first, first + tree.n_children[node]))
        n_kept = sum(child in keep for child in children)
        if not children:
            continue
        if len(children) - 1 <= room:
            room -= len(children) - 1
        elif node == root or room >= 4 or n_kept:
            children.sort(key=lambda child: (*rank(child)[:2], -tree.weight[child]))
            children = sorted(children[: max(room // 2, 2, n_kept)])
            room -= len(children)
        else:
            continue
        shown[node] = children
        for child in children:
            heapq.heappush(waiting, rank(child))
    return shown


def sum_below(tree: Tree, values: Array) -> Array:
    """For each node, the sum of `values[node, ...]` over it and all the nodes under it."""
    totals = np.array(values, float)
    starts = np.searchsorted(tree.depth, np.arange(tree.depth[-1] + 2))
    for depth in range(tree.depth[-1], 0, -1):
        level = slice(starts[depth], starts[depth + 1])
        np.add.at(totals, tree.parent[level], totals[level])
    return totals


def find_agreed_labels(tree: Tree) -> Array:
    """For each node, the label that all the leaves under it give; -1 where they differ."""
    if tree.classes is None or tree.row_leaf is not None:
        return np.full(len(tree), -1)
    labels = np.where(tree.is_leaf, tree.label, 0)
    n_leaves = sum_below(tree, tree.is_leaf)
    total = sum_below(tree, labels)
    # Numbers are all equal just when they have no variance.
    are_equal = n_leaves * sum_below(tree, labels**2) == total**2
    return np.where(are_equal, total // n_leaves, -1).astype(np.int64)


def _measure_changes(tree: Tree) -> Array:
    """How much the leaves under each node improve on its own answer."""
    saved = tree.mistakes - sum_below(tree, np.where(tree.is_leaf, tree.mistakes, 0))
    if tree.classes is None:
        return saved
    # Leaves that differ come before leaves that agree, even if they save no mistake.
    return np.where(find_agreed_labels(tree) < 0, np.maximum(saved, 0) + 1, 0)


def _lead_to_each_label(tree: Tree, root: int, room: int) -> set[int]:
    """The paths to the heaviest answer of each label but the root's, which need no help."""
    if tree.classes is None:
        return set()
    agreed = find_agreed_labels(tree)
    settled = ((agreed >= 0) & (agreed != tree.label[root])).nonzero()[0]
    by_weight = settled[np.argsort(-tree.weight[settled], kind="stable")]
    firsts = np.unique(agreed[by_weight], return_index=True)[1]
    wanted: set[int] = set()
    for node in by_weight[np.sort(firsts)].tolist():
        path = [node]
        while path[-1] > root:
            path.append(int(tree.parent[path[-1]]))
        cost = sum(tree.n_children[above] - 1 for above in path[1:] if above not in wanted)
        # A long way to a few rows would leave no room for the rest of the tree.
        if path[-1] == root and cost <= room / 2:
            wanted.update(path[1:])
            room -= cost
    return wanted
