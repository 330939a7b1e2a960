"""Who is still at risk at each time, and how many events happen then."""

import numpy as np

import treehood


def read_events(side):
    """`[..., row]`: 1 where the row's time ended in the event, and 0 where it was censored."""
    if side.shape[-1] != 1 or not np.isin(side, [0, 1]).all():
        raise treehood.SettingError(
            "A survival tree needs one side column, with 1 (or the later of two words, such as "
            "yes) for an event and 0 for a censored row. Name it with side_columns."
        )
    return side[..., 0]


def sum_from(y, values, *, later=False):
    """For rows in order of time: the sum of `values` from each row's time on, or only `later`."""
    place = np.arange(y.shape[-1])
    if later:
        is_last = np.diff(y, append=np.inf) != 0
        start = np.minimum.accumulate(np.where(is_last, place + 1, len(place))[..., ::-1], -1)
        start = start[..., ::-1]
    else:
        start = np.maximum.accumulate(np.where(np.diff(y, prepend=-np.inf) != 0, place, 0), -1)
    padded = np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)
    return np.take_along_axis(padded[..., ::-1].cumsum(axis=-1)[..., ::-1], start, -1)


def count_risks(y, weights, events):
    """For rows in order of time: the weight at risk at each one's time, and that of its events."""
    ended = weights * events
    return sum_from(y, weights), sum_from(y, ended) - sum_from(y, ended, later=True)


def divide(a, b):
    """a / b, or 0 where b is not positive."""
    return np.where(b > 0, a, 0) / np.where(b > 0, b, 1)
