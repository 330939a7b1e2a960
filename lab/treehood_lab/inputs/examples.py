"""From a file, a bundled table's name or a frame to rows, targets, weights and a task."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

import treehood
from treehood.text import listing
from treehood_lab import datasets
from treehood_lab.inputs.targets import (
    DefaultTarget,
    drop_unlabelled,
    find_default_target,
    list_targets,
    refuse_several,
    take_targets,
)

TASKS = ("classification", "regression", "density")


def is_path(source: object) -> bool:
    """Whether `read_table` takes it: a path or an open file, not a table in memory."""
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def is_bundled(source: object) -> bool:
    """Whether it names a bundled table. A file of that name comes first."""
    return isinstance(source, str) and source in datasets.names() and not os.path.isfile(source)


def name_of(source: Any) -> str:
    """What reports call the source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    return "the table"


def read(source: Any, **options: Any) -> treehood.Table:
    """A path, "-", a bundled table's name or a table in memory. Options are `read_table`'s."""
    if is_bundled(source):
        return datasets.load(source, **options)
    if not is_path(source):
        table = treehood.as_table(source, categorical=options.get("categorical") or ())
        return table.drop(options.get("ignore") or ())
    if isinstance(source, str) and source.isidentifier() and not os.path.exists(source):
        raise treehood.DataError(
            f"{source}: there is no such file, and no bundled table of that name. "
            f"Bundled: {', '.join(datasets.names())}."
        )
    found: treehood.Table = treehood.read_table(source, **options)
    return found


@attrs.frozen(eq=False, kw_only=True)
class Examples:
    """Rows to learn from or to test on. For a density, `y` and `target` are None."""

    name: str
    X: treehood.Table
    y: Any
    weights: Any
    task: str
    target: str | None
    default_target: DefaultTarget | None = None
    """Why that column is the target, if none was named."""
    weight_column: str | None = None
    options: Mapping[str, Any] = attrs.field(factory=dict, repr=False)
    """How the file was read."""
    groups: Any = None
    """A number for each row's group. A group's rows are held out together."""
    group_column: str | None = None
    times: Any = None
    """Each row's time, as a number. Rows are held out only of fits on earlier ones."""
    time_column: str | None = None
    several: Mapping[str, Any] = attrs.field(factory=dict, repr=False)
    """Each target's values, if a model learns several at once. `y` is the one that is scored."""
    answered: dict[str, Any] | None = attrs.field(default=None, repr=False)
    """By method, what a model said of all the targets, so that it is asked only once."""

    def __len__(self) -> int:
        return len(self.X)

    @property
    def fitted_y(self) -> Any:
        """What a model's `fit` is given."""
        return self.several or self.y

    @property
    def layout(self) -> dict[str, Any]:
        """The options that another file of such rows needs too. The schema stands for the rest."""
        kinds = ("categorical", "numeric", "ignore")
        return {key: value for key, value in self.options.items() if key not in kinds}

    def take(self, rows: Any) -> Self:
        """Some rows, by indices or a mask."""
        by_row = {name: getattr(self, name) for name in ("y", "weights", "groups", "times")}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        several = {name: y[rows] for name, y in self.several.items()}
        return attrs.evolve(self, X=self.X.take(rows), several=several, answered=None, **taken)

    def without_weightless(self) -> Self:
        """A row of weight 0 is absent."""
        if self.weights is None or self.weights.all():
            return self
        if not self.weights.any():
            raise treehood.DataError(f"Every row of {self.name} has a weight of 0.")
        return self.take(self.weights > 0)

    def class_totals(self) -> dict[Any, float]:
        """Each label's weight, in the order of the labels."""
        labels, codes = np.unique(self.y, return_inverse=True)
        return dict(zip(labels.tolist(), np.bincount(codes, self.weights).tolist(), strict=True))

    def count_folds(self, wanted: int) -> int:
        """That many folds, or as many as the rows, their groups or their times allow."""
        most = len(self)
        if self.groups is not None:
            most = len(np.unique(self.groups))
        if self.times is not None:
            most = len(np.unique(self.times)) - 1  # the first period only trains
        return max(2, min(wanted, most))

    def alike(self, source: Any) -> Self:
        """Test or validation rows, read as these were. Their weights are optional."""
        schema = self.X.encode()[0]
        table = read(source, **self.layout, schema=schema)
        known = self.several or ({} if self.target is None else {self.target: self.y})
        names = [self._find_target(table, name, source) for name in known]
        X = drop_unlabelled(table, names) if self.several else table
        found = {}
        for name, (target, like) in zip(names, known.items(), strict=True):
            try:
                X, found[target] = X.split_target(name, like=like)
            except treehood.DataError as error:
                message = f"{name_of(source)}: {error}"
                if self.task == "classification":
                    message += f" The training labels are {listing(np.unique(like).tolist())}."
                raise treehood.DataError(message) from None
        weights = weights_in(X, self.weight_column) if self.weight_column in X.names else X.weights
        X = X.select(schema.names) if set(schema.names) <= set(X.names) else X
        return attrs.evolve(
            self,
            name=name_of(source),
            X=X,
            y=None if self.target is None else found[self.target],
            several=found if self.several else {},
            weights=weights,
            groups=None,
            times=None,
        )

    def _find_target(self, table: treehood.Table, target: str, source: Any) -> str:
        spare = [name for name in table.names if name not in self.X.names]
        for name in sorted(spare, key=lambda name: name != target):
            if name.casefold() == target.casefold():
                return name
        raise treehood.DataError(
            f"{name_of(source)} lacks the target column {target!r}, so there is nothing to "
            "measure against. To get answers for its rows, use treehood predict."
        )


