"""A distance on names, for finding rows that were entered twice with another spelling."""

import numpy as np
from rapidfuzz import process, utils
from rapidfuzz.distance import OSA

import treehood


def _refuse_numbers(columns):
    for column in columns:
        if not column.categories:
            raise treehood.SettingError(
                f"spelling compares text, and column {column.name!r} holds none. Leave it out, "
                "or read it as text with --categorical."
            )
    return {}


def _compare(u_codes, v_codes, strings):
    """The share of the letters that must be edited, for codes of one column that broadcast."""
    ours = strings[np.nan_to_num(u_codes).astype(int)]
    theirs = strings[np.nan_to_num(v_codes).astype(int)]
    ours, theirs = np.broadcast_arrays(np.asarray(ours, object), np.asarray(theirs, object))
    edits = process.cpdist(
        ours.ravel(),
        theirs.ravel(),
        scorer=OSA.normalized_distance,
        processor=utils.default_process,  # case and punctuation do not count
        dtype=np.float64,
    )
    is_gap = np.isnan(u_codes) | np.isnan(v_codes)
    return np.where(is_gap, 1, edits.reshape(ours.shape))


@treehood.distance(text=True, gaps=True, learn=_refuse_numbers)
def spelling(u, v, strings):
    """The mean, over the columns, of the share of the letters to insert, delete, change or swap.

    A gap is as far from anything as a wholly different name is.
    """
    shares = [_compare(u[..., c], v[..., c], strings[c]) for c in range(len(strings))]
    return np.mean(shares, axis=0)


@treehood.hookimpl
def treehood_distances():
    return [spelling]
