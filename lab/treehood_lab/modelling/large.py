"""`fit --bins` on a table that is never held whole, here or on a Dask cluster."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import attrs
import numpy as np

import treehood
from treehood.text import amount, listing, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import MOST_CLASSES, Examples, examples
from treehood_lab.inputs.parts import FilePart, has_targets, is_large, list_parts
from treehood_lab.modelling import describing, measuring
from treehood_lab.modelling.fitting import Fit
from treehood_lab.modelling.measuring import Score
from treehood_lab.modelling.setup import Setup
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.progress import working
from treehood_lab.studies.workers import connect

_READ_IN_PARTS = (
    treehood.TreeClassifier
    | treehood.TreeRegressor
    | treehood.ForestClassifier
    | treehood.ForestRegressor
)


def is_read_in_parts(
    source: str, settings: Mapping[str, Any], scheduler: str | None, plot: str | None
) -> bool:
    """A picture shows the rows and side columns keep their values, so those take a whole table."""
    if scheduler is None and not os.path.isdir(source):
        return is_large(source) and plot is None and not settings.get("side_columns")
    if settings.get("bins") is None:
        raise treehood.SettingError("--scheduler needs --bins, such as --bins 255.")
    if not (os.path.isfile(source) or os.path.isdir(source)):
        raise treehood.SettingError(
            f"{source} is no file or folder. With --scheduler the workers read the table, so give "
            "a path that they share with this machine."
        )
    if plot is not None:
        raise treehood.SettingError("--plot needs a table that is read whole. Leave it out.")
    return True


def set_up_parts(
    source: str,
    learner: Any,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    validation: Any,
    **others: Any,
) -> Setup:
    """A setup whose rows are only the first chunk, which shows the target and the task."""
    roles = {key: reading[key] for key in ("target", "task", "weights") if key in reading}
    options = {key: value for key, value in reading.items() if key not in roles}
    for first in (table for part in list_parts(source, options) for table in part()):
        if has_targets(first, roles.get("target") or first.names[-1]):
            break
    with warnings.catch_warnings(action="ignore"):  # the fit warns, of all the rows
        head = examples(first, tasks=learners.tasks_of(learner), **roles)
    # Each part is read by itself, and a later one may have only categories that look like numbers.
    as_text = [column.name for column in first.columns if column.is_category]
    as_text += [str(head.target)] * (head.y.dtype == object)
    options["categorical"] = [*options.get("categorical", ()), *as_text]
    head = attrs.evolve(head, name=source, options=options)
    held = None if validation is None else head.alike(validation)
    return Setup(
        data=head, validation=held, learner=learner, settings=settings, reading=reading, **others
    )


class LargeFit(Fit):
    """The table is read to choose the bins, again to store them, and again to score the model."""

    def __init__(
        self, setup: Setup, *, test: str | None, scheduler: str | None, **others: Any
    ) -> None:
        super().__init__(setup, **others)
        if not isinstance(self.model, _READ_IN_PARTS):
            raise treehood.SettingError(
                f"{type(self.model).__name__} cannot read a table in chunks. Use a tree or forest."
            )
        self._parts = list_parts(setup.data.name, setup.data.options)
        self._scheduler, self._test_name = scheduler, test
        check_output(self._output, *(part.path for part in self._parts))
        if test is not None:  # so that a fault shows before the work, and not after
            self.data.alike(next(self._list_test_parts(self.data)[0]()))

    def reading_facts(self) -> describing.Facts:
        data, setup = self.data, self._setup
        where = "" if self._scheduler is None else f" by the workers of {self._scheduler}"
        size = f"{plural(len(self._parts), 'part')}, " * os.path.isdir(data.name)
        of_table = [("Table", f"{data.name}, {size}read in chunks{where}")]
        counted = ("Table", "Classes", "Range", "Gaps")  # the first chunk cannot tell these
        facts = [
            fact for fact in describing.reading_facts(setup, sizes=False) if fact[0] not in counted
        ]
        return of_table + facts

    def train(self) -> None:
        self._fit()
        classes = getattr(self.model, "classes_", np.zeros(0))
        is_inferred = not self._setup.reading.get("task") and classes.dtype.kind in "iuf"
        if is_inferred and len(classes) > MOST_CLASSES:
            raise treehood.DataError(
                f"The first rows of {self.data.target!r} looked like labels, but it has "
                f"{len(classes):,} values. Give --task regression, or --task classification."
            )
        if self._output is not None:
            self.model.save(self._output)

    def measure(self) -> None:
        model, head = self.model, self.data
        like = attrs.evolve(head, X=head.X.take([0]), y=getattr(model, "classes_", head.y))
        add_up = partial(Totals.of_part, model, like)
        quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
        with working("Answering the training rows"), quietly, self._spreading() as bag:
            found = map(add_up, self._parts) if bag is None else bag.map(add_up).compute()
            self._totals = judged = sum(found, Totals())
        self.training, self.advice = judged.score(head.task, ""), []
        if self._test_name is None:
            self._no_estimate = "none, for a table that is read in chunks; give --test"
        else:
            judged = sum(map(add_up, self._list_test_parts(like)), Totals())
            self.held_out = judged.score(head.task, f" in {self._test_name}")
            known = attrs.evolve(like, weights=None)
            labels = np.array(list(judged.by_class))
            measuring.check_labels(known, attrs.evolve(known, name=self._test_name, y=labels))
        self.baseline = judged.score_baseline(self._totals, like)
        self.test = None if self._test_name is None else like

    def model_facts(self) -> describing.Facts:
        totals = self._totals
        facts = [("Rows", f"{totals.n_rows:,}")]
        if self.data.task == "classification":
            sizes = (f"{label} ({amount(n)})" for label, n in sorted(totals.by_class.items()))
            by_weight = ", by weight" * (totals.weight != totals.n_rows)
            facts.append(("Classes", listing(sizes, quoted=False) + by_weight))
        return facts + super().model_facts()

    def _fit(self) -> None:
        data, held = self.data, self._setup.validation
        given = {} if held is None else {"X_val": held.X, "y_val": held.y}
        at_fault = ""

        def read() -> Iterator[treehood.Table]:
            nonlocal at_fault
            for part in self._parts:
                for table in part():
                    at_fault = f"{part.path}: "
                    yield table
                    at_fault = ""  # a reader names its own file

        with working("Fitting"), self._spreading() as bag:
            try:
                self.model.fit(
                    read if bag is None else bag, data.target, data.weight_column, **given
                )
            except treehood.DataError as error:
                raise treehood.DataError(f"{at_fault}{error}") from None

    @contextmanager
    def _spreading(self) -> Iterator[Any]:
        """The parts as a Dask bag, while connected to the scheduler; None if there is none."""
        if self._scheduler is None:
            yield None
            return
        with connect(self._scheduler):
            import dask.bag

            parts = [attrs.evolve(part, path=os.path.abspath(part.path)) for part in self._parts]
            yield dask.bag.from_sequence(parts, partition_size=1)

    def _list_test_parts(self, like: Examples) -> Sequence[FilePart]:
        return list_parts(str(self._test_name), like.layout | {"schema": like.X.encode()[0]})


@attrs.frozen
class Totals:
    """What some rows add to the scores. All but `n_rows` go by weight."""

    n_rows: int = 0
    weight: float = 0.0
    loss: float = 0.0
    cost: float = 0.0
    by_class: Counter[Any] = attrs.field(factory=Counter)
    deviations: float = 0.0
    squares: float = 0.0
    """The targets' deviations from the first chunk's mean, and their squares."""

    @classmethod
    def of_part(cls, model: Any, like: Examples, part: FilePart) -> "Totals":
        chunks = (like.alike(table) for table in part() if has_targets(table, str(like.target)))
        return sum((cls._of_rows(model, like, rows) for rows in chunks), cls())

    @classmethod
    def _of_rows(cls, model: Any, like: Examples, rows: Examples) -> "Totals":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        if not (weight := float(weights.sum())):
            return cls(len(rows))
        score = measuring.measure(model, rows)
        if rows.task == "classification":
            cost = 0.0 if score.cost is None else score.cost.value * weight
            by_class = Counter(measuring.class_totals(rows))
            return cls(len(rows), weight, score.value * weight, cost, by_class)
        off = rows.y - like.y.mean()
        moments = {"deviations": weights @ off, "squares": weights @ off**2}
        return cls(len(rows), weight, score.value**2 * weight, **moments)

    def __add__(self, other: "Totals") -> "Totals":
        mine, theirs = (attrs.astuple(one, recurse=False) for one in (self, other))
        return Totals(*(a + b for a, b in zip(mine, theirs, strict=True)))

    def score(self, task: str, where: str) -> Score:
        if not self.weight:
            raise treehood.DataError(f"No row{where} has both a target and some weight.")
        is_weighted, basis = self.weight != self.n_rows, plural(self.n_rows, "row") + where
        basis += ", weighted" * is_weighted
        if task == "regression":
            return Score(task, math.sqrt(self.loss / self.weight), self.n_rows, basis)
        basis = basis if is_weighted else f"{round(self.loss):,} of {basis}"
        cost = Score("cost", self.cost / self.weight, self.n_rows, f"a row{where}")
        return Score(task, self.loss / self.weight, self.n_rows, basis, cost if self.cost else None)

    def score_baseline(self, training: "Totals", like: Examples) -> Score:
        """The score of always giving the commonest training label, or the training mean."""
        if like.task == "classification":
            [(label, _)] = training.by_class.most_common(1)
            value, basis = 1 - self.by_class[label] / self.weight, f"{label}, the commonest label"
        else:
            off = training.deviations / training.weight
            square = (self.squares - 2 * off * self.deviations) / self.weight + off**2
            value, basis = math.sqrt(max(square, 0)), f"{amount(like.y.mean() + off)}, the mean"
        basis += ", weighted" * (self.weight != self.n_rows)
        return Score(like.task, value, self.n_rows, f"always {basis}")
