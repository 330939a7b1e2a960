"""A tree as a Python function that needs only the standard library."""

import keyword
import re
from collections.abc import Iterable

from treehood import Column, Condition, Tree
from treehood.text import printable
from treehood_lab.views.exports.steps import markers, numeric_markers, steps, used_columns

_HEAD = '''\
"""A decision tree, exported by treehood."""

{imports}


def predict(row):
    """The answer for a row that maps column names to values, or to a file's cells as text.

    None, NaN and the `markers` are gaps. A test on a gap is false. A row that takes no branch of a
    node gets that node's answer.
    """
'''

_IS_GAP = """
def is_gap(value, markers):
    if value is None or type(value).__name__ == "NAType" or value != value:
        return True
    return (value.strip() if isinstance(value, str) else value) in markers
"""

_NUMBER = r"""
def number(value, markers, decimal="."):
    if is_gap(value, markers):
        return nan
    if isinstance(value, str):
        whole, mark, fraction = value.strip().partition(decimal)
        if fullmatch(r"[-+]?[1-9]\d{0,2}([ '.,]\d{3})+", whole):  # thousands are set apart
            whole = sub("[ '.,]", "", whole)
        value = whole + "." * len(mark) + fraction
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinf(float(value)):
        raise ValueError("A value is infinite. Give a finite number, or None for a gap.")
    return float(value)
"""

_SECONDS = '''
def seconds(value, markers, form=None):
    """A date, in that form or ISO's, as seconds since 1970. One with no zone is taken as UTC."""
    if is_gap(value, markers):
        return nan
    text, moment = str(value).strip(), None
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if form else ():
        with suppress(ValueError):
            moment = datetime.strptime(text, form if "%M" in form else form + time)
    moment = moment or datetime.fromisoformat(text)
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    nanoseconds = since.microseconds * 1000 + getattr(value, "nanosecond", 0)
    return since.days * 86400 + since.seconds + nanoseconds / 1e9
'''

_CATEGORY = '''
def category(value, markers, known):
    """The known category that a value stands for: 3, 3.0 and "3" are one."""
    if is_gap(value, markers):
        return None
    if value in known:
        return value
    is_text, meant = isinstance(value, str), meaning(value)
    for one in known:
        if is_text and isinstance(one, str) and tidy(one) == tidy(value):
            return one
    for one in known:
        both_text = is_text and isinstance(one, str)  # "1.1" and "1.10" are two
        if meaning(one) == meant and (isinstance(meant, bool) or not both_text):
            return one
    return ...  # unseen, and equal to none of them


def tidy(text):
    odd_spaces = {160: " ", 8201: " ", 8239: " ", 8203: "", 65279: ""}
    return normalize("NFC", text).translate(odd_spaces).strip()


def meaning(value):
    text = tidy(str(value))
    for read in lambda word: {"true": True, "false": False}[word.lower()], int, float:
        with suppress(KeyError, ValueError):
            return read(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    return text
'''

_READERS = {"number": _NUMBER, "date": _SECONDS, "category": _CATEGORY, "ordered": _CATEGORY}
_IMPORTS = {
    "contextlib": ("suppress",),
    "datetime": ("UTC", "datetime", "timedelta"),
    "math": ("isinf", "isnan", "nan"),
    "re": ("fullmatch", "sub"),
    "unicodedata": ("normalize",),
}
_TAKEN = {"row", "markers", "number", "seconds", "category", "isnan", *keyword.kwlist}


def python(tree: Tree) -> str:
    program = list(steps(tree))
    columns = used_columns(tree, program)
    names = _variables(columns)
    body, in_force = [], None
    for column in columns:
        if (own := (*markers(column), *numeric_markers(column))) != in_force:
            body.append(f"markers = {(in_force := own)!r}")
        body.append(f"{names[column.name]} = {_reading(column)}")
    body += [""] * bool(body)
    for step in program:
        margin = "    " * step.depth
        if step.test is not None:
            line = f"{margin}if {_test(step.test, names)}:"
            is_date = step.test.column is not None and step.test.column.kind == "date"
            body.append(line + f"  # {printable(str(step.test))}" * is_date)
            margin += "    "
        if step.action != "open":
            body.append(f"{margin}return {step.node.prediction!r}")
    readers = [*dict.fromkeys(_READERS[column.kind] for column in columns)]
    helpers = "".join(f"\n{reader}" for reader in [*readers, _IS_GAP] if readers)
    needed = {"isnan", *re.findall(r"\w+", helpers)}
    imports = [
        f"from {module} import {', '.join(used)}"
        for module, offered in _IMPORTS.items()
        if (used := [name for name in offered if name in needed])
    ]
    function = "".join(f"    {line}\n" if line else "\n" for line in body)
    return (_HEAD.format(imports="\n".join(imports)) + function + helpers).rstrip()


def _variables(columns: Iterable[Column]) -> dict[str, str]:
    """A plain ASCII name for each column, as near to its own as can be."""
    names, taken = {}, set(_TAKEN)
    for column in columns:
        stem = "_".join(re.findall(r"[a-z0-9]+", column.name.lower()))[:40]
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        name, number = stem, 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        names[column.name] = name
        taken.add(name)
    return names


def _reading(column: Column) -> str:
    cell = f"row[{column.name!r}], markers"
    if column.kind == "number":
        return f"number({cell}, decimal=',')" if column.decimal == "," else f"number({cell})"
    if column.kind == "date":
        return f"seconds({cell}, {column.dates!r})" if column.dates else f"seconds({cell})"
    return f"category({cell}, {column.categories!r})"


def _test(test: Condition, names: dict[str, str]) -> str:
    if test.column is None:
        x = " + ".join(f"{weight!r} * {names[column.name]}" for weight, column in test.terms)
        x = x.replace("+ -", "- ")
    else:
        x = names[test.column.name]
    if test.column is not None and test.column.kind in ("category", "ordered"):
        return _category_test(test, x)
    forms = {
        "missing": f"isnan({x})",
        "present": f"not isnan({x})",
        "<=": f"{x} <= {test.high!r}",
        ">": f"{x} > {test.low!r}",
        "between": f"{test.low!r} < {x} <= {test.high!r}",
        "outside": f"{x} <= {test.low!r} or {x} > {test.high!r}",
    }
    return forms[test.operator] + f" or isnan({x})" * (test.gaps and test.operator != "missing")


def _category_test(test: Condition, x: str) -> str:
    if test.operator in ("missing", "present"):
        return f"{x} is None" if test.operator == "missing" else f"{x} is not None"
    is_in = test.operator == "in"
    values = test.categories + (None,) * (test.gaps == is_in)
    if len(values) == 1:
        return f"{x} {'==' if is_in else '!='} {values[0]!r}"
    return f"{x} {test.operator} {values!r}"
