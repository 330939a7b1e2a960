"""A tree or forest as a Python function that needs only the standard library."""

import keyword
import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from treehood import Column, Condition, Tree
from treehood.text import printable
from treehood_exporters.code import python_helpers
from treehood_exporters.code.answers import (
    LEAF,
    PREDICTION,
    AnswerList,
    ExportedAnswers,
    LinearLeaf,
    list_ends,
    numbers_at,
    write_sum,
)
from treehood_exporters.code.steps import OPPOSITE, Step, list_forks, list_steps, shorten_cut
from treehood_exporters.spellings import list_numeric_markers

_HEAD = '''\
"""{title}, exported by treehood."""

{preamble}


def predict(row):
    """The answer for a row that maps column names to values, or to a file's cells as text.

    None, NaN and the `markers` are gaps. A test on a gap is false. A row that takes no branch of a
    node gets that node's answer.
    """
'''

_TAKEN = {
    *keyword.kwlist,
    *python_helpers.BY_NAME,
    *("row", "markers", "isnan", "datetime", "mix", "branches", "numbers_at", "node", "ends"),
    *("means", "labels", "place", "answers", "votes", "tree", "len", "min", "max", "zip"),
}
"""The names that `predict` uses itself. Its other names have capitals, or start with "_"."""


def write_python(answers: ExportedAnswers) -> str:
    """A module with the function `predict(row)`."""
    return _Program(answers).write()


