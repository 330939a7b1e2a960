"""The functions that exported Python calls, as text. Each is written out only if it is used."""

from treehood_exporters.voters import TIE

IS_GAP = """
def is_gap(value, markers):
    if value is None or type(value).__name__ == "NAType" or value != value:
        return True
    return (tidy(value) if isinstance(value, str) else value) in markers


def tidy(text):
    odd_spaces = {160: " ", 8201: " ", 8239: " ", 8203: "", 65279: ""}
    return normalize("NFC", text).translate(odd_spaces).strip()
"""

NUMBER = r"""
def number(value, markers, decimal="."):
    if is_gap(value, markers):
        return nan
    if isinstance(value, str):
        text = sub("[$€£¥₹%]", "", tidy(value)).replace("\u2212", "-").strip()
        text = sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # an accountant's minus
        whole, mark, fraction = sub("^([-+]) ", r"\1", text).partition(decimal)
        if fullmatch(r"[-+]?[1-9]\d{0,2}((\W\d{3})+|(\W\d\d)+\W\d{3})", whole):
            whole = whole[0] + sub(r"\D", "", whole[1:])  # thousands were set apart
        value = f"{whole}.{fraction}" if mark else whole
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinf(float(value)):
        raise ValueError("A value is infinite. Give a finite number, or None for a gap.")
    return float(value)
"""

TIME_OF_DAY = r'''
def time_of_day(value, markers):
    """A time such as 06:30 or 1:00 PM, as seconds since midnight. A number is those already."""
    if is_gap(value, markers):
        return nan
    if isinstance(value, timedelta):
        return value.total_seconds()
    found = fullmatch(r"(\d+):(\d\d)(?::([\d.]+))? ?([ap]m)?", tidy(str(value)).lower())
    if not found:
        return float(value)
    hours = int(found[1])
    if found[4]:
        hours = hours % 12 + (12 if found[4] == "pm" else 0)
    return 3600 * hours + 60 * int(found[2]) + float(found[3] or 0)
'''

SECONDS = '''
def seconds(value, markers, form=None, last_year=2068):
    """A date, in that form or ISO's, as seconds since 1970. One with no zone is taken as UTC."""
    if is_gap(value, markers):
        return nan
    text = tidy(str(value))
    moment = None
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if form else ():
        with suppress(ValueError):
            moment = datetime.strptime(text, form if "%M" in form else form + time)
    if moment and "%y" in form:
        moment = moment.replace(year=last_year - (last_year - moment.year) % 100)
    moment = moment or datetime.fromisoformat(text)
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    nanoseconds = since.microseconds * 1000 + getattr(value, "nanosecond", 0)
    return since.days * 86400 + since.seconds + nanoseconds / 1e9
'''

CATEGORY = '''
def category(value, markers, known, any_case=False):
    """The known category that a value stands for: 3, 3.0 and "3" are one."""
    if is_gap(value, markers):
        return None
    if value in known:
        return value
    is_text = isinstance(value, str)
    meant = meaning(value)
    for one in known:
        if is_text and isinstance(one, str) and tidy(one) == tidy(value):
            return one
    for one in known:
        both_text = is_text and isinstance(one, str)  # "1.1" and "1.10" are two
        if meaning(one) == meant and (isinstance(meant, bool) or not both_text):
            return one
    texts = [one for one in known if isinstance(one, str)]
    folded = {one.casefold(): one for one in texts}
    if any_case and is_text and len(folded) == len(texts):  # else case tells some apart
        return folded.get(tidy(value).casefold(), ...)
    return ...  # unseen, and equal to none of them


def meaning(value):
    text = tidy(str(value))
    for read in lambda word: {"true": True, "false": False}[word.lower()], int, float:
        with suppress(KeyError, ValueError):
            return read(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    return text
'''

STAND_IN = '''
def stand_in(*verdicts, otherwise):
    """For a row that a test cannot place: the verdict of the first other test that it passes."""
    return next((verdict for passes, verdict in verdicts if passes), otherwise)
'''

SPREAD = '''
def spread(branches):
    """The nodes at which the row ends, in order, each with its share of the row."""
    ends, waiting = {}, [(0, 1.0)]
    while waiting:
        node, share = waiting.pop()
        if children := branches(node):
            waiting += [(child, share * part) for child, part in children.items()]
        else:
            ends[node] = share
    return dict(sorted(ends.items()))


def mix(ends, numbers_at):
    """The mean of those nodes' numbers, weighted by their shares."""
    parts = ([share * one for one in numbers_at(node)] for node, share in ends.items())
    return [sum(column) for column in zip(*parts)]
'''

FILLED = """
def filled(value, mean):
    return mean if isnan(value) else value
"""

BEST_CLASSES = f'''
def best_classes(probabilities):
    """The places of the likeliest classes or, with costs, of those of least expected cost."""
    merits = probabilities
    if SAVINGS:  # [predicted][actual]: what a label saves beside the worst answer
        merits = [sum(p * saved for p, saved in zip(probabilities, one)) for one in SAVINGS]
    enough = max(merits) * (1 - {TIE!r})
    return [place for place, merit in enumerate(merits) if merit >= enough]
'''

AVERAGE = '''
def average(answers):
    """The mean of the trees' numbers. Summing differences is exact where the trees agree."""
    means = []
    for first, *others in zip(*answers):
        means.append(first + sum(other - first for other in others) / len(answers))
    return means
'''

ELECT = '''
def elect(probabilities, votes):
    """The place of the best class. A tie goes to the most votes, and then by TIE_ORDER."""
    tied = best_classes(probabilities)
    return min(tied, key=lambda place: (-votes.count(place), TIE_ORDER.index(place)))
'''

BY_NAME = {
    "number": NUMBER,
    "time_of_day": TIME_OF_DAY,
    "seconds": SECONDS,
    "category": CATEGORY,
    "is_gap": IS_GAP,
    "filled": FILLED,
    "stand_in": STAND_IN,
    "spread": SPREAD,
    "average": AVERAGE,
    "elect": ELECT,
    "best_classes": BEST_CLASSES,
}

IMPORTS = {
    "contextlib": ("suppress",),
    "datetime": ("UTC", "datetime", "timedelta"),
    "math": ("isinf", "isnan", "nan"),
    "re": ("fullmatch", "sub"),
    "unicodedata": ("normalize",),
}
