"""What every study's result offers: a table to read, and CSV or JSON to keep."""

import csv
import json
import math
from collections.abc import Mapping, Sequence
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from treehood import SettingError

Row = dict[str, Any]


class Result:
    """A subclass writes `rows`, `to_dict` and `__str__`."""

    def rows(self) -> list[Row]:
        """The main table, a dict for each row, as a data frame's constructor takes it."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Everything that was measured."""
        raise NotImplementedError

    def to_csv(self) -> str:
        """`rows` as CSV."""
        rows, text = self.rows(), StringIO()
        writer = csv.DictWriter(
            text, list({k: 0 for row in rows for k in row}), lineterminator="\n"
        )
        writer.writerow({name: cell(name) for name in writer.fieldnames})
        writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
        return text.getvalue()

    def to_json(self) -> str:
        """`to_dict` as strict JSON, in which a score that is not defined is null."""
        return json.dumps(_plain(self.to_dict()), indent=1, ensure_ascii=False) + "\n"

    def write(self, path: str | PathLike[str]) -> None:
        """Write a .csv or a .json file."""
        text = self.to_csv() if format_of(path) == "csv" else self.to_json()
        Path(path).write_text(text, "utf-8")

    def __repr__(self) -> str:
        return str(self)


def format_of(path: str | PathLike[str]) -> str:
    kind = Path(path).suffix.lower()[1:]
    if kind not in ("csv", "json"):
        raise SettingError(f"Cannot tell the format of {str(path)!r}. End it in .csv or .json.")
    return kind


def cell(value: Any) -> Any:
    """A value for CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    value = _plain(value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else show(value)


def show(value: Any) -> str:
    """A setting's value, as one would write it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    return str(getattr(value, "spec", None) or getattr(value, "__name__", value))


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


def size(leaves: float | None) -> str:
    return "-" if leaves is None else f"{leaves:,.1f}"


def printable(text: Any) -> str:
    """Text in which nothing can steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def table(header: Sequence[Any], rows: Sequence[Sequence[Any]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, and the others to the right."""
    from rich.cells import cell_len

    lines = [[printable(text) for text in line] for line in (header, *rows) if line]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, text: str) -> str:
        padding = " " * (widths[place] - cell_len(text))
        return text + padding if place < left else padding + text

    return "\n".join("  ".join(padded(*at) for at in enumerate(line)).rstrip() for line in lines)
