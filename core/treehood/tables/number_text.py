"""Whether a column of text is numbers, and which decimal mark they have."""

import re

from treehood.tables.column import Column
from treehood.tables.draft import FEW, Draft, are_found
from treehood.tables.notation import find_unit, read_number, read_numbers
from treehood.tables.parsing import CellError
from treehood.tables.values import flag
from treehood.text import listing, quote

_LEADING_ZERO = re.compile(r"^0[0-9].*", re.M)
_GRADE = re.compile(r"\d-|\(\d\)")
"""Among a few values, 2- or (2) is a grade or a code, and no accountant's minus."""
_OTHER_MARK = {".": ",", ",": "."}


def try_numbers(draft: Draft, required: bool) -> bool:
    """Whether it is numbers. If they are `required`, any other cell is refused."""
    texts = draft.figures
    are_grades = len(texts) <= FEW and any(map(_GRADE.fullmatch, texts))
    if not required and (are_grades or _has_leading_zeros(draft)):
        return False
    fits = {}
    joined = "".join(texts)
    marks = draft.plan.decimal or (".," if "," in joined or "." in joined else ".")
    for mark in marks:
        fits[mark] = are_found(read_numbers(texts, mark))
        if fits[mark].all():
            _take_numbers(draft, mark, required)
            return True
    best = max(fits.values(), key=draft.count)
    text = texts[best.argmin()]
    misfits = [text for text, fit in zip(texts, best, strict=True) if not fit]
    if all(read_number(t, ".") is not None or read_number(t, ",") is not None for t in misfits):
        remedy = f"Write one decimal mark throughout, the one that {flag('decimal')} names"
        draft.refuse(text, "a number", remedy, required)
    if required or draft.are_slips(best):
        draft.refuse(text, "a number", f"Correct it, or {draft.as_gap(text)}", required)
    if best.any():
        draft.notes.append(
            f"Column {draft.name} has numbers and also words such as {quote(text)}, so it is "
            "read as categories."
        )
    return False


def _has_leading_zeros(draft: Draft) -> bool:
    padded = _LEADING_ZERO.search("\n".join(draft.figures))
    if not (padded and all(map(str.isdigit, draft.figures))):
        return False
    draft.notes.append(
        f"Column {draft.name} has leading zeros ({quote(padded[0])}), so it is read as "
        f"categories; {flag('numeric')} makes it numbers."
    )
    return True


def _take_numbers(draft: Draft, mark: str, required: bool) -> None:
    """Every cell is a number with that mark. See whether the other would do as well."""
    has_signs = bool(find_unit("".join(draft.figures)))
    if has_signs:
        _check_units(draft, required)
    draft.column = Column(draft.plan.name, "number", signs=has_signs)
    other = _OTHER_MARK[mark]
    for text in draft.figures:
        if type(text) is not str or not ("." in text or "," in text):
            continue
        # Nobody means 1.0 by $1,000, but between semicolons €1,459 may be the price of petrol.
        is_price = "," in text and find_unit(text[:2]) != "" and not draft.has_semicolons
        if draft.plan.decimal or is_price or read_number(text, other) is None:
            draft.mark = mark
            return
        draft.doubtful = draft.doubtful or text


def _check_units(draft: Draft, required: bool) -> None:
    """5% beside 0.07, or $5 beside €7, are not on one scale. A bare 0 is on every scale."""
    examples = {find_unit(text): text for text in reversed(draft.figures) if text != "0"}
    signs = [unit for unit in examples if unit]
    if not required and (len(signs) > 1 or ("%" in examples and "" in examples)):
        first, text = [examples[unit] for unit in examples][:2]
        remedy = f"To drop the signs, name the column in {flag('numeric')}"
        draft.refuse(text, f"a number in the unit of {quote(first)}", remedy, required)
    draft.notes.append(f"Column {draft.name} is read as numbers, without its {listing(signs)}.")


def settle_mark(draft: Draft, shown: set[str], remembered: set[str]) -> None:
    """Read a column such as 1.234, 5.678 by the marks that other columns or training showed."""
    if draft.doubtful and not draft.mark:
        draft.mark = _choose_mark(draft, draft.doubtful, shown, remembered)
    if draft.mark == ",":
        draft.notes.append("Numbers have a decimal comma.")
    elif draft.mark and "," in "".join(draft.figures):
        draft.notes.append("Commas in numbers set thousands apart.")


def _choose_mark(draft: Draft, text: str, shown: set[str], remembered: set[str]) -> str:
    own = draft.plan.known.decimal if draft.plan.known else None
    # A training file that used both marks is not contradicted by either.
    if len(shown) == 1 and not (own and len(remembered) > 1):
        return min(shown)
    has_commas = "," in "".join(draft.figures)
    if own or len(remembered) == 1:
        mark = own or min(remembered)
        if mark == "," or has_commas:
            draft.notes.append(
                f"Took {quote(text)} in column {draft.name} for {read_number(text, mark)}, as "
                f"the training file would mean it; {flag('decimal')} sets the mark."
            )
        return mark
    if shown or has_commas or draft.has_semicolons or "€" in text:
        raise CellError(
            draft.plan.name,
            text,
            f"which may mean {read_number(text, '.')} or {read_number(text, ',')}",
            f"Name the decimal mark: --decimal . or {flag('decimal', ',')}.",
        )
    return "."
