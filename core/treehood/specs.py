"""Reading `"provider/name(arguments)"` strings. Arguments are literals; nothing is evaluated."""

import ast
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import attrs

from treehood.errors import SettingError

MAX_LENGTH = 200_000
"""Characters in one string: room for a weight on each of 5,000 columns."""

_HEAD = re.compile(r"(?:(?P<provider>[\w.-]+)/)?(?P<name>\w+)\s*")


@attrs.frozen
class Spec:
    """A component's name and arguments, as they were written."""

    provider: str | None
    name: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = attrs.field(factory=dict)


def parse_name(text: str, read: Callable[[str], Any] | None = None) -> Spec:
    """Take a plugin's name apart, into its provider, name and arguments.

    Parameters
    ----------
    text : str
        Such as "gini" or "treehood/minkowski(p=3)". The arguments must be literals.
    read : function, optional
        Makes a value of each argument's text, which then need not be a literal.

    Examples
    --------
    >>> parse_name("treehood/minkowski(3, weights=[1, 0.5])")
    Spec(provider='treehood', name='minkowski', args=(3,), kwargs={'weights': [1, 0.5]})
    """
    if len(text) > MAX_LENGTH:
        raise _unreadable(text, f"it is longer than {MAX_LENGTH:,} characters")
    text = text.strip()
    head = _HEAD.match(text)
    if head is None:
        raise _unreadable(text, "it does not start with a name")
    if head.end() == len(text):
        return Spec(head["provider"], head["name"])
    source = "f " + text[head.end() :]
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's own remarks on odd literals
            call = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(text, "its brackets, commas or quotes are not in order") from None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise _unreadable(text, "only one pair of brackets may follow the name")
    if len({keyword.arg for keyword in call.keywords if keyword.arg}) < len(call.keywords):
        raise _unreadable(text, "each parameter needs a name of its own")

    def value(node: ast.expr) -> Any:
        return read(ast.get_source_segment(source, node) or "") if read else _literal(text, node)

    kwargs = {str(keyword.arg): value(keyword.value) for keyword in call.keywords}
    return Spec(head["provider"], head["name"], tuple(map(value, call.args)), kwargs)


class _Infinity(ast.NodeTransformer):
    """`inf` is a number here, as it is where Python prints one."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(math.inf) if node.id == "inf" else node


def _literal(text: str, node: ast.expr) -> Any:
    try:
        return ast.literal_eval(_Infinity().visit(node))
    except (ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        why = "arguments must be numbers, quoted text, True, False, None or lists of those"
        if isinstance(node, ast.Name):
            why += f"; put quotes around {node.id[:40]} if it is text"
        raise _unreadable(text, why) from None


def _unreadable(text: str, why: str) -> SettingError:
    shown = text if len(text) <= 80 else text[:77] + "..."
    return SettingError(f'Cannot read {shown!r}: {why}. Write it like "minkowski(p=3)".')
