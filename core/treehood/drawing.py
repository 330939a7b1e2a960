"""The way to the drawing plugin, which is loaded when something is first drawn."""

from collections.abc import Callable
from functools import cache
from typing import Any

from treehood import discovery
from treehood.errors import PluginError


@cache
def find(name: str) -> Callable[..., Any]:
    """The function that is installed under that name: "svg" or "class_colors"."""
    for entry in discovery.installed("treehood.drawing"):
        if entry.name == name:
            function: Callable[..., Any] = entry.load()
            return function
    raise PluginError(f"No installed plugin offers {name!r}. Install treehood again.")


def class_colors(n: int) -> list[str]:
    """The colour of each of `n` classes, in the order of `classes_`. Past 26 they are grey.

    >>> class_colors(2)
    ['#0072b2', '#e69f00']
    """
    return list(find("class_colors")(n))
