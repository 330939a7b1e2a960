"""What a model answers over a plane: decision regions, and the cells of nearest neighbours."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import treehood
from treehood import Array, Schema, Table
from treehood.text import printable
from treehood.trees.detours import used_columns
from treehood_lab.inputs.facts import ModelFacts, facts_of
from treehood_lab.outputs.text import clipped, setting
from treehood_lab.views import models
from treehood_lab.views.plane import Plane, choose_columns, merit_of
from treehood_lab.views.plots.canvas import FAINT, INK, headed, plain
from treehood_lab.views.plots.scatter import Palette, extent, framed, mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Columns = Sequence[str | int] | None

_DEEPEST = 0.55
"""How much of its class's colour a region has where the model is sure."""
_MOST_RINGS = 100
"""More rings around the wrong answers would only hide the rows."""
_MOST_CELLS = 20_000_000
"""Of the grid, counting every column."""


def plot_regions(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    columns: Columns = None,
    at: Mapping[str, Any] | None = None,
    resolution: int = 300,
    target: str = "target",
    ax: "Axes | None" = None,
) -> "Axes":
    """What any fitted model answers over two columns. A deeper shade is a higher probability.

    Parameters
    ----------
    model : fitted model, or the name of a model file
    X, y : table and column, optional
        The rows to draw on top, which also set the axes' ranges. A kNN has its own.
    columns : two names or places, optional
        The axes. By default they are the columns that matter most to the model.
    at : dict, optional
        Values of the other columns. The default is a column's median or commonest category.
    resolution : int
        The number of cells along a numeric axis.
    target : str
        The title of a regression's colour bar.
    ax : matplotlib axes, optional
        Where to draw. They are returned.
    """
    model = models.predictor(model, "A plot")
    facts = facts_of(model)
    task = facts.task
    if X is None and not facts.is_knn:
        raise treehood.SettingError(
            f"A {type(model).__name__} does not keep its rows, and the picture needs their range. "
            "Give X and y (--data FILE)."
        )
    X, y = model.training_rows() if X is None else (X, y)
    plane = _plane(model, X, y, task, columns)
    rest = _held_at(plane, at or {})
    grid, shape = plane.grid(_affordable(resolution, plane), rest)
    answer = model.score_samples if task == "density" else model.predict
    answers = np.asarray(answer(_like(grid, X, model)))
    rows = plane.drawn()
    labels = None if y is None else np.asarray(y)[rows]
    classes: Any = [] if facts.classes is None and task == "classification" else facts.classes
    name = "log density" if task == "density" else printable(target)
    if answers.ndim > 1:  # a vector is drawn by its first entry, by which it is scored too
        answers = answers[:, 0]
        name = printable(facts.outputs[0] if facts.outputs else name)
    palette = Palette(classes, answers, *([] if labels is None else [labels]), name=name)

    ax = framed(ax, plane, keep_angles=facts.is_knn and model.scale_ is None)
    probabilities = None
    if task == "classification" and facts.gives_probabilities and len(classes):
        probabilities = np.asarray(model.predict_proba(_like(grid, X, model)))
    _paint(ax, plane, palette, answers, shape, probabilities)
    points = plane.points()[rows]
    keys = []
    if labels is None:
        ax.scatter(points[:, 0], points[:, 1], s=8, c="white", edgecolors=INK, linewidths=0.5)
    else:
        palette.scatter(ax, points, labels)
    if labels is not None and classes is not None and len(rows):
        own = _like(plane.schema.decode(plane.matrix[rows]), X, model)
        wrong = palette.codes(labels) != palette.codes(model.predict(own))
        if 0 < wrong.sum() <= _MOST_RINGS:
            size, width = (80, 0.7) if len(rows) < 400 else (40, 0.35)
            x, y = points[wrong].T
            ax.scatter(x, y, s=size, c="none", edgecolors=INK, linewidths=width)
            keys.append((mark("o", fillstyle="none", markersize=8), "answered wrongly"))
    palette.key(ax, *keys)
    held = plane.held(rest, _list_used(facts))
    notes = [held]
    if held:
        notes.append("Rows with other values there may get other answers.")
    if probabilities is not None:
        notes.append(_explain_shades(ax, palette, probabilities))
    what = "Decision regions" if task == "classification" else "Answers"
    headed(ax, f"{what} of {models.describe(model)}", *notes, plane.left_out())
    return ax