class _Program:
    def __init__(self, answers: ExportedAnswers) -> None:
        self.answers = answers
        self.variables = _name_variables(answers.columns)
        self.helpers: set[str] = set()
        """The names of the functions that the lines so far call."""
        self.listed = AnswerList()

    def write(self) -> str:
        voters = self.answers.voters
        body = list(self._read_cells())
        body += self._write_forest() if voters.is_forest else self._write_tree()
        function = "".join(f"{line}\n" for line in _indent(body))
        helpers = "".join(
            f"\n{text}" for name, text in python_helpers.BY_NAME.items() if name in self.helpers
        )
        preamble = self._write_imports(helpers)
        constants = list(self._write_constants())
        if constants:
            preamble += ["", *constants]
        title = "A decision tree"
        if voters.is_forest:
            title = f"A forest of {len(voters.trees):,} decision trees"
        head = _HEAD.format(title=title, preamble="\n".join(preamble))
        return (head + function + helpers).rstrip()

    def _write_imports(self, helpers: str) -> list[str]:
        needed = {"isnan", *re.findall(r"\w+", helpers)}
        if any(isinstance(label, datetime) for label in self.answers.classes):
            needed.add("datetime")
        lines = []
        for module, offered in python_helpers.IMPORTS.items():
            used = [name for name in offered if name in needed]
            if used:
                lines.append(f"from {module} import {', '.join(used)}")
        return lines

    def _write_constants(self) -> Iterator[str]:
        if "best_classes" in self.helpers:
            yield f"CLASSES = [{', '.join(map(self._write_value, self.answers.classes))}]"
            yield f"SAVINGS = {self.answers.savings!r}"
        if "elect" in self.helpers:
            yield f"TIE_ORDER = {self.answers.voters.tie_order!r}"
        if self.listed.places:
            yield "ANSWERS = [  # a leaf's probabilities, and the place of its label"
            yield from (f"    {answer!r}," for answer in self.listed.places)
            yield "]"

    def _read_cells(self) -> Iterator[str]:
        """A variable for each column."""
        in_force = None
        for column in self.answers.columns:
            markers = (*column.gap_texts, *list_numeric_markers(column))
            if markers != in_force:
                yield f"markers = {markers!r}"
                in_force = markers
            reader, *more = _choose_reader(column)
            self.helpers |= {reader, "is_gap"}
            arguments = ", ".join([f"row[{column.name!r}]", "markers", *more])
            yield f"{self.variables[column.name]} = {reader}({arguments})"
        if self.answers.columns:
            yield ""

    def _write_tree(self) -> Iterator[str]:
        answers = self.answers

        def write_row(node: int) -> str:
            found = answers.at(node).items()
            return _write_result({name: self._write_value(value) for name, value in found})

        if answers.tree.splits.divides_rows:
            yield from self._divide_row(answers.tree)
            yield self._return_means()
        else:
            yield from self._write_steps(answers.tree, write_row)

    def _write_forest(self) -> Iterator[str]:
        answers = self.answers
        trees = answers.voters.trees
        for number, tree in enumerate(trees, 1):
            yield f"def _tree_{number}():"
            yield from _indent(self._write_voter(tree))
            yield ""
        yield "answers = ["
        yield from (f"    _tree_{number}()," for number in range(1, len(trees) + 1))
        yield "]"
        self.helpers.add("average")
        if answers.classes:
            self.helpers |= {"elect", "best_classes"}
            yield "answers, votes = zip(*answers)"
        yield "means = average(answers)"
        if answers.classes:
            yield f"place = elect(means, {'votes' if answers.voters.ties_by_votes else '[]'})"
        yield self._return_means()

    def _write_voter(self, tree: Tree) -> Iterator[str]:
        """One of a forest's trees. It returns its numbers and, in classification, its vote."""
        has_classes = bool(self.answers.classes)
        if tree.splits.divides_rows:
            yield from self._divide_row(tree)
            yield "return means, place" if has_classes else "return means"
        elif has_classes:
            yield from self._write_steps(tree, lambda at: f"ANSWERS[{self.listed.find(tree, at)}]")
        else:
            yield from self._write_steps(tree, lambda at: self._write_numbers(tree, at))

    def _return_means(self) -> str:
        """The last line, once `means` holds the numbers and `place` the class's."""
        answers = self.answers
        found = {name: f"means[{at}]" for at, name in enumerate(answers.number_names)}
        if answers.classes:
            found[PREDICTION] = "CLASSES[place]"
        found.setdefault(LEAF, "max(ends, key=ends.get)")
        return f"return {_write_result({name: found[name] for name in answers.names})}"

    def _write_steps(self, tree: Tree, answer: Callable[[int], str]) -> Iterator[str]:
        """Nested tests that return `answer(node)` for the node at which the row ends."""
        for step in list_steps(tree):
            margin = "    " * step.depth
            if step.action != "close":
                yield from (margin + line for line in self._write_if(step))
                margin += "    "
            if step.action != "open":
                yield f"{margin}return {answer(step.node.index)}"

    def _write_if(self, step: Step) -> Iterator[str]:
        test = step.test
        fallback = step.fallback
        ways = [] if test is None else [self._write_test(test)]
        if fallback is not None:
            ways.append(self._write_test(fallback.test))
        is_date = test is not None and test.column is not None and test.column.kind == "date"
        comment = f"  # {printable(test)}" if is_date else ""
        if fallback is None or not fallback.verdicts:
            yield f"if {' or '.join(ways)}:{comment}"
            return
        self.helpers.add("stand_in")
        yield f"if {' or '.join(ways)} and stand_in("
        for stand_in, verdict in fallback.verdicts:
            yield f"    ({self._write_test(stand_in)}, {verdict}),"
        yield f"    otherwise={fallback.otherwise},"
        yield f"):{comment}"

    def _divide_row(self, tree: Tree) -> Iterator[str]:
        """Lines that leave the `means` of the row's pieces, and the `place` of its class."""
        self.helpers.add("spread")
        yield "def branches(node):"
        yield '    """The children that the row goes on to, each with its share of the row."""'
        for fork in list_forks(tree):
            yield f"    if node == {fork.node}:"
            for test, child in fork.tests:
                yield f"        if {self._write_test(test)}:"
                yield f"            return {{{child}: 1}}"
            if fork.detour_test is not None:
                yield f"        if {self._write_test(fork.detour_test)}:"
                for test, child in fork.stand_ins:
                    yield f"            if {self._write_test(test)}:"
                    yield f"                return {{{child}: 1}}"
                yield f"            return {fork.shares!r}"
        yield "    return {}"
        yield ""
        yield "def numbers_at(node):"
        ends = list_ends(tree)
        for node in ends:
            yield f"    if node == {node}:"
            yield f"        return {self._write_numbers(tree, node)}"
        yield ""
        yield "ends = spread(branches)"
        yield "means = mix(ends, numbers_at)"
        if self.answers.classes:
            self.helpers.add("best_classes")
            labels = {node: int(tree.label[node]) for node in ends}
            yield "# A whole row gets its node's label. A divided row's tie goes to the first."
            yield f"labels = {labels!r}"
            yield "place = labels[max(ends)] if len(ends) == 1 else best_classes(means)[0]"

    def _write_numbers(self, tree: Tree, node: int) -> str:
        return f"[{', '.join(map(self._write_value, numbers_at(tree, node)))}]"

    def _write_value(self, value: object) -> str:
        """A label, a number, or a linear leaf's formula."""
        if isinstance(value, datetime):
            return f"datetime.fromisoformat({value.isoformat()!r})"
        if not isinstance(value, LinearLeaf):
            return repr(value)
        terms = [repr(value.intercept)]
        terms += [f"{slope!r} * {self._weigh(column, fill)}" for slope, column, fill in value.terms]
        total = write_sum(terms)
        if math.isfinite(value.low):
            total = f"max({total}, {value.low!r})"
        if math.isfinite(value.high):
            total = f"min({total}, {value.high!r})"
        return total

    def _weigh(self, column: Column, fill: float) -> str:
        """The number that a formula takes for the cell."""
        x = self.variables[column.name]
        if column.kind == "ordered":
            codes = {category: code for code, category in enumerate(column.categories)}
            return f"{codes!r}.get({x}, {fill!r})"
        self.helpers.add("filled")
        return f"filled({x}, {fill!r})"

    def _write_test(self, test: Condition) -> str:
        if test.column is None:
            x = write_sum([f"{w!r} * {self.variables[column.name]}" for w, column in test.terms])
        else:
            x = self.variables[test.column.name]
            if test.column.kind in ("category", "ordered"):
                return _write_category_test(test, x)
        if test.operator == "missing":
            return f"isnan({x})"
        if test.operator == "present":
            passes = f"not isnan({x})"
        elif test.operator == "<=":
            sign, cut = shorten_cut(test.high or 0.0)
            passes = f"{x} {sign} {cut!r}"
        elif test.operator == ">":
            sign, cut = shorten_cut(test.low or 0.0)
            passes = f"{x} {OPPOSITE[sign]} {cut!r}"
        elif test.operator == "between":
            passes = f"{test.low!r} < {x} <= {test.high!r}"
        else:
            passes = f"{x} <= {test.low!r} or {x} > {test.high!r}"
        return f"{passes} or isnan({x})" if test.gaps else passes


