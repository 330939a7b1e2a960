"""The setting `costs`: what each kind of mistake costs."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array
from treehood.errors import SettingError
from treehood.tables.weights import find_labels


def cost_matrix(costs: object, classes: ArrayLike) -> Array | None:
    """`[actual, predicted]`, or None without costs. A mistake that is not named costs 1.

    Parameters
    ----------
    costs : dict or None
        A classifier's setting `costs`.
    classes : array
        The labels, in the order of the matrix's rows and columns.

    Examples
    --------
    >>> cost_matrix({"bad": {"good": 5}}, ["bad", "good"]).tolist()
    [[0.0, 5.0], [1.0, 0.0]]
    """
    if costs is None:
        return None
    labels = np.asarray(classes).tolist()
    if not (isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values())):
        raise SettingError(
            f"costs is {costs!r}; name the actual label, then the predicted one, as in "
            f"{ {labels[0]: {labels[-1]: 5}} } (--cost {labels[0]}:{labels[-1]}=5)."
        )
    place = find_labels("costs", [*costs, *(key for row in costs.values() for key in row)], labels)
    matrix = 1 - np.eye(len(labels))
    for actual, row in costs.items():
        for predicted, cost in row.items():
            is_right = str(actual) == str(predicted) or actual == predicted
            if not (isinstance(cost, Real) and 0 <= float(cost) <= 1e100 * (not is_right)):
                raise SettingError(
                    f"costs gives {cost!r} for answering {predicted!r} to {actual!r}. A right "
                    "answer costs 0, and a mistake what it loses beside that: 0 or more."
                )
            if actual in place and predicted in place:
                matrix[place[actual], place[predicted]] = cost
    return matrix
