"""`fit --bins` on a table that is never held whole, here or on a Dask cluster."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, as_list, check_labels, examples
from treehood_lab.inputs.losses import build_one_leaf, find_judge
from treehood_lab.inputs.parts import FilePart, has_targets, is_large, list_parts
from treehood_lab.inputs.targets import FEWEST_AMOUNTS
from treehood_lab.modelling import describing, measuring
from treehood_lab.modelling.fitting import Fit
from treehood_lab.modelling.measuring import Part, Score
from treehood_lab.modelling.setup import ROLES, Setup
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.progress import working
from treehood_lab.studies.metrics import default_metric
from treehood_lab.studies.scoring import ONE_LEAF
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
    roles = {key: reading[key] for key in ROLES if key in reading}
    options = {key: value for key, value in reading.items() if key not in roles}
    roles.pop("time", None)  # it serves only the estimate, and a table in chunks gets none
    if roles.get("group") in as_list(options.get("ignore")):
        del roles["group"]
    for first in (table for part in list_parts(source, options) for table in part()):
        if has_targets(first, roles.get("target") or first.names[-1]):
            break
    with warnings.catch_warnings(action="ignore"):  # the fit warns, of all the rows
        head = examples(first, tasks=learners.tasks_of(learner), **roles)
    # Each part is read by itself, and a later one may have only categories that look like numbers.
    as_text = [column.name for column in first.columns if column.is_category]
    if head.y.dtype == object:
        as_text.append(str(head.target))
    if head.group_column is not None:
        options["ignore"] = [*as_list(options.get("ignore")), head.group_column]
        as_text = [name for name in as_text if name != head.group_column]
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
        self._scheduler = scheduler
        self._test_name = test
        check_output(self._output, *(part.path for part in self._parts))
        if test is not None:  # so that a fault shows before the work, and not after
            self.data.alike(next(self._list_test_parts(self.data)[0]()))

    def reading_facts(self) -> describing.Facts:
        data = self.data
        setup = self._setup
        where = "" if self._scheduler is None else f" by the workers of {self._scheduler}"
        size = f"{plural(len(self._parts), 'part')}, " if os.path.isdir(data.name) else ""
        of_table = [("Table", f"{data.name}, {size}read in chunks{where}")]
        counted = ("Table", "Classes", "Range", "Gaps")  # the first chunk cannot tell these
        facts = [
            fact for fact in describing.reading_facts(setup, sizes=False) if fact[0] not in counted
        ]
        return of_table + facts

    def _fit_model(self) -> None:
        self._fit(self.model, self._setup.validation)
        classes = getattr(self.model, "classes_", np.zeros(0))
        is_inferred = not self._setup.reading.get("task") and classes.dtype.kind in "iuf"
        if is_inferred and len(classes) >= FEWEST_AMOUNTS:
            raise treehood.DataError(
                f"The first rows of {self.data.target!r} looked like labels, but it has "
                f"{len(classes):,} values. Give --task regression, or --task classification."
            )

    def measure(self) -> None:
        model = self.model
        head = self.data
        y = getattr(model, "classes_", head.y)
        like = attrs.evolve(head, X=head.X.take([0]), y=y, times=None, groups=None)
        quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
        with working("Answering the training rows"), quietly:
            one_leaf = self._fit_one_leaf()
            score = partial(_score_chunks, model, one_leaf, like)
            with self._spreading() as bag:
                by_part = map(score, self._parts) if bag is None else bag.map(score).compute()
                chunks = list(chain.from_iterable(by_part))
        self._targets = _join_targets(like, chunks, head.name)
        self._is_weighted = any(chunk.is_weighted for chunk in chunks)
        scorers = measuring.choose_scorers(model, self._targets)

        def summarise(parts: list[Any], where: str = "") -> Score:
            is_weighted = any(chunk.is_weighted for chunk in chunks)
            return measuring.summarise(model, scorers, parts, is_weighted, where)

        self.training = summarise([chunk.of_model for chunk in chunks])
        self.advice = []
        tested = self._targets
        if self._test_name is None:
            self._no_estimate = "none, for a table that is read in chunks; give --test"
        else:
            chunks = list(chain.from_iterable(map(score, self._list_test_parts(like))))
            tested = _join_targets(like, chunks, self._test_name)
            check_labels(self._targets, tested)
            self.test = like
            self.held_out = summarise([chunk.of_model for chunk in chunks], f" in {tested.name}")
        if one_leaf is None:
            self.baseline = measuring.measure_baseline(model, self._targets, tested)
        else:
            found = summarise([chunk.of_one_leaf for chunk in chunks])
            self.baseline = attrs.evolve(found, basis=ONE_LEAF, coverage=None)

    def model_facts(self) -> describing.Facts:
        facts = [("Rows", f"{self.training.rows:,}")]
        if self.data.task == "classification":
            classes = describing.list_classes(self._targets.class_totals())
            facts.append(("Classes", f"{classes}, by weight" if self._is_weighted else classes))
        return facts + super().model_facts()

    def _fit_one_leaf(self) -> Any:
        """The baseline of a model that declares a loss. It takes another reading of the table."""
        if find_judge(self.model) is None:
            return None
        one_leaf = build_one_leaf(self.model, self.data.task, bins=self.model.bins)
        self._fit(one_leaf, None)
        return one_leaf

    def _fit(self, model: Any, held: Examples | None) -> None:
        data = self.data
        given = {} if held is None else {"X_val": held.X, "y_val": held.y}
        at_fault = ""

        def read() -> Iterator[treehood.Table]:
            nonlocal at_fault
            for part in self._parts:
                for table in part():
                    at_fault = f"{part.path}: "
                    yield table
                    at_fault = ""  # a reader names its own file

        with self._spreading() as bag:
            try:
                model.fit(read if bag is None else bag, data.target, data.weight_column, **given)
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


@attrs.frozen(eq=False)
class ChunkScores:
    """What one chunk adds to the scores."""

    of_model: Part
    of_one_leaf: Part | None
    """The baseline's, where that is a tree of one leaf."""
    y: Array
    weights: Array
    """A few weighted targets on which any single answer scores as it does on the whole chunk."""
    is_weighted: bool


