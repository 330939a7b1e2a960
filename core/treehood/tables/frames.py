"""pandas, Polars and Arrow. This module is imported only when one of them arrives."""

from typing import Any

import attrs
import narwhals as nw
import numpy as np

from treehood.errors import DataError
from treehood.tables import cells
from treehood.tables.series import GAP, Series, category_series
from treehood.tables.vectors import as_series, from_levels, with_gaps


def frame_columns(frame: Any) -> tuple[list[Any], list[Any]] | None:
    """A frame's names and columns, or None for something else of its library."""
    # narwhals wants distinct text names, which pandas and Arrow do not promise.
    if nw.dependencies.is_pandas_like_dataframe(frame):
        return list(frame.columns), [column for _, column in frame.items()]
    if hasattr(frame, "column_names"):
        return list(frame.column_names), list(frame.columns)
    wrapped = nw.from_native(frame, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise DataError("X is a lazy frame. Call its collect() first.")
    if isinstance(wrapped, nw.DataFrame):
        return wrapped.columns, [column.to_native() for column in wrapped.iter_columns()]
    return None


def from_frame_column(name: str, native: Any) -> Series:
    """Type one column, keeping what its library knows of it."""
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return as_series(name, np.asarray(native))
    if hasattr(native, "factorize"):
        return _from_pandas(name, native)
    if hasattr(native, "dictionary_encode"):
        import pyarrow

        native = pyarrow.chunked_array(native if hasattr(native, "chunks") else [native])
        if pyarrow.types.is_dictionary(native.type):
            coded = native.unify_dictionaries().combine_chunks()
            codes = coded.indices.cast("int64").fill_null(GAP).to_numpy()
            return _declared(name, coded.dictionary.to_pylist(), codes, native.type.ordered)
    return _from_narwhals(name, nw.from_native(native, series_only=True))


def _from_pandas(name: str, native: Any) -> Series:
    import pandas

    column = pandas.Series(native)
    if isinstance(column.dtype, pandas.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int64)
        return _declared(name, list(column.cat.categories), codes, column.cat.ordered)
    if isinstance(column.dtype, pandas.ArrowDtype):
        return from_frame_column(name, column.array.__arrow_array__())
    if column.dtype.kind in "iufM" and not isinstance(column.dtype, pandas.SparseDtype):
        return _from_narwhals(name, nw.from_native(column, series_only=True))
    codes, levels = column.factorize()
    return from_levels(name, [cells.plain(level) for level in levels.tolist()], codes)


def _from_narwhals(name: str, column: Any) -> Series:
    dtype = column.dtype
    if dtype == nw.Enum or dtype == nw.Categorical:
        levels, codes = cells.factorize(column.to_list())
        if dtype == nw.Categorical:
            return _declared(name, levels, codes, ordered=False)
        place = {category: code for code, category in enumerate(dtype.categories)}
        codes = np.array([place.get(level, GAP) for level in levels], np.int64)[codes]
        return _declared(name, list(dtype.categories), codes, ordered=True)
    if dtype.is_nested() or dtype in (nw.Decimal, nw.Int128, nw.Time, nw.Object, nw.Unknown):
        return as_series(name, column.to_list())
    zoned = getattr(dtype, "time_zone", None) is not None
    if zoned:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    # Without its gaps a column keeps its type; with them, integers would turn into floats.
    series = as_series(name, column.drop_nulls().to_numpy())
    series = with_gaps(series, column.is_null().to_numpy())
    return attrs.evolve(series, column=attrs.evolve(series.column, utc=zoned))


def _declared(name: str, levels: list[Any], codes: Any, ordered: bool) -> Series:
    series = category_series(name, [cells.plain(level) for level in levels], codes, ordered)
    return attrs.evolve(series.take(slice(None)), declared=True)
