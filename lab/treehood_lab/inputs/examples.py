"""From a file, a bundled table's name or a frame to rows, targets, weights and a task."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

import treehood
from treehood.text import listing, plural, quote
from treehood_lab import datasets

TASKS = ("classification", "regression", "density")

MOST_CLASSES = 20
"""Whole-number targets with more distinct values than this are measurements, not labels."""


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
    weight_column: str | None = None
    options: Mapping[str, Any] = attrs.field(factory=dict, repr=False)
    """How the file was read."""

    def __len__(self) -> int:
        return len(self.X)

    @property
    def layout(self) -> dict[str, Any]:
        """The options that another file of such rows needs too. The schema stands for the rest."""
        kinds = ("categorical", "numeric", "ignore")
        return {key: value for key, value in self.options.items() if key not in kinds}

    def take(self, rows: Any) -> Self:
        """Some rows, by indices or a mask."""
        y, weights = (None if v is None else v[rows] for v in (self.y, self.weights))
        return attrs.evolve(self, X=self.X.take(rows), y=y, weights=weights)

    def alike(self, source: Any) -> Self:
        """Test or validation rows, read as these were. Their weights are optional."""
        schema = self.X.encode()[0]
        table = read(source, **self.layout, schema=schema)
        if self.target is None:
            X, y = table, None
        else:
            target = self._target_in(table, source)
            try:
                X, y = table.split_target(target, like=self.y)
            except treehood.DataError as error:
                labels = np.unique(self.y).tolist() if self.task == "classification" else []
                known = f" The training labels are {listing(labels)}." * bool(labels)
                raise treehood.DataError(f"{name_of(source)}: {error}{known}") from None
        weights = weights_in(X, self.weight_column) if self.weight_column in X.names else None
        X = X.select(schema.names) if set(schema.names) <= set(X.names) else X
        return attrs.evolve(self, name=name_of(source), X=X, y=y, weights=weights)

    def _target_in(self, table: treehood.Table, source: Any) -> str:
        spare = [name for name in table.names if name not in self.X.names]
        for name in sorted(spare, key=lambda name: name != self.target):
            if name.casefold() == str(self.target).casefold():
                return name
        raise treehood.DataError(
            f"{name_of(source)} lacks the target column {self.target!r}, so there is nothing to "
            "measure against. To get answers for its rows, use treehood predict."
        )


def examples(
    source: Any,
    *,
    target: str | None = None,
    task: str | None = None,
    weights: str | None = None,
    tasks: Sequence[str] = ("classification", "regression"),
    aside: str | None = None,
    **options: Any,
) -> Examples:
    """Read a table and take its target (by default the last column) and its weights out.

    Unless `task` is given it is inferred, among the `tasks` that the learner does. The column
    `aside` stays in X, but no learner will see it, so it is not warned of.

    >>> iris = examples("iris")
    >>> iris.X.shape, iris.task
    ((150, 4), 'classification')
    """
    if task is not None and task not in TASKS:
        raise treehood.SettingError(f"The task is {task!r}; give {' or '.join(TASKS)}.")
    table = read(source, **options)
    if weights is not None:
        table.select(weights)
    if (task or tasks[0]) == "density":
        X, y, task = table if target is None else table.drop(target), None, "density"
        target = None
    else:
        is_guessed = target is None
        if target is None:
            target = next((name for name in reversed(table.names) if name != weights), weights)
        if target == weights:
            raise treehood.SettingError(f"{target!r} cannot be both the target and the weights.")
        seen = table if aside in (None, target) else table.drop(aside)
        X, y, task = _split(seen, str(target), task, tasks)
        if seen is not table:
            with warnings.catch_warnings(action="ignore"):
                X = table.split_target(target)[0]
        if is_guessed and task == "classification":
            _doubt_target(X, str(target), y)
    return Examples(
        name=name_of(source),
        X=X if weights is None else X.drop(weights),
        y=y,
        weights=None if weights is None else weights_in(X, weights),
        task=task,
        target=target,
        weight_column=weights,
        options=options,
    )


def number_labels(labels: treehood.Array, classes: Sequence[Any]) -> treehood.Array:
    """Each label's place among the classes, or -1 for one that is no class."""
    number = {label: place for place, label in enumerate(classes)}
    return np.array([number.get(label, -1) for label in labels.tolist()], np.int64)


def infer_task(y: Any) -> str:
    """Numbers are regression if any has a fraction, or if they are too varied to be labels.

    >>> infer_task(np.array([0, 1, 1, 2])), infer_task(np.array([120, 95, 310, 150, 99, 210]))
    ('classification', 'regression')
    """
    if y.dtype.kind not in "iuf":
        return "classification"
    distinct = len(np.unique(y))
    varied = distinct > MOST_CLASSES or distinct > max(4, len(y) / 2)
    return "regression" if varied or (y % 1).any() else "classification"


def _split(
    table: treehood.Table, target: str, task: str | None, tasks: Sequence[str]
) -> tuple[treehood.Table, Any, str]:
    X, y = table.split_target(target)
    is_number = table.select(target).columns[0].kind == "number"
    has_fractions = is_number and y.dtype.kind == "f" and bool((y % 1).any())
    if task is None:
        task = infer_task(y) if is_number else "classification"
        if task not in tasks and is_number and not has_fractions:
            task = tasks[0]
    if task == "classification" and (has_fractions or y.dtype.kind == "M"):
        y = np.array([text for text in table.text(target) if text], object)
    return X, y, task


def explain_target(X: treehood.Table, name: str) -> str:
    """Why that column is the default target. A reader puts a declared class last, and says so."""
    is_marked = f"Column {quote(name)} is marked as the class." in X.notes
    return "the file's class" if is_marked else "the last column"


def _doubt_target(X: treehood.Table, name: str, y: Any) -> None:
    """A note or an ID in the last column is far likelier than such a target."""
    n_labels = len(set(y.tolist()))
    doubt = (
        f"{explain_target(X, name).capitalize()}, {name!r}, was taken as the target, but it has "
        f"{plural(n_labels, 'label')} in {len(y):,} rows. Name the target with --target."
    )
    if n_labels > max(MOST_CLASSES, 0.9 * len(y)):  # a tree's size would grow as the rows squared
        raise treehood.DataError(doubt)
    if len(y) > 1 and (n_labels == 1 or n_labels > max(MOST_CLASSES, len(y) / 2)):
        warnings.warn(doubt, treehood.TreehoodWarning, stacklevel=4)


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
