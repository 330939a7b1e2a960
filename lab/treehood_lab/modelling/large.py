"""`fit --bins` on a table that is never held whole, here or on a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.reading.read import TablePart, TableParts, read_chunks, read_in_parts
from treehood.text import plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, as_list, check_labels, examples, is_bundled, read
from treehood_lab.inputs.losses import build_one_leaf, find_loss_plugin
from treehood_lab.inputs.targets import (
    find_default_target,
    infer_task,
    list_targets,
    refuse_several,
)
from treehood_lab.modelling import describing, measuring
from treehood_lab.modelling.fitting import Fit
from treehood_lab.modelling.measuring import Part, Score
from treehood_lab.modelling.setup import ROLES, Setup
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.progress import working
from treehood_lab.studies.metrics import default_metric
from treehood_lab.studies.scoring import ONE_LEAF
from treehood_lab.studies.workers import connect

LARGE_FILE = 4 << 20
"""In bytes. A smaller file is read whole, which gives the same model."""
ROWS_AT_ONCE = 20_000

_READ_IN_PARTS = (
    treehood.TreeClassifier
    | treehood.TreeRegressor
    | treehood.ForestClassifier
    | treehood.ForestRegressor
)


def is_read_in_parts(
    source: str, settings: Mapping[str, Any], scheduler: str | None, plot: str | None
) -> bool:
    """A picture shows the rows and side columns keep their values, so those take a whole table.

    So does a pipe, which can be read only once.
    """
    path = Path(source).expanduser()
    if scheduler is None:
        is_large = path.is_dir() or (path.is_file() and path.stat().st_size >= LARGE_FILE)
        return is_large and plot is None and not settings.get("side_columns")
    if settings.get("bins") is None:
        raise treehood.SettingError("--scheduler needs --bins, such as --bins 255.")
    if not (path.is_file() or path.is_dir()):
        raise treehood.SettingError(
            f"{source} is no file or folder. With --scheduler the workers read the table, so give "
            "a path that they share with this machine."
        )
    if plot is not None:
        raise treehood.SettingError("--plot needs a table that is read whole. Leave it out.")
    return True


@attrs.frozen
class TrainingFile:
    """Calling it gives one file's chunks, without the columns that are not learned from."""

    part: TablePart
    left_out: list[str]

    def __call__(self) -> Iterator[treehood.Table]:
        return (table.drop(self.left_out) for table in self.part())


@attrs.frozen(eq=False, kw_only=True)
class PartsSetup(Setup):
    """Its `data` is only the first chunk, which shows the columns."""

    files: list[TrainingFile]
    scheduler: str | None


def set_up_parts(
    source: str,
    learner: Any,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    validation: Any,
    scheduler: str | None,
    **others: Any,
) -> PartsSetup:
    """Read the table through once, to settle its columns, its target and its task."""
    options = {key: value for key, value in reading.items() if key not in ROLES}
    parts = _survey(source, options, scheduler)
    weights = reading.get("weights")
    group = reading.get("group")
    # The time serves only the estimate, and a table in chunks gets none.
    left_out = [] if group is None or group in as_list(options.get("ignore")) else [group]
    target = reading.get("target")
    refuse_several(list_targets(target, parts.names), "A table that is read in parts")
    default = None
    if target is None:
        default = find_default_target(parts, taken=(weights, group, reading.get("time")))
        target = default.name
        left_out += default.passed_over
    values = parts.values(target)
    labelled = (table for table in parts() if _has_targets(table, target))
    first = next(labelled, None) or next(parts())
    is_declared = target in (*as_list(options.get("numeric")), *first.declared_numbers)
    task = reading.get("task")
    task = task or infer_task(values, learners.tasks_of(learner), target, is_declared, parts.n_rows)
    if task == "classification" and values.dtype.kind in "fM":  # such labels are read as text
        options["categorical"] = [*as_list(options.get("categorical")), target]
        parts = _survey(source, options, scheduler)
        first = next(table for table in parts() if _has_targets(table, target))
    with warnings.catch_warnings(action="ignore"):  # the fit warns, of all the rows
        head = examples(first.drop(left_out), target=target, task=task, weights=weights)
    head = attrs.evolve(
        head, name=source, options=options, default_target=default, group_column=group
    )
    return PartsSetup(
        data=head,
        validation=None if validation is None else head.alike(validation),
        learner=learner,
        settings=settings,
        reading=reading,
        files=[TrainingFile(part, left_out) for part in parts.files],
        scheduler=scheduler,
        **others,
    )


