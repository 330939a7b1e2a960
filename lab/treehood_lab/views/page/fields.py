"""What the page needs to read a typed cell as `predict` would. `cells.js` does the reading."""

from typing import Any

from treehood import Column
from treehood.tables.notation import DAY_FORMATS, TIME_FORMATS
from treehood.tables.values import EXACT, show_value, tidy, to_number
from treehood.text import printable

NOTATION = {"days": DAY_FORMATS, "times": TIME_FORMATS}
"""The forms of dates that are read though the training file had another."""


def describe_column(column: Column) -> dict[str, Any]:
    """Its name and kind, the texts that are gaps in it, and how its values are written."""
    found: dict[str, Any] = {
        "name": printable(column.name),
        "kind": column.kind,
        "gaps": sorted({tidy(text) for text in column.gap_texts}),
    }
    if column.kind == "date":
        return found | {"dates": column.dates, "lastYear": column.last_year, "utc": column.utc}
    if column.kind == "number":
        markers = map(to_number, column.missing or ())
        return found | {
            "gapNumbers": [marker for marker in markers if marker is not None and _fits(marker)],
            "decimal": column.decimal,
            "clock": column.clock,
            "duration": column.duration,
        }
    return found | _describe_categories(column)


def _describe_categories(column: Column) -> dict[str, Any]:
    """`categories` are for showing. The rest finds a typed text among them."""
    texts = [tidy(show_value(category)) for category in column.categories]
    words = [category for category in column.categories if isinstance(category, str)]
    return {
        "categories": [printable(column.show(code)) for code in range(len(texts))],
        "texts": list(zip(texts, column.codes_of(texts), strict=True)),
        "numbers": [
            (float(category), code)
            for code, category in enumerate(column.categories)
            if not isinstance(category, str) and _fits(category)
        ],
        "truths": column.codes_of(["false", "true"]),
        "hasWords": bool(words),
        "anyCase": column.from_text and len({word.casefold() for word in words}) == len(words),
    }


def _fits(number: float) -> bool:
    """Whether a script can hold it exactly."""
    return abs(number) <= EXACT or (isinstance(number, float) and abs(number) < float("inf"))
