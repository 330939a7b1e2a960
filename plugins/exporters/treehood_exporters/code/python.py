"""A tree as a Python function that needs only the standard library."""

import keyword
import re
from collections.abc import Iterable, Iterator
from typing import Any

from treehood import Column, Condition
from treehood.text import printable
from treehood.trees.detours import divides_rows, used_columns
from treehood_exporters.code.answers import LEAF, PREDICTION, TIE, ExportedAnswers, Formula
from treehood_exporters.code.steps import Step, forks, markers, numeric_markers, steps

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

_STAND_IN = '''
def stand_in(*verdicts, otherwise):
    """For a row that a test cannot place: the verdict of the first other test that it passes."""
    return next((verdict for passes, verdict in verdicts if passes), otherwise)
'''

_SPREAD = '''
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

_FILLED = """
def filled(value, mean):
    return mean if isnan(value) else value
"""

_READERS = {"number": _NUMBER, "date": _SECONDS, "category": _CATEGORY, "ordered": _CATEGORY}
_IMPORTS = {
    "contextlib": ("suppress",),
    "datetime": ("UTC", "datetime", "timedelta"),
    "math": ("isinf", "isnan", "nan"),
    "re": ("fullmatch", "sub"),
    "unicodedata": ("normalize",),
}
_TAKEN = {"row", "markers", "number", "seconds", "category", "isnan", *keyword.kwlist}
_TAKEN |= {"stand_in", "filled", "spread", "mix", "branches", "numbers_at", "node", "ends", "means"}
_TAKEN |= {"label", "labels", "classes", "merits", "savings", "len", "max", "sum", "zip", "next"}


def python(answers: ExportedAnswers) -> str:
    columns = used_columns(answers.tree)
    names = _variables(columns)
    body, in_force = [], None
    for column in columns:
        if (own := (*markers(column), *numeric_markers(column))) != in_force:
            body.append(f"markers = {(in_force := own)!r}")
        body.append(f"{names[column.name]} = {_reading(column)}")
    body += [""] * bool(body)
    readers = [*dict.fromkeys(_READERS[column.kind] for column in columns)]
    readers += [_IS_GAP] * bool(readers) + [_FILLED] * (answers.tree.fill is not None)
    if divides_rows(answers.tree):
        body += [*_branches(answers, names), *_mixed_answer(answers, names)]
        readers.append(_SPREAD)
    else:
        program = list(steps(answers.tree))
        body += [line for step in program for line in _step(step, answers, names)]
        readers += [_STAND_IN] * any(step.fallback and step.fallback.verdicts for step in program)
    helpers = "".join(f"\n{reader}" for reader in readers)
    needed = {"isnan", *re.findall(r"\w+", helpers)}
    imports = [
        f"from {module} import {', '.join(used)}"
        for module, offered in _IMPORTS.items()
        if (used := [name for name in offered if name in needed])
    ]
    function = "".join(f"    {line}\n" if line else "\n" for line in body)
    return (_HEAD.format(imports="\n".join(imports)) + function + helpers).rstrip()


def _step(step: Step, answers: ExportedAnswers, names: dict[str, str]) -> Iterator[str]:
    margin = "    " * step.depth
    if step.action != "close":
        ways = [_test(step.test, names)] if step.test else []
        if (fallback := step.fallback) and fallback.verdicts:
            yield f"{margin}if {' or '.join([*ways, _test(fallback.test, names)])} and stand_in("
            for other, verdict in fallback.verdicts:
                yield f"{margin}    ({_test(other, names)}, {verdict}),"
            yield f"{margin}    otherwise={fallback.otherwise},"
            line = f"{margin}):"
        else:
            ways += [_test(fallback.test, names)] if fallback else []
            line = f"{margin}if {' or '.join(ways)}:"
        is_date = bool(step.test and step.test.column and step.test.column.kind == "date")
        yield line + f"  # {printable(str(step.test))}" * is_date
        margin += "    "
    if step.action != "open":
        found = answers.at(step.node.index)
        yield f"{margin}return {_result({key: _value(one, names) for key, one in found.items()})}"


def _branches(answers: ExportedAnswers, names: dict[str, str]) -> Iterator[str]:
    yield "def branches(node):"
    yield '    """The children that the row goes on to, each with its share of the row."""'
    for fork in forks(answers.tree):
        yield f"    if node == {fork.node}:"
        for test, child in fork.tests:
            yield from (f"        if {_test(test, names)}:", f"            return {{{child}: 1}}")
        if fork.detour_test is not None:
            yield f"        if {_test(fork.detour_test, names)}:"
            for test, child in fork.stand_ins:
                yield f"            if {_test(test, names)}:"
                yield f"                return {{{child}: 1}}"
            yield f"            return {fork.shares!r}"
    yield from ("    return {}", "")


def _mixed_answer(answers: ExportedAnswers, names: dict[str, str]) -> Iterator[str]:
    yield "def numbers_at(node):"
    for node in answers.ends:
        numbers = ", ".join(_value(number, names) for number in answers.numbers_at(node))
        yield from (f"    if node == {node}:", f"        return [{numbers}]")
    yield from ("", "ends = spread(branches)", "means = mix(ends, numbers_at)")
    found = {name: f"means[{at}]" for at, name in enumerate(answers.number_names)}
    if answers.classes:
        yield f"classes = {answers.classes!r}"
        yield f"labels = { {node: answers.label_at(node) for node in answers.ends}!r}"
        if answers.savings is None:
            yield "merits = means"
        else:
            yield "# The label that saves most beside the worst answer has the least expected cost."
            yield f"savings = {answers.savings!r}  # [predicted][actual]"
            yield "merits = [sum(p * saved for p, saved in zip(means, one)) for one in savings]"
        yield "# A whole row gets its node's label. A divided row's tie goes to the first class."
        yield "label = labels[max(ends)] if len(ends) == 1 else next("
        yield f"    one for one, m in zip(classes, merits) if m >= max(merits) * (1 - {TIE!r})"
        yield ")"
        found[PREDICTION] = "label"
    found.setdefault(LEAF, "max(ends, key=ends.get)")
    yield f"return {_result({name: found[name] for name in answers.names})}"


def _result(columns: dict[str, str]) -> str:
    """The prediction alone or, where there are more columns, a dict of them."""
    if list(columns) == [PREDICTION]:
        return columns[PREDICTION]
    return "{" + ", ".join(f"{name!r}: {code}" for name, code in columns.items()) + "}"


def _value(value: Any, names: dict[str, str]) -> str:
    if not isinstance(value, Formula):
        return repr(value)
    written = repr(value.intercept)
    for weight, column, fill in value.terms:
        x = f"filled({names[column.name]}, {fill!r})"
        if column.kind == "ordered":
            codes = {category: code for code, category in enumerate(column.categories)}
            x = f"{codes!r}.get({names[column.name]}, {fill!r})"
        written += f" {'-+'[weight > 0]} {abs(weight)!r} * {x}"
    return written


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
