"""Any other model for the page: its errors and decision regions and, for a kNN, those of each k."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood.text import printable
from treehood_lab.inputs.facts import facts_of
from treehood_lab.views import models
from treehood_lab.views.page.scoring import ScoredRows, coded
from treehood_lab.views.plane import Axis, Plane, choose_columns, merit_of

_KS = (*range(1, 16), 17, 19, 21, 25, 31, 41, 51, 75, 101)
_RESOLUTION = 140
_MOST_CELLS = 4_000_000
_SHADES = 32


def region_figures(
    model: Any, training: ScoredRows, parts: list[ScoredRows], columns: Sequence[str | int] | None
) -> dict[str, Any]:
    """The figures `stages` and `maps`. The rows of `training` are drawn on the maps."""
    ks = [0]
    own = 0
    if facts_of(model).is_knn:
        if training.name != "training":  # a saved kNN has its own rows
            training = training.recall_training()
        own = min(model.k, len(training.rows))
        ks = sorted({own, *(k for k in _KS if k <= len(training.rows))})
    errors = []
    pairs = []
    for part in parts:
        answers = [coded(one, part.labels) for one in _answers(model, part.rows.X, ks)]
        errors.append([part.score(one) for one in answers])
        pairs.append([part.pairs(one) for one in answers])
    start = ks.index(own)
    return {
        "stages": {"x": ks, "errors": errors, "start": start, "pairs": pairs},
        "maps": _maps(model, training, ks, columns),
    }


def _answers(model: Any, X: treehood.Table, ks: list[int]) -> Iterator[Array]:
    if not facts_of(model).is_knn:
        return iter([model.predict(X)])
    return (answers for answers, _ in model.sweep(X, ks, probabilities=False))


def _maps(
    model: Any, training: ScoredRows, ks: list[int], columns: Sequence[str | int] | None
) -> list[dict[str, Any]]:
    rows = training.rows
    schema = facts_of(model).schema or rows.X.encode()[0]
    matrix = models.encode(model, rows.X) if facts_of(model).schema else schema.encode(rows.X)
    merit = merit_of(model, schema, matrix, rows.y, rows.task)
    try:
        plane = Plane.of(schema, matrix, choose_columns(schema, matrix, merit, columns))
    except treehood.DataError:
        if columns is None:  # no column can be an axis, and the page has other things to show
            return []
        raise
    note = f"The marks are {training.name} rows. {plane.held(plane.typical())} {plane.left_out()}"
    maps = [_map("the model itself", note, model, plane, training, ks)]
    if facts_of(model).is_knn and not plane.is_whole:
        # A slice of many columns says little about what k does. But a distance may need them all.
        with suppress(treehood.TreehoodError):
            alone, placed = plane.alone()
            table = alone.schema.decode(alone.matrix)
            some_rows = rows.take(placed)
            copy = models.copy_for(model, table, k=1)
            copy.fit(table, some_rows.y, some_rows.weights)
            note = (
                f"This kNN sees only these two columns, whereas the errors are of the model, which "
                f"sees all {len(schema):,}. {plane.left_out()}"
            )
            seen = ScoredRows.of("training", some_rows, training.labels, model)
            fewer = [min(k, len(placed)) for k in ks]
            maps.insert(0, _map("a kNN on these two columns", note, copy, alone, seen, fewer))
    return maps


def _map(
    name: str, note: str, model: Any, plane: Plane, training: ScoredRows, ks: list[int]
) -> dict[str, Any]:
    resolution = min(_RESOLUTION, int((_MOST_CELLS / len(plane.schema)) ** 0.5))
    grid, shape = plane.grid(resolution, plane.typical())
    low = training.truth.min()
    high = training.truth.max()

    def shades(answers: Array) -> Array:
        """Class numbers, or numbers in a few steps from the lowest target to the highest."""
        if training.labels is not None:
            return answers
        shares = np.clip(
            (answers.reshape(len(answers), -1)[:, 0] - low) / ((high - low) or 1), 0, 1
        )
        return np.array(np.rint(shares * _SHADES), int)

    drawn = plane.drawn()
    points = plane.points()[drawn]
    for side, axis in enumerate(plane.axes):
        points[:, side] = (points[:, side] - axis.low) / (axis.high - axis.low)
    points[:, 1] += 0 if plane.y else 0.5
    return {
        "name": name,
        "set": training.name,
        "note": printable(note.strip()),
        "axes": [_axis(axis) for axis in plane.axes],
        "shape": shape,
        "shades": _SHADES,
        "runs": [_runs(shades(coded(one, training.labels))) for one in _answers(model, grid, ks)],
        "points": points.round(4).tolist(),
        "truth": shades(training.truth[drawn]).tolist(),
    }


def _axis(axis: Axis) -> dict[str, Any]:
    places, names = axis.ticks()
    shares = [(place - axis.low) / (axis.high - axis.low) for place in places]
    return {"name": printable(axis.column.name), "ticks": [*zip(shares, names, strict=True)]}


def _runs(cells: Array) -> list[list[int]]:
    """Each run of equal cells, as its value and its length.

    >>> _runs(np.array([7, 7, 7, 2]))
    [[7, 3], [2, 1]]
    """
    starts = np.r_[0, np.flatnonzero(np.diff(cells)) + 1]
    runs: list[list[int]] = np.c_[cells[starts], np.diff(starts, append=len(cells))].tolist()
    return runs
