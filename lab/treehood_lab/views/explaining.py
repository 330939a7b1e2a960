"""`explain`: why a model answers a row as it does."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from numbers import Integral
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Condition, Table, TreeNode
from treehood.text import amount, listing, plural, printable, tally
from treehood_lab.inputs.examples import is_path, name_of, read
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.predicting import schema_of
from treehood_lab.outputs import text
from treehood_lab.outputs.document import Document, Row, TextBlock, verbatim
from treehood_lab.outputs.text import answer, clipped
from treehood_lab.views import models
from treehood_lab.views.exports.steps import columns_in

MOST_VOTERS = 30
MOST_COLUMNS = 8

Tests = Callable[[int], dict[int, Condition | None]]
"""From a node's index to the test of each of its children, by their indices."""


@attrs.frozen(repr=False, kw_only=True)
class Explanation(Document):
    """One row's answer. It prints as the reasons."""

    row: int
    """Counted from 1."""
    prediction: Any
    node: TreeNode | None = None
    """In a tree, the node that answers. Its `path` has the tests that the row passed."""
    ballot: Any = None
    """In a kNN, the `treehood.Ballot`."""
    text: str

    def blocks(self) -> list[TextBlock]:
        return [verbatim(self.text)]

    def rows(self) -> list[Row]:
        return [{"row": self.row, "prediction": self.prediction, "reasons": self.text}]


class Explanations(Document, list[Explanation]):
    """A list that prints as its items do."""

    def blocks(self) -> list[TextBlock]:
        return [block for one in self for block in one.blocks()]

    def rows(self) -> list[Row]:
        return [row for one in self for row in one.rows()]


def explain(
    model: Any, data: Any, *, rows: int | Iterable[int] | None = None, **reading: Any
) -> Explanations:
    """Each row's path through a tree, or its neighbours and their votes.

    `model` is fitted, or a model file. `data` is a file, a table or one row. `rows` picks some, by
    their numbers from 1. Other keywords are those of `treehood.read_table`.

    >>> model = treehood.TreeClassifier().fit({"size": [1, 2, 9]}, ["ant", "cat", "dog"])
    >>> explain(model, {"size": 3})
    Row 1: cat
      Test         This row  Training rows
      all rows               ant: 1, cat: 1, dog: 1
      size > 1.5   3         cat: 1, dog: 1
      size <= 5.5  3         cat: 1
    """
    model = models.predictor(model)
    table = rows_for(model, data, reading)
    return Explanations(explained(model, table, numbers_in(table, rows, name_of(data))))


def rows_for(model: Any, data: Any, reading: dict[str, Any]) -> Table:
    """The rows, read as the model's were."""
    if facts_of(model).schema is None:
        raise treehood.SettingError(f"A {type(model).__name__} is not a treehood model.")
    if is_path(data):
        return read(data, **reading, schema=schema_of(model))
    return read(models.as_rows(data), **reading)


def numbers_in(table: Table, rows: int | Iterable[int] | None, name: str) -> Sequence[int]:
    """The row numbers that were asked for, checked."""
    if rows is None:
        return range(1, len(table) + 1)
    numbers: list[int] = []
    for number in rows if isinstance(rows, Iterable) else [rows]:
        if not (isinstance(number, Integral) and 1 <= number <= len(table)):
            raise treehood.SettingError(
                f"There is no row {number!r}: {name} has {plural(len(table), 'row')}, "
                "counted from 1."
            )
        numbers.append(int(number))
    return numbers


def explained(model: Any, table: Table, numbers: Sequence[int]) -> Iterator[Explanation]:
    if not len(numbers):
        return
    table = table.take(np.array(numbers) - 1)
    schema, facts = schema_of(model), facts_of(model)
    classes, trees, is_density = facts.classes, facts.trees, facts.task == "density"
    places = schema.locate(table.names, table.named, type(model).__name__)
    columns = [table.text(table.names[place]) for place in places]
    cells = [dict(zip(schema.names, row, strict=True)) for row in zip(*columns, strict=True)]
    predictions = np.asarray((model.score_samples if is_density else model.predict)(table)).tolist()
    nodes = model.apply(table) if trees and facts.answers_by in ("tree", "forest") else None
    ballots = model.ballots(table) if facts.is_knn else None
    shares = np.asarray(model.predict_proba(table)) if facts.gives_probabilities else None

    @cache  # a node may have thousands of branches, and every row passes the root
    def tests_at(index: int) -> dict[int, Condition | None]:
        return {child.index: child.condition for child in trees[0].node(index).children}

    for at, (number, prediction) in enumerate(zip(numbers, predictions, strict=True)):
        node, ballot = None, None
        if ballots is not None:
            lines = _vote(model, ballot := ballots[at], cells[at])
        elif nodes is not None and facts.answers_by == "forest":
            lines = _poll([tree.node(one) for tree, one in zip(trees, nodes[at], strict=True)])
        elif nodes is not None:
            lines = _path(node := trees[0].node(nodes[at]), cells[at], tests_at)
        else:
            lines = [str(model).partition("\n")[0], "It has no path or neighbours to show."]
        if classes is not None and shares is not None and 0 < shares[at].max() < 1:
            chances = dict(zip(classes.tolist(), shares[at].round(3).tolist(), strict=True))
            lines.append(f"Probabilities: {tally(chances)}")
        said = "log density " * is_density + answer(prediction, classes is not None)
        title = f"Row {number:,}: {said}"
        reasons = "\n  ".join(map(printable, [title, *lines]))
        yield Explanation(row=number, prediction=prediction, node=node, ballot=ballot, text=reasons)


