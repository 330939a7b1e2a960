"""Docstrings whose shared parameters are written once, in `parameters.txt`."""

import inspect
import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Documented = TypeVar("Documented")

_HEADING = "Parameters\n----------\n"
_SECTION_START = re.compile(r"\n\n(?=[A-Z][A-Za-z ]+\n-{3,}\n)")
_ENTRY_START = re.compile(r"\n+(?=\w)")


def document_parameters(target: Documented) -> Documented:
    """Complete a docstring with treehood's own text for `X`, `max_depth`, `n_jobs` and the like.

    Parameters
    ----------
    target : class or function
        Its docstring is in NumPy's style. What it says of a parameter itself is kept.

    Returns
    -------
    class or function
        The same one, whose `help()` now lists the parameters in order, with their defaults.
    """
    documented: Any = target
    if documented.__doc__ is None:  # Python was started with -OO
        return target
    summary, *sections = _SECTION_START.split(inspect.cleandoc(documented.__doc__))
    entries = dict(_read_shared_entries())
    if sections and sections[0].startswith(_HEADING):
        entries |= _split_entries(sections.pop(0).removeprefix(_HEADING))
    parameters = inspect.signature(documented).parameters.values()
    listed = [_add_default(entries[one.name], one) for one in parameters if one.name in entries]
    documented.__doc__ = "\n\n".join([summary, _HEADING + "\n".join(listed), *sections])
    return target


@cache
def _read_shared_entries() -> dict[str, str]:
    return _split_entries(Path(__file__).with_name("parameters.txt").read_text("utf-8"))


def _split_entries(text: str) -> dict[str, str]:
    """By name, each entry: the line `name : type`, and the indented lines below it."""
    return {entry.split(" : ")[0]: entry for entry in _ENTRY_START.split(text.strip())}


def _add_default(entry: str, parameter: inspect.Parameter) -> str:
    """The default comes from the signature, so the text cannot fall behind it."""
    if parameter.default is parameter.empty:
        return entry
    is_off = parameter.default is None or repr(parameter.default) == "()"
    default = "optional" if is_off else f"default {parameter.default!r}"
    return entry.replace("\n", f", {default}\n", 1)
