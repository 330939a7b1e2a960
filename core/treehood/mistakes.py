"""What an answer loses: a row's loss, and the labels' merits where mistakes have costs."""

from typing import Any

import numpy as np

from treehood.arrays import Floats


def weigh_labels(totals: Floats, costs: Floats | None) -> Floats:
    """How much each label saves beside the worst answers, given `totals[case, class]`.

    The label that saves most has the least expected cost. Without costs, it is the commonest.
    """
    return totals if costs is None else totals @ (costs.max(axis=1, keepdims=True) - costs)


def loss(answers: Any, y: Any, task: str) -> Floats:
    """For each row: 1 for a wrong label and 0 for the right one; in regression, the squared error.

    >>> loss(["a", "b"], ["a", "a"], "classification"), loss([1, 5], [1, 2], "regression")
    (array([0., 1.]), array([0., 9.]))
    """
    if task == "regression":
        return np.asarray(np.subtract(y, answers, dtype=np.float64) ** 2)
    return np.asarray(np.asarray(answers) != np.asarray(y), np.float64)
