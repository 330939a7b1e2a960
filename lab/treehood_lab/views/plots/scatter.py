"""Rows and answers on a plane, in the colours of their classes or numbers."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

import treehood
from treehood import Array
from treehood.text import amount, grouped
from treehood_lab.outputs.text import clipped
from treehood_lab.views.plane import Plane
from treehood_lab.views.plots.canvas import INK, axes, legend, name_ticks, plain, require_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "osD^vP<X>"
_MOST_IN_KEY = 26


class Palette:
    """Colours for the labels in `classes` or, where that is None, for a range of numbers."""

    def __init__(self, classes: Any, *seen: Any, name: str = "") -> None:
        require_matplotlib()
        from matplotlib import cm, colors

        self.labels: list[Any] | None = None
        self._name = name
        if classes is None:
            numbers = np.concatenate([np.asarray(some, float) for some in seen])
            numbers = numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.zeros(1)
            scale = colors.Normalize(numbers.min(), numbers.max(), clip=True)
            self._ramp = cm.ScalarMappable(scale, "viridis_r")
        else:
            every = [label for some in (classes, *seen) for label in np.asarray(some).tolist()]
            self.labels = list(dict.fromkeys(every))
            self._codes = {label: code for code, label in enumerate(self.labels)}
            self._colors = colors.to_rgba_array(treehood.class_colors(len(self.labels)))

    def codes(self, labels: Any) -> Array:
        """Each label's place in `labels`; -1 for any other."""
        return np.array([self._codes.get(one, -1) for one in np.asarray(labels).tolist()], np.int64)

    def colors(self, answers: Any) -> Array:
        """`[answer, RGBA]`."""
        if self.labels is None:
            return self._ramp.to_rgba(np.asarray(answers, float))
        return self._colors[self.codes(answers)]

    def scatter(self, ax: "Axes", points: Array, answers: Any, **look: Any) -> None:
        """A class has a shape as well as a colour."""
        size = float(np.interp(len(points), [300, 800, 3000], [26, 13, 5]))
        look = {"s": size, "zorder": 3, "linewidths": size / 40} | look
        colors = self.colors(answers)
        rims = colors * (0.6, 0.6, 0.6, 1)
        shapes = np.zeros(len(points)) if self.labels is None else self.codes(answers)
        shapes = shapes % len(_MARKERS)
        # In a crowd the classes take turns, or the last one drawn would seem the commonest.
        n_layers = 1 + len(points) // 300
        layers = np.arange(len(points)) % n_layers
        for layer, shape in product(range(n_layers), np.unique(shapes)):
            own = (layers == layer) & (shapes == shape)
            x, y = points[own].T
            marker = _MARKERS[int(shape)]
            ax.scatter(x, y, c=colors[own], marker=marker, edgecolors=rims[own], **look)

    def key(self, ax: "Axes", *more: tuple[Any, str]) -> None:
        from matplotlib import ticker

        if self.labels is None:
            bar = ax.figure.colorbar(self._ramp, ax=ax, label=plain(self._name), shrink=0.8)
            bar.formatter = ticker.FuncFormatter(lambda tick, _: grouped(amount(tick, 12)))
            return
        entries = [
            (mark(_MARKERS[code % len(_MARKERS)], tuple(self._colors[code])), clipped(label))
            for code, label in enumerate(self.labels[:_MOST_IN_KEY])
        ]
        others = self.labels[_MOST_IN_KEY:]
        if others:
            entries.append((mark("o", tuple(self._colors[-1])), f"{len(others):,} more"))
        legend(ax, [*entries, *more])


def mark(marker: str, color: Any = INK, **look: Any) -> Any:
    """A marker for a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], marker=marker, color=color, linestyle="", **look)


def extent(plane: Plane) -> tuple[float, float, float, float]:
    low, high = (plane.y.low, plane.y.high) if plane.y else (-0.5, 0.5)
    return plane.x.low, plane.x.high, low, high


def framed(ax: "Axes | None", plane: Plane, keep_angles: bool = False) -> "Axes":
    """Axes for a plane. `keep_angles` gives both one scale, unless that leaves only a sliver."""
    left, right, bottom, top = extent(plane)
    are_numbers = [axis.column.kind for axis in plane.axes] == ["number", "number"]
    shape = (top - bottom) / (right - left)
    is_equal = keep_angles and are_numbers and 0.3 < shape < 1.5
    ax = axes(ax, min(max(4.6 / shape, 6.4), 9.5) if is_equal else 6.4, 4.6 if plane.y else 2)
    ax.set_xlabel(plain(clipped(plane.x.column.name, 60)))
    name_ticks(ax, *plane.x.ticks())
    places, names = plane.y.ticks() if plane.y else ([], [])
    ax.set_yticks(places, [plain(name) for name in names], size=7 if len(names) > 20 else None)
    ax.set_ylabel(plain(clipped(plane.y.column.name, 50)) if plane.y else "")
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_aspect("equal" if is_equal else "auto")
    return ax
