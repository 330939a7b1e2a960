"""What a study measures on: rows, the folds that divide them, and a metric."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array, DataError, SettingError
from treehood.tables.identifiers import find_identifiers
from treehood.tables.several import count_targets
from treehood_lab.inputs.examples import (
    Examples,
    as_list,
    check_labels,
    examples,
    is_path,
    list_by_target,
    mark_order,
)
from treehood_lab.inputs.losses import identify_loss
from treehood_lab.inputs.targets import agree_on_task, infer_task, list_reasons, refuse_several
from treehood_lab.studies import metrics
from treehood_lab.studies.frames import with_frame, without_frame
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.metrics import Metric
from treehood_lab.studies.scoring import Scorer
from treehood_lab.studies.splits import LEAVE_ONE_OUT, Fold, Splits

_OF_READER = [
    name
    for name in inspect.signature(treehood.read_table).parameters
    if name not in ("source", "schema")
]
READING = ("target", "task", "weights", *_OF_READER)
SPLITTING = ("test", "folds", "holdout", "train", "repeats", "consecutive", "group", "time")
OPTIONS = (*READING, *SPLITTING, "metric", "positive", "costs", "seed")
"""The keywords that every study takes. Any other is a setting of the learner, as `costs` is too."""

INNER_FOLDS = 5


@attrs.frozen(eq=False, kw_only=True)
class LearningProblem:
    """A fold's training rows are numbered in `data`, and its held-out rows in `held`."""

    data: Examples
    held: Examples
    """The rows of a test file, or else `data` again."""
    classes: Array | None
    metric: Metric
    others: tuple[Metric, ...] = ()
    """Further metrics to report. Only the first one, `metric`, ranks and chooses."""
    later_metrics: tuple[tuple[Metric, ...], ...] = ()
    """All the metrics of each target after the first. They may be about its own classes."""
    costs: Array | None = None
    """`[actual, predicted]`."""
    shuffles_columns: bool = False
    """Whether each fold also measures the columns' importance."""
    splits: Splits
    identifiers: tuple[str, ...] = ()
    """The columns that a fit on all the rows would leave out, so that a fold's fit does too."""
    warns: bool = True
    """Whether the first fold's fit may warn about the data. The others would only repeat it."""

    @property
    def task(self) -> str:
        return self.data.task

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.metric, self.classes, is_weighted=self.data.weights is not None)

    def by_metric(self) -> list["LearningProblem"]:
        """The problem with each of its metrics alone."""
        return [attrs.evolve(self, metric=one, others=()) for one in (self.metric, *self.others)]

    def by_target(self) -> list["LearningProblem"]:
        """The problem with each of several targets as the one that is scored."""
        problems = [self]
        later = zip(list_by_target(self.data)[1:], list_by_target(self.held)[1:], strict=True)
        for (data, held), (metric, *others) in zip(later, self.later_metrics, strict=True):
            own = attrs.evolve(
                self,
                data=data,
                held=data if self.held is self.data else held,
                classes=_list_classes(data, held),
                metric=metric,
                others=tuple(others),
            )
            problems.append(own)
        return problems

    def folds(self) -> list[Fold]:
        if self.held is not self.data:
            return [Fold(np.arange(len(self.held)), len(self.data), np.arange(len(self.data)))]
        data = self.data
        return self.splits.of(self.scorer.number(data.y), groups=data.groups, times=data.times)

    def averages_folds(self, folds: Sequence[Fold]) -> bool:
        """Whether the score is a mean of the folds' scores, not that of all their rows together."""
        if self.metric.power or self.scorer.pools_labels:
            return False
        return metrics.is_auc(self.metric) or all(len(fold.test) > 1 for fold in folds)

    def within(self, rows: Array, folds: int | None) -> "LearningProblem":
        """Those training rows alone, in folds that keep to the same groups or order."""
        data = self.data.take(rows)
        if folds is None:
            folds = data.count_folds(INNER_FOLDS)
        splits = Splits(folds=folds, consecutive=self.splits.consecutive, seed=self.splits.seed)
        return attrs.evolve(
            self,
            data=data,
            held=data,
            splits=splits,
            warns=False,
            others=(),
            later_metrics=tuple(own[:1] for own in self.later_metrics),
            shuffles_columns=False,
        )

    def weight(self, fold: Fold) -> float:
        """Of the fold's held-out rows."""
        weights = self.held.weights
        return len(fold.test) if weights is None else float(weights[fold.test].sum())


