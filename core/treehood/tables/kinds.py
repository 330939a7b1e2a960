"""The one rule that gives a column of text its kind, wherever the text came from.

A column is numbers if all its cells are, else times of day, else dates, else categories. A few
words among many numbers are slips, and are refused. What the cells leave in doubt is refused too.
"""

import re
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from treehood.errors import DataError
from treehood.tables.category_text import take_categories
from treehood.tables.column import Column, Kind
from treehood.tables.date_text import try_dates, try_times
from treehood.tables.draft import Draft
from treehood.tables.notation import may_hold_a_number
from treehood.tables.number_text import settle_mark, try_numbers
from treehood.tables.parsing import TRUTHS, Form, Plan
from treehood.tables.survey import RawColumn, Survey
from treehood.text import listing

_HAS_FIGURE = re.compile(r"\d|^[+-]?inf", re.I | re.M)


@attrs.frozen
class Settled:
    """Each column's form, under the name of its survey, and what there is to tell of them."""

    forms: dict[str, Form]
    notes: list[str]
    warnings: list[str]


def settle(
    survey: Survey,
    plans: Mapping[str, Plan],
    trained: Sequence[Column] = (),
    has_semicolons: bool = False,
) -> Settled:
    """Decide how each planned column is written. `trained` are the model's columns, if any."""
    columns = {
        name: Draft(survey.column(name), plan, has_semicolons) for name, plan in plans.items()
    }
    needed = [column for column in columns.values() if not column.plan.is_spare]
    for column in needed:
        _settle_kind(column)
    shown = {column.mark for column in needed if column.mark}
    remembered = {column.decimal for column in trained if column.decimal}
    for column in needed:
        settle_mark(column, shown, remembered)
    for column in columns.values():
        if column.plan.is_spare:
            _settle_quietly(column, shown, remembered)

    # Every column gets the table's decimal mark, since a model may keep any few of them.
    used = {column.mark for column in needed if column.mark}
    common = used.pop() if len(used) == 1 else None
    forms = {name: column.make_form(common) for name, column in columns.items()}
    notes = [note for column in needed for note in column.notes]
    markers = {marker for column in columns.values() for marker in column.list_markers()}
    if markers:
        notes.append(f"Took {listing(sorted(markers))} for a missing value.")
    warnings = [warning for column in needed for warning in column.warnings]
    return Settled(forms, list(dict.fromkeys(notes)), warnings)


def _settle_kind(draft: Draft) -> None:
    kind = draft.plan.kind
    stored = list(draft.survey.stored.values())
    if len(stored) == 1 and not draft.survey.has_text and _suits(draft, stored[0].kind):
        draft.is_stored = True
        draft.column = attrs.evolve(stored[0], name=draft.plan.name)
    elif kind == "category":
        take_categories(draft)
    elif kind == "date":
        try_dates(draft, required=True)
    elif kind == "number" and draft.words and all(word.lower() in TRUTHS for word in draft.words):
        draft.column = Column(draft.plan.name, "number")  # as pandas writes its dummy columns
    elif kind == "number" or not draft.words:
        if not try_times(draft):
            try_numbers(draft, required=True)
    elif not _try_figures(draft):
        take_categories(draft)


def _suits(draft: Draft, stored: Kind) -> bool:
    return draft.plan.kind != "number" or stored == "number"


def _try_figures(draft: Draft) -> bool:
    if not _HAS_FIGURE.search("\n".join(draft.figures)):
        return False
    if draft.plan.kind != "text":
        is_numbers = may_hold_a_number(draft.figures) and try_numbers(draft, required=False)
        if is_numbers or try_times(draft):
            return True
    return try_dates(draft, required=False)


def _settle_quietly(draft: Draft, shown: set[str], remembered: set[str]) -> None:
    """Settle all of the form, with categories for whatever would be refused."""
    try:
        _settle_kind(draft)
        settle_mark(draft, shown, remembered)
        texts = list(draft.survey.counts)
        if not draft.is_stored:
            draft.make_form(None).read(RawColumn(texts, np.arange(len(texts))))
    except DataError:
        draft.column = Column(draft.plan.name, "category")
        draft.mark = None
