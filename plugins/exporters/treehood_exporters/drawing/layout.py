"""Where a drawing's boxes go."""

from collections.abc import Sequence

import numpy as np

from treehood import Array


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
        left = np.zeros(0)
        right = np.zeros(0)
        for child in children[box]:
            starts, ends = outlines.pop(child)
            shared = min(len(right), len(starts))
            if shared:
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
