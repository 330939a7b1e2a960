"""The one rule that gives a column of text its kind, wherever the text came from.

A column is numbers if all its cells are, else times of day, else dates, else categories. A few
words among many numbers are slips, and are refused. What the cells leave in doubt is refused too.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NoReturn

import attrs
import numpy as np

from treehood.arrays import Bools
from treehood.errors import DataError
from treehood.tables.column import ERROR_CELLS, NO_FIGURE, USUAL_MARKERS, Column, Kind
from treehood.tables.notation import (
    find_unit,
    list_date_formats,
    read_date,
    read_number,
    read_numbers,
    read_time_of_day,
)
from treehood.tables.parsing import CellError, Form, Plan
from treehood.tables.series import Series, category_series, have_zones
from treehood.tables.survey import ColumnSurvey, RawColumn, Survey, is_text
from treehood.tables.values import argument, flag, likeness, lookalikes, plain, to_number
from treehood.text import listing, quote

FEW = 10
"""Up to this many distinct numbers may well be codes, such as a car's doors."""

YEARS_AHEAD = 20
"""How far past its others a year of two digits may lie."""

_HAS_FIGURE = re.compile(r"\d|^[+-]?inf", re.I | re.M)
_LEADING_ZERO = re.compile(r"^0[0-9].*", re.M)
_WHOLE = re.compile(r"(-?[1-9][0-9]{0,299}|0)(\.00?)?")
_GRADE = re.compile(r"\d-|\(\d\)")
"""Among a few values, 2- or (2) is a grade or a code, and no accountant's minus."""
_OTHER_MARK = {".": ",", ",": "."}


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
    columns = {name: _Column(survey.column(name), plan) for name, plan in plans.items()}
    needed = [column for column in columns.values() if not column.plan.is_spare]
    for column in needed:
        column.settle_kind()
    shown = {column.mark for column in needed if column.mark}
    remembered = {column.decimal for column in trained if column.decimal}
    for column in needed:
        column.settle_mark(shown, remembered, has_semicolons)
    for column in columns.values():
        if column.plan.is_spare:
            column.settle_quietly(shown, remembered, has_semicolons)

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