def _write_category_test(test: Condition, x: str) -> str:
    if test.operator == "missing":
        return f"{x} is None"
    if test.operator == "present":
        return f"{x} is not None"
    is_in = test.operator == "in"
    values = (*test.categories, None) if test.gaps == is_in else test.categories
    if len(values) == 1:
        return f"{x} {'==' if is_in else '!='} {values[0]!r}"
    return f"{x} {test.operator} {values!r}"


def _choose_reader(column: Column) -> list[str]:
    """The helper that reads the column's cells, and then its arguments after the markers."""
    if column.clock:
        return ["time_of_day"]
    if column.kind == "number":
        return ["number", "decimal=','"] if column.decimal == "," else ["number"]
    if column.kind == "date":
        known = (column.dates, column.last_year)
        return ["seconds", *(repr(fact) for fact in known if column.dates and fact)]
    any_case = ["any_case=True"] if column.from_text else []
    return ["category", repr(column.categories), *any_case]


def _write_result(columns: dict[str, str]) -> str:
    """The prediction alone or, where there are more columns, a dict of them."""
    if list(columns) == [PREDICTION]:
        return columns[PREDICTION]
    return "{" + ", ".join(f"{name!r}: {code}" for name, code in columns.items()) + "}"


def _indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" if line else "" for line in lines)


def _name_variables(columns: Iterable[Column]) -> dict[str, str]:
    """A plain ASCII name for each column, as near to its own as can be."""
    names = {}
    taken = set(_TAKEN)
    for column in columns:
        stem = "_".join(re.findall(r"[a-z0-9]+", column.name.lower()))[:40]
        if not stem[:1].isalpha():
            stem = f"x{stem}"
        name = stem
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        names[column.name] = name
        taken.add(name)
    return names
