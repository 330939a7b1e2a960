"""Small tables to learn on. Each has its target last; CREDITS.md gives sources and licences."""

from importlib.resources import files
from io import StringIO
from typing import Any

import treehood

__all__ = ["load", "names"]

_CATEGORICAL = {
    "exercise": ("A", "B", "C"),
    "iris": (),
    "penguins": (),
    "playtennis": (),
    "unicycle": (),
    "unicycle_overfit": (),
}


def names() -> list[str]:
    """The names that `load` takes."""
    return list(_CATEGORICAL)


def load(name: str, **options: Any) -> treehood.Table:
    """A bundled table. Options are `read_table`'s.

    >>> X, y = load("iris").split_target()
    >>> X.shape, y[0]
    ((150, 4), 'setosa')
    """
    if name not in _CATEGORICAL:
        raise treehood.DataError(
            f"There is no bundled table {name!r}. Known: {', '.join(names())}."
        )
    lines = (files(__name__) / f"{name}.csv").read_text("utf-8").splitlines(keepends=True)
    rows = "".join(line for line in lines if not line.startswith("#"))
    stream = StringIO(rows)
    stream.name = name
    if not options.get("numeric") and options.get("header", True):
        options["categorical"] = options.get("categorical") or _CATEGORICAL[name]
    table: treehood.Table = treehood.read_table(stream, **options)
    return table