class _Column:
    """One column, while its form is being settled."""

    def __init__(self, survey: ColumnSurvey, plan: Plan) -> None:
        self.survey = survey
        self.plan = plan
        self.name = quote(plan.name)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.column = Column(plan.name, "category")
        self.mark: str | None = None
        """The decimal mark that its numbers need, once that is known."""
        self._doubtful: str | None = None
        """A cell such as 1.234, if all its cells could be read with either mark."""
        self._spellings: dict[str, str] = {}
        self._has_integer_categories = False
        self._is_stored = False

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
    def _words(self) -> list[str]:
        return [text for text in self.survey.counts if text not in self._markers]

    @cached_property
    def _figures(self) -> list[str]:
        return [text for text in self._words if text not in self._figure_markers]

    # The kind

    def settle_kind(self) -> None:
        kind = self.plan.kind
        stored = list(self.survey.stored.values())
        if len(stored) == 1 and not self.survey.has_text and self._suits(stored[0].kind):
            self._is_stored = True
            self.column = attrs.evolve(stored[0], name=self.plan.name)
        elif kind == "category":
            self._take_categories()
        elif kind == "date":
            self._try_dates(required=True)
        elif kind == "number" or not self._words:
            if not self._try_times():
                self._try_numbers(required=True)
        elif not self._try_figures():
            self._take_categories()

    def _suits(self, stored: Kind) -> bool:
        return self.plan.kind != "number" or stored == "number"

    def _try_figures(self) -> bool:
        if not _HAS_FIGURE.search("\n".join(self._figures)):
            return False
        if self.plan.kind != "text" and (self._try_numbers(required=False) or self._try_times()):
            return True
        return self._try_dates(required=False)

    def settle_quietly(self, shown: set[str], remembered: set[str], has_semicolons: bool) -> None:
        """Settle all of the form, with categories for whatever would be refused."""
        try:
            self.settle_kind()
            self.settle_mark(shown, remembered, has_semicolons)
            texts = list(self.survey.counts)
            if not self._is_stored:
                self.make_form(None).read(RawColumn(texts, np.arange(len(texts))))
        except DataError:
            self.column = Column(self.plan.name, "category")
            self.mark = None

    def make_form(self, common_mark: str | None) -> Form:
        missing = self.plan.missing
        unusual = sorted(set(self.list_markers()) - set(USUAL_MARKERS))
        if missing is None and unusual:  # so that an export of the model knows them too
            missing = (*USUAL_MARKERS, *unusual)
        mark = self.mark or self.plan.decimal or common_mark or self.column.decimal
        is_category = self.column.kind == "category" and not self._is_stored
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
            self._spellings,
            self._has_integer_categories,
            self._is_stored,
            self.mark,
        )

    # Numbers

    def _try_numbers(self, required: bool) -> bool:
        texts = self._figures
        are_grades = len(texts) <= FEW and any(map(_GRADE.fullmatch, texts))
        if not required and (are_grades or self._has_leading_zeros()):
            return False
        fits = {}
        marks = self.plan.decimal or (
            ".," if any("," in text or "." in text for text in texts) else "."
        )
        for mark in marks:
            fits[mark] = _are_found(read_numbers(texts, mark))
            if fits[mark].all():
                self._take_numbers(mark, required)
                return True
        best = max(fits.values(), key=lambda fit: self._count(fit))
        text = texts[best.argmin()]
        misfits = [text for text, fit in zip(texts, best, strict=True) if not fit]
        if all(read_number(t, ".") is not None or read_number(t, ",") is not None for t in misfits):
            remedy = f"Write one decimal mark throughout, the one that {flag('decimal')} names"
            self._refuse(text, "a number", remedy, required)
        if required or self._are_slips(best):
            self._refuse(text, "a number", f"Correct it, or {self._as_gap(text)}", required)
        if best.any():
            self.notes.append(
                f"Column {self.name} has numbers and also words such as {quote(text)}, so it is "
                "read as categories."
            )
        return False

    def _has_leading_zeros(self) -> bool:
        padded = _LEADING_ZERO.search("\n".join(self._figures))
        if not (padded and all(map(str.isdigit, self._figures))):
            return False
        self.notes.append(
            f"Column {self.name} has leading zeros ({quote(padded[0])}), so it is read as "
            f"categories; {flag('numeric')} makes it numbers."
        )
        return True

    def _take_numbers(self, mark: str, required: bool) -> None:
        """Every cell is a number with that mark. See whether the other would do as well."""
        has_signs = bool(find_unit("".join(self._figures)))
        if has_signs:
            self._check_units(required)
        self.column = Column(self.plan.name, "number", signs=has_signs)
        other = _OTHER_MARK[mark]
        for text in self._figures:
            if type(text) is not str or not ("." in text or "," in text):
                continue
            is_price = "," in text and find_unit(text[:2]) != ""  # nobody means 1.0 by $1,000
            if self.plan.decimal or is_price or read_number(text, other) is None:
                self.mark = mark
                return
            self._doubtful = self._doubtful or text

    def _check_units(self, required: bool) -> None:
        """5% beside 0.07, or $5 beside €7, are not on one scale. A bare 0 is on every scale."""
        examples = {find_unit(text): text for text in reversed(self._figures) if text != "0"}
        signs = [unit for unit in examples if unit]
        if not required and (len(signs) > 1 or ("%" in examples and "" in examples)):
            first, text = [examples[unit] for unit in examples][:2]
            remedy = f"To drop the signs, name the column in {flag('numeric')}"
            self._refuse(text, f"a number in the unit of {quote(first)}", remedy, required)
        self.notes.append(f"Column {self.name} is read as numbers, without its {listing(signs)}.")

    def settle_mark(self, shown: set[str], remembered: set[str], has_semicolons: bool) -> None:
        """Read a column such as 1.234, 5.678 by the marks that other columns or training showed."""
        if self._doubtful and not self.mark:
            self.mark = self._choose_mark(self._doubtful, shown, remembered, has_semicolons)
        if self.mark == ",":
            self.notes.append("Numbers have a decimal comma.")
        elif self.mark and "," in "".join(self._figures):
            self.notes.append("Commas in numbers set thousands apart.")

    def _choose_mark(
        self, text: str, shown: set[str], remembered: set[str], has_semicolons: bool
    ) -> str:
        own = self.plan.known.decimal if self.plan.known else None
        # A training file that used both marks is not contradicted by either.
        if len(shown) == 1 and not (own and len(remembered) > 1):
            return min(shown)
        has_commas = "," in "".join(self._figures)
        if own or len(remembered) == 1:
            mark = own or min(remembered)
            if mark == "," or has_commas:
                self.notes.append(
                    f"Took {quote(text)} in column {self.name} for {read_number(text, mark)}, as "
                    f"the training file would mean it; {flag('decimal')} sets the mark."
                )
            return mark
        if shown or has_commas or has_semicolons:
            raise CellError(
                self.plan.name,
                text,
                f"which may mean {read_number(text, '.')} or {read_number(text, ',')}",
                f"Name the decimal mark: --decimal . or {flag('decimal', ',')}.",
            )
        return "."

    # Times and dates

    def _try_times(self) -> bool:
        texts = self._figures
        if not any(":" in text for text in texts[:12]):
            return False
        fits = _are_found([read_time_of_day(text) for text in texts])
        if not fits.all():
            if fits.sum() > FEW and self._are_slips(fits):
                text = texts[fits.argmin()]
                self._refuse(text, "a time of day", f"Correct it, or {self._as_gap(text)}", False)
            return False
        self.column = Column(self.plan.name, "number", clock=True)
        self.notes.append(
            f"Column {self.name} holds times of day, which are read as seconds since midnight."
        )
        return True

    def _try_dates(self, required: bool) -> bool:
        texts = self._figures
        if not required and not any(map(_HAS_FIGURE.search, texts[:12])):
            return False
        form, dates = self._choose_date_format()
        fits = _are_found(dates)
        if not fits.all():
            if not (required or self._are_slips(fits)):
                return False
            text = texts[fits.argmin()]
            remedy = f"Write it as 2024-12-31, give its format with {flag('dates', 'FORMAT')}"
            expected = f"a date of the form {form}" if form else "a date"
            self._refuse(text, expected, f"{remedy}, or {self._as_gap(text)}", required)
        utc = have_zones(self.plan.name, dates)
        last_year = None
        if form and "%y" in form:
            last_year = self._choose_last_year([moment.year for moment in dates])
            years = f"with two-digit years taken as {last_year - 99} to {last_year}"
            self.notes.append(f"Column {self.name} holds dates of the form {form}, {years}.")
        elif form:
            self.notes.append(f"Column {self.name} holds dates of the form {form}.")
        self.column = Column(self.plan.name, "date", utc=utc, dates=form, last_year=last_year)
        return True

    def _choose_date_format(self) -> tuple[str | None, list[Any]]:
        """The format that is given, remembered or else beyond doubt, and the dates read by it."""
        texts = self._figures

        def read(form: str | None) -> list[Any]:
            return [read_date(text, form) for text in texts]

        form = self.plan.dates or (self.plan.known.dates if self.plan.known else None)
        iso = read(None)
        if all(iso) and not (form or "").startswith("%Y-%d"):
            return None, iso
        dates = read(form) if form else iso
        # Where some cells fit the remembered format, the others are slips.
        if self.plan.dates or dates != iso:
            return form, dates
        others = [text for text, moment in zip(texts, iso, strict=True) if not moment]
        found = {other: read(other) for other in list_date_formats(others)}
        if not found:
            return form, dates
        best = min(found, key=lambda other: found[other].count(None))
        for rival, read_so in found.items():
            if all(read_so) and read_so != found[best]:
                raise CellError(
                    self.plan.name,
                    others[0],
                    "and no date there tells the day from the month",
                    f"Add --dates {best} or {flag('dates', rival)}.",
                )
        return best, found[best]

    def _choose_last_year(self, years: list[int]) -> int:
        """Two-digit years lie in the past, unless they run on from the last few years."""
        known = self.plan.known
        if self.plan.last_year:
            return self.plan.last_year
        if known and (known.last_year or "%y" in (known.dates or "")):
            return known.last_year or 2068  # as a model read them that remembers no year
        now = date.today().year
        is_recent = now - YEARS_AHEAD <= min(years) <= now and max(years) <= now + YEARS_AHEAD
        if not is_recent:
            years = [now - (now - year) % 100 for year in years]
        # Later files will have later years.
        return min(max(now, max(years) + YEARS_AHEAD), min(years) + 99)

    # Categories

    def _take_categories(self) -> None:
        texts = self._words
        if self.plan.known:
            self._compare_with_model(self.plan.known)
            return
        self._has_integer_categories = bool(texts) and all(map(_WHOLE.fullmatch, texts))
        is_truth = all(text.lower() in ("true", "false") for text in texts)
        if self.survey.is_thinned or (self.plan.kind == "category" and not is_truth):
            return
        self._spellings = _unify_case({text: self.survey.counts[text] for text in texts})
        spelt = {text: self._spellings.get(text.casefold(), text) for text in texts}
        changes = [f"{quote(old)} for {quote(new)}" for old, new in spelt.items() if old != new]
        if changes:
            self.notes.append(
                f"In column {self.name}, took {listing(changes, 3, quoted=False)}; "
                f"{flag('categorical')} keeps them apart."
            )
        groups = lookalikes(dict.fromkeys(spelt.values()))
        if groups:
            self.notes.append(
                f"Column {self.name} has categories that differ only by case, spaces or "
                f"punctuation: {groups}."
            )

    def _compare_with_model(self, known: Column) -> None:
        """Tell of a category that is nearly one of the model's."""
        texts = Form(self.plan, known).read_categories(self._words)
        unseen = []
        for text, code in zip(texts, known.codes_of(texts), strict=True):
            if code < 0:
                unseen.append(text)
            elif not self.notes and _differ_by_case(text, known.categories[code]):
                own = quote(known.categories[code])
                self.notes.append(f"In column {self.name}, took {quote(text)} for {own}.")
        seen = {_gist(category): category for category in known.categories} if unseen else {}
        near = [text for text in unseen if _gist(text) in seen]
        if near:
            self.warnings.append(
                f"column {self.name} holds {quote(near[0])}, which counts as a new category, "
                f"though the model knows {quote(seen[_gist(near[0])])}. If they are one, spell it "
                "the model's way."
            )

    # Refusals

    def _count(self, chosen: Bools) -> int:
        """How many rows hold those of the figures."""
        pairs = zip(self._figures, chosen.tolist(), strict=True)
        return sum(self.survey.counts[text] for text, is_chosen in pairs if is_chosen)

    def _are_slips(self, fits: Bools) -> bool:
        """Whether the cells that do not fit are slips. A common "5more" beside 2 and 3 is not."""
        n_fitting = self._count(fits)
        n_odd = self._count(~fits)
        if fits.sum() > FEW:
            return bool((~fits).sum() <= 3 or n_odd <= 0.1 * n_fitting)
        return n_odd < n_fitting and n_odd <= max(1, 0.02 * n_fitting)

    def _as_gap(self, text: str) -> str:
        found = self.plan.missing or self._figure_markers.intersection(self.survey.counts)
        markers = [*sorted(set(found) - {""}), text[:60]]
        return f"make it a gap with {flag('missing', argument(markers))}"

    def _refuse(self, text: str, expected: str, remedy: str, required: bool) -> NoReturn:
        remedy += "."
        if not required:
            remedy += f" If the column holds categories, name it in {flag('categorical')}."
        raise CellError(self.plan.name, text, f"where {expected} is expected", remedy)


