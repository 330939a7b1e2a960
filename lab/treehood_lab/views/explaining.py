"""`explain`: why a model answers a row as it does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array, Table, Tree, TreeNode
from treehood.text import amount, listing, plural, printable, tally
from treehood_lab.inputs.examples import is_path, name_of, read
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.predicting import schema_of
from treehood_lab.outputs import text
from treehood_lab.outputs.document import Document, Row, TextBlock, verbatim
from treehood_lab.outputs.text import answer, clipped
from treehood_lab.views import models
from treehood_lab.views.paths import PathWriter, Traveller

MOST_VOTERS = 30
MOST_COLUMNS = 8
MOST_CONTRIBUTIONS = 5


@attrs.frozen(repr=False, kw_only=True)
class Explanation(Document):
    """One row's answer. It prints as the reasons."""

    row: int
    """Counted from 1."""
    prediction: Any
    node: TreeNode | None = None
    """In a tree, the node that answers. Its `path` has the tests that the row passed."""
    ends: dict[int, float] = attrs.field(factory=dict)
    """The row's share at each node that answers. If it is divided, `node` has the largest."""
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
    """Each row's path through a tree and its columns' contributions, or its neighbours' votes.

    Parameters
    ----------
    model : estimator or path
        A fitted model, or a model file.
    data : path, table or row
        The rows to explain.
    rows : int or list of int, optional
        Only these rows, by their numbers from 1.
    **reading
        The options of `treehood.read_table`.

    Returns
    -------
    Explanations

    Examples
    --------
    >>> model = treehood.TreeClassifier().fit({"size": [1, 2, 9]}, ["ant", "cat", "dog"])
    >>> explain(model, {"size": 3})
    Row 1: cat
      Test         This row  Training rows
      all rows               ant: 1, cat: 1, dog: 1
      size > 1.5   3         cat: 1, dog: 1
      size <= 5.5  3         cat: 1
      Contribution  This row  To P(cat)
      on average                  0.333
      size          3            +0.667
      in all                      1.000
    """
    model = models.predictor(model, "An explanation")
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
    schema = schema_of(model)
    facts = facts_of(model)
    classes = facts.classes
    tree = facts.tree
    is_density = facts.task == "density"
    places = schema.locate(table.names, table.named, type(model).__name__)
    columns = [table.text(table.names[place]) for place in places]
    cells = [dict(zip(schema.names, row, strict=True)) for row in zip(*columns, strict=True)]
    predictions = np.asarray((model.score_samples if is_density else model.predict)(table)).tolist()
    with treehood.inner_fits():  # `predict` has given the warnings
        ballots = model.ballots(table) if facts.is_knn else None
        shares = np.asarray(model.predict_proba(table)) if facts.gives_probabilities else None
    if tree is not None:
        writer = PathWriter(tree)
        travellers = _travel(tree, models.encode(model, table), cells)
    polls = _poll(facts.trees, models.encode(model, table)) if facts.answers_by == "forest" else []

    credits = _credit_columns(model, table, predictions, cells)

    for at, (number, prediction) in enumerate(zip(numbers, predictions, strict=True)):
        node = None
        ballot = None
        ends = {}
        if ballots is not None:
            ballot = ballots[at]
            lines = _vote(model, ballot, cells[at])
        elif polls:
            lines = [polls[at]]
        elif tree is not None:
            lines = writer.write(travellers[at])
            ends = travellers[at].ends
            node = tree.node(max(ends, key=ends.__getitem__))
        else:
            lines = [str(model).partition("\n")[0], "It has no path or neighbours to show."]
        if classes is not None and shares is not None:
            lines += _chances(classes.tolist(), shares[at], getattr(model, "costs_", None))
        lines += credits[at]
        if isinstance(prediction, list):
            said = tally(dict(zip(facts.outputs, prediction, strict=True)), 99, zeros=True)
        else:
            said = ("log density " if is_density else "") + answer(prediction, classes is not None)
        reasons = "\n  ".join(map(printable, [f"Row {number:,}: {said}", *lines]))
        yield Explanation(
            row=number, prediction=prediction, node=node, ends=ends, ballot=ballot, text=reasons
        )


def _travel(tree: Tree, matrix: Array, cells: list[dict[str, str]]) -> list[Traveller]:
    rows = [
        Traveller(written, dict(zip(tree.schema.names, values, strict=True)), {})
        for written, values in zip(cells, matrix.tolist(), strict=True)
    ]
    for row, node, share in zip(*(part.tolist() for part in tree.spread(matrix)), strict=True):
        rows[row].ends[node] = share
    return rows


def _chances(labels: list[Any], shares: Array, costs: Array | None) -> Iterator[str]:
    if 0 < shares.max() < 1:
        yield f"Probabilities: {tally(dict(zip(labels, shares.round(3).tolist(), strict=True)))}"
    if costs is not None:
        expected = sorted(zip(labels, shares @ costs, strict=True), key=lambda pair: pair[1])
        listed = listing((f"{label}: {amount(cost, 4)}" for label, cost in expected), quoted=False)
        yield f"Expected cost of answering {listed}. The least wins."