def examples(
    source: Any,
    *,
    target: str | Sequence[str] | None = None,
    task: str | None = None,
    weights: str | None = None,
    group: str | None = None,
    time: str | None = None,
    tasks: Sequence[str] = ("classification", "regression"),
    takes_several: bool = False,
    **options: Any,
) -> Examples:
    """Read a table, and take its target and its weights out.

    By default the target is the last column that could be one. Unless `task` is given it is
    inferred, among the `tasks` that the learner does. `group` and `time` are as in `mark_order`.
    Several targets are refused, unless the caller says that it `takes_several`.

    >>> iris = examples("iris")
    >>> iris.X.shape, iris.task
    ((150, 4), 'classification')
    """
    if task is not None and task not in TASKS:
        raise treehood.SettingError(f"The task is {task!r}; give {' or '.join(TASKS)}.")
    ignored = as_list(options.get("ignore"))
    if group is not None or time is not None:  # they divide the rows, even if they are ignored
        options["ignore"] = [name for name in ignored if name not in (group, time)]
    if group is not None:  # declared, or it is warned of as a many-valued column
        declared = as_list(options.get("categorical"))
        options["categorical"] = list(dict.fromkeys([*declared, group]))
    table = read(source, **options)
    if weights == table.weight_column:  # the reader has taken them out already
        weights = None
    if weights is not None:
        table.select(weights)  # refuses an unknown name
    default = None
    names = list_targets(target, table.names)
    if (task or tasks[0]) == "density":
        X = table.drop(names)
        values: dict[str, Any] = {}
        task = "density"
    else:
        if not names:
            default = find_default_target(table, taken=(weights, group, time))
            names = [default.name]
            table = table.drop(list(default.passed_over))
        if weights in names:
            raise treehood.SettingError(f"{weights!r} cannot be both the target and the weights.")
        if not takes_several:
            refuse_several(names, "This")
        declared = [*as_list(options.get("numeric")), *table.declared_numbers]
        X, values, task = take_targets(table, names, task, tasks, declared)
    found = Examples(
        name=name_of(source),
        X=X if weights is None else X.drop(weights),
        y=next(iter(values.values()), None),
        several=values if len(values) > 1 else {},
        weights=X.weights if weights is None else weights_in(X, weights),
        task=task,
        target=next(iter(values), None),
        default_target=default,
        weight_column=weights,
        options=options,
    )
    return mark_order(found, group, time, ignored)