def _unify_case(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest of each set of spellings that differ only by case; none if case matters.

    >>> _unify_case({"ripe": 9, "Ripe": 3, "raw": 12}), _unify_case({"AA": 9, "Aa": 3})
    ({'ripe': 'ripe'}, {})
    """
    groups: dict[str, list[str]] = {}
    for text in counts:
        groups.setdefault(text.casefold(), []).append(text)
    are_codes = all(len(text) <= 2 for text in counts)
    spellings = {}
    for key, group in groups.items():
        if len(group) == 1:
            continue
        group.sort(key=lambda text: -counts[text])
        if are_codes:  # only a rare m for M is a slip
            is_rare = 3 * counts[group[1]] <= counts[group[0]]
            matters = set(group) != {key, key.upper()} or not is_rare
        else:  # as in AaBb and aaBB, or mW and MW
            usual = {key, key.upper(), key.title(), key.capitalize()}
            matters = len(set(group) - usual) > (1 if len(key) > 3 else 0)
        if matters:
            return {}
        spellings[key] = group[0]
    return spellings


def _differ_by_case(text: object, category: object) -> bool:
    return isinstance(text, str) and isinstance(category, str) and text != category.strip()


def _gist(value: object) -> object:
    text = likeness(str(value))
    number = to_number(text)
    return text if number is None else number


def _are_found(values: Sequence[object]) -> Bools:
    return np.array([value is not None for value in values], bool)
