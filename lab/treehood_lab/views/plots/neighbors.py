"""A query among the training rows, joined to those that voted on it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import plural, tally
from treehood_lab.inputs.facts import facts_of
from treehood_lab.outputs.text import answer, clipped
from treehood_lab.views import models
from treehood_lab.views.plane import Axis, Plane, choose_columns, merit_of
from treehood_lab.views.plots.canvas import FAINT, INK, headed
from treehood_lab.views.plots.scatter import Palette, framed, mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_neighbors(
    model: Any, query: Any, *, columns: Sequence[str | int] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """One row, and the neighbours that a fitted kNN finds for it, along two `columns`."""
    model = models.predictor(model, "A plot")
    facts = facts_of(model)
    if not facts.is_knn:
        raise treehood.SettingError(f"A {type(model).__name__} has no neighbours; give a kNN.")
    schema = model.schema_
    query = models.as_rows(query)
    asked = schema.encode(query)
    if len(asked) != 1:
        raise treehood.DataError(f"The picture is of one row, but {len(asked):,} were given.")
    X, y = model.training_rows()
    matrix = np.vstack([schema.encode(X), asked])
    ballot = model.ballots(query)[0]
    has_value = np.where(schema.is_category, asked[0] >= 0, ~np.isnan(asked[0]))
    merit = merit_of(model, schema, matrix[:-1], y, model.task) - 9 * ~has_value
    plane = Plane.of(schema, matrix, choose_columns(schema, matrix, merit, columns))
    for axis in plane.axes:
        if not has_value[axis.place]:
            raise treehood.DataError(
                f"The row has no known value of {axis.column.name!r}, so it has no place along it."
            )
    voters = np.intersect1d(np.array(ballot.rows, np.int64), plane.placed())
    shares = dict(zip(ballot.rows, ballot.multiplicities, strict=True))
    points = plane.points()
    others = np.setdiff1d(plane.drawn(), [*voters, len(y)])
    near = matrix[[*voters, -1]]
    x, up = (axis and _closer(axis, near[:, axis.place]) for axis in (plane.x, plane.y))
    plane = attrs.evolve(plane, x=x or plane.x, y=up)
    classes = facts.classes
    palette = Palette(classes, y, name="target")

    ax = framed(ax, plane, keep_angles=model.scale_ is None and plane.is_whole)
    palette.scatter(ax, points[others], y[others], alpha=0.4)
    spokes = np.stack([points[voters], np.tile(points[-1], (len(voters), 1))])
    ax.plot(spokes[..., 0], spokes[..., 1], color=FAINT, linewidth=0.7, zorder=2)
    palette.scatter(ax, points[voters], y[voters], s=60, zorder=4)
    ax.scatter(points[-1, 0], points[-1, 1], marker="*", s=420, c="none", edgecolors=INK, zorder=5)
    _count_piles(ax, points[voters], [shares[row] for row in voters.tolist()])
    is_ringed = _ring(ax, model, plane, ballot)
    palette.key(ax, (mark("*", markersize=13, fillstyle="none"), "the query"))
    unseen = len(ballot.rows) - len(voters)
    remarks = []
    if ballot.totals and not ballot.from_prior:
        remarks.append(f"Votes: {tally(ballot.totals)}.")
    if sum(shares.values()) > model.k:
        remarks.append(f"k is {model.k}, but all that tie with the last vote.")
    if is_ringed:
        remarks.append("The dashed line is as far as the last of them.")
    if not plane.is_whole:
        remarks.append(
            f"Distances take in all {len(schema):,} columns, so a row that looks near may not be."
        )
    if unseen:
        remarks.append(f"Not drawn: {plural(unseen, 'neighbour')} with a gap here.")
    headed(
        ax,
        f"{plural(sum(ballot.multiplicities), 'neighbour')}, and the answer: "
        f"{clipped(answer(ballot.prediction, classes is not None))}",
        *remarks,
    )
    return ax


def _closer(axis: Axis, near: Array) -> Axis:
    """The part of an axis around the neighbourhood."""
    if axis.is_banded:
        return axis
    reach = max(1.6 * np.abs(near - near[-1]).max(), (axis.high - axis.low) / 40)
    return attrs.evolve(axis, low=float(near[-1] - reach), high=float(near[-1] + reach))


def _count_piles(ax: "Axes", points: Array, sizes: list[int]) -> None:
    """Say how many neighbours a mark stands for, where they hide each other."""
    places, pile = np.unique(points, axis=0, return_inverse=True)
    for place, size in zip(places, np.bincount(pile.ravel(), sizes), strict=True):
        if size > 1:
            ax.annotate(
                f"×{size:,.0f}", place, (5, 6), textcoords="offset points", size=8, zorder=6
            )


def _ring(ax: "Axes", model: Any, plane: Plane, ballot: Any) -> bool:
    """The points as far from the query as its last neighbour, where a picture can show that."""
    kinds = [column.kind for column in plane.schema.columns]
    if kinds != ["number", "number"] or not plane.y or model.scale_ or not any(ballot.distances):
        return False
    distance = model.distance
    distance = treehood.component("distance", distance) if isinstance(distance, str) else distance
    if getattr(distance, "learn", None):
        return False
    ruler = treehood.KNNRegressor(1, distance=distance).fit(
        plane.schema.decode(plane.matrix[-1:]), [0]
    )
    grid, shape = plane.grid(120, plane.typical())
    far = ruler.kneighbors(grid)[0].reshape(shape)
    if not far.min() < ballot.distances[-1] < far.max():
        return False
    xs = plane.x.centres(120)
    ys = plane.y.centres(120)
    ax.contour(
        xs, ys, far, ballot.distances[-1:], colors=FAINT, linewidths=0.8, linestyles="dashed"
    )
    return True
