"""Limiting the columns that one path may test."""

from collections.abc import Sequence

import numpy as np

import treehood
from treehood import Array, Column, Node


@treehood.constraint(oblique=False)
def interactions(
    node: Node, columns: Sequence[Column], *, groups: Sequence[Sequence[str | int]]
) -> Array:
    """The columns that a path tests must all be in one of the groups, which may overlap.

    As in scikit-learn, the columns that no group names form one more group.

    >>> X, y = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 10, 11]
    >>> model = treehood.TreeRegressor(constraints="interactions([['a'], ['b']])")
    >>> model.fit(X, y).predict(X).tolist()  # once a is tested, b may not be
    [0.5, 0.5, 10.5, 10.5]
    """
    if not (isinstance(groups, list | tuple) and all(isinstance(g, list | tuple) for g in groups)):
        raise treehood.SettingError(
            f"interactions was given {groups!r}; give a list of lists of columns, as in "
            """"interactions([['age', 'sex'], ['dose']])"."""
        )
    names = [column.name for column in columns]
    holds = np.zeros((len(groups) + 1, len(columns)), bool)  # [group, column]
    for number, group in enumerate(groups):
        holds[number, treehood.positions(group, names, " for interactions")] = True
    holds[-1] = ~holds.any(axis=0)
    is_ruled_out = node.used @ ~holds.T  # [..., group]: the path tests a column outside it
    return ~is_ruled_out @ holds
