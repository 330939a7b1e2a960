"""Distances: how far apart are two rows?"""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from treehood.components.base import Claim, Component, Function, Task, decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Distance(Component):
    """Measures pairs of rows. `distance` makes one, and says what each field means."""

    kind = "distance"
    noun, plural = "distance", "distances"
    hook = "treehood_distances"
    settings = ("distance",)
    decorators = "@treehood.distance()"
    leading = ("u", "v")
    optional = ("learned",)

    metric: Claim = False
    categories: Claim = False
    gaps: Claim | None = None
    learn: Function | None = None
    minkowski: float | Callable[..., float | None] | None = None
    transform: Function | None = None
    column_weights: Function | None = None
    category_columns: Function | None = None

    def run(self, function: Function, /, *leading: Any, **inputs: Any) -> Any:
        """As for any component, but a parameter `weights` is not hidden by the rows' weights."""
        if "weights" in inputs:
            inputs.setdefault("row_weights", inputs["weights"])
            if "weights" in self.defaults:
                del inputs["weights"]
        return super().run(function, *leading, **inputs)


def distance(
    _: None = None,
    /,
    *,
    name: str | None = None,
    aliases: Sequence[str] = (),
    task: Task = "any",
    metric: Claim = False,
    categories: Claim = False,
    gaps: Claim | None = None,
    learn: Function | None = None,
    minkowski: float | Callable[..., float | None] | None = None,
    transform: Function | None = None,
    column_weights: Function | None = None,
    category_columns: Function | None = None,
) -> Callable[[Function], Distance]:
    """Make a distance of a function of rows `u` and `v`, `[..., column]`, which broadcast.

    `u` is the query. A gap is NaN. A result of inf means that the row is no neighbour at all.
    Every declaration may be a function, which names the parameters that it needs.

    - `metric`: on rows without gaps it is symmetric, 0 from a row to itself, and obeys the
      triangle inequality.
    - `categories`: it handles category columns, which arrive as codes (-1 for one never seen).
      Otherwise it is refused on them.
    - `gaps`: True if it handles gaps, False to be refused on them. Left unsaid, gaps reach it.
    - `learn`: returns a dict of numbers and numeric arrays, which is saved with the model and
      passed on as `learned`. It names any of `X` (the training rows, after `scale`), `y` (class
      numbers as integers, or targets as floats), `weights` (of the rows) and `columns`. Where
      `weights` is a parameter, it means that, and the rows' are `row_weights`.

    The others select a fast search, which only shortlists: the function has the last word.

    - `minkowski`: an order p above 0, inf included, or None. The distance puts pairs in the same
      order as `sum(w * |u - v| ** p)` does, or for inf as the largest `|u - v|` with `w > 0`. In a
      category column `|u - v|` is 0 or 1. With `gaps=True` this holds for gaps too: their columns
      are left out, the sum is scaled by the whole of `w` over what is left, and a pair with nothing
      left is infinitely far.
    - `transform`: the order holds only after this function of `X[row, column]` and `learned`. It
      treats each row alone, and may change the number of columns. It gives inf for a row that it
      cannot place.
    - `column_weights`: a function of `learned` that gives `w`, for the columns after `transform`.
      By default all are 1.
    - `category_columns`: a function of `learned` that marks which of those columns differ by 0
      or 1. By default they are the table's category columns, or none after a `transform`.

    >>> import numpy as np
    >>> @distance(
    ...     learn=lambda X: {"spread": X.std(axis=0)},
    ...     minkowski=1,
    ...     transform=lambda X, learned: X / learned["spread"],
    ... )
    ... def scaled(u, v, learned):
    ...     return (np.abs(u - v) / learned["spread"]).sum(axis=-1)
    >>> X = np.array([[0.0, 0.0], [2.0, 20.0]])
    >>> learned = scaled.run(scaled.learn, X=X, y=None, weights=None, columns=None)
    >>> float(scaled.apply(u=X[0], v=X[1], learned=learned))
    4.0
    >>> scaled.run(scaled.transform, X, learned=learned).tolist()
    [[0.0, 0.0], [2.0, 2.0]]
    """
    return decorator(
        Distance,
        _,
        name,
        aliases=aliases,
        task=task,
        metric=metric,
        categories=categories,
        gaps=gaps,
        learn=learn,
        minkowski=minkowski,
        transform=transform,
        column_weights=column_weights,
        category_columns=category_columns,
    )
