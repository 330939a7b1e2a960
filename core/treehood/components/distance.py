"""Distances: how far apart are two rows?"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Floats, read_only
from treehood.components.base import Claim, Component, Function, make_decorator
from treehood.errors import PluginError, SettingError

LEARNED_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
LEARNED_AXES = 8
"""The types that a model file keeps what was learned in, and the most axes of an array."""

_WHAT_TO_LEARN = (
    "learn must return a dict from names to numbers, numeric arrays and treehood's models."
)


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Distance(Component):
    """A distance is a function of rows `u` and `v`, `[..., column]`, which broadcast.

    `u` is the query. A gap is NaN. A result of inf means that the row is no neighbour at all.
    Every declaration may be a function, which names the parameters that it needs.

    An identifier column is cut out of the rows, and of `columns`, before the distance sees them.
    `minkowski` and the declarations after it let an index serve the distance. An index only
    shortlists: the function has the last word.

    Parameters
    ----------
    metric : bool
        On rows without gaps it is symmetric, is 0 from a row to itself, and obeys the triangle
        inequality.
    categories : bool
        It handles category columns, which arrive as codes: -1 for one never seen. Otherwise it is
        refused on them.
    text : bool
        It reads the text of category columns. It may name the input `strings`, and
        `strings[column][code]` is then a `str`: the training values, and then this call's new
        ones. No code is -1, and no column is left out as an identifier. `learn`, `transform` and
        `lower_bound` may name `strings` too.
    gaps : bool
        True if it handles gaps, and False to be refused on them. Left unsaid, gaps reach it.
    own_units : bool
        It needs the numbers as they were given, or puts them on one scale itself. So they are
        scaled only where the user names a `scale`.
    learn : function
        Returns a dict of numbers, numeric arrays and treehood's models. That is saved with the
        model, and passed on as `learned`. A value that is costly and seldom needed may be a
        function of no arguments, which is called at its first use.

        It names any of `X` (the training rows, after `scale`), `y` (class numbers, targets or
        None), `weights` (of the rows), `columns`, `table_columns` (with the identifiers) and `rng`.
        Where the distance has a parameter `weights`, the rows' are called `row_weights`.
    lower_bound : function of u, v and learned
        It is cheaper than the distance, and never above it. Where no index serves, only the pairs
        that it cannot rule out are measured.
    minkowski : float or None
        An order p above 0, inf included. The distance puts pairs in the same order as
        `sum(w * |u - v| ** p)` does, or for inf as the largest `|u - v|` with `w > 0`. In a
        category column `|u - v|` is 0 or 1. With `gaps=True` this holds for gaps too: their columns
        are left out, the sum is scaled by the whole of `w` over what is left, and a pair with
        nothing left is infinitely far.
    transform : function of X and learned
        That order holds only for the rows that this returns. It treats each row alone, and may
        change the number of columns. It gives inf for a row that it cannot place.
    column_weights : function of learned
        Gives `w`, for the columns after `transform`. By default all are 1.
    category_columns : function of learned
        Marks which of those columns differ by 0 or 1. By default they are the table's category
        columns, or none after a `transform`.
    gap_costs : function of learned
        Gives what `|u - v|` is taken to be at a gap, for each of those columns; or None, if gaps
        are left out.

    Examples
    --------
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

    kind = "distance"
    noun = "distance"
    plural = "distances"
    hook = "treehood_distances"
    settings = ("distance",)
    decorators = "@treehood.distance()"
    leading = ("u", "v")
    optional = ("learned",)
    offered = ("strings",)

    metric: Claim = False
    categories: Claim = False
    text: bool = False
    gaps: Claim | None = None
    own_units: Claim = False
    learn: Function | None = None
    minkowski: float | Callable[..., float | None] | None = None
    transform: Function | None = None
    column_weights: Function | None = None
    category_columns: Function | None = None
    gap_costs: Function | None = None
    lower_bound: Function | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if "strings" in self.inputs and not self.text:
            raise PluginError(
                f"{self.title} names the input strings, so it must declare text=True."
            )

    def run(self, function: Function, /, *leading: Any, **inputs: Any) -> Any:
        """As for any component, but a parameter `weights` is not hidden by the rows' weights."""
        if "weights" in inputs:
            inputs.setdefault("row_weights", inputs["weights"])
            if "weights" in self.defaults:
                del inputs["weights"]
        return super().run(function, *leading, **inputs)

    def learn_from(
        self,
        X: Floats,
        y: Array | None,
        weights: Floats,
        columns: Sequence[Any],
        seed: int,
        strings: Sequence[Array] | None = None,
    ) -> "Learned":
        """What `learn` finds. `columns` are the table's, of which X lacks the identifiers."""
        if self.learn is None:
            return Learned(self, {})
        inputs: dict[str, Any] = {
            "X": read_only(X),
            "y": None if y is None else read_only(y),
            "weights": read_only(weights),
            "columns": tuple(column for column in columns if column.kind != "identifier"),
            "table_columns": columns,
        }
        if self.text:
            inputs["strings"] = strings
        if self.asks(self.learn, "rng") and "rng" not in self.defaults:
            inputs["rng"] = np.random.default_rng(seed)
        try:
            with np.errstate(all="ignore"):
                found = self.run(self.learn, **inputs)
        except PluginError as error:
            if y is not None or not self.asks(self.learn, "y"):
                raise
            raise SettingError(
                f"{self.title} learns from a target, and has none, or several. Give one as y "
                '(--target), or choose another distance, such as "gower".'
            ) from error
        if not isinstance(found, Mapping):
            raise PluginError(f"{self.title} learned a {type(found).__name__}; {_WHAT_TO_LEARN}")
        return Learned(self, found)


distance = make_decorator(Distance, "distance")


def holds_models(value: object) -> bool:
    """Whether a learned value is a model that can be saved, or a list of them."""
    items = value if isinstance(value, list | tuple) and value else [value]
    return all(hasattr(item, "get_state") and hasattr(item, "saved_as") for item in items)


class Learned(Mapping[str, Any]):
    """What a distance has learned, as read-only copies of the types that a model file gives back.

    A value that came as a function is worked out when it is first read.
    """

    def __init__(self, distance: Distance, found: Mapping[str, Any]) -> None:
        self._distance = distance
        self._values = {
            name: value if callable(value) else self._copy(name, value)
            for name, value in found.items()
        }

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        if callable(value):
            with self._distance.guard(), np.errstate(all="ignore"):
                value = self._copy(name, value())
            self._values[name] = value
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __or__(self, more: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **more}

    def _copy(self, name: object, value: Any) -> Any:
        if isinstance(name, str) and holds_models(value):
            return value
        try:
            array = np.asarray(value)
        except ValueError:  # lines of different lengths
            array = np.array(None)
        can_be_saved = array.dtype.kind in LEARNED_TYPES and array.ndim <= LEARNED_AXES
        if not (isinstance(name, str) and can_be_saved):
            raise PluginError(
                f"{self._distance.title} learned {name!r}, which cannot be saved; {_WHAT_TO_LEARN}"
            )
        copy = array.astype(LEARNED_TYPES[array.dtype.kind], order="C")
        return read_only(copy)[()]
