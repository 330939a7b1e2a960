"""Setting rows aside, with a fair share of every label. Tuned learners and studies do so too."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array

_labels: ContextVar[Any] = ContextVar("labels", default=None)
_identifiers: ContextVar[frozenset[str]] = ContextVar("identifiers", default=frozenset())
_is_quiet: ContextVar[bool] = ContextVar("is_quiet", default=False)


def stratified_order(y: ArrayLike, rng: np.random.Generator) -> Array:
    """Row numbers in order of their target, shuffled where it is equal.

    Rows taken from it at even steps have a fair share of every label, or range of numbers.

    Parameters
    ----------
    y : array-like
        The label or number of each row.
    rng : numpy.random.Generator
        It does the shuffling.
    """
    targets = np.asarray(y)
    rows = rng.permutation(len(targets))
    return rows[targets[rows].argsort(kind="stable")]


def stratified_folds(y: ArrayLike, n_folds: int, rng: np.random.Generator) -> list[Array]:
    """Each fold's row numbers, dealt like cards from `stratified_order`.

    No fold is empty, so few rows make fewer folds. One row makes none: nothing is left to train on.

    Parameters
    ----------
    y : array-like
        The label or number of each row.
    n_folds : int
        How many folds to make.
    rng : numpy.random.Generator
        It does the shuffling.

    Examples
    --------
    >>> y = np.array(list("aaaabb"))
    >>> ["".join(y[fold]) for fold in stratified_folds(y, 2, np.random.default_rng(0))]
    ['aab', 'aab']
    """
    order = stratified_order(y, rng)
    if len(order) < 2:
        return []
    return [order[first::n_folds] for first in range(min(n_folds, len(order)))]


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


@contextmanager
def inner_fits(
    y: ArrayLike | None = None, *, quiet: bool = True, identifiers: Collection[str] = ()
) -> Iterator[Any]:
    """Mark the fits in a `with` block as made on parts of one table, as in a cross-validation.

    The block gets the whole table's `y`: the outermost that was given, or None.

    Parameters
    ----------
    y : array-like, optional
        The whole table's labels. A setting such as `class_weight` may then name any of them, even
        one that a part lacks.
    quiet : bool, default True
        Whether the fits leave warnings about the data to the fit on the whole table. If there is
        no such fit, make one part's with `quiet=False`.
    identifiers : collection of str, optional
        The whole table's identifier columns, which a small part may have too few rows to show.

    Examples
    --------
    >>> import treehood
    >>> model = treehood.TreeClassifier(class_weight={"rare": 5})
    >>> with inner_fits(["cat", "dog", "rare"]):
    ...     model.fit([[1], [2]], ["cat", "dog"]).n_leaves_
    2
    """
    outer = _labels.get()  # in nested blocks, the outermost table is the whole one
    labels = _labels.set(y if outer is None else outer)
    silence = _is_quiet.set(quiet or _is_quiet.get())
    names = _identifiers.set(_identifiers.get().union(identifiers))
    try:
        yield _labels.get()
    finally:
        _labels.reset(labels)
        _is_quiet.reset(silence)
        _identifiers.reset(names)


def is_quiet() -> bool:
    return _is_quiet.get()


def outer_identifiers() -> frozenset[str]:
    """The columns that only name or number the rows of the table that this fit has a part of."""
    return _identifiers.get()
