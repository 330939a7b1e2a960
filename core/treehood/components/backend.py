"""Backends: faster or larger ways to store a tree's rows, and to send rows down a tree."""

from collections.abc import Callable
from typing import Any

import attrs

from treehood.errors import PluginError, TreehoodError, describe

_RESULTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "store_rows": ("a treehood.trees.rows.Rows", lambda rows: hasattr(rows, "sum_values")),
    "read_parts": ("(sample, weights)", lambda pair: isinstance(pair, tuple) and len(pair) == 2),
    "router": ("a function", callable),
}
"""What each function returns, in words and as a test."""


@attrs.frozen(kw_only=True)
class Backend:
    """What a package can do faster than NumPy, or for more rows than memory holds.

    This contract is provisional, since it exposes the engine's own `Rows` and `Sample`. No setting
    names a backend. Each is asked in turn, those of other packages first. Every function is
    optional, and returns None to decline. A backend must not change any tree or answer.

    Parameters
    ----------
    name : str
        What to call it in messages.
    store_rows : function (sample, rules, n_trees, bins, threads) -> Rows or None
        One root that holds all the sample's rows, from which `n_trees` trees will be grown.
        `bins` is the model's setting: None, or how many bins to put each column's numbers in.
    read_parts : function (model, plan, X, y, sample_weight) -> (Sample, weights) or None
        The training sample of a table that comes in parts, such as chunks or a Dask frame.
        `treehood.estimators.in_parts` has the functions that tell the model of that table.
    router : function (splits, first_child, n_rows) -> function or None
        For `n_rows` rows, a function `(X, rows, nodes)` that gives the node where each row ends.
    answer_parts : function (model, method, X) -> answers or None
        What the model's method of that name gives for a table that comes in parts.
    note_tree : function (tree)
        Hears of each grown tree. Its depth tells how much work the next one may be.
    """

    name: str = "backend"
    store_rows: Callable[..., Any] | None = None
    read_parts: Callable[..., Any] | None = None
    router: Callable[..., Any] | None = None
    answer_parts: Callable[..., Any] | None = None
    note_tree: Callable[..., None] | None = None
    provider: str | None = None
    """The package that it came in. Discovery fills this in."""

    def ask(self, member: str, *arguments: Any) -> Any:
        """What its function of that name gives, or None if it has none or declines."""
        function = getattr(self, member)
        if function is None:
            return None
        if self.provider == "treehood":  # what these raise is the user's, or a fault of our own
            return function(*arguments)
        title = f"The backend {self.name!r} (from {self.provider})"
        try:
            result = function(*arguments)
        except (TreehoodError, Warning):
            raise
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"{title} failed in {member}: {describe(error)}. Uninstall that package to do "
                "without it."
            ) from error
        if result is None or member == "note_tree":
            return None
        if member in _RESULTS:
            expected, is_right = _RESULTS[member]
            if not is_right(result):
                raise PluginError(
                    f"{title} returned a {type(result).__name__} from {member}; expected "
                    f"{expected}, or None to decline."
                )
        return result
