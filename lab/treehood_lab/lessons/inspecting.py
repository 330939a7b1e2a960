"""`inspect`: a table's columns, its target, and how well each column splits it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import treehood
from treehood.text import amount, listing
from treehood_lab.lessons.arithmetic import entropy_of
from treehood_lab.lessons.recording import recording
from treehood_lab.modelling import describing
from treehood_lab.modelling.setup import Setup, set_up, settings_and_reading
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock, figure
from treehood_lab.outputs.text import clipped

CRITERIA = {
    "classification": ("mutual_information", "gain_ratio", "gini", "error"),
    "regression": ("variance",),
}


class Inspection(Document):
    """`entropy` is the label's, in bits. `error` is the majority vote's or, in regression, the
    RMSE of the mean. `scores[criterion][column]` is that of the column's best split of all the
    rows; a column that cannot split them has none.
    """

    def __init__(self, setup: Setup, criteria: Sequence[Any] = ()) -> None:
        self._setup = setup
        data = setup.data
        self.scores: dict[str, dict[str, float]] = {}
        for criterion in criteria or CRITERIA[data.task]:
            stump = setup.build().set_params(criterion=criterion, max_depth=1)
            with recording() as record:
                setup.fit(data, stump)
            root = record.decisions[0]
            name = str(getattr(criterion, "spec", criterion))
            self.scores[name] = {split.column: split.score for split in root.candidates}
        is_label = data.task == "classification"
        self.entropy = entropy_of(list(root.node.counts.values())) if is_label else None
        loss = root.node.mistakes / root.node.weight
        self.error = loss if is_label else loss**0.5
        self._answer = root.node.answer

    def rows(self) -> list[Row]:
        """A row for each column."""
        schema, matrix = self._setup.data.X.encode()
        rows = []
        for column, values in zip(schema.columns, matrix.T, strict=True):
            gaps = np.isnan(values)
            distinct = np.unique(values[~gaps]).tolist()
            if column.is_category or len(distinct) <= 2:
                shown = listing(map(column.show, distinct), 3, quoted=False)
            else:
                show = amount if column.kind == "number" else column.show
                shown = f"{show(distinct[0])} to {show(distinct[-1])}"
            row = {"column": column.name, "kind": column.kind, "gaps": int(gaps.sum())}
            scores = {name: found.get(column.name) for name, found in self.scores.items()}
            rows.append(row | {"distinct": len(distinct)} | scores | {"values": shown})
        return rows

    def blocks(self) -> Iterator[TextBlock]:
        facts = describing.target_facts(self._setup.data, self._setup.reading)
        if self.entropy is None:
            facts.append(("RMSE", f"{amount(self.error)} (always {self._answer}, the mean)"))
        else:
            facts.append(("Entropy", f"{figure(self.entropy)} bits"))
            facts.append(("Error", f"{figure(self.error)} (majority vote: always {self._answer})"))
        yield document.facts(facts)
        rows = self.rows()
        cells = [[self._cell(row, name) for name in row] for row in rows]
        yield document.table(list(rows[0]), cells, f"<<>>{'>' * len(self.scores)}<")
        yield document.sentences(
            "A score is that of the column's best split of all the rows. Higher is better, 0 is no "
            "gain, and * marks each criterion's highest."
        )

    def _cell(self, row: dict[str, Any], name: str) -> str:
        value = row[name]
        if name not in self.scores:
            if isinstance(value, int):
                return f"{value:,}"
            return clipped(value, 40) if name == "values" else str(value)
        if value is None:
            return "- "
        is_best = np.isclose(value, max(self.scores[name].values()), rtol=1e-9, atol=1e-14)
        return figure(value) + ("*" if is_best else " ")


def inspect(data: Any, criteria: Any = (), **keywords: Any) -> Inspection:
    """Describe a file, a bundled table or a frame, and score its columns under those criteria.

    Parameters
    ----------
    data : path, str or table
        A file, a folder, a bundled table's name, or a frame.
    criteria : str, Criterion or a list of them, optional
        Each column's best split is scored by each of these.
    **keywords
        As for `fit`: how to read the table, and a tree's settings, such as `categorical_split`.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> found = inspect("playtennis", "gain_ratio")
    >>> round(found.entropy, 3), round(found.scores["gain_ratio"]["outlook"], 3)
    (0.94, 0.156)
    """
    settings, reading = settings_and_reading(keywords)
    is_one = isinstance(criteria, str | treehood.Criterion)
    return Inspection(
        set_up(data, "treehood/tree", settings, reading), [criteria] if is_one else criteria
    )
