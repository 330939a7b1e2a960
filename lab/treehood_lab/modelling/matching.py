"""`neighbors`: the rows most like each row, for look-ups and for finding near-duplicates."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Table
from treehood_lab.inputs.examples import is_path, read
from treehood_lab.modelling.predicting import Columns, gather, write
from treehood_lab.outputs.files import PathLike, check_output

QUERIES_AT_ONCE = 5_000
_KINDS = ("categorical", "numeric", "ignore")
"""The reading options that the model's schema stands for, in the queries' file."""


def neighbors(
    data: Any,
    queries: Any = None,
    *,
    k: int | None = None,
    radius: float | None = None,
    keep: str | Sequence[str] = (),
    target: str | None = None,
    output: PathLike | None = None,
    **options: Any,
) -> dict[str, list[Any]] | None:
    """Pair each of the `queries` with its nearest rows of `data`: files, bundled tables or frames.

    Parameters
    ----------
    data : path, str or table
        The rows to search among.
    queries : path or table, optional
        The rows to find neighbours for. By default, each row of `data` is paired with the others.
    k : int, optional
        How many neighbours each row gets. Without a `radius`, the default is 5.
    radius : float, optional
        Give all the rows within this distance or, with `k`, the k nearest of those.
    keep : str or list of str, optional
        Columns that are copied for both rows, and not measured. "*" copies all, and measures all.
    target : str, optional
        A column that is not measured, but that a distance may learn from.
    output : path, optional
        Where to write the pairs, as CSV.
    **options
        The settings of `treehood.NearestNeighbors`, and the options of `treehood.read_table`.
        Unless `scale` says otherwise, numbers are scaled by their range.

    Returns
    -------
    dict of lists, or None with `output`
        A line for each pair. Rows count from 1.

    Examples
    --------
    >>> pairs = neighbors({"id": ["A", "B", "C"], "size": [1, 2, 9]}, k=1, keep="id")
    >>> pairs["id"], pairs["neighbor_id"], pairs["distance"]
    (['A', 'B', 'C'], ['B', 'A', 'B'], [0.125, 0.125, 0.875])
    """
    check_output(output, data, queries)
    keep = [keep] if isinstance(keep, str) else list(keep)
    names = treehood.NearestNeighbors().get_params().keys() - {"categorical"}
    settings = {name: options.pop(name) for name in names & options.keys()}
    if settings.get("scale", "auto") == "auto":
        settings["scale"] = _choose_scale(settings.get("distance", "euclidean"))
    table = read(data, **_kept_as_text(options, data, keep, target))
    kept = table if "*" in keep else table.select(keep)
    measured, y = (table, None) if target is None else _split(table, target)
    measured = measured.drop([name for name in keep if name not in ("*", target)])
    if not measured.names:
        raise treehood.SettingError("Every column is kept, so none is measured. Use --keep '*'.")
    if k is None and radius is None:
        k = max(1, min(5, len(table) - (queries is None)))
    model = treehood.NearestNeighbors(1, **settings).fit(measured, y)
    if keep and isinstance(data, str | os.PathLike) and os.path.isfile(data):
        # With a schema, each cell comes as it stood: an ID such as NA is no gap.
        with treehood.inner_fits(quiet=True):
            kept = read(data, **options, schema=model.schema_).select(kept.names)
    asked = table
    if queries is not None:
        layout = {key: value for key, value in options.items() if key not in _KINDS}
        asked = read(queries, **layout, schema=model.schema_)
    parts = _pairs(model, asked, kept, queries is None, k, radius)
    if output is None:
        return gather(parts)
    write(output, parts)
    return None


def _choose_scale(distance: Any) -> str | None:
    """With no target to say which columns matter, all count alike."""
    if isinstance(distance, str):
        distance = treehood.component("distance", distance)
    has_own_units = isinstance(distance, treehood.Distance) and distance.declared("own_units")
    return None if has_own_units else "range"


def _kept_as_text(options: Any, source: Any, keep: list[str], target: str | None) -> Any:
    """The reading options, such that an ID like 1.50 is copied as the file wrote it."""
    declared = options.get("categorical") or []
    declared = [declared] if isinstance(declared, str) else list(declared)
    numbers = options.get("numeric") or []
    as_text = [
        name for name in keep if name not in ("*", target, *declared) and name not in numbers
    ]
    return options | {"categorical": declared + as_text} if is_path(source) else options


def _split(table: Table, target: str) -> tuple[Table, Array]:
    cells = list(table.text(target))
    if "" in cells:  # dropping the row would renumber the others
        raise treehood.DataError(
            f"Row {cells.index('') + 1:,} has no value in the target {target!r}. If the distance "
            "does not learn from a target, leave the column out with --keep or --ignore instead."
        )
    return table.split_target(target)


def _pairs(
    model: Any, asked: Table, kept: Table, is_own: bool, k: int | None, radius: float | None
) -> Iterator[Columns]:
    """The output's columns, for some queries at a time."""
    own = kept if is_own else asked
    ours = {name: np.array(own.text(name), object) for name in kept.names if name in own.names}
    theirs = {f"neighbor_{name}": np.array(kept.text(name), object) for name in kept.names}
    header = ["row", *ours, "rank", "neighbor_row", *theirs, "distance"]
    for query, row, distance in _search(model, asked, is_own, k, radius):
        rank = np.arange(len(query)) - query.searchsorted(query) + 1
        values = [query + 1, *(cells[query] for cells in ours.values()), rank, row + 1]
        values += [*(cells[row] for cells in theirs.values()), distance]
        yield {
            name: column.tolist() for name, column in zip(_distinct(header), values, strict=True)
        }


def _search(
    model: Any, asked: Table, is_own: bool, k: int | None, radius: float | None
) -> Iterator[tuple[Array, Array, Array]]:
    """The query, the training row and the distance of each pair."""
    if radius is not None and not radius >= 0:
        raise treehood.SettingError(f"The radius is {radius!r}; give a distance of 0 or more.")
    if k is not None:
        distances, rows = model.kneighbors(None if is_own else asked, k)
        reach = np.finfo(float).max if radius is None else radius * (1 + 1e-12)
        for start in range(0, max(1, len(rows)), QUERIES_AT_ONCE):
            query, place = (distances[start : start + QUERIES_AT_ONCE] <= reach).nonzero()
            yield query + start, rows[query + start, place], distances[query + start, place]
        return
    for start in range(0, max(1, len(asked)), QUERIES_AT_ONCE):
        with treehood.inner_fits(quiet=start > 0):
            some = asked.take(slice(start, start + QUERIES_AT_ONCE))
            distances, rows = model.radius_neighbors(some, radius)
        query = np.repeat(start + np.arange(len(rows)), list(map(len, rows)))
        row = np.concatenate([np.zeros(0, int), *rows])
        distance = np.concatenate([[], *distances])
        others = (query != row) | (not is_own)
        yield query[others], row[others], distance[others]


def _distinct(header: list[str]) -> list[str]:
    for name in header:
        if header.count(name) > 1:
            raise treehood.SettingError(
                f"The output has a column {name!r} of its own, so the table's cannot be kept. "
                "Rename it."
            )
    return header
