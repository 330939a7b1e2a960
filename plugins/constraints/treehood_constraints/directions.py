"""Making the answer rise, or fall, with a column."""

from collections.abc import Mapping, Sequence

import numpy as np

import treehood
from treehood import Array, Column, Node, Proposal

Directions = Mapping[str | int, int]


def _read_signs(directions: Directions, columns: Sequence[Column]) -> Array:
    """`[column]`: 1, -1, or 0 where the column is free."""
    if not (isinstance(directions, Mapping) and all(d in (1, 0, -1) for d in directions.values())):
        raise treehood.SettingError(
            f"monotone was given {directions!r}; give each column 1 if the answer must rise with "
            """it, or -1 if it must fall, as in "monotone({'age': 1})"."""
        )
    signs = np.zeros(len(columns))
    places = treehood.positions(
        list(directions), [column.name for column in columns], " for monotone"
    )
    for place, sign in zip(places, directions.values(), strict=True):
        if sign and columns[place].is_category:
            raise treehood.SettingError(
                f"monotone was given {columns[place].name!r}, whose categories have no order. "
                "Make it an ordered category or a number, or leave it out."
            )
        if signs[place] not in (0, sign):
            raise treehood.SettingError(f"monotone was given {columns[place].name!r} twice.")
        signs[place] = sign
    return signs


def _find_signs(split: Proposal, directions: Directions, columns: Sequence[Column]) -> Array:
    """The direction that each split must keep. Gaps are neither above the values nor below."""
    return np.where(split.parts_gaps, 0, _read_signs(directions, columns)[split.column])


def _get_answers(split: Proposal) -> Array:
    """`[..., branch]`: the mean target, or the share of the second class."""
    return split.values[..., 1] if split.values.ndim > split.rows.ndim else split.values


def _meet_halfway(
    node: Node, split: Proposal, columns: Sequence[Column], directions: Directions
) -> tuple[Array, Array]:
    """Nothing under a branch may pass the point halfway to its neighbour's answer."""
    sign = _find_signs(split, directions, columns)[..., None]
    rising = sign * _get_answers(split)
    # Rows with a gap may have joined the branches since the split was chosen, and upset the order.
    halfway = np.maximum.accumulate(rising[..., :-1] / 2 + rising[..., 1:] / 2, axis=-1)
    endless = np.full(sign.shape, np.inf)
    before = np.concatenate([-endless, halfway], -1)
    after = np.concatenate([halfway, endless], -1)
    low = np.where(sign > 0, before, -after)
    high = np.where(sign > 0, after, -before)
    return np.where(sign == 0, -np.inf, low), np.where(sign == 0, np.inf, high)


@treehood.constraint(bounds=_meet_halfway, oblique=False)
def monotone(
    node: Node, split: Proposal, columns: Sequence[Column], *, directions: Directions
) -> Array:
    """The answer never falls (1), or never rises (-1), as a column rises and the others stay.

    With two classes, the answer is the probability of the second. As in scikit-learn, a split on
    such a column must have its branches' means in that order, and within the node's bounds. The
    branches are then bounded halfway between their means.

    >>> model = treehood.TreeRegressor(constraints="monotone({0: 1})")
    >>> model.fit([[1], [2], [3], [4]], [0, 4, 2, 9]).predict([[1], [2], [3], [4]]).tolist()
    [0.0, 3.0, 3.0, 9.0]
    """
    sign = _find_signs(split, directions, columns)
    answers = _get_answers(split)
    in_order = (sign[..., None] * np.diff(answers, axis=-1) >= 0).all(axis=-1)
    in_bounds = (answers.min(axis=-1) >= node.low) & (answers.max(axis=-1) <= node.high)
    return (sign == 0) | (split.is_ordered & in_order & in_bounds)
