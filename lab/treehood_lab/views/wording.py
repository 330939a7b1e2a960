"""Words and numbers, as the views write them."""

from typing import Any

from treehood import TreeNode
from treehood.text import amount, printable


def clipped(text: object, most: int = 32) -> str:
    """A name that fits in a picture."""
    shown = printable(text)
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


def answer(prediction: Any, classes: Any) -> str:
    """A label as it is or, where there are no classes, a number to six digits."""
    return amount(prediction) if classes is None else str(prediction)


def question(node: TreeNode) -> str:
    """The column, or weighted sum, that a node splits on."""
    test = node.children[0].condition
    assert test is not None
    return test.subject


def setting(value: Any) -> str:
    """A setting's value, as one would type it.

    >>> setting(("parent", "first")), setting(()), setting(3)
    ('parent, first', 'none', '3')
    """
    if isinstance(value, list | tuple):
        return ", ".join(map(setting, value)) or "none"
    name = getattr(value, "spec", None) or getattr(value, "__name__", value)
    return "none" if value is None else printable(name)
