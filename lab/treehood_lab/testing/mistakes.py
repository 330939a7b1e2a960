"""From a symptom to the mistake that usually causes it."""

import ast
import inspect
import linecache
import textwrap
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import treehood
from treehood.errors import last_line

REFUSE = "If it is not meant for such input, raise treehood.DataError and say so."

_REDUCTIONS = {"sum", "max", "min", "mean", "prod", "std", "var", "any", "all", "norm", "median"}
_REDUCTIONS |= {"amax", "amin", "argmax", "argmin", "cumsum", "nansum", "nanmax", "count_nonzero"}
_LOG_OF_0 = (
    "This is 0 * log 0, which should count as 0. Keep 0 out of the logarithm: "
    "p * np.log2(np.where(p > 0, p, 1))."
)
_BY_ZERO = (
    "This is a division by zero, such as 0 / 0. Give that case a value: "
    "np.where(b > 0, a / np.where(b > 0, b, 1), 0)."
)
_NEGATIVE = "This is a root, power or logarithm of a negative number. Is an np.abs missing?"
_ARITHMETIC = {
    "divide by zero encountered in log": _LOG_OF_0,
    "invalid value encountered in log": _NEGATIVE,
    "in sqrt": _NEGATIVE,
    "divide": _BY_ZERO,
    "power": _NEGATIVE,
    "overflow": "A number overflows. Scale it down before taking a power or exponential.",
}


def raised(component: treehood.Component, error: BaseException) -> str:
    """An exception as a sentence, with the plugin's line."""
    cause = error.__cause__
    if isinstance(error, treehood.PluginError) and cause and last_line(error, _file_of(component)):
        # Another component failed when this one called it. The author can mend only the call.
        error = cause.with_traceback(error.__traceback__)
    told = error if isinstance(error, treehood.TreehoodError) else component.failure(error)
    return str(told).replace("Error: .", "Error.")


def behind_error(error: BaseException) -> str:
    cause = error.__cause__ or error
    if isinstance(cause, NotImplementedError):
        return "It has not been written yet: replace the raise with your code."
    if isinstance(cause, SystemExit):
        return "Return a result; a plugin never ends the program."
    if isinstance(cause, ZeroDivisionError):
        return _BY_ZERO
    if "math domain" in str(cause) or "expected a positive input" in str(cause):
        return _LOG_OF_0
    if isinstance(cause, treehood.TreehoodError):
        return "Change the plugin to do what is expected."
    return f"Mend that. {REFUSE}"


def behind_nan(component: treehood.Component, again: Callable[[], object]) -> str:
    """Which arithmetic went wrong, found by making the call again with NumPy's warnings on."""
    source = _file_of(component)
    own: list[tuple[str, str]] = []
    elsewhere: list[tuple[str, str]] = []

    def note(message: object, category: type, file: str, *_: Any) -> None:
        frames = [frame for frame in traceback.extract_stack() if frame.filename == source]
        line = _quoted(frames[-1].filename, frames[-1].lineno or 0) if frames else ""
        (own if file == source else elsewhere).append((str(message), line))

    with warnings.catch_warnings(action="always"), np.errstate(all="warn"):
        warnings.showwarning = note  # type: ignore[assignment]
        again()
    # A built-in that it calls may warn of a case that np.where then gives a value.
    for heard in own, elsewhere:
        for sign, advice in _ARITHMETIC.items():
            for message, line in heard:
                if sign in message:
                    return advice + line
    return f"Give that case a value with np.where. {REFUSE}"


def behind_batch(component: treehood.Component, error: BaseException | None) -> str:
    """Why a function that is right for one case is wrong for several."""
    if "truth value" in str(error):
        return (
            "An if, and, or, max or min cannot take an array. "
            "Write np.where, &, |, np.maximum and np.minimum in their place."
        )
    place = without_axis(component.function)
    if place:
        return f"An axis is missing, so the cases of a batch are mixed up. Add axis=-1.{place}"
    return (
        "The batch is on the leading axes. Give every sum, max and mean axis=-1, index with "
        "[..., i], take sizes from shape[-1], and use NumPy in place of loops and math."
    )


def without_axis(function: Any) -> str:
    """The first line of a function that reduces an array with no axis, as a sentence."""
    try:
        lines, start = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):
        return ""
    bodies = [line for node in tree.body for line in getattr(node, "body", [node])]
    for node in (node for body in bodies for node in ast.walk(body)):
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
            continue
        takes_array = ast.unparse(node.func.value) in ("np", "numpy", "np.linalg")
        has_axis = len(node.args) > takes_array or any(k.arg == "axis" for k in node.keywords)
        if node.func.attr in _REDUCTIONS and not has_axis:
            return _quoted(function.__code__.co_filename, start + node.lineno - 1)
    return ""


def _file_of(component: treehood.Component) -> str | None:
    return getattr(getattr(component.function, "__code__", None), "co_filename", None)


def _quoted(file: str, line: int) -> str:
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return f"\nSee line {line}: {text}" if text else ""
