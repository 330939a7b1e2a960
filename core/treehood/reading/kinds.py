"""From a column's cells to a typed series: numbers, dates or categories."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any

import attrs
import numpy as np

from treehood import cells
from treehood.arrays import Array
from treehood.errors import DataError
from treehood.reading import spellings
from treehood.reading.bulk import EITHER_WAY, Texts
from treehood.reading.job import MARKERS, Clock, Job, Stored, flag
from treehood.reading.plans import Plan
from treehood.tables.column import Column
from treehood.tables.series import GAP, Series, category_series, date_series, number_series
from treehood.tables.texts import tidy, to_number
from treehood.tables.values import factorize, to_date
from treehood.tables.vectors import FEW, are_strays
from treehood.text import quote

_NOT_PLAIN = re.compile(r"[^0-9.eE+\n-]")
_PADDED = re.compile(r"\n0[0-9]")
_WHOLE = re.compile(r"(-?[1-9][0-9]{0,299}|0)(\.00?)?")
_DIGIT = re.compile(r"\d|^[+-]?inf", re.I)
_MARKS = {".": "points", ",": "commas"}


class Undecided(Exception):
    """A column such as 1.234, 5.678 must wait for what the others say of the decimal mark."""


@attrs.define
class Habits:
    """What the cells so far have shown of how a file writes numbers and dates."""

    marks: set[str] = attrs.Factory(set)
    assumed: set[str] = attrs.Factory(set)
    """The marks that were taken where the cells could mean either."""
    dates: dict[str, str] = attrs.Factory(dict)


class TextColumn:
    """One column of a file, as texts and each row's code."""

    def __init__(self, texts: Texts, lines: Array, plan: Plan, job: Job, habits: Habits):
        self.lines, self.plan, self.job, self.habits = lines, plan, job, habits
        self.name = quote(plan.name)
        self.texts, self.codes = self._as_found = texts
        self.markers: set[str] = set()
        self.mark: str | None = None
        self.date_format: str | None = None
        markers = set(MARKERS if plan.missing is None else plan.missing)
        markers = markers.difference(plan.known.categories if plan.known else ()) | {""}
        self._drop(markers)
        self._joined = "\n".join(["", *self.texts])
        self._is_plain = not _NOT_PLAIN.search(self._joined) and (
            self._joined.count("\n") == len(self.texts)
        )
        if not self._is_plain:
            tidied = [tidy(text) if type(text) is str else text for text in self.texts]
            self.texts, places = factorize(tidied)
            self.codes = np.append(places, GAP)[self.codes]
            self._drop(markers)
            self._joined = "\n".join(["", *self.texts])
            self._is_plain = not _NOT_PLAIN.search(self._joined)

    def _drop(self, markers: set[str]) -> None:
        if found := markers.intersection(self.texts):
            self.markers |= found
            kept = [text not in found for text in self.texts]
            self.texts = list(compress(self.texts, kept))
            self.codes = np.append(np.where(kept, np.cumsum(kept) - 1, GAP), GAP)[self.codes]

    def as_found(self) -> Array:
        """The cells as the file has them."""
        spelt, codes = self._as_found
        return np.array(spelt, object)[codes]

    def read(self, wanted: str | None, may_wait: bool) -> Series:
        """The series of the kind wanted, or else of the kind that the cells suggest."""
        if wanted == "category":
            return attrs.evolve(self.categories(), declared=True)
        if wanted == "date":
            return self._dates(required=True) or self.categories()
        if self.texts and all(type(text) is Clock for text in self.texts):
            self.job.note(spellings.TIMES_OF_DAY.format(self.name))
            seconds = [spellings.seconds_of_day(text) for text in self.texts]
            return number_series(self.plan.name, seconds, self.codes)
        if wanted == "number" or not self.texts:
            return self._numbers(may_wait, required=True) or self.categories()
        if wanted is None and (series := self._numbers(may_wait, required=False)):
            return series
        return self._dates(required=False) or self._words()

    def categories(self) -> Series:
        """Text; or integers, if that is all there is and the model's categories are not text."""
        known = self.plan.known
        values: list[Any] = [str(text) for text in self.texts]
        if known and not any(isinstance(category, str) for category in known.categories):
            respelt = known.codes_of(text.replace(",", ".") for text in values)
            for at, code in enumerate(respelt):
                if code >= 0 and isinstance(known.categories[code], float):
                    values[at] = known.categories[code]
        elif not known and all(map(_WHOLE.fullmatch, values)):
            values = [int(text.partition(".")[0]) for text in values]
        elif all(text.lower() in ("true", "false") for text in values):
            first = {text.lower(): text for text in reversed(values)}
            values = [first[text.lower()] for text in values]
        if known:
            self._warn_of_near_misses(known, values)
        return category_series(self.plan.name, values, self.codes)

    def _words(self) -> Series:
        series = self.categories()
        if groups := cells.lookalikes(series.column.categories):
            self.job.note(
                f"Column {self.name} has categories that differ only by case, spaces or "
                f"punctuation: {groups}.",
                topic=f"alike {self.name}",
            )
        return series

    def _warn_of_near_misses(self, known: Column, values: list[Any]) -> None:
        def gist(value: Any) -> object:
            text = cells.likeness(str(value))
            return text if (number := to_number(text)) is None else number

        codes = known.codes_of(values)
        if unseen := [value for value, code in zip(values, codes, strict=True) if code < 0]:
            seen = {gist(category): category for category in known.categories}
            if (near := next((value for value in unseen if gist(value) in seen), None)) is not None:
                self.job.warn(
                    f"column {self.name} holds {quote(near)}, which counts as a new category, "
                    f"though the model knows {quote(seen[gist(near)])}. If they are one, spell it "
                    "the model's way.",
                    topic=f"near {self.name}",
                )

    def _numbers(self, may_wait: bool, required: bool) -> Series | None:
        """Numbers; or None if that is not `required` and the column does not look like them."""
        if not required and self._has_leading_zeros():
            return None
        if (floats := self._plain_floats()) is not None:
            floats[np.isin(floats, self._marker_values)] = np.nan
            return Series(Column(self.plan.name, "number"), floats[self.codes])
        if not required and not any(map(_DIGIT.search, self.texts)):
            return None
        texts = [spellings.undressed(text) for text in self.texts] if required else self.texts
        marks = self.job.options.decimal or ".,"
        read = {mark: [spellings.spelt_number(text, mark) for text in texts] for mark in marks}
        fits = {mark: _found(values) for mark, values in read.items()}
        mark = max(marks, key=lambda mark: self._counts[fits[mark]].sum())
        if not fits[mark].all():
            self._refuse_words_among_numbers(fits[mark], required)
            return None
        if len(marks) > 1 and read["."] != read[","]:
            if fits["."].all() and fits[","].all():
                mark = self._settled_mark(read, may_wait)
            else:
                self.habits.marks.add(mark)
            self._adopt(mark)
        values = [None if value in self._marker_values else value for value in read[mark]]
        for code, value in enumerate(values):
            if value in (math.inf, -math.inf):
                raise self._error(
                    code, f", which is infinite. Correct it, or {self._as_gap(code)}."
                )
        return number_series(self.plan.name, values, self.codes)

    def beside(self, floats: Array) -> Series | None:
        """`floats`, with these cells in its gaps; None unless they too are plain, with points."""
        own = self._plain_floats()
        if own is None or self.mark != ".":
            return None
        floats[np.isnan(floats)] = own[self.codes]
        for marker in self._marker_values:
            floats[floats == marker] = np.nan
        return Series(Column(self.plan.name, "number"), floats)

    @cached_property
    def _marker_values(self) -> list[int | float]:
        """A marker such as -999 also stands for -999.0."""
        values = map(to_number, self.plan.missing or ())
        return [value for value in values if value is not None]

    def _plain_floats(self) -> Array | None:
        """The quick way, for numbers as programs write them."""
        decimal, texts = self.job.options.decimal, self.texts
        if not self._is_plain:
            return None
        pointed = "." in self._joined and any("." in t and type(t) is not Stored for t in texts)
        if pointed and decimal != ".":
            either_way = all(EITHER_WAY.fullmatch(text) for text in texts if "." in text)
            if decimal == "," or either_way:
                return None
        try:
            floats = np.fromiter(map(float, [*texts, "nan"]), float, len(texts) + 1)
        except ValueError:
            return None
        if (np.abs(floats) >= cells.EXACT).any():
            return None
        if pointed:
            self.habits.marks.add(".")
            self._adopt(".")
        return floats

    def _has_leading_zeros(self) -> bool:
        if not (_PADDED.search(self._joined) and self._joined.replace("\n", "").isdigit()):
            return False
        example = next(text for text in self.texts if _PADDED.match(f"\n{text}"))
        self.job.note(
            f"Column {self.name} has leading zeros ({quote(example)}), so it is read as "
            f"categories; {flag('numeric')} makes it numbers.",
            topic=f"zeros {self.name}",
        )
        return True

    def _settled_mark(self, read: dict[str, list[Any]], may_wait: bool) -> str:
        """The mark of a column such as 1.234, 5.678, whose own cells could mean either."""
        if may_wait:
            raise Undecided
        shown, schema = self.habits.marks, self.job.options.schema
        trained = {column.decimal for column in schema.columns} - {None} if schema else set()
        own = self.plan.known.decimal if self.plan.known else None
        code = next(code for code, value in enumerate(read["."]) if value != read[","][code])
        # A training file that used both marks is not contradicted by either.
        if len(shown) == 1 and not (own and shown <= trained and len(trained) > 1):
            return min(shown)
        if own or len(trained) == 1:
            mark = own or str(trained.pop())
            if mark == "," or "," in self._joined:
                self.job.note(
                    f"Took {quote(self.texts[code])} in column {self.name} for {read[mark][code]}, "
                    f"as the training file would mean it; {flag('decimal')} sets the mark.",
                    topic="trained mark",
                )
        elif not shown and "," not in self._joined and self.job.delimiter != ";":
            mark = "."
        else:
            raise self._error(
                code,
                f", which may mean {read['.'][code]} or {read[','][code]}. Name the decimal mark: "
                f"--decimal . or {flag('decimal', ',')}.",
            )
        if len(trained) < 2:
            self.habits.assumed.add(mark)
        return mark

    def _adopt(self, mark: str) -> None:
        self.mark = mark
        if earlier := self.habits.assumed - {mark}:
            raise self.job.error(
                f"column {self.name} has decimal {_MARKS[mark]}, but earlier rows were read with "
                f"decimal {_MARKS[earlier.pop()]}. Add {flag('decimal', mark)}."
            )
        if mark == ",":
            self.job.note("Numbers have a decimal comma.")
        elif "," in self._joined:
            self.job.note("Commas in numbers set thousands apart.")

    def _refuse_words_among_numbers(self, fits: Array, required: bool) -> None:
        """Raise, unless this is a column of categories, some of which may be numbers."""
        code = int(fits.argmin())
        bare = (spellings.undressed(t) for t, fit in zip(self.texts, fits, strict=True) if not fit)
        dressed = all(
            any(spellings.spelt_number(text, mark) is not None for mark in ".,") for text in bare
        )
        if dressed and spellings.undressed(self.texts[code]) == self.texts[code]:
            remedy = f"Write one decimal mark throughout, the one that {flag('decimal')} names"
        elif dressed and not required and (fits.any() or len(fits) > FEW):
            remedy = f"To drop the signs around the digits, name the column in {flag('numeric')}"
        elif required or are_strays(fits, self._counts):
            remedy = f"Correct it, or {self._as_gap(code)}"
        else:
            if fits.any():
                self.job.note(
                    f"Column {self.name} has numbers and also words such as "
                    f"{quote(self.texts[code])}, so it is read as categories.",
                    topic=f"mixed {self.name}",
                )
            elif dressed:
                self.job.note(
                    f"Column {self.name} has signs around its digits ({quote(self.texts[code])}), "
                    f"so it is read as categories; {flag('numeric')} makes it numbers.",
                    topic=f"mixed {self.name}",
                )
            return
        raise self._misfit(code, "a number", remedy, required)

    def _dates(self, required: bool) -> Series | None:
        if not required and not any(map(_DIGIT.search, self.texts[:12])):
            return None
        values = self._read_dates()
        fits = _found(values)
        if fits.all():
            self._tell_date_format(values)
            try:
                return date_series(self.plan.name, values, self.codes)
            except DataError as error:
                raise self.job.error(str(error)) from None
        if required or are_strays(fits, self._counts):
            code = int(fits.argmin())
            remedy = f"Write it as 2024-12-31, give its format with {flag('dates', 'FORMAT')}"
            expected = f"a date of the form {self.date_format}" if self.date_format else "a date"
            raise self._misfit(code, expected, f"{remedy}, or {self._as_gap(code)}", required)
        return None

    def _read_dates(self) -> list[datetime | None]:
        """The dates, in the format that is declared, given, remembered or else beyond doubt."""
        given = self.plan.dates or self.job.options.dates or self.habits.dates.get(self.name)
        trained = self.plan.known.dates if self.plan.known else None
        iso = [to_date(text) for text in self.texts]
        if (given or trained or "").startswith("%Y-%d"):  # it looks like ISO 8601, but is not
            iso = [None] * len(iso)
        if all(iso):
            return iso

        def read(form: str) -> list[datetime | None]:
            both = zip(self.texts, iso, strict=True)
            return [value or spellings.spelt_date(text, form) for text, value in both]

        self.date_format = given or trained
        values = read(self.date_format) if self.date_format else iso
        if given or all(values):
            return values
        others = [text for text, value in zip(self.texts, iso, strict=True) if not value]
        found = {form: read(form) for form in spellings.date_formats(others)}
        if not found:
            return values
        form, *rest = sorted(found, key=lambda form: found[form].count(None))
        if not all(found[form]):
            return values if trained else found[form]
        rivals = [other for other in rest if all(found[other])]
        if differing := [other for other in rivals if found[other] != found[form]]:
            raise self._error(
                self.texts.index(others[0]),
                ", and no date there tells the day from the month. Add "
                f"--dates {form} or {flag('dates', differing[0])}.",
            )
        if any(old and old != new for old, new in zip(values, found[form], strict=True)):
            self.job.warn(
                f"column {self.name} holds {quote(self.texts[values.index(None)])}, which does not "
                f"fit the training file's {trained}, so all its dates are read as {form}. If that "
                "cell is a slip, correct it."
            )
        self.date_format = None if rivals else form
        if rivals:
            self.job.note(f"Column {self.name} holds dates of the form {form}.")
        return found[form]

    def _tell_date_format(self, values: list[Any]) -> None:
        if not (form := self.date_format):
            return
        self.habits.dates[self.name] = form
        century = ", with two-digit years taken as 1969 to 2068" if "%y" in form else ""
        self.job.note(f"Column {self.name} holds dates of the form {form}{century}.")
        code = max(range(len(values)), key=lambda code: values[code].year)
        if century and values[code].year > datetime.now().year:
            self.job.warn(
                f"column {self.name} holds {quote(self.texts[code])}, which is read as the year "
                f"{values[code].year}, in the future. If the century before is meant, write the "
                "years with four digits.",
                topic=f"century {self.name}",
            )

    @cached_property
    def _counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def _as_gap(self, code: int) -> str:
        markers = [*sorted({*(self.plan.missing or self.markers)} - {""}), self.texts[code][:60]]
        return f"make it a gap with {flag('missing', cells.argument(markers))}"

    def _misfit(self, code: int, expected: str, remedy: str, required: bool) -> DataError:
        fault = f", where {expected} is expected. {remedy}."
        if not required:
            fault += f" If the column holds categories, name it in {flag('categorical')}."
        if self._counts[code] == 1 and code in self.codes[:3] and self.lines[0] < 20:
            fault += " A row of units must go; --skip N passes over N lines above the header."
        return self._error(code, fault)

    def _error(self, code: int, fault: str) -> DataError:
        line = int(self.lines[(self.codes == code).argmax()])
        return self.job.error(f"column {self.name} holds {quote(self.texts[code])}{fault}", line)


def _found(values: Sequence[object]) -> Array:
    return np.array([value is not None for value in values], bool)
