"""Setting rows aside, with a fair share of every label. Tuned learners and studies do so too."""

from typing import Any

import numpy as np

from treehood import Array


def stratified_order(y: Any, rng: np.random.Generator) -> Array:
    """Row numbers in order of their target, shuffled where it is equal.

    Rows taken from it at even steps have a fair share of every label, or range of numbers.
    """
    rows = rng.permutation(len(y))
    return rows[np.asarray(y)[rows].argsort(kind="stable")]


def stratified_folds(y: Any, n_folds: int, rng: np.random.Generator) -> list[Array]:
    """Each fold's row numbers, dealt like cards from `stratified_order`.

    No fold is empty, so few rows make fewer folds. One row makes none: nothing is left to train on.

    >>> y = np.array(list("aaaabb"))
    >>> ["".join(y[fold]) for fold in stratified_folds(y, 2, np.random.default_rng(0))]
    ['aab', 'aab']
    """
    order = stratified_order(y, rng)
    return [order[first::n_folds] for first in range(min(n_folds, len(y)))] if len(y) > 1 else []


def hold_out(y: Array, fraction: float, has_classes: bool, rng: np.random.Generator) -> Array:
    """Which rows to hold out, as a mask. Some are always left to train on."""
    order = stratified_order(y, rng)
    held = np.diff(np.floor(np.arange(len(y) + 1) * fraction + 0.5)) > 0
    if has_classes:  # no class is held out whole
        y = y[order]
        held &= (np.bincount(y, ~held) > 0)[y] | (np.diff(y, prepend=-1) == 0)
    held[0] &= not held.all()
    is_held: Array = held[order.argsort()]
    return is_held
