"""Fits that are only steps of a larger job, such as the folds of a cross-validation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from treehood.tables import read_labels

_whole_table: ContextVar[tuple[Any] | None] = ContextVar("whole_table", default=None)
"""Inside `inner_fits`, its `y`. That is in a tuple, since it may be None itself."""


@contextmanager
def inner_fits(y: Any = None) -> Iterator[None]:
    """Mark the fits in this block as made on parts of a table whose labels are `y`.

    A setting such as `class_weight` may then name any of those labels, even one that a part lacks.
    The estimators do not warn about the data: that is for the fit on the whole table to do, once.

    >>> import treehood
    >>> model = treehood.TreeClassifier(class_weight={"rare": 5})
    >>> with inner_fits(["cat", "dog", "rare"]):
    ...     model.fit([[1], [2]], ["cat", "dog"]).n_leaves_
    2
    """
    token = _whole_table.set(_whole_table.get() or (y,))  # the outermost table is the whole one
    try:
        yield
    finally:
        _whole_table.reset(token)


def is_inner_fit() -> bool:
    return _whole_table.get() is not None


def labels_of_whole_table() -> list[Any]:
    """Empty outside `inner_fits`."""
    (y,) = _whole_table.get() or (None,)
    return [] if y is None else list(read_labels(y, len(y))[0].tolist())
