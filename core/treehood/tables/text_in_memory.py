"""Text in a frame or a list, typed by the same rule as a file's cells."""

from collections.abc import Mapping

import attrs
import numpy as np

from treehood.errors import DataError
from treehood.tables.column import Column
from treehood.tables.kinds import settle
from treehood.tables.notation import (
    read_number,
    read_time_of_day,
)
from treehood.tables.parsing import CellError, Form, Plan
from treehood.tables.series import Series, category_series
from treehood.tables.survey import RawColumn, Survey, is_text
from treehood.tables.values import plain
from treehood.text import quote


def settle_frames(survey: Survey, cells: Mapping[str, RawColumn] | None = None) -> dict[str, Form]:
    """The forms of the text columns of a table in memory. With `cells`, an error names its row."""
    try:
        return settle(survey, {name: Plan(name=name) for name in survey.columns}).forms
    except CellError as error:
        raise explain_in_memory(error, cells[error.column] if cells else None) from None


def read_as(column: Column, series: Series) -> Series:
    """New rows' text as the numbers or dates that a model's column holds. All else is kept."""
    if column.is_category and (series.column.clock or series.column.signs):
        return _restore_categories(column, series)
    if column.kind not in ("number", "date") or not is_text(attrs.evolve(series, declared=False)):
        return series
    raw = RawColumn.of(series)
    survey = Survey.of_columns({column.name: raw}, column.missing or ())
    plan = Plan(name=column.name, kind=column.kind, known=column)
    try:
        return settle(survey, {column.name: plan}, [column]).forms[column.name].read(raw)
    except CellError as error:
        remedy = "Correct the cell, or make it a missing value."
        raise explain_in_memory(error, raw, remedy) from None


def _restore_categories(column: Column, series: Series) -> Series:
    """Times or prices that were typed without the model, as the categories that it has for them."""
    texts = [category for category in column.categories if isinstance(category, str)]
    if series.column.clock:
        numbers = [read_time_of_day(text) for text in texts]
    else:
        numbers = [read_number(text, series.column.decimal or ".") for text in texts]
    spelt = dict(zip(numbers, texts, strict=True))
    distinct, codes = np.unique(series.floats(), return_inverse=True)
    levels = [spelt.get(number, plain(number)) for number in distinct.tolist()]
    return category_series(column.name, levels, codes)


def explain_in_memory(
    error: CellError,
    raw: RawColumn | None = None,
    remedy: str = "Convert the column, with NaN for a gap, or name it in categorical=.",
) -> DataError:
    """The error, for a table to which the options of `read_table` do not apply."""
    where = "" if raw is None else f" in row {raw.find_row(error.text)}"
    return DataError(
        f"Column {quote(error.column)} holds {quote(error.text)}{where}, {error.finding}. {remedy}"
    )
