"""Numbers and dates as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime

from treehood.reading.job import Stored
from treehood.tables.texts import to_number

_GROUPED = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}([ '’{other}])\d{{3}}(?:\1\d{{3}})*"
        rf"|[1-9]\d?({re.escape(other)})(?:\d\d\2)+\d{{3}})(?:{re.escape(mark)}\d*)?"
    )
    for mark, other in (".,", ",.")
}
_UNIT = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$")
_ACCOUNTED = re.compile(r"\((.+)\)|(.+)-")

_DATE_LIKE = re.compile(r"\d{1,4}[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{1,4}|[^\W\d]{3,9} \d\d?, \d{4}")
_DAYS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")

TIMES_OF_DAY = "Column {} holds times of day, which are read as seconds since midnight."


def spelt_number(text: str, mark: str) -> int | float | None:
    """The number in a cell, given the decimal mark. Thousands may be set apart.

    >>> spelt_number("1.234,5", ","), spelt_number("1,234", "."), spelt_number("1,23", ".")
    (1234.5, 1234, None)
    """
    if isinstance(text, Stored):
        return to_number(text)
    if not text.isascii():
        digits = (str(unicodedata.decimal(sign, sign)) for sign in text)
        text = "".join(digits).replace("−", "-").replace("．", ".")
    if found := _GROUPED[mark].fullmatch(text):
        text = text.replace(found[1] or found[2], "")
    if mark == ",":
        return None if "." in text else to_number(text.replace(",", "."))
    return to_number(text)


def undressed(text: str) -> str:
    """A number without its currency or percent sign, and with an accountant's minus in front.

    >>> undressed("($1,200)"), undressed("12 %")
    ('-1,200', '12')
    """
    if isinstance(text, Stored):
        return text
    if found := _ACCOUNTED.fullmatch(text):
        return "-" + _UNIT.sub(r"\1", found[1] or found[2])
    return _UNIT.sub(r"\1", text)


def seconds_of_day(text: str) -> float:
    """The seconds since midnight of a time such as 08:30:00.

    >>> seconds_of_day("00:01:30")
    90.0
    """
    hours, minutes, seconds = map(float, text.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def date_formats(texts: Sequence[str]) -> list[str]:
    """The common formats that fit some of the first few texts."""
    sample = [text for text in texts[:12] if _DATE_LIKE.match(text)]
    return [form for form in _DAYS if any(spelt_date(text, form) for text in sample)]


def spelt_date(text: str, form: str) -> datetime | None:
    """The date in a cell, given its format. A time of day may follow."""
    for time in _TIMES if ":" in text and "%M" not in form else ("",):
        try:
            moment = datetime.strptime(text, form + time)
        except (ValueError, re.error):
            continue
        return moment.astimezone(UTC) if moment.tzinfo else moment
    return None
