"""What `fit` takes beside X: labels, numeric targets and row weights."""

from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.errors import DataConversionWarning, DataError, join_class, warn
from treehood.tables.column import Column
from treehood.tables.inputs import as_series, find_shape, unpack
from treehood.tables.series import Series, narrowest
from treehood.text import plural, quote


def read_labels(y: Any, n_rows: int) -> tuple[Array, Ints]:
    """The classes, sorted and of y's own type, and each row's index among them.

    >>> classes, codes = read_labels(["no", "yes", "no"], 3)
    >>> classes.tolist(), codes.tolist()
    (['no', 'yes'], [0, 1, 0])
    """
    y = _target_vector(y, n_rows)
    series = _without_gaps(as_series("y", y))
    if series.is_coded:
        series = series.as_categories()
        classes = narrowest(series.column.categories)
        codes = series.data
        if isinstance(classes[0], str) != isinstance(classes[-1], str):
            raise DataError(
                f"y mixes labels of type {type(series.column.categories[0]).__name__}, such as "
                f"{quote(series.column.categories[0])}, and of type str, such as "
                f"{quote(classes[-1])}. Convert them all to one type."
            )
        if isinstance(y, np.ndarray) and y.dtype.kind in "SU":
            classes = np.empty(len(classes), y.dtype)
            classes[codes] = y
        return classes, codes
    data = series.data
    if data.dtype.kind == "i" and 0 <= data.min() <= data.max() < len(data):
        is_class = np.bincount(data) > 0  # several times as fast as a sort and a search
        return is_class.nonzero()[0].astype(data.dtype), (is_class.cumsum() - 1).take(data)
    classes = np.unique(data, return_counts=True)[0]  # without counts, it would import numpy.ma
    if classes.dtype.kind in "fO":
        floats = classes.astype(float)
        if np.isinf(floats).any():
            raise DataError("y holds an infinite value, which cannot be a label.")
        fractions = floats[floats % 1 != 0]
        if len(fractions):
            raise DataError(
                f"y is continuous, with values such as {fractions[0]}, but a classifier needs "
                "labels. For regression use TreeRegressor or KNNRegressor (--task regression); if "
                "these are labels, pass them as text (--categorical)."
            )
    return classes, classes.searchsorted(series.data).astype(np.int64, copy=False)


def read_declared_order(y: Any, codes: Ints) -> Ints | None:
    """The class numbers in the order that an ordered categorical `y` declares; else None.

    `codes` are the rows' class numbers, from `read_labels`.
    """
    if isinstance(y, np.ndarray | list | tuple):
        return None
    y, shape = _shaped(y)
    series = as_series("y", y if len(shape) == 1 else unpack(y).columns[0])
    if series.column.kind != "ordered":
        return None
    rank = np.zeros(codes.max() + 1, np.int64)
    rank[codes] = series.data
    return rank.argsort()


def read_targets(y: Any, n_rows: int) -> Floats:
    """Finite numbers to regress on."""
    series = _without_gaps(as_series("y", _target_vector(y, n_rows)))
    try:
        targets = series.encoded_as(Column("y", "number"))
    except DataError as error:
        if series.column.kind == "number":
            raise
        raise DataError(
            f"Regression needs numbers. {error} For labels, use a classifier "
            "(--task classification)."
        ) from None
    if series.is_coded:
        _without_gaps(as_series("y", targets))
    # An unpickled array has its own copy of the dtype, which makes `ufunc.at` 20 times slower.
    return np.ascontiguousarray(targets, np.float64).view(np.float64)


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """A finite weight of 0 or more for each row, or None if none were given."""
    if sample_weight is None:
        return None
    name = "sample_weight"
    vector, shape = _shaped(sample_weight)
    if shape == ():
        vector = np.full(n_rows, vector)
        shape = (n_rows,)
    if shape != (n_rows,):
        raise DataError(f"{name} has shape {shape}, but X has {plural(n_rows, 'row')}.")
    series = as_series(name, vector)
    weights = np.array(
        series.data
        if series.column.kind == "number"
        else series.encoded_as(Column(name, "number")),
        float,
    )
    for fault, wrong in ("not finite", ~np.isfinite(weights)), ("negative", weights < 0):
        if wrong.any():
            raise DataError(
                f"The weights ({name}) must be finite and 0 or more, but that of row "
                f"{wrong.argmax()} is {fault}: {weights[wrong.argmax()]}."
            )
    if not weights.any():
        raise DataError(f"The weights ({name}) are all zero, which leaves no row to learn from.")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise DataError(f"The sum of the weights ({name}) is not finite. Scale them down.")
    return weights


def _shaped(values: Any) -> tuple[Any, tuple[int, ...]]:
    is_array = isinstance(values, np.ndarray)
    return (values, values.shape) if is_array else find_shape(values)


def _target_vector(y: Any, n_rows: int) -> Any:
    if y is None:
        raise DataError("This model requires y to be passed, but the target y is None.")
    y, shape = _shaped(y)
    if len(shape) == 2 and shape[1] == 1:
        warn(
            "A column-vector y was passed when a 1d array was expected. Its one column is used.",
            join_class(DataConversionWarning),
        )
        y = np.asarray(y)[:, 0] if type(y) in (np.ndarray, np.matrix) else unpack(y).columns[0]
    elif len(shape) != 1:
        raise DataError(f"y should be a 1d array, with one target a row, but has shape {shape}.")
    if shape[0] != n_rows or not n_rows:
        raise DataError(f"y has {plural(shape[0], 'value')}, but X has {plural(n_rows, 'row')}.")
    return y


def _without_gaps(series: Series) -> Series:
    gaps = series.gaps()
    if gaps.any():
        raise DataError(
            f"y is missing (None or NaN) in {plural(int(gaps.sum()), 'row')}, first in row "
            f"{gaps.argmax()}. Drop those rows, as Table.split_target does."
        )
    return series