def split_keywords(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A function's keywords: the study's own that were given, and the learner's settings."""
    own = {key: value for key, value in options.items() if key in OPTIONS and value is not None}
    shared = own.keys() & {"costs"}
    return own, {key: v for key, v in options.items() if key not in OPTIONS or key in shared}


def prepare(
    source: Any,
    tasks: Sequence[str],
    options: Mapping[str, Any],
    costs: Any = None,
    takes_several: bool = False,
) -> tuple[LearningProblem, list[Fold], str]:
    """Read the rows and divide them: the problem, its folds, and those in words.

    `costs` are the learner's own. They serve unless the options have some.
    """
    test = options.get("test")
    data = _read(source, tasks, options)
    if not takes_several:
        refuse_several(list(data.several), "This study")
    way = {key: options[key] for key in attrs.fields_dict(Splits) if key in options}
    clash = [key for key in way if key != "seed"]
    if test is not None and clash:
        raise SettingError(f"Give either a test file or {clash[0]}, not both.")
    if is_fold_file(way.get("folds")):
        way["folds"] = _read_folds(way["folds"])
    if np.ndim(way.get("folds", 0)) and len(way["folds"]) != len(data):
        raise DataError(
            f"There are {len(way['folds']):,} fold numbers, but {data.name} has {len(data):,} rows "
            "with a target. Give one for each, with no header."
        )
    held = None if test is None else _present(_read_test(data, test))
    if data.weights is not None and np.ndim(way.get("folds", 0)):
        way["folds"] = np.asarray(way["folds"])[data.weights > 0]
    data = _present(data)
    held = data if held is None else held
    if test is not None:
        check_labels(data, held)
    classes = _list_classes(data, held)
    costs = options.get("costs", costs)
    if costs is not None and classes is None:
        raise SettingError(f"Costs are for labels, and this is {data.task}. Leave them out.")
    if costs is not None:
        refuse_several(list(data.several), "The setting costs")
    if classes is not None:
        costs = treehood.cost_matrix(costs, classes)
    chosen = []
    for own, own_held in zip(list_by_target(data), list_by_target(held), strict=True):
        labels = _list_classes(own, own_held)
        given = options.get("metric"), data.task, own.y, labels, options.get("positive"), costs
        chosen.append(tuple(metrics.choose_all(*given)))
    (metric, *others), *later_metrics = chosen
    problem = LearningProblem(
        data=data,
        held=held,
        classes=classes,
        metric=metric,
        others=tuple(others),
        later_metrics=tuple(later_metrics),
        costs=costs,
        splits=Splits(**way),
        identifiers=_name_identifiers(data),
    )
    folds = problem.folds()
    for of_target in problem.by_target():
        for one in of_target.by_metric():
            check_folds(one, folds)
    if test is not None:
        return problem, folds, f"{len(data):,} rows to train and {len(held):,} of {held.name}"
    return problem, folds, problem.splits.describe(folds, data.group_column, data.time_column)


def _list_classes(data: Examples, held: Examples) -> Array | None:
    return np.union1d(data.y, held.y) if data.task == "classification" else None


def default_to_declared_loss(
    problem: LearningProblem, learners: Sequence[Learner], options: Mapping[str, Any]
) -> LearningProblem:
    """Unless a metric or costs were given, a loss that all the learners share is the metric."""
    is_asked = metrics.LOSS in (problem.metric, *problem.others)
    if not is_asked and (options.get("metric") is not None or problem.costs is not None):
        return problem
    if not problem.data.several and _share_a_loss(learners, problem.task):
        return problem if is_asked else attrs.evolve(problem, metric=metrics.LOSS)
    if is_asked and learners:
        raise SettingError(
            "The metric loss needs one leaf or criterion that declares a loss, such as --leaf "
            "median, and the same for every learner. Choose another metric."
        )
    return problem


def _share_a_loss(learners: Sequence[Learner], task: str) -> bool:
    losses = []
    for learner in learners:
        for entry in learner.grid or [{}]:
            try:
                losses.append(identify_loss(learner.varied(entry, task).build(task)))
            except Exception:  # its fits will report that
                return False
            if losses[-1] is None or losses[-1] != losses[0]:
                return False
    return bool(losses)


def check_folds(problem: LearningProblem, folds: Sequence[Fold]) -> None:
    """Refuse folds on which the metric means nothing, and warn of those on which it means less."""
    metric = problem.metric
    held = problem.held
    doubts = []
    if problem.classes is None or metric.power:
        return
    present = [np.unique(held.y[fold.test]) for fold in folds]
    if metrics.is_auc(metric):
        mixed = sum(len(labels) > 1 for labels in present)
        if not mixed:
            raise SettingError(
                "No fold holds out two classes, and one class or one row has no AUC. Ranking "
                "rows from different fits together would bias it. Use larger folds, such as "
                "--folds 2, or another metric, such as balanced_accuracy."
            )
        if mixed < len(folds):
            doubts.append(
                f"AUC comes from {mixed:,} of the {len(folds):,} folds of {held.name}: the others "
                "hold one class each. Use fewer folds."
            )
    elif metric.probabilities and not problem.averages_folds(folds):
        y = problem.scorer.number(held.y)
        if metrics.ranks_rows(metric, y, len(problem.classes), held.weights):
            raise SettingError(
                f"A fold has one row, and one row has no {metric.name}. Ranking rows from "
                "different fits together would bias it. Use larger folds, such as --folds 2."
            )
    absent = np.setdiff1d(problem.classes, np.concatenate(present))
    if len(absent):
        doubts.append(
            f"No held-out row of {held.name} has the label {absent.tolist()[0]!r}, so "
            f"{metric.name} does not show how well it is found."
        )
    for doubt in doubts:
        warnings.warn(doubt, treehood.TreehoodWarning, stacklevel=4)


def is_pair(source: Any) -> bool:
    """Whether it is `(X, y)`, rather than two data sets."""
    if not (isinstance(source, tuple) and len(source) == 2):
        return False
    return not any(is_path(part) or isinstance(part, tuple) for part in source)


def is_fold_file(folds: Any) -> bool:
    return isinstance(folds, str | os.PathLike) and folds != LEAVE_ONE_OUT


def _read(source: Any, tasks: Sequence[str], options: Mapping[str, Any]) -> Examples:
    reading = {key: options[key] for key in (*READING, "group", "time") if key in options}
    if is_pair(source):
        return with_frame(_from_pair(source[0], source[1], tasks, **reading), source[0])
    rows = examples(source, tasks=tasks, takes_several=True, **reading)
    default = rows.default_target
    if default is not None and default.passed_over:  # a study prints no summary of the table
        warnings.warn(
            f"The target of {rows.name} is {rows.target!r}, the last column that could be one. "
            f"Passed over: {list_reasons(default.passed_over)}. --target sets it.",
            treehood.TreehoodWarning,
            stacklevel=4,
        )
    return with_frame(rows, source)


def _from_pair(
    X: Any,
    y: Any,
    tasks: Sequence[str],
    task: str | None = None,
    weights: Any = None,
    categorical: Any = (),
    ignore: Any = (),
    group: str | None = None,
    time: str | None = None,
    **others: Any,
) -> Examples:
    if others:
        raise SettingError(f"{next(iter(others))} is for a file or a frame, not for (X, y).")
    ignored = as_list(ignore)
    table = treehood.as_table(X, categorical)
    table = table.drop([name for name in ignored if name not in (group, time)])
    values = {"y": np.asarray(y)}
    if count_targets(y) > 1:
        targets = treehood.as_table(y)
        values = {name: targets.read_target(name) for name in targets.names}
    if task is None and len(tasks) > 1:
        task = agree_on_task({name: infer_task(own, tasks, name) for name, own in values.items()})
    task = task or tasks[0]
    # The simplest learner of the task refuses bad targets and weights, in the core's own words.
    stump = treehood.learner("treehood/tree", task, max_depth=0)
    # A pandas frame lends its index, so that a y in another order is refused.
    blank = X.iloc[:, :0].assign(x=0) if hasattr(X, "iloc") else np.zeros((len(table), 1))
    stump.fit(blank, y, weights)
    weights = (
        table.weights
        if weights is None
        else np.broadcast_to(np.asarray(weights, float), len(table))
    )
    target = next(iter(values))
    rows = Examples(
        name="the table",
        X=table,
        y=values[target].ravel(),
        several=values if len(values) > 1 else {},
        weights=weights,
        task=task,
        target=target,
    )
    return mark_order(rows, group, time, ignored)


def _read_test(data: Examples, source: Any) -> Examples:
    if not is_pair(source):
        return with_frame(without_frame(data).alike(source), source)
    rows = attrs.evolve(_from_pair(source[0], source[1], [data.task]), name="the test table")
    return with_frame(rows, source[0])


def _name_identifiers(rows: Examples) -> tuple[str, ...]:
    schema, matrix = rows.X.encode()
    target = np.unique(rows.y, return_inverse=True)[1] if rows.task == "classification" else rows.y
    return tuple(schema.names[at] for at in find_identifiers(schema.columns, matrix, target))


def _present(rows: Examples) -> Examples:
    """Without the rows that weigh nothing, and with a target of floats unless it is labels."""
    if rows.task == "density":
        rows = attrs.evolve(rows, y=np.zeros(len(rows)))
    elif rows.task == "regression":
        treehood.TreeRegressor(max_depth=0).fit(np.zeros((len(rows), 1)), rows.fitted_y)
        several = {name: y.astype(float) for name, y in rows.several.items()}
        rows = attrs.evolve(rows, y=rows.y.astype(float), several=several)
    return rows.without_weightless()


def _read_folds(path: Any) -> Array:
    try:
        words = Path(path).expanduser().read_text("utf-8-sig").split()
    except (OSError, ValueError) as error:
        raise SettingError(
            f"Cannot read the folds in {path}: {getattr(error, 'strerror', 'it is not text')}. "
            'Give a number of folds, "loo", or a file with a fold number on each line.'
        ) from None
    for place, word in enumerate(words):
        if not (word.isdecimal() and len(word) < 18):
            raise DataError(
                f"{path}: entry {place + 1:,} is {word[:40]!r}. Write only a fold number, 0 or "
                "more, on each line."
            )
    return np.array(list(map(int, words)), np.int64)