def _path(node: TreeNode, cells: dict[str, str], tests_at: Tests) -> list[str]:
    steps: list[list[str]] = []
    above: TreeNode | None = node
    while above is not None:
        test = above.parent and tests_at(above.parent.index)[above.index]
        rows = above.contents
        if above.tree.classes is None:
            rows += f", answer {amount(above.prediction)}"
        steps.append([str(test or "all rows"), _values(test, cells) if test else "", rows])
        above = above.parent
    lines = text.table(["Test", "This row", "Training rows"], steps[::-1], "<<<").split("\n")
    if not node.is_leaf and (test := next(iter(tests_at(node.index).values()))):
        lines.append(
            f"No branch takes {_values(test, cells, named=True)}: no training row here had that. "
            "So this node answers."
        )
    return lines


def _values(test: Condition, cells: dict[str, str], named: bool = False) -> str:
    """The row's values in the columns of a test."""
    values = {column.name: cells[column.name] or "(missing)" for column in columns_in(test)}
    if test.column and not named:
        return values[test.column.name]
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _vote(model: Any, ballot: Any, cells: dict[str, str]) -> list[str]:
    if ballot.from_prior:
        return ["No neighbour cast a vote, so the training rows answer as a whole."]
    classes, names = facts_of(model).classes, list(cells)[:MOST_COLUMNS]
    voters = model.training_rows(ballot.rows[:MOST_VOTERS])[0]
    columns = [[clipped(cell or "?", 20) for cell in voters.text(name)] for name in names]
    rows = [["this row", "", "", "", *(clipped(cells[name] or "?", 20) for name in names)]]
    for at, values in enumerate(zip(*columns, strict=True)):
        copies = ballot.multiplicities[at] - 1
        who = f"{ballot.rows[at] + 1:,}" + f" and {copies:,} like it" * bool(copies)
        label, vote = answer(ballot.labels[at], classes is not None), amount(ballot.weights[at])
        rows.append([who, amount(ballot.distances[at]), label, vote, *values])
    header = ["Training row", "Distance", "Target" if classes is None else "Label", "Vote", *names]
    lines = text.table(header, rows, "<><>").split("\n")
    if len(ballot.rows) > MOST_VOTERS:
        lines.append(f"(and {plural(len(ballot.rows) - MOST_VOTERS, 'more voter')})")
    if len(cells) > len(names):
        lines.append(f"Distances take in {plural(len(cells) - len(names), 'more column')}.")
    if model.scale:
        lines.append(f"Distances are measured after scaling ({model.scale}).")
    if sum(ballot.multiplicities) > model.k:
        lines.append(f"k is {model.k:,}, but every row as near as the last one votes too.")
    if classes is None:
        return [*lines, "The answer is the mean of the targets, weighted by the votes."]
    lines.append(f"Votes: {tally(ballot.totals)}")
    if ballot.tied:
        lines.append(
            f"A tie among {listing(ballot.tied, quoted=False)}, broken by {ballot.decided_by}."
        )
    return lines


def _poll(nodes: list[TreeNode]) -> list[str]:
    """What a forest's trees say."""
    answers, trees = [node.prediction for node in nodes], plural(len(nodes), "tree")
    if nodes[0].tree.classes is None:
        low, middle, high = map(amount, np.quantile(answers, [0, 0.5, 1]))
        return [f"The mean of {trees}, whose answers run from {low} to {high}, median {middle}."]
    return [f"Answers of the {trees}: {tally(dict(Counter(answers).most_common()))}"]
