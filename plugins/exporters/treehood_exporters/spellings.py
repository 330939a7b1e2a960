"""The ways in which a file may write a column's categories, and numbers that mark gaps."""

import math
import re
import unicodedata

from treehood import Column

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def list_numeric_markers(column: Column) -> list[float]:
    """The markers that a program holds as numbers once it has loaded the file, such as -999."""
    texts = (text.replace(column.decimal or ".", ".") for text in column.gap_texts)
    numbers = [float(text) for text in texts if re.fullmatch(_NUMBER, text)]
    return [one for one in numbers if math.isfinite(one) and one not in column.categories]


def list_spellings(column: Column) -> dict[str, int]:
    """Each text that stands for a category, with the category's code.

    They are its own text, those that training saw, and those with each way to write an accent.
    """
    codes = {str(category): code for code, category in enumerate(column.categories)}
    others = [unicodedata.normalize(form, text) for text in codes for form in ("NFC", "NFD")]
    others += column.spellings
    for text, code in zip(others, column.codes_of(others), strict=True):
        if code >= 0:
            codes.setdefault(text, code)
    return codes


def holds_truths(column: Column) -> bool:
    """Whether its two categories are true and false, however they are written."""
    return sorted(str(category).lower() for category in column.categories) == ["false", "true"]
