"""Whether a column of text is times of day or dates, and in which format."""

from datetime import date
from typing import Any

from treehood.tables.column import Column
from treehood.tables.draft import FEW, Draft, are_found
from treehood.tables.notation import list_date_formats, read_date, read_time_of_day
from treehood.tables.parsing import CellError
from treehood.tables.series import have_zones
from treehood.tables.values import flag

YEARS_AHEAD = 20
"""How far past its others a year of two digits may lie."""


def try_times(draft: Draft) -> bool:
    texts = draft.figures
    if not any(":" in text for text in texts[:12]):
        return False
    fits = are_found([read_time_of_day(text) for text in texts])
    if not fits.all():
        if fits.sum() > FEW and draft.are_slips(fits):
            text = texts[fits.argmin()]
            draft.refuse(text, "a time of day", f"Correct it, or {draft.as_gap(text)}", False)
        return False
    draft.column = Column(draft.plan.name, "number", clock=True)
    draft.notes.append(
        f"Column {draft.name} holds times of day, which are read as seconds since midnight."
    )
    return True


def try_dates(draft: Draft, required: bool) -> bool:
    """Whether it is dates. If they are `required`, any other cell is refused."""
    texts = draft.figures
    if not required and not any(map(str.isdigit, "".join(texts[:12]))):
        return False
    form, dates = _choose_date_format(draft)
    fits = are_found(dates)
    if not fits.all():
        if not (required or draft.are_slips(fits)):
            return False
        text = texts[fits.argmin()]
        remedy = f"Write it as 2024-12-31, give its format with {flag('dates', 'FORMAT')}"
        expected = f"a date of the form {form}" if form else "a date"
        draft.refuse(text, expected, f"{remedy}, or {draft.as_gap(text)}", required)
    utc = have_zones(draft.plan.name, dates)
    last_year = None
    if form and "%y" in form:
        last_year = _choose_last_year(draft, [moment.year for moment in dates])
        years = f"with two-digit years taken as {last_year - 99} to {last_year}"
        draft.notes.append(f"Column {draft.name} holds dates of the form {form}, {years}.")
    elif form:
        draft.notes.append(f"Column {draft.name} holds dates of the form {form}.")
    draft.column = Column(draft.plan.name, "date", utc=utc, dates=form, last_year=last_year)
    return True


def _choose_date_format(draft: Draft) -> tuple[str | None, list[Any]]:
    """The format that is given, remembered or else beyond doubt, and the dates read by it."""
    texts = draft.figures

    def read(form: str | None) -> list[Any]:
        return [read_date(text, form) for text in texts]

    form = draft.plan.dates or (draft.plan.known.dates if draft.plan.known else None)
    iso = read(None)
    if all(iso) and not (form or "").startswith("%Y-%d"):
        return None, iso
    dates = read(form) if form else iso
    # Where some cells fit the remembered format, the others are slips.
    if draft.plan.dates or dates != iso:
        return form, dates
    others = [text for text, moment in zip(texts, iso, strict=True) if not moment]
    found = {other: read(other) for other in list_date_formats(others)}
    if not found:
        return form, dates
    best = min(found, key=lambda other: found[other].count(None))
    for rival, read_so in found.items():
        if all(read_so) and read_so != found[best]:
            raise CellError(
                draft.plan.name,
                others[0],
                "and no date there tells the day from the month",
                f"Add --dates {best} or {flag('dates', rival)}.",
            )
    return best, found[best]


def _choose_last_year(draft: Draft, years: list[int]) -> int:
    """Two-digit years lie in the past, unless they run on from the last few years."""
    known = draft.plan.known
    if draft.plan.last_year:
        return draft.plan.last_year
    if known and (known.last_year or "%y" in (known.dates or "")):
        return known.last_year or 2068  # as a model read them that remembers no year
    now = date.today().year
    is_recent = now - YEARS_AHEAD <= min(years) <= now and max(years) <= now + YEARS_AHEAD
    if not is_recent:
        years = [now - (now - year) % 100 for year in years]
    # Later files will have later years.
    return min(max(now, max(years) + YEARS_AHEAD), min(years) + 99)
