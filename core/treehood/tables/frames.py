"""pandas, Polars and Arrow. This module is imported only when one of them arrives."""

from typing import Any

import attrs
import narwhals as nw
import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError
from treehood.tables.series import GAP, Series, category_series
from treehood.tables.values import plain
from treehood.tables.vectors import from_array, from_levels, from_objects, with_gaps


def frame_columns(frame: Any) -> tuple[list[Any], list[Any]] | None:
    """A frame's names and columns, or None for something else of its library."""
    # narwhals wants distinct text names, which pandas and Arrow do not promise.
    if nw.dependencies.is_pandas_like_dataframe(frame):
        if set(map(str, set(frame.dtypes))) == {"float64"}:
            return list(frame.columns), list(frame.to_numpy().T)
        return list(frame.columns), [column for _, column in frame.items()]
    if hasattr(frame, "column_names"):
        return list(frame.column_names), list(frame.columns)
    wrapped = nw.from_native(frame, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise DataError("X is a lazy frame. Call its collect() first.")
    if isinstance(wrapped, nw.DataFrame):
        return wrapped.columns, [column.to_native() for column in wrapped.iter_columns()]
    if not hasattr(frame, "columns"):
        return None
    # A frame of a library that narwhals does not know.
    names = list(frame.columns)
    if hasattr(frame, "__array__"):
        array = np.asarray(frame)
        return (names, list(array.T)) if array.shape[1:] == (len(names),) else None
    return names, [frame[name] for name in names]


def from_frame_column(name: str, native: Any) -> Series:
    """Type one column, keeping what its library knows of it."""
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return from_array(name, np.asarray(native))
    if hasattr(native, "factorize"):
        return _from_pandas(name, native)
    if hasattr(native, "dictionary_encode"):
        import pyarrow

        native = pyarrow.chunked_array(native if hasattr(native, "chunks") else [native])
        if pyarrow.types.is_dictionary(native.type):
            return _declared(name, *_arrow_levels(native), native.type.ordered)
        if native.type in (pyarrow.string(), pyarrow.large_string()):
            return from_levels(name, *_arrow_levels(native.dictionary_encode()))
    return _from_narwhals(name, nw.from_native(native, series_only=True))


def _arrow_levels(column: Any) -> tuple[list[Any], Array]:
    coded = column.unify_dictionaries().combine_chunks()
    return coded.dictionary.to_pylist(), coded.indices.cast("int64").fill_null(GAP).to_numpy()


def _from_pandas(name: str, native: Any) -> Series:
    pandas = nw.dependencies.get_pandas()
    column = pandas.Series(native)
    if isinstance(column.dtype, pandas.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int64)
        return _declared(name, list(column.cat.categories), codes, column.cat.ordered)
    if isinstance(column.dtype, pandas.ArrowDtype):
        return from_frame_column(name, column.array.__arrow_array__())
    if column.dtype.kind in "iufM" and not isinstance(column.dtype, pandas.SparseDtype):
        return _from_narwhals(name, nw.from_native(column, series_only=True))
    codes, levels = column.factorize()
    return from_levels(name, [plain(level) for level in levels.tolist()], codes)


def _from_narwhals(name: str, column: Any) -> Series:
    dtype = column.dtype
    if dtype in (nw.Enum, nw.Categorical, nw.String):
        text = column.cast(nw.String)
        levels = (
            list(dtype.categories) if dtype == nw.Enum else text.drop_nulls().unique().to_list()
        )
        codes = np.full(len(text), GAP)
        if levels:
            places = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
            codes = places.fill_null(GAP).to_numpy()
        if dtype == nw.String:
            return from_levels(name, levels, codes)
        return _declared(name, levels, codes, ordered=dtype == nw.Enum)
    if dtype.is_nested() or dtype in (nw.Decimal, nw.Int128, nw.Time, nw.Object, nw.Unknown):
        return from_objects(name, column.to_list())
    zoned = getattr(dtype, "time_zone", None) is not None
    if zoned:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    # Without its gaps a column keeps its type; with them, integers would turn into floats.
    series = from_array(name, column.drop_nulls().to_numpy())
    series = with_gaps(series, column.is_null().to_numpy())
    return attrs.evolve(series, column=attrs.evolve(series.column, utc=zoned))


def _declared(name: str, levels: list[Any], codes: Any, ordered: bool) -> Series:
    series = category_series(name, [plain(level) for level in levels], codes, ordered)
    return attrs.evolve(series.take(slice(None)), declared=True)