def _survey(source: str, options: Mapping[str, Any], scheduler: str | None) -> TableParts:
    with working(f"Reading {source}"), _connected(scheduler):
        spread = partial(_map, scheduler)
        return read_in_parts(source, rows=ROWS_AT_ONCE, map=spread, **options)


def _connected(scheduler: str | None) -> AbstractContextManager[Any]:
    return nullcontext() if scheduler is None else connect(scheduler)


def _as_bag(files: Sequence[Any]) -> Any:
    import dask.bag

    return dask.bag.from_sequence(files, partition_size=1)


def _map(scheduler: str | None, function: Callable[[Any], Any], files: Sequence[Any]) -> list[Any]:
    """The function's result for each file: from the scheduler's workers, if there is one."""
    if scheduler is None:
        return [function(file) for file in files]
    return list(_as_bag(files).map(function).compute())


def _has_targets(table: treehood.Table, target: str) -> bool:
    """False if that column has only gaps. Without the column, reading it gives the error."""
    return target not in table.names or not np.isnan(table.select(target).encode()[1]).all()


class LargeFit(Fit):
    """The table is read to choose the bins, again to store them, and again to score the model."""

    def __init__(self, setup: PartsSetup, *, test: str | None, **others: Any) -> None:
        super().__init__(setup, **others)
        if not isinstance(self.model, _READ_IN_PARTS):
            raise treehood.SettingError(
                f"{type(self.model).__name__} cannot read a table in chunks. Use a tree or forest."
            )
        self._files = setup.files
        self._scheduler = setup.scheduler
        self._test_name = test
        check_output(self._output, *(file.part.path for file in self._files))
        if test is not None:  # so that a fault shows before the work, and not after
            self.data.alike(next(self._read_test()))

    def reading_facts(self) -> describing.Facts:
        name = self.data.name
        where = "" if self._scheduler is None else f" by the workers of {self._scheduler}"
        size = f"{plural(len(self._files), 'part')}, " if os.path.isdir(name) else ""
        counted = ("Table", "Classes", "Range", "Gaps")  # the first chunk cannot tell these
        facts = describing.reading_facts(self._setup, sizes=False)
        facts = [fact for fact in facts if fact[0] not in counted]
        return [("Table", f"{name}, {size}read in chunks{where}"), *facts]

    def _fit_model(self) -> None:
        self._fit(self.model, self._setup.validation)

    def measure(self) -> None:
        model = self.model
        head = self.data
        y = getattr(model, "classes_", head.y)
        like = attrs.evolve(head, X=head.X.take([0]), y=y, times=None, groups=None)
        quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
        with working("Answering the training rows"), quietly:
            one_leaf = self._fit_one_leaf()
            score = partial(_score_chunks, model, one_leaf, like)
            with _connected(self._scheduler):
                chunks = list(chain.from_iterable(_map(self._scheduler, score, self._files)))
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
            chunks = score(self._read_test)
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
        if find_loss_plugin(self.model) is None:
            return None
        one_leaf = build_one_leaf(self.model, self.data.task, bins=self.model.bins)
        self._fit(one_leaf, None)
        return one_leaf

    def _fit(self, model: Any, held: Examples | None) -> None:
        data = self.data
        given = {} if held is None else {"X_val": held.X, "y_val": held.y}

        def read_all() -> Iterator[treehood.Table]:
            for file in self._files:
                yield from file()

        with _connected(self._scheduler):
            rows = read_all if self._scheduler is None else _as_bag(self._files)
            model.fit(rows, data.target, data.weight_column, **given)

    def _read_test(self) -> Iterator[treehood.Table]:
        source = str(self._test_name)
        options = self.data.layout | {"schema": self.data.X.encode()[0]}
        if is_bundled(source):
            return iter([read(source, **options)])
        return read_chunks(source, rows=ROWS_AT_ONCE, **options)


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


def _score_chunks(
    model: Any, one_leaf: Any, like: Examples, part: Callable[[], Iterator[treehood.Table]]
) -> list[ChunkScores]:
    found = []
    for table in part():
        if not _has_targets(table, str(like.target)):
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
