"""Kaplan-Meier curves, as leaves."""

import numpy as np

import treehood
from treehood_survival.risks import count_risks, divide, read_events


def _learn(y, weights, side, times):
    """What every node shares: the times of the curve, and the mean time for an event."""
    events = read_events(side)
    if y.min() <= 0 or not events.any():
        raise treehood.DataError("kaplan_meier needs times above 0, and at least one event.")
    if times is None:
        times = np.unique(np.quantile(y[events == 1], [0.25, 0.5, 0.75], method="lower"))
    return np.asarray(times, float), (weights @ y) / (weights @ events)


def _name_outputs(learned):
    return ["rate", *(f"S({time:.15g})" for time in learned[0])]


def _deviance(answer, y, side):
    """With m = rate * time: 2 (m - 1 - ln m) for an event, and 2 m for a censored row."""
    expected = answer[:, 0] * y
    return 2 * np.maximum(expected - read_events(side) * (1 + np.log(expected)), 0)


@treehood.leaf(task="regression", learn=_learn, outputs=_name_outputs, loss=_deviance)
def kaplan_meier(y, weights, side, learned, *, times=None):
    """The rate of events, then S(t) = product over event times up to t of (1 - events / at risk).

    The `times` are by default the quartiles of the training events. The rate is events / total
    time, with one average event added so that it is never 0, as in R's rpart.

    >>> y, side = np.array([1, 2, 3, 4]), np.array([[1], [0], [1], [0]])
    >>> kaplan_meier(y, np.ones(4), side, (np.array([2, 3]), 5)).tolist()  # 3/15, 3/4, 3/4 * 1/2
    [0.2, 0.75, 0.375]
    """
    order = y.argsort(axis=-1)
    y, weights, events = (np.take_along_axis(a, order, -1) for a in (y, weights, read_events(side)))
    at_risk, ended = count_risks(y, weights, events)
    is_first = np.diff(y, prepend=-np.inf) != 0  # rows of one time make one step
    kept = np.maximum(1 - is_first * divide(ended, at_risk), 0)
    curve = np.where(y[..., None, :] <= learned[0][:, None], kept[..., None, :], 1).prod(axis=-1)
    rate = ((weights * events).sum(axis=-1) + 1) / ((weights * y).sum(axis=-1) + learned[1])
    return np.concatenate([rate[..., None], curve], axis=-1)
