"""The log-rank test, as a criterion."""

import numpy as np

import treehood
from treehood_survival.risks import count_risks, divide, read_events, sum_from


def _weigh_events(y, weights, events):
    """For each row: the weight at risk, and the factor of p (1 - p) in its event's variance."""
    at_risk, ended = count_risks(y, weights, events)
    return at_risk, weights * events * divide(at_risk - ended, at_risk - 1)


def _chi_square(excess, linear, square):
    """The variance is `linear - square`. Where those agree but for rounding, there is no test."""
    return divide(excess**2, np.where(linear - square > 1e-9 * linear, linear - square, 0))


def _sum_minimums(b, weights):
    """For each row k: the sum over earlier rows j of weights[j] * min(b[j], b[k])."""
    if len(b) <= 64:
        return np.tril(np.minimum.outer(b, b), -1) @ weights
    half = len(b) // 2
    order = b[:half].argsort()
    n_lower = b[order].searchsorted(b[half:])
    lower, weight = (np.r_[0, part[order].cumsum()] for part in (weights * b, weights))
    across = lower[n_lower] + b[half:] * (weight[-1] - weight[n_lower])
    first, second = (_sum_minimums(b[at], weights[at]) for at in (np.s_[:half], np.s_[half:]))
    return np.r_[first, second + across]


def _scan(y, weights, side):
    """Every cut's score, from what each row adds as it joins the left branch."""
    events = read_events(side)
    order = y.argsort()
    times = y[order]
    ended = (weights * events)[order]
    at_risk, spread = _weigh_events(times, weights[order], events[order])
    last = times.searchsorted(y, "right") - 1  # a row is at risk up to its own time
    hazard, a, b = (
        part.cumsum()[last] for part in (ended / at_risk, spread / at_risk, spread / at_risk**2)
    )
    steps = weights * [events - hazard, a, weights * b + 2 * _sum_minimums(b, weights)]
    return _chi_square(*steps.cumsum(axis=-1)[:, :-1])


@treehood.criterion(
    task="regression", needs_rows=True, scan=_scan, is_total=True, weights_as_rows=True
)
def log_rank(weights, y, side):
    """The log-rank statistic: (observed - expected events in a branch)^2 / its variance.

    Each event is expected in a branch with the chance p, the branch's share of those at risk then.
    With more than two branches, it is the best score of one branch against the others.

    >>> y, side = np.array([1, 2]), np.ones((2, 1))
    >>> float(log_rank(np.eye(2), y, side))  # (1 - 1/2)^2 / (1/2 * 1/2)
    1.0
    """
    y = y[..., None, :]
    events = read_events(side)[..., None, :]
    node = weights.sum(axis=-2, keepdims=True)
    at_risk, spread = _weigh_events(y, node, events)
    p = divide(sum_from(y, weights), at_risk)
    parts = (weights - node * p) * events, spread * p, spread * p**2
    return _chi_square(*(part.sum(axis=-1) for part in parts)).max(axis=-1)
