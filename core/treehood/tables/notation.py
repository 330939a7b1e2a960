"""Numbers, dates and times of day, as people write them.

The page of a report reads a typed cell by the same rules, in its `cells.js`.
"""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime

from treehood.tables.values import EXACT, to_date, to_number

Number = int | float

_CURRENCY = "$€£¥₹₩₽₺₪₫₱฿"
_NUMBER_LIKE = re.compile(rf"[-+−(){_CURRENCY}% .,．'’\de]+|[-+]?inf(inity)?", re.I)
_SIGN = re.compile(rf"^([-+−]?)[{_CURRENCY}] ?| ?[{_CURRENCY}%]$")
_ACCOUNTANTS_MINUS = re.compile(r"\((.+)\)|(.+)-")
_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE\n{mark}]") for mark in ".,"}
_GROUPED = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}([ '’{other}])\d{{3}}(?:\1\d{{3}})*"  # 1,234,567
        rf"|[1-9]\d?({re.escape(other)})(?:\d\d\2)+\d{{3}})"  # 12,34,567, as in India
        rf"(?:{re.escape(mark)}\d*)?"
    )
    for mark, other in (".,", ",.")
}

_TIME_OF_DAY = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.I)

_MONTH = r"[^\W\d]{3,9}"
_DAY = re.compile(rf"\d{{1,4}}[-/. ](\d\d?|{_MONTH})[-/. ]\d{{1,4}}|{_MONTH} \d\d?, \d{{4}}")
DAY_FORMATS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %b %y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
TIME_FORMATS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NINES = str.maketrans("012345678", "999999999")
_DIGIT = re.compile(r"\d")


class StoredNumber(str):
    """A number that its file stored as one. Its point is a decimal point in every country."""


def is_figure(text: str) -> bool:
    """Whether a cell looks like a number, a date or a time, and not like a word.

    >>> [is_figure(text) for text in ("$1,200", "3 May 2024", "06:30", "B52", "-")]
    [True, True, True, False, False]
    """
    if _NUMBER_LIKE.fullmatch(text):
        return bool(_DIGIT.search(text))
    return bool(_DAY.match(text) or _TIME_OF_DAY.fullmatch(text))


def outline(text: str) -> str:
    """What texts share that the rules of typing cannot tell apart. All words share the empty text.

    >>> outline("12.75") == outline("31.25"), outline("012") == outline("112")
    (True, False)
    """
    day = _DAY.match(text)
    if day:
        return day[0] + text[day.end() :].translate(_NINES)
    if not (_NUMBER_LIKE.fullmatch(text) or _TIME_OF_DAY.fullmatch(text)):
        return ""
    # Zeros matter at the start, as in 007, and at the end, as in 3.00.
    kept = [text.lstrip("+-").startswith("0"), text.endswith((".0", ".00")), type(text) is str]
    return f"{text.translate(_NINES)} {kept}"


def read_number(text: str, mark: str) -> Number | None:
    """The number in a cell, given the decimal mark. A currency or percent sign is dropped.

    >>> read_number("1.234,5", ","), read_number("($1,234)", "."), read_number("1,23", ".")
    (1234.5, -1234, None)
    """
    if isinstance(text, StoredNumber):
        return to_number(text)
    if not _NUMBER_LIKE.fullmatch(text):
        return None
    text = _SIGN.sub(r"\1", text).lstrip()  # the sign may stand outside the brackets, or inside
    negative = _ACCOUNTANTS_MINUS.fullmatch(text)
    if negative:
        text = "-" + _SIGN.sub(r"\1", negative[1] or negative[2])
    if not text.isascii():
        digits = (str(unicodedata.decimal(sign, sign)) for sign in text)
        text = "".join(digits).replace("−", "-").replace("．", ".")
    grouped = _GROUPED[mark].fullmatch(text)
    if grouped:
        text = text.replace(grouped[1] or grouped[2], "")
    if mark == "," and "." in text:
        return None
    return to_number(text.replace(mark, "."))


def read_numbers(texts: Sequence[str], mark: str) -> list[Number | None]:
    """`read_number` of each text. Numbers as programs write them take a quicker way."""
    joined = "\n".join(texts)
    if not _NOT_PLAIN[mark].search(joined):
        try:
            floats = list(map(float, joined.replace(mark, ".").split("\n")))
        except ValueError:
            floats = []
        if floats and len(floats) == len(texts) and max(map(abs, floats)) < EXACT:
            return list(floats)
    return [read_number(text, mark) for text in texts]


def may_hold_a_number(texts: Sequence[str]) -> bool:
    """Whether any text has only the characters of a number. That is quick to see."""
    return any(map(_NUMBER_LIKE.fullmatch, texts))


def find_unit(text: str) -> str:
    """A number's currency or percent sign, or else nothing."""
    return next((sign for sign in _CURRENCY + "%" if sign in text), "")


def read_time_of_day(text: str) -> float | None:
    """The seconds since midnight. The hours of a duration may run past 24.

    >>> read_time_of_day("00:01:30"), read_time_of_day("1:00 PM")
    (90.0, 46800.0)
    """
    found = _TIME_OF_DAY.fullmatch(text)
    if not found:
        return None
    hours = int(found[1])
    if found[4]:
        hours = hours % 12 + (12 if found[4] in "pP" else 0)
    return 3600 * hours + 60 * int(found[2]) + float(found[3] or 0)


def list_date_formats(texts: Sequence[str]) -> list[str]:
    """The common formats that fit some of the first few texts."""
    sample = [text for text in texts[:12] if _DAY.match(text)]
    # 16.03.55 is a date, but 1.2.10 is a version.
    is_padded = all(re.match(r"\d\d\.\d\d\.", text) for text in sample)
    forms = (*DAY_FORMATS, "%d.%m.%y") if is_padded else DAY_FORMATS
    return [form for form in forms if any(_parse_date(text, form) for text in sample)]


def read_date(text: str, form: str | None, last_year: int | None = None) -> datetime | None:
    """The date in a cell, in ISO 8601 or else in that format. A time of day may follow.

    A year of two digits is one of the hundred up to `last_year`, which is 2068 unless given.

    >>> read_date("16-Mar-55", "%d-%b-%y", last_year=2030).year
    1955
    """
    if form is None:
        return to_date(text)
    only_looks_like_iso = form.startswith("%Y-%d")
    moment = None if only_looks_like_iso else to_date(text)
    if moment:
        return moment
    moment = _parse_date(text, form)
    if moment is None or last_year is None or "%y" not in form:
        return moment
    try:
        return moment.replace(year=last_year - (last_year - moment.year) % 100)
    except ValueError:  # 1900 had no 29 February
        return None


def _parse_date(text: str, form: str) -> datetime | None:
    has_time = ":" in text and "%M" not in form
    for time in TIME_FORMATS if has_time else [""]:
        try:
            moment = datetime.strptime(text, form + time)
        except (ValueError, re.error):
            continue
        return moment.astimezone(UTC) if moment.tzinfo else moment
    return None