def _score_chunks(model: Any, one_leaf: Any, like: Examples, part: FilePart) -> list[ChunkScores]:
    found = []
    for table in part():
        if not has_targets(table, str(like.target)):
            continue
        rows = like.alike(table)
        if rows.weights is not None and not rows.weights.any():
            continue
        scorers = measuring.choose_scorers(model, rows)
        of_model = measuring.score_part(model, rows, scorers)
        of_one_leaf = None
        if one_leaf is not None:
            of_one_leaf = measuring.score_part(one_leaf, rows, scorers)
        found.append(ChunkScores(of_model, of_one_leaf, *_condense(rows), rows.weights is not None))
    return found


def _condense(rows: Examples) -> tuple[Array, Array]:
    """Each label with its weight; or two numbers with the targets' mean and spread."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    if rows.task == "classification":
        labels, codes = np.unique(rows.y, return_inverse=True)
        return labels, np.bincount(codes, weights)
    mean = np.average(rows.y, weights=weights)
    spread = default_metric("regression").of(rows.y, np.full(len(rows), mean), weights)
    return np.array([mean - spread, mean + spread]), np.full(2, weights.sum() / 2)


def _join_targets(like: Examples, chunks: Sequence[ChunkScores], name: str) -> Examples:
    """The chunks' condensed targets, as rows. A baseline looks at no column, so all have one X."""
    if not chunks:
        raise treehood.DataError(f"No row of {name} has both a target and some weight.")
    y = np.concatenate([chunk.y for chunk in chunks])
    weights = np.concatenate([chunk.weights for chunk in chunks])
    return attrs.evolve(like, name=name, X=like.X.take(np.zeros(len(y), int)), y=y, weights=weights)
