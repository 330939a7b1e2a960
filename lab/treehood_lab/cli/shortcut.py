"""Sparing typer the values that need no checking.

Recent versions check every value with pydantic, which takes longer to load than a homework table
takes to fit. Whatever is not plainly right still goes to typer, and gets its message.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, get_args, get_origin

_CHECKS = ("callback", "parser", "min", "max")


def take_shortcuts(command: Any, annotations: Mapping[str, Any]) -> None:
    """Let a click command's plain values pass. `annotations` are those of its function."""
    for parameter in command.params:
        annotation = annotations.get(parameter.name)
        if get_origin(annotation) is Annotated and parameter.callback is None:
            kind, info, *more = get_args(annotation)
            is_plain = not more and all(getattr(info, name, None) is None for name in _CHECKS)
            process = partial(_process, parameter, kind if is_plain else None)
            parameter.process_value = partial(process, parameter.process_value)


def _process(parameter: Any, kind: Any, check: Callable[..., Any], context: Any, value: Any) -> Any:
    if value is None and not parameter.required:
        return () if parameter.multiple else None
    if isinstance(value, str) and kind in (str, str | None):
        return value
    if isinstance(value, list | tuple) and value and kind == list[str] | None:
        return tuple(value)
    if isinstance(value, bool) and kind == bool | None:
        return value
    if isinstance(value, str) and kind == int | None and value.isdecimal() and len(value) < 10:
        return int(value)
    return check(context, value)
