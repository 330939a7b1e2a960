"""A tree as a Python function that needs only the standard library."""

import keyword
import re
from collections.abc import Iterable

from treehood import Column, Condition, Tree
from treehood_lab.outputs.text import printable
from treehood_lab.views.exports.steps import by_name, steps, used_columns

_HEAD = '''\
"""A decision tree, exported by treehood."""

{imports}


def predict(row):
    """The answer for a row that maps column names to values. None or NaN is a gap.

    A test on a gap is false. A row that takes no branch of a node gets that node's answer.
    """
'''

_IS_GAP = """
def is_gap(value):
    return value is None or type(value).__name__ == "NAType" or value != value
"""

_NUMBER = """
def number(value):
    if is_gap(value) or (isinstance(value, str) and not value.strip()):
        return nan
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinf(float(value)):
        raise ValueError("A value is infinite. Give a finite number, or None for a gap.")
    return float(value)
"""

_SECONDS = '''
def seconds(value):
    """A date as seconds since 1970. One with no time zone is taken as UTC."""
    if is_gap(value) or not str(value).strip():
        return nan
    moment = datetime.fromisoformat(str(value).strip())
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    nanoseconds = since.microseconds * 1000 + getattr(value, "nanosecond", 0)
    return since.days * 86400 + since.seconds + nanoseconds / 1e9
'''

_CATEGORY = '''
def category(value, known, unseen):
    """The known category that a value stands for: 3, 3.0 and "3" are one."""
    if is_gap(value):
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
    return unseen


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
    "unicodedata": ("normalize",),
}
_TAKEN = {"row", "number", "seconds", "category", "isnan", *keyword.kwlist}


def python(tree: Tree) -> str:
    program = list(steps(tree))
    columns = used_columns(tree, program)
    names = _variables(columns)
    body = [f"{names[column.name]} = {_reading(column)}" for column in columns]
    body += [""] * bool(body)
    for step in program:
        margin = "    " * step.depth
        if step.test is not None:
            line = f"{margin}if {_test(by_name(step.test), names)}:"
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
    cell = f"row[{column.name!r}]"
    if column.kind in ("number", "date"):
        return f"{'number' if column.kind == 'number' else 'seconds'}({cell})"
    unseen = "..." if column.is_category else "None"  # what has no place in an order is a gap
    return f"category({cell}, {column.categories!r}, unseen={unseen})"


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
