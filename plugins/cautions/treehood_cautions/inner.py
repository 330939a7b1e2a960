"""Fits that are only steps of a larger job, such as the folds of a cross-validation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_labels: ContextVar[Any] = ContextVar("labels", default=None)
_is_quiet: ContextVar[bool] = ContextVar("is_quiet", default=False)


@contextmanager
def inner_fits(y: Any = None, *, quiet: bool = True) -> Iterator[Any]:
    """Mark the fits in this block as made on parts of a table whose labels are `y`.

    A setting such as `class_weight` may then name any of those labels, even one that a part lacks.
    The estimators do not warn about the data: that is for the fit on the whole table to do, once.
    If there is no such fit, make one part's with `quiet=False`.
    The block gets the whole table's `y`: the outermost that was given, or None.

    >>> import treehood
    >>> model = treehood.TreeClassifier(class_weight={"rare": 5})
    >>> with inner_fits(["cat", "dog", "rare"]):
    ...     model.fit([[1], [2]], ["cat", "dog"]).n_leaves_
    2
    """
    outer = _labels.get()  # in nested blocks, the outermost table is the whole one
    labels = _labels.set(y if outer is None else outer)
    silence = _is_quiet.set(quiet or _is_quiet.get())
    try:
        yield _labels.get()
    finally:
        _labels.reset(labels)
        _is_quiet.reset(silence)


def is_quiet() -> bool:
    return _is_quiet.get()
