"""Dask's frames and arrays, whose rows stay paired only if they are computed in one graph.

A shuffle, merge or sort gives its rows in another order each time that it runs. Computed apart,
X and y would each run it, and rows would get other rows' targets.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from treehood.errors import DataError
from treehood.tables.inputs import is_lazy
from treehood.text import quote


def compute_together(*arguments: Any) -> tuple[Any, ...]:
    """X, y and the like, with those that are Dask's computed in one run. X may be a dict."""
    columns: list[Any] = []
    for argument in arguments:
        columns += argument.values() if isinstance(argument, Mapping) else [argument]
    lazy = [column for column in columns if is_lazy(column)]
    if not lazy:
        return arguments
    import dask

    check_shuffles(*columns)
    computed = dict(zip(map(id, lazy), dask.compute(*lazy), strict=True))

    def replace(data: Any) -> Any:
        if isinstance(data, Mapping):
            return {name: replace(column) for name, column in data.items()}
        return computed.get(id(data), data)

    return tuple(map(replace, arguments))


def compute_arguments(arguments: dict[str, Any], names: list[str]) -> None:
    """Replace those of a call's arguments by what `compute_together` gives for them."""
    names = [name for name in names if name in arguments]
    computed = compute_together(*(arguments[name] for name in names))
    arguments.update(zip(names, computed, strict=True))


def refuse_parts(X: Any, y: Any) -> None:
    """Refuse the forms of `fit` for a table in parts, where it is to be taken whole."""
    only_bins = "only a tree or a forest with bins, such as bins=255, reads a table in parts"
    if callable(X):
        raise DataError(f"X is a function, but {only_bins}. Set bins, or pass the table whole.")
    if not isinstance(y, str):
        return
    if isinstance(X, Iterator):
        raise DataError(
            "X is a generator, which can be read only once. Pass a function that gives the chunks "
            f"afresh, such as treehood.read_in_parts(path); {only_bins}."
        )
    raise DataError(
        f"y is the name {quote(y)}, but a table that is taken whole needs the targets themselves. "
        "Pass that column as y, and the others as X. A name serves only with bins, for a Dask "
        "frame or a function that gives chunks."
    )


def check_shuffles(*arguments: Any) -> None:
    """Refuse to pair the rows of different shuffles, which not even one graph can put in step."""
    with_rows = [data for data in arguments if is_lazy(data) or _has_rows(data)]
    if len(with_rows) < 2 or all(map(_is_indexed, with_rows)):
        return
    if len(set(map(_list_shuffles, with_rows))) > 1:
        raise DataError(
            "X, y and any weights do not come from one run of a Dask shuffle, merge or sort, so "
            "their rows are in different orders. Pass them as columns of one Dask frame, or "
            "persist() that frame before you take arrays from it."
        )


def _has_rows(data: Any) -> bool:
    return hasattr(data, "__len__") and not isinstance(data, str)


def _is_indexed(data: Any) -> bool:
    """Whether it has an index that tells its rows apart, so that their order can be checked."""
    if is_lazy(data):
        return bool(getattr(data, "known_divisions", False))
    return hasattr(getattr(data, "index", None), "equals")


def _list_shuffles(data: Any) -> frozenset[str]:
    """The names of the shuffles on disk that it comes from. Dask's other kinds keep an order."""
    if not is_lazy(data):
        return frozenset()
    names = {key[0] for key in data.__dask_graph__() if isinstance(key, tuple)}
    return frozenset(name for name in names if str(name).startswith("diskshuffle"))