def list_by_target(rows: Examples) -> list[Examples]:
    """The rows once for each target, with that one as `y`. They serve to score one model."""
    answered: dict[str, Any] = {}
    pairs = rows.several.items()
    return [attrs.evolve(rows, target=name, y=y, answered=answered) for name, y in pairs] or [rows]


def mark_order(rows: Examples, group: str | None, time: str | None, ignored: list[Any]) -> Examples:
    """The rows with their `groups` or `times`, which say how some may be held out.

    No model learns from the group's column, since a held-out group is always new. The time's column
    is learned from like any other, unless it is among the `ignored`.
    """
    if group is not None:
        groups = _read_order(rows, "group", group)
        rows = attrs.evolve(rows, X=rows.X.drop(group), groups=groups, group_column=group)
    if time is not None:
        if time == group:
            raise treehood.SettingError(f"{time!r} cannot be both the group and the time.")
        times = _read_order(rows, "time", time)
        X = rows.X.drop(time) if time in ignored else rows.X
        rows = attrs.evolve(rows, X=X, times=times, time_column=time)
    return rows


def _read_order(rows: Examples, role: str, name: str) -> treehood.Array:
    if name == rows.target or name in rows.several:
        raise treehood.SettingError(f"{name!r} is both the {role} and the target. Set --target.")
    column = rows.X.select(name)
    if role == "time" and column.columns[0].is_category:
        raise treehood.DataError(
            f"The time column {name!r} holds text such as {column.text(name)[0]!r}, which has "
            "no order. Give numbers or dates; --dates says how they are written."
        )
    values = column.encode()[1][:, 0]
    if np.isnan(values).any():
        raise treehood.DataError(
            f"The {role} column {name!r} has a gap in row {np.isnan(values).argmax() + 1:,}. "
            "Fill it in, or drop the row."
        )
    return values


def as_list(names: Any) -> list[Any]:
    """One column's name or number, several or None, as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)


def has_known_label(train: Examples, test: Examples) -> treehood.Array:
    """For each test row, whether any training row has its label."""
    return number_labels(test.y, list(train.class_totals())) >= 0


def check_labels(train: Examples, test: Examples) -> None:
    """Warn of test labels that are no class, and refuse a table that has only those."""
    if train.task != "classification":
        return
    for pair in zip(list_by_target(train), list_by_target(test), strict=True):
        _check_labels_of_target(*pair)


def _check_labels_of_target(train: Examples, test: Examples) -> None:
    is_known = has_known_label(train, test)
    if is_known.all():
        return
    unknown = listing(np.unique(test.y[~is_known]).tolist(), 3)
    remedy = f"The training labels are {listing(train.class_totals())}; spell them the same way."
    if not is_known.any():
        raise treehood.DataError(
            f"{test.name} has only labels that no training row has: {unknown}. {remedy}"
        )
    warnings.warn(
        f"{test.name} has labels that no training row has: {unknown}. Those rows count as "
        f"mistakes. {remedy}",
        treehood.TreehoodWarning,
        stacklevel=5,
    )


def number_labels(labels: treehood.Array, classes: Sequence[Any]) -> treehood.Array:
    """Each label's place among the classes, or -1 for one that is no class."""
    number = {label: place for place, label in enumerate(classes)}
    return np.array([number.get(label, -1) for label in labels.tolist()], np.int64)


def weights_in(table: treehood.Table, name: Any) -> Any:
    """The column of that name, checked to hold weights."""
    if table.select(name).columns[0].kind != "number":
        raise treehood.DataError(
            f"The weights in {name!r} must be numbers, not values such as {table.text(name)[0]!r}."
        )
    weights = np.asarray(table[name], float)
    wrong = ~(weights >= 0)
    if wrong.any():
        raise treehood.DataError(
            f"The weights in {name!r} must be 0 or more, but row {wrong.argmax() + 1:,} has "
            f"{table.text(name)[wrong.argmax()] or 'none'}."
        )
    return weights
