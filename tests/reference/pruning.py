"""Slow, obvious pruners. They see a tree only as its printed conditions, and recount from rows.

A row is `(values by column name, target, weight)`, with None for a gap.
"""

from collections import Counter
from itertools import product
from math import prod, sqrt

import attrs
from scipy.stats import norm

TIE = 1e-9


@attrs.define(eq=False)
class Node:
    index: int
    answer: object
    tests: list
    children: list


def copy_of(node):
    """Of a `treehood.TreeNode`."""
    tests = [child.condition for child in node.children]
    return Node(node.index, node.prediction, tests, [copy_of(child) for child in node.children])


def outline(node):
    return [(str(t), outline(child)) for t, child in zip(node.tests, node.children, strict=True)]


def holds(test, values):
    x = values[test.column.name]
    if x is None:
        return test.gaps
    return {
        "<=": lambda: x <= test.high,
        ">": lambda: x > test.low,
        "between": lambda: test.low < x <= test.high,
        "outside": lambda: not test.low < x <= test.high,
        "in": lambda: x in test.categories,
        "not in": lambda: x not in test.categories,
        "missing": lambda: False,
        "present": lambda: True,
    }[test.operator]()


def divide(node, rows):
    """Each child with its rows, and the rows that take no branch."""
    parts = [[row for row in rows if holds(test, row[0])] for test in node.tests]
    stopped = [row for row in rows if not any(holds(test, row[0]) for test in node.tests)]
    return list(zip(node.children, parts, strict=True)), stopped


def loss(answer, rows):
    if isinstance(answer, float):
        return sum(weight * (y - answer) ** 2 for _, y, weight in rows)
    return sum(weight for _, y, weight in rows if y != answer)


def mistakes(node, rows):
    below, stopped = divide(node, rows)
    return loss(node.answer, stopped) + sum(mistakes(child, part) for child, part in below)


def splits(node):
    return [node, *(s for child in node.children for s in splits(child))] if node.children else []


def reduced_error(root, rows, neutral=False):
    """The lecture's loop. It returns the splits removed, in order."""

    def without(node):
        kept = node.tests, node.children
        node.tests, node.children = [], []
        error = mistakes(root, rows)
        node.tests, node.children = kept
        return error

    removed = []
    while errors := {node: without(node) for node in sorted(splits(root), key=lambda n: n.index)}:
        least = min(errors.values())
        if least > mistakes(root, rows) + (TIE if neutral else -TIE):
            break
        best = next(node for node, error in errors.items() if error < least + TIE)
        best.tests, best.children = [], []
        removed.append(best.index)
    return removed


def subtrees(node, rows):
    """The leaves and training mistakes of every tree that pruning could leave."""
    found = {(1, loss(node.answer, rows))}
    if node.children:
        options = [subtrees(child, part) for child, part in divide(node, rows)[0]]
        assert prod(map(len, options)) < 200_000
        found |= {tuple(map(sum, zip(*one, strict=True))) for one in product(*options)}
    return found


def upper_bound(n, e, confidence):
    """C4.5's estimate of the mistakes of a leaf that gets e of n wrong."""
    if n == 0:
        return 0
    if e < 1:
        none = n * (1 - confidence ** (1 / n))
        return none + e * (upper_bound(n, 1, confidence) - none) if e else none
    if e + 0.5 >= n:
        return max(n, e)
    z, f = norm.isf(confidence), (e + 0.5) / n
    root = sqrt(f / n - f * f / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + z * root) / (1 + z * z / n)


def majority(rows):
    totals = Counter()
    for _, y, weight in rows:
        totals[y] += weight
    return min((y for y in totals if totals[y] > max(totals.values()) - TIE), default=None)


def weight_of(rows):
    return sum(weight for *_, weight in rows)


def pessimistic(root, training, confidence=0.25, raising=True):
    """C4.5's two passes. It returns how many subtrees were raised."""

    def collapse(node, rows):
        if mistakes(node, rows) >= loss(node.answer, rows) - TIE:
            node.tests, node.children = [], []
        for child, part in divide(node, rows)[0]:
            collapse(child, part)

    def charge(rows, label):
        return upper_bound(weight_of(rows), loss(label, rows), confidence)

    def estimate(node, rows):
        below, stopped = divide(node, rows)
        own = charge(stopped, node.answer if below else majority(rows))
        return own + sum(estimate(child, part) for child, part in below)

    def prune(node, rows):
        if not node.children:
            return 0
        node.answer, below = majority(rows), divide(node, rows)[0]
        raised = sum(prune(child, part) for child, part in below)
        most = max(weight_of(part) for _, part in below)
        largest = [child for child, part in below if weight_of(part) > most - TIE][-1]
        as_leaf, as_split = charge(rows, node.answer), estimate(node, rows)
        as_branch = estimate(largest, rows) if raising else float("inf")
        if as_leaf <= min(as_split, as_branch) + 0.1 + TIE:
            node.tests, node.children = [], []
        elif as_branch <= as_split + 0.1 + TIE:
            node.tests, node.children = largest.tests, largest.children
            raised += 1 + prune(node, rows)
        return raised

    collapse(root, training)
    return prune(root, training)
