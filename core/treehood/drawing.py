"""The way to the drawing plugin, which is loaded when something is first drawn."""

from collections.abc import Callable
from typing import Any

from treehood import discovery


def find(name: str) -> Callable[..., Any]:
    """The function that is installed under that name: "svg" or "class_colors"."""
    return discovery.built_in("treehood.drawing", name)


def class_colors(n: int) -> list[str]:
    """The colour of each of `n` classes, in the order of `classes_`. Past 26 they are grey.

    >>> class_colors(2)
    ['#0072b2', '#e69f00']
    """
    return list(find("class_colors")(n))
