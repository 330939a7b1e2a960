"""Pairing each partition of X with the targets and weights of the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed

from treehood import DataError
from treehood.tables.inputs import is_lazy
from treehood.tables.lazy import check_shuffles
from treehood_compiled.binned.intake import Chunk, Intake


class Source(NamedTuple):
    """A partition, as a worker gets it. `y` and `weights` may be the names of columns of X."""

    number: int
    X: Any
    """A table, or a list of functions that give chunks."""
    y: Any
    weights: Any

    @contextmanager
    def reading(self, intake: Intake) -> Iterator[Iterator[Chunk]]:
        """Its rows in chunks. A fault in them names the partition."""
        tables: Any = [self.X]
        if isinstance(self.X, list):
            tables = (table for read in self.X for table in read())
        try:
            yield (intake.read(table, self.y, self.weights) for table in tables)
        except DataError as error:
            raise DataError(f"In partition {self.number}: {error}") from None


def list_sources(X: Any, y: Any, sample_weight: Any) -> list[Delayed]:
    """A `Source` for each partition, all in one graph."""
    given = {"X": X, "y": y, "weights": sample_weight}
    lazy = {role: data for role, data in given.items() if is_lazy(data)}
    names = {role: data for role, data in given.items() if role not in lazy}
    for role, data in names.items():
        if not (isinstance(data, str) or (role == "weights" and data is None)):
            raise _refusal(role, X)
    check_shuffles(*lazy.values())
    if all(map(_is_array, lazy.values())):
        lazy = _chunk_alike(lazy)
    elif _is_array(X):
        lazy["X"] = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    for role, data in lazy.items():
        if data.npartitions != lazy["X"].npartitions:
            raise _refusal(role, lazy["X"])
    return [
        delayed(_make_source)(number, names, list(lazy), parts)
        for number, parts in enumerate(_zip_partitions(list(lazy.values())))
    ]


def _make_source(number: int, names: dict[str, Any], roles: list[str], parts: Any) -> Source:
    return Source(number, **names, **dict(zip(roles, parts, strict=True)))


def _zip_partitions(collections: list[Any]) -> list[Any]:
    """For each partition, its piece of every collection."""
    first, *others = collections
    if not others:
        return [[part] for part in _list_partitions(first, optimize=True)]
    if _are_of_one_frame(collections):
        # As one expression, they share each shuffle, and Dask still reads only their columns.
        options = {"meta": first._meta, "enforce_metadata": False, "align_dataframes": False}
        return list(first.map_partitions(_pack, *others, **options).to_delayed())
    # Optimised one by one, they would each be given other partitions.
    partitions = [_list_partitions(data, optimize=False) for data in collections]
    return [list(parts) for parts in zip(*partitions, strict=True)]


def _pack(*parts: Any) -> tuple[Any, ...]:
    return parts


def _list_partitions(data: Any, optimize: bool) -> list[Delayed]:
    partitions = data.to_delayed(optimize_graph=optimize)
    return list(partitions.flat if _is_array(data) else partitions)


def _are_of_one_frame(collections: list[Any]) -> bool:
    if not all(hasattr(data, "known_divisions") for data in collections):
        return False
    first, *others = (data.__dask_graph__().keys() for data in collections)
    return all(not first.isdisjoint(keys) for keys in others)


def _is_array(data: Any) -> bool:
    return hasattr(data, "rechunk")


def _chunk_alike(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays in blocks of whole rows, cut where X is."""
    if len(arrays) > 1:
        arrays = {role: _count_rows(array) for role, array in arrays.items()}
    X = arrays["X"]
    chunked = {}
    for role, array in arrays.items():
        chunks: dict[int, Any] = dict.fromkeys(range(1, array.ndim), -1)
        if role != "X":
            if len(array) != len(X):
                raise DataError(f"{_ARGUMENT[role]} has {len(array):,} rows, but X has {len(X):,}.")
            chunks[0] = X.chunks[0]
        chunked[role] = array.rechunk(chunks)
    return chunked


def _count_rows(array: Any) -> Any:
    """An array that was made from a frame does not know how long its blocks are."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


_ARGUMENT = {"y": "y", "weights": "sample_weight"}


def _refusal(role: str, X: Any) -> DataError:
    return DataError(
        f"X is a Dask collection of {X.npartitions:,} partitions, so {_ARGUMENT[role]} must be a "
        "Dask series with the same partitions, or the name of a column of X."
    )
