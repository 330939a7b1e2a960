"""A column of text while its kind is being settled: its cells, its gaps and its slips."""

from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn

import attrs
import numpy as np

from treehood.arrays import Bools
from treehood.tables.column import ERROR_CELLS, NO_FIGURE, USUAL_MARKERS, Column
from treehood.tables.parsing import CellError, Form, Plan
from treehood.tables.survey import ColumnSurvey
from treehood.tables.values import argument, flag
from treehood.text import quote

FEW = 10
"""Up to this many distinct numbers may well be codes, such as a car's doors."""


class Draft:
    """One column, while its form is being settled."""

    def __init__(self, survey: ColumnSurvey, plan: Plan, has_semicolons: bool) -> None:
        self.has_semicolons = has_semicolons
        """Semicolons part the cells where numbers have a decimal comma."""
        self.survey = survey
        self.plan = plan
        self.name = quote(plan.name)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.column = Column(plan.name, "category")
        self.mark: str | None = None
        """The decimal mark that its numbers need, once that is known."""
        self.doubtful: str | None = None
        """A cell such as 1.234, if all its cells could be read with either mark."""
        self.spellings: dict[str, str] = {}
        self.has_integer_categories = False
        self.is_stored = False

    # What marks a gap

    @cached_property
    def _markers(self) -> set[str]:
        """The texts that mark a gap, whatever the column's kind."""
        known = self.plan.known
        if self.plan.missing is not None:
            markers = set(self.plan.missing)
        elif known and not known.from_text:
            markers = set(known.markers)
        else:
            markers = {*(known.markers if known else USUAL_MARKERS), *ERROR_CELLS}
        return markers.difference(known.categories if known else ()) | {""}

    @cached_property
    def _figure_markers(self) -> set[str]:
        """Among figures a dash can only be a gap, unless the user has named the markers."""
        if self.plan.missing is not None and not set(USUAL_MARKERS) <= set(self.plan.missing):
            return self._markers
        return {*self._markers, *NO_FIGURE, *ERROR_CELLS}

    @property
    def _gaps(self) -> set[str]:
        return self._figure_markers if self.column.kind in ("number", "date") else self._markers

    def list_markers(self) -> list[str]:
        """The markers that were found."""
        if not self.survey.has_text:
            return []
        return [marker for marker in self._gaps if marker and marker in self.survey.counts]

    @cached_property
    def words(self) -> list[str]:
        return [text for text in self.survey.counts if text not in self._markers]

    @cached_property
    def figures(self) -> list[str]:
        return [text for text in self.words if text not in self._figure_markers]

    def make_form(self, common_mark: str | None) -> Form:
        missing = self.plan.missing
        unusual = sorted(set(self.list_markers()) - set(USUAL_MARKERS))
        if missing is None and unusual:  # so that an export of the model knows them too
            missing = (*USUAL_MARKERS, *unusual)
        mark = self.mark or self.plan.decimal or common_mark or self.column.decimal
        is_category = self.column.kind == "category" and not self.is_stored
        column = attrs.evolve(
            self.column,
            missing=self.column.missing if missing is None else missing,
            decimal=mark,
            from_text=is_category or self.column.from_text,
        )
        return Form(
            self.plan,
            column,
            frozenset(self._gaps),
            self.spellings,
            self.has_integer_categories,
            self.is_stored,
            self.mark,
        )

    # Refusals

    def count(self, chosen: Bools) -> int:
        """How many rows hold those of the figures."""
        pairs = zip(self.figures, chosen.tolist(), strict=True)
        return sum(self.survey.counts[text] for text, is_chosen in pairs if is_chosen)

    def are_slips(self, fits: Bools) -> bool:
        """Whether the cells that do not fit are slips. A common "5more" beside 2 and 3 is not."""
        n_fitting = self.count(fits)
        n_odd = self.count(~fits)
        if fits.sum() > FEW:
            return bool((~fits).sum() <= 3 or n_odd <= 0.1 * n_fitting)
        return n_odd < n_fitting and n_odd <= max(1, 0.02 * n_fitting)

    def as_gap(self, text: str) -> str:
        found = self.plan.missing or self._figure_markers.intersection(self.survey.counts)
        markers = [*sorted(set(found) - {""}), text[:60]]
        return f"make it a gap with {flag('missing', argument(markers))}"

    def refuse(self, text: str, expected: str, remedy: str, required: bool) -> NoReturn:
        remedy += "."
        if not required:
            remedy += f" If the column holds categories, name it in {flag('categorical')}."
        raise CellError(self.plan.name, text, f"where {expected} is expected", remedy)


def are_found(values: Sequence[object]) -> Bools:
    return np.array([value is not None for value in values], bool)
