"""Single cells as plain values, and columns of such values as numbers or dates."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from numbers import Complex, Real
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError
from treehood.tables.cells import EXACT

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].*)?")


COMPLEX = "Complex data not supported: give the real and imaginary parts a column each."


class CellTypeError(DataError, TypeError):
    """A cell that is no single value, such as a list."""


def plain(cell: Any) -> Any:
    """A cell as a number, text or truth value, a naive or UTC `datetime`, or None for a gap."""
    if type(cell) is str or cell is None:
        return cell
    if isinstance(cell, np.timedelta64):
        return plain(cell / np.timedelta64(1, "s"))
    if isinstance(cell, np.datetime64):
        return cell.astype("M8[us]").item()
    if isinstance(cell, Enum):
        return cell.name
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, int | np.integer):
        return int(cell)
    if isinstance(cell, float | Real | Decimal):
        number = float(cell)
        if isinstance(cell, Decimal) and EXACT <= abs(number) < math.inf and cell == int(cell):
            return int(cell)
        return None if math.isnan(number) else number
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, datetime):
        return cell.astimezone(UTC) if cell.tzinfo else cell
    if isinstance(cell, date):
        return datetime.combine(cell, time())
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Complex):
        raise DataError(COMPLEX)
    if isinstance(cell, str) or not isinstance(cell, Iterable):
        return str(cell)
    raise TypeError(type(cell).__name__)


def factorize(cells: Sequence[Any]) -> tuple[list[Any], Array]:
    """The distinct cells in order of appearance, and each cell's place among them."""
    place: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(place.__getitem__, cells), np.int64, len(cells))
    return list(place), codes


def to_date(text: str) -> datetime | None:
    """The moment that an ISO 8601 text spells, if any."""
    if not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
