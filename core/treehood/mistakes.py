"""What an answer loses: a row's loss, and the labels' merits where mistakes have costs."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Floats


def weigh_labels(totals: Floats, costs: Floats | None) -> Floats:
    """How much each label saves beside the worst answers, given `totals[case, class]`.

    The label that saves most has the least expected cost. Without costs, it is the commonest.
    """
    return totals if costs is None else totals @ (costs.max(axis=1, keepdims=True) - costs)


def loss(answers: ArrayLike, y: ArrayLike, task: str) -> Floats:
    """For each row: 1 for a wrong label and 0 for the right one; in regression, the squared error.

    Parameters
    ----------
    answers : array-like
        What a model answered for each row.
    y : array-like
        The true labels or numbers.
    task : {"classification", "regression"}
        Which of the two they are.

    Examples
    --------
    >>> loss(["a", "b"], ["a", "a"], "classification"), loss([1, 5], [1, 2], "regression")
    (array([0., 1.]), array([0., 9.]))
    """
    if task == "regression":
        return np.asarray(np.subtract(y, answers, dtype=np.float64) ** 2)
    return np.asarray(np.asarray(answers) != np.asarray(y), np.float64)


def find_levels(outputs: Sequence[str]) -> list[float]:
    """The levels of a model's outputs if they are quantiles, which are named q0.05 and so on."""
    if not all(re.fullmatch(r"q[01](\.\d+)?|q\d(\.\d+)?e-\d+", name) for name in outputs):
        return []
    return [float(name[1:]) for name in outputs]


def find_main_output(outputs: Sequence[str]) -> int:
    """The place of the output that is scored: the quantile nearest the median, or else the first.

    >>> find_main_output(["q0.05", "q0.5", "q0.95"]), find_main_output(["mean", "top"])
    (1, 0)
    """
    distances = [round(abs(level - 0.5), 12) for level in find_levels(outputs)]
    return distances.index(min(distances)) if distances else 0
