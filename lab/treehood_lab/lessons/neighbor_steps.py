"""A query's ballot as a worked solution."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import treehood
from treehood import Array, Ballot, Table
from treehood.text import amount, listing
from treehood_lab.lessons.arithmetic import chain, operand
from treehood_lab.lessons.node_rows import plugins_of
from treehood_lab.lessons.tree_steps import all_totals, tie_breaker
from treehood_lab.outputs import document
from treehood_lab.outputs.document import TextBlock, figure
from treehood_lab.outputs.text import answer

_MOST_COLUMNS = 6
"""The neighbours of a wider table are listed without their values."""
_SCALINGS = {
    "standard": ("mean", "spread", "The spread is the standard deviation, with n as its divisor."),
    "range": ("lowest", "range", "The range is the highest value less the lowest."),
}


class Elections:
    """Writes out how a fitted kNN answers. With `all_rows`, the rows that lost are listed too."""

    def __init__(self, model: Any, all_rows: bool = False) -> None:
        self._model = model
        self._all_rows = all_rows
        self._schema = model.schema_
        self._table, self._labels = model.training_rows()
        self._X = self._schema.encode(self._table, "trace")
        self._is_label = model.task == "classification"
        self._is_number = ~self._schema.is_category
        self._centre = np.zeros(len(self._schema))
        self._spread = np.ones(len(self._schema))
        if model.scale_ in _SCALINGS:
            self._learn_scaling(self._X[self._rank_all(self._table.take(slice(1)))[1]])

    def explain_scaling(self) -> Iterator[TextBlock]:
        """The formula, and what it has learned of each column."""
        if self._model.scale_ == "length":
            yield document.sentences("Each row's numbers are divided by their Euclidean length.")
        elif self._model.scale_ and self._is_number.any():
            centre, spread, meaning = _SCALINGS[self._model.scale_]
            yield document.sentences(
                f"Under {self._model.scale_} scaling, a number becomes (value - {centre}) / "
                f"{spread}, with these figures of the training rows. {meaning} A constant column "
                "has 1."
            )
            rows = [
                [self._schema.names[at], amount(self._centre[at]), amount(self._spread[at])]
                for at in self._is_number.nonzero()[0]
            ]
            yield document.table(["column", centre, spread], rows)

    def follow(self, query: Table, ballot: Ballot) -> Iterator[TextBlock]:
        """One query's voters, nearest first, and what came of their votes."""
        rows = list(ballot.rows)
        distances = list(ballot.distances)
        if self._all_rows:
            # A voter may stand for its copies, and then every row at its distance has voted.
            copied = {d for d, n in zip(distances, ballot.multiplicities, strict=True) if n > 1}
            voters = set(rows)
            for distance, row in zip(*self._rank_all(query), strict=True):
                if row not in voters and distance not in copied:
                    rows.append(row)
                    distances.append(distance)
        if rows:
            yield from self._show_rows(query, rows, distances, ballot)
        yield document.sentences(*self.count_votes(ballot))

    def list_distances(self, query: Table) -> Iterator[TextBlock]:
        """Every training row, nearest first, before any vote."""
        distances, rows = self._rank_all(query)
        return self._show_rows(query, rows, distances, None)

    def count_votes(self, ballot: Ballot) -> Iterator[str]:
        """The totals, any tie, and the answer."""
        model = self._model
        if ballot.from_prior:
            yield "No neighbour has a vote, so the training rows as a whole answer."
        elif (voting := sum(ballot.multiplicities)) > model.k:
            yield f"{voting:,} rows vote, though k is {model.k}: those as near as the last do too."
        leaf = next(iter(plugins_of(model, "leaf", "leaf")), None)
        if self._is_label:
            noun = "Shares" if ballot.from_prior or leaf else "Votes"
            yield f"{noun}: {all_totals(ballot.totals)}."
        if ballot.tied:
            tied = listing(ballot.tied, quoted=False)
            chooser = tie_breaker(str(ballot.decided_by))
            yield f"Tie among {tied}: {chooser} picks {ballot.prediction}."
        how = ""
        if leaf is not None:
            how = f", which the leaf {leaf.spec} makes of the voters"
        elif self._is_label and getattr(model, "costs_", None) is not None:
            how = ", which has the least expected cost"
        elif not self._is_label and not ballot.from_prior:
            pairs = zip(ballot.weights, ballot.labels, strict=True)
            terms = chain([f"{amount(vote)} x {operand(target)}" for vote, target in pairs])
            how = f", the weighted mean ({terms}) / {amount(sum(ballot.weights))}"
        yield f"Answer: {self._show_answer(ballot.prediction)}{how}."

    def _show_rows(
        self, query: Table, rows: list[int], distances: list[float], ballot: Ballot | None
    ) -> Iterator[TextBlock]:
        point = self._scale(self._schema.encode(query, "trace"))[0]
        if self._model.scale_ and len(point) <= _MOST_COLUMNS and self._is_number.any():
            yield document.sentences(f"Scaled, the query is {self._show_numbers(point)}.")
        yield self._tabulate(rows, distances, ballot)
        sums = list(self._write_distances(point, rows, distances))
        if sums:
            yield document.items(*sums)

    def _show_answer(self, prediction: Any) -> str:
        if self._is_label or not isinstance(prediction, list):
            return answer(prediction, self._is_label)
        pairs = zip(self._model.outputs_, prediction, strict=True)
        return listing((f"{name}: {amount(number)}" for name, number in pairs), 12, quoted=False)

    def _rank_all(self, query: Table) -> tuple[list[float], list[int]]:
        """Every training row's distance and number, nearest first. One of no weight is absent."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", treehood.TreehoodWarning)  # k counts those too
            distances, rows = self._model.kneighbors(query, len(self._X))
        return distances[0].tolist(), rows[0].tolist()

    def _learn_scaling(self, X: Array) -> None:
        for at in self._is_number.nonzero()[0]:
            x = X[~np.isnan(X[:, at]), at]
            if len(x) and np.isclose(x.min(), x.max(), rtol=1e-15, atol=0):
                self._centre[at] = x.min()
            elif len(x):
                is_range = self._model.scale_ == "range"
                figures = (x.min(), np.ptp(x)) if is_range else (x.mean(), x.std())
                self._centre[at], self._spread[at] = figures

    def _scale(self, X: Array) -> Array:
        if self._model.scale_ != "length":
            return (X - self._centre) / self._spread
        length = np.sqrt(np.nansum(X[:, self._is_number] ** 2, axis=1, keepdims=True))
        return X / np.where(self._is_number & (length > 0), length, 1)

    def _show_numbers(self, point: Array) -> str:
        return ", ".join("?" if np.isnan(x) else amount(x, 4) for x in point[self._is_number])

    def _tabulate(
        self, rows: list[int], distances: list[float], ballot: Ballot | None
    ) -> TextBlock:
        table = self._table.take(np.array(rows))
        is_narrow = len(self._schema) <= _MOST_COLUMNS
        columns: list[tuple[str, list[Any]]] = [("row", [row + 1 for row in rows])]
        if is_narrow:
            columns += [(name, [cell or "?" for cell in table.text(name)]) for name in table.names]
        if is_narrow and self._model.scale_ and self._is_number.any():
            columns.append(("scaled", list(map(self._show_numbers, self._scale(self._X[rows])))))
        voted = () if ballot is None else ballot.labels
        labels = [*voted, *self._labels[rows[len(voted) :]].tolist()]
        columns.append(("distance", list(map(figure, distances))))
        heading = "label" if self._is_label else "target"
        columns.append((heading, [answer(one, self._is_label) for one in labels]))
        if ballot is not None:
            n_losers = len(rows) - len(voted)
            if max(ballot.multiplicities, default=1) > 1:
                columns.append(("copies", [*ballot.multiplicities, *[""] * n_losers]))
            columns.append(("vote", [*map(amount, ballot.weights), *["-"] * n_losers]))
        cells = list(zip(*(values for _, values in columns), strict=True))
        return document.table([name for name, _ in columns], cells, ">")

    def _write_distances(
        self, point: Array, rows: list[int], distances: list[float]
    ) -> Iterator[str]:
        """The sums of the Euclidean or Manhattan distance, for rows of a few numbers."""
        name = getattr(plugins_of(self._model, "distance", "distance")[0], "name", None)
        if len(point) > _MOST_COLUMNS or not self._is_number.all():
            return
        digits = 4 if self._model.scale_ else 12
        for row, own, distance in zip(rows, self._scale(self._X[rows]), distances, strict=True):
            pairs = zip(own.tolist(), point.tolist(), strict=True)
            steps = [
                f"{amount(a, digits)} - {operand(b, lambda x: amount(x, digits))}" for a, b in pairs
            ]
            # Gaps, or weights on the columns, give a distance that the plain formula does not.
            if name == "euclidean" and np.isclose(np.linalg.norm(own - point), distance, 1e-9, 0):
                formula = f"sqrt({' + '.join(f'({step})^2' for step in steps)})"
            elif name == "manhattan" and np.isclose(np.abs(own - point).sum(), distance, 1e-9, 0):
                formula = " + ".join(f"|{step}|" for step in steps)
            else:
                continue
            yield f"row {row + 1}: {formula} = {figure(distance)}"