def _credit_columns(
    model: Any, table: Table, predictions: list[Any], cells: list[dict[str, str]]
) -> list[list[str]]:
    """For each row, the largest Shapley values of its number, or of its label's probability."""
    facts = facts_of(model)
    if facts.answers_by is None or not hasattr(model, "contributions"):
        return [[] for _ in predictions]
    try:
        with treehood.inner_fits():
            found = model.contributions(table).reshape(len(table), len(model.schema_), -1)
    except treehood.SettingError as refusal:  # a tree's path says enough without them
        return [[] if facts.tree else [str(refusal)] for _ in predictions]
    starts = np.ravel(model.expected_value_)
    names = model.schema_.names
    credits = []
    for parts, prediction, row in zip(found, predictions, cells, strict=True):
        place = 0
        what = facts.outputs[0] if facts.outputs else "the answer"
        if facts.classes is not None:
            place = facts.classes.tolist().index(prediction)
            what = f"P({prediction})"
        start = starts[place]
        parts = parts[:, place]
        order = np.argsort(-np.abs(parts), kind="stable")
        order = order[np.abs(parts[order]) > 1e-12 * (abs(start) + np.abs(parts).sum())].tolist()
        largest = order[:MOST_CONTRIBUTIONS]
        others = order[MOST_CONTRIBUTIONS:]
        terms = [(names[c], clipped(row[names[c]] or "(missing)"), parts[c]) for c in largest]
        if others:
            terms.append((plural(len(others), "other"), "", parts[others].sum()))
        # All to the same decimal, so that they can be added by eye.
        largest_figure = max(abs(start), float(np.abs(parts).max()))
        decimals = 3 if facts.classes is not None else _count_decimals(largest_figure)
        lines = [["on average", "", f"{start:.{decimals}f}"]]
        lines += [[name, seen, f"{part:+.{decimals}f}"] for name, seen, part in terms]
        lines.append(["in all", "", f"{start + parts.sum():.{decimals}f}"])
        header = ["Contribution", "This row", f"To {what}"]
        credits.append(text.table(header, lines, "<<>").split("\n") if terms else [])
    return credits


def _count_decimals(number: float) -> int:
    """As many as give the number five digits."""
    return max(0, 4 - int(np.floor(np.log10(number)))) if number else 0


def _vote(model: Any, ballot: Any, cells: dict[str, str]) -> list[str]:
    if ballot.from_prior:
        return ["No neighbour cast a vote, so the training rows answer as a whole."]
    classes = facts_of(model).classes
    names = list(cells)[:MOST_COLUMNS]
    voters = model.training_rows(ballot.rows[:MOST_VOTERS])[0]
    columns = [[clipped(cell or "?", 20) for cell in voters.text(name)] for name in names]
    rows = [["this row", "", "", "", *(clipped(cells[name] or "?", 20) for name in names)]]
    for at, values in enumerate(zip(*columns, strict=True)):
        copies = ballot.multiplicities[at] - 1
        who = f"{ballot.rows[at] + 1:,}" + (f" and {copies:,} like it" if copies else "")
        label = answer(ballot.labels[at], classes is not None)
        vote = amount(ballot.weights[at])
        rows.append([who, amount(ballot.distances[at]), label, vote, *values])
    header = ["Training row", "Distance", "Target" if classes is None else "Label", "Vote", *names]
    lines = text.table(header, rows, "<><>").split("\n")
    if len(ballot.rows) > MOST_VOTERS:
        lines.append(f"(and {plural(len(ballot.rows) - MOST_VOTERS, 'more voter')})")
    if len(cells) > len(names):
        lines.append(f"Distances take in {plural(len(cells) - len(names), 'more column')}.")
    if model.scale_:
        lines.append(f"Distances are measured after scaling ({model.scale_}).")
    if sum(ballot.multiplicities) > model.k:
        lines.append(f"k is {model.k:,}, but every row as near as the last one votes too.")
    leaf = getattr(model, "leaf", None)
    if leaf is not None:
        lines.append(f"The leaf {text.setting(leaf)} makes the answer of these rows and votes.")
    if classes is None and leaf is not None:
        return lines
    if classes is None:
        return [*lines, "The answer is the mean of the targets, weighted by the votes."]
    lines.append(f"Votes: {tally(ballot.totals)}")
    if ballot.tied:
        lines.append(
            f"A tie among {listing(ballot.tied, quoted=False)}, broken by {ballot.decided_by}."
        )
    return lines


def _poll(trees: Sequence[Tree], matrix: Array) -> list[str]:
    """What a forest's trees say of each row."""
    count = plural(len(trees), "tree")
    classes = trees[0].classes
    if classes is not None:
        labels = classes[np.transpose([tree.classify(matrix) for tree in trees])].tolist()
        return [f"Answers of the {count}: {tally(dict(Counter(r).most_common()))}" for r in labels]
    numbers = [tree.answer(matrix).reshape(len(matrix), -1)[:, 0] for tree in trees]
    what = f"answers for {trees[0].outputs[0]}" if trees[0].outputs else "answers"
    return [
        f"The mean of {count}, whose {what} run from {amount(low)} to {amount(high)}, median "
        f"{amount(middle)}."
        for low, middle, high in np.quantile(numbers, [0, 0.5, 1], axis=0).T
    ]