def plot_voronoi(
    X: Any,
    y: Any,
    distance: Any = "euclidean",
    *,
    columns: Columns = None,
    scale: str | None = "auto",
    task: str = "classification",
    resolution: int = 600,
    ax: "Axes | None" = None,
) -> "Axes":
    """Around each row, the cell of the points that are nearest to it, over two `columns` alone."""
    whole = _plane(None, X, y, task, columns)
    plane, rows = whole.alone()
    labels = np.asarray(y)[rows]
    kind = treehood.KNNRegressor if task == "regression" else treehood.KNNClassifier
    model = kind(1, distance=distance, scale=scale).fit(plane.schema.decode(plane.matrix), labels)
    grid, shape = plane.grid(_affordable(resolution, plane), plane.typical())
    cells = model.kneighbors(grid)[1].reshape(shape)
    palette = Palette(None if task == "regression" else np.unique(y), labels, name="target")

    ax = framed(ax, plane, keep_angles=model.scale_ is None)
    _paint(ax, plane, palette, model.predict(grid), shape)
    _outline(ax, plane, cells, color=FAINT, linewidths=0.35)
    drawn = plane.drawn()
    palette.scatter(ax, plane.points()[drawn], labels[drawn], s=16 if len(drawn) < 400 else 7)
    palette.key(ax)
    alone = "" if whole.is_whole else "Distances are measured along these columns alone."
    title = f"Cells of 1-NN under {setting(distance)}"
    if model.scale_ is not None:
        title += f", scale={model.scale_}"
    headed(ax, title, alone, whole.left_out())
    return ax


def _plane(model: Any, X: Any, y: Any, task: str, columns: Columns) -> Plane:
    schema = None if model is None else facts_of(model).schema
    if isinstance(schema, Schema):
        matrix = schema.encode(X)
    else:
        schema, matrix = treehood.as_table(X).encode()
    if y is not None and np.shape(y) != (len(matrix),):
        raise treehood.DataError(f"X has {len(matrix):,} rows, but y has the shape {np.shape(y)}.")
    merit = merit_of(model, schema, matrix, y, task) if columns is None else np.zeros(0)
    return Plane.of(schema, matrix, choose_columns(schema, matrix, merit, columns))


def _list_used(facts: ModelFacts) -> list[str] | None:
    """The columns that a tree or forest reads. None for a model that may read any."""
    if facts.answers_by not in ("tree", "forest"):
        return None
    return [column.name for tree in facts.trees for column in used_columns(tree)]


def _held_at(plane: Plane, values: Mapping[str, Any]) -> Array:
    rest = plane.typical()
    for name, value in values.items():
        place = plane.schema.names.index(plane.schema.decode(rest[None]).select(name).names[0])
        own = plane.schema.select([place])
        rest[place] = own.encode({own.names[0]: [value]})[0, 0]
        if own.columns[0].categories and value is not None and not rest[place] >= 0:
            raise treehood.DataError(f"Column {name!r} has no category {value!r}.")
    return rest


def _affordable(resolution: int, plane: Plane) -> int:
    if not (isinstance(resolution, int) and 2 <= resolution <= 2000):
        raise treehood.SettingError(f"resolution is {resolution!r}; give 2 to 2000 cells a side.")
    return min(resolution, int((_MOST_CELLS / len(plane.schema)) ** 0.5))


