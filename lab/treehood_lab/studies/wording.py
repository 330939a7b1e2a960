"""Scores and settings, as a study's result writes them."""

import math
from collections.abc import Mapping
from typing import Any


def show(value: Any) -> str:
    """A setting's value, as one would write it.

    >>> show(["max_depth(2)", None])
    '[max_depth(2), None]'
    """
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    if hasattr(value, "fit"):
        return repr(value)
    return str(getattr(value, "spec", None) or getattr(value, "__name__", value))


def number_or_text(value: Any) -> Any:
    """A setting's value for a file: a number as it is, and anything else as text."""
    return value if isinstance(value, int | float) and math.isfinite(value) else show(value)


def assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={show(value)}" for key, value in settings.items())


def number(value: float | None) -> str:
    """A score, to four places or about four digits.

    >>> number(0.05), number(62.07189), number(2e-7), number(float("nan"))
    ('0.0500', '62.07', '2e-07', '-')
    """
    if value is None or math.isnan(value):
        return "-"
    if value == 0 or 1e-4 <= abs(value) < 10:
        return f"{value:.4f}"
    return f"{value:,.2f}" if 10 <= abs(value) < 1e9 else f"{value:.4g}"


def span(interval: tuple[float, float]) -> str:
    return "-" if math.isnan(interval[0]) else " to ".join(map(number, interval))


def size(leaves: float | None) -> str:
    return "-" if leaves is None else f"{leaves:,.1f}"