def _like(rows: Table, X: Any, model: Any) -> Any:
    """The rows in the form that the model was given its own."""
    if isinstance(model, treehood.Estimator) or isinstance(X, Table):
        return rows
    import narwhals

    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return np.asarray(rows)
    columns = dict(zip(frame.columns, (rows[name] for name in rows), strict=True))
    return narwhals.from_dict(columns, backend=frame.implementation).to_native()


def _shade(palette: Palette, answers: Array, probabilities: Array) -> Array:
    """`[answer, RGBA]`: the surer the model, the deeper the colour. White is a toss-up."""
    assert palette.labels is not None
    n_classes = probabilities.shape[1]
    if n_classes == 2:  # costs may give the less likely answer, so go by the probabilities alone
        answers = np.array(palette.labels[:2], object)[probabilities.argmax(axis=1)]
    own = probabilities[np.arange(len(answers)), palette.codes(answers)]
    lead = ((own - 1 / n_classes) / max(1 - 1 / n_classes, 0.5)).clip(0, 1)
    depth = _DEEPEST * lead[:, None] if n_classes == 2 else 0.1 + 0.3 * lead[:, None]
    shades: Array = depth * palette.colors(answers) + 1 - depth
    return shades.clip(0, 1)


def _explain_shades(ax: "Axes", palette: Palette, probabilities: Array) -> str:
    """Of two classes, draw a colour bar. Of more, return a sentence."""
    from matplotlib import cm, colors, ticker

    assert palette.labels is not None
    if probabilities.shape[1] != 2:
        return "A deeper shade is a higher probability."
    shares = np.linspace(0, 1, 101)
    shades = _shade(palette, shares, np.column_stack([1 - shares, shares]))
    scale = cm.ScalarMappable(colors.Normalize(0, 1), colors.ListedColormap(shades))
    room = ax.inset_axes((1.04, 0, 0.03, 0.55))
    title = plain(f"Probability of {clipped(palette.labels[1])}")
    ax.figure.colorbar(scale, cax=room, label=title, format=ticker.PercentFormatter(1))
    return ""


def _paint(
    ax: "Axes",
    plane: Plane,
    palette: Palette,
    answers: Array,
    shape: Any,
    probabilities: Array | None = None,
) -> None:
    """Pale colours, so that rows stand out. Numbers keep those of the colour bar."""
    image = palette.colors(answers).reshape(*shape, 4)
    if palette.labels is not None:
        if probabilities is None:
            image[..., :3] = 0.3 * image[..., :3] + 0.7
        else:
            image = _shade(palette, answers, probabilities).reshape(*shape, 4)
        _outline(ax, plane, palette.codes(answers).reshape(shape), color=INK, linewidths=0.6)
    place: Any = {"extent": extent(plane), "origin": "lower", "aspect": ax.get_aspect()}
    ax.imshow(image, interpolation="nearest", **place)
    if palette.labels is not None and len(palette.labels) > 7 and max(shape) <= 8:
        # So many pale colours cannot be told apart.
        for (line, cell), label in np.ndenumerate(answers.reshape(shape)):
            lines = textwrap.wrap(printable(label), 80 // shape[1], max_lines=2, placeholder="…")
            name = "\n".join(map(plain, lines))
            ax.text(cell, line + 0.48, name, size=6.5, ha="center", va="top", color=INK, zorder=5)


def _outline(ax: "Axes", plane: Plane, cells: Array, **look: Any) -> None:
    """A line wherever two neighbouring cells differ."""
    from matplotlib.collections import LineCollection

    left, right, bottom, top = extent(plane)
    size = np.array([(right - left) / cells.shape[1], (top - bottom) / cells.shape[0]])
    uprights = np.argwhere(cells[:, 1:] != cells[:, :-1])[:, None, ::-1] + np.array(
        [[1, 0], [1, 1]]
    )
    flats = np.argwhere(cells[1:] != cells[:-1])[:, None, ::-1] + np.array([[0, 1], [1, 1]])
    segments: Any = np.concatenate([uprights, flats]) * size + (left, bottom)
    ax.add_collection(LineCollection(segments, rasterized=True, **look), autolim=False)
