"""Several targets at once: `y[row, target]`.

The engines keep one number for each row. With several targets, that is the number of the row's
*combination* of targets. So rows are sampled, dealt into folds and merged as they are with one.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Array, Floats, Ints, offsets
from treehood.errors import DataError, SettingError
from treehood.saved import Saved
from treehood.tables.column import Column
from treehood.tables.inputs import Unpacked, find_shape, unpack
from treehood.tables.labels import read_labels, read_targets
from treehood.tables.table import Table
from treehood.text import listing, plural, quote


@attrs.frozen(slots=False, eq=False)
class Targets:
    """What a model of several targets answers.

    An answer is a vector of *outputs*: a number for each target, or else the probabilities of the
    first target's classes, then those of the second's, and so on.
    """

    names: tuple[str, ...]
    classes: tuple[Array, ...] | None = None
    """Each target's, sorted. None for numbers."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def parts(self) -> list[slice]:
        """Where each target is among the outputs."""
        sizes = [1] * len(self) if self.classes is None else [len(own) for own in self.classes]
        return [slice(*ends) for ends in pairwise(offsets(np.array(sizes)).tolist())]

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        if self.classes is None:
            return self.names
        pairs = zip(self.names, self.classes, strict=True)
        return tuple(f"{name}={label}" for name, own in pairs for label in own.tolist())

    def to_outputs(self, values: Array) -> Floats:
        """`values[row, target]` as `[row, output]`: a class is a 1 among 0s."""
        if self.classes is None:
            return values
        outputs = np.zeros((len(values), len(self.outputs)), order="F")
        starts = np.array([part.start for part in self.parts])
        np.put_along_axis(outputs, values + starts, 1.0, axis=1)
        return outputs

    def split(self, outputs: Floats) -> list[Floats]:
        """Each target's `[row, class]`."""
        return [np.ascontiguousarray(outputs[:, part]) for part in self.parts]

    def choose_classes(self, outputs: Floats) -> Ints:
        """`[row, target]`: the most probable class of each; the first of equals."""
        chosen = []
        for shares in self.split(outputs):
            is_best = shares >= shares.max(axis=1, keepdims=True) * (1 - ROUNDING)
            chosen.append(is_best.argmax(axis=1))
        return np.column_stack(chosen)

    def to_labels(self, numbers: Ints) -> Array:
        """The labels of class numbers `[row, target]`. Unlike types stand together as objects."""
        assert self.classes is not None
        columns = [own[column] for own, column in zip(self.classes, numbers.T, strict=True)]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)

    def refuse(self, who: str, advice: str = "Fit a model for each target.") -> SettingError:
        """The error to raise for something that takes only one target."""
        targets = plural(len(self), "target")
        return SettingError(
            f"{who} takes one target, and this model has {targets}: {listing(self.names)}. {advice}"
        )


@attrs.frozen(eq=False)
class Combinations:
    """The distinct rows of `y`, in order of the first target, then of the second, and so on."""

    targets: Targets
    values: Array
    """`[combination, target]`: numbers, or class numbers."""

    @classmethod
    def from_state(cls, saved: Saved, targets: Targets) -> "Combinations":
        """Those whose `values` a model has saved as "combinations"."""
        name = "combinations"
        flat = saved.floats(name, None) if targets.classes is None else saved.ints(name, None, 0)
        saved.require(len(flat) and not len(flat) % len(targets), name, "do not suit the targets")
        values = flat.reshape(-1, len(targets))
        if targets.classes is not None:
            saved.require((values < list(map(len, targets.classes))).all(), name, "are not classes")
        return cls(targets, values)

    def look_up(self, numbers: Array) -> Array:
        """`[..., target]`: the combinations that have those numbers."""
        return self.values.take(numbers.astype(np.int64, copy=False), axis=0)

    def find_losses(self, numbers: Array, answers: Array) -> Floats:
        """Each row's squared error, or share of wrong labels, as a mean over the targets.

        For labels, `answers` are class numbers `[row, target]` or probabilities `[row, output]`.
        """
        actual = self.look_up(numbers)
        if self.targets.classes is None:
            losses: Floats = np.nansum((actual - answers) ** 2, axis=1) / len(self.targets)
            return losses
        if answers.dtype.kind == "f":
            answers = self.targets.choose_classes(answers)
        share_wrong: Floats = (actual != answers).mean(axis=1)
        return share_wrong


def combine(targets: Targets, values: Array) -> tuple[Combinations, Ints]:
    """The distinct rows of `values[row, target]`, and each row's number among them."""
    keys = np.where(values == values, values, np.inf) if values.dtype.kind == "f" else values
    order = keys[:, 0].argsort()
    if not np.diff(keys[order, 0]).all():  # measurements seldom tie, and one sort is far faster
        order = np.lexsort(keys.T[::-1])
    ascending = keys[order]
    is_new = np.append(True, (ascending[1:] != ascending[:-1]).any(axis=1))
    numbers = np.empty(len(order), np.int64)
    numbers[order] = is_new.cumsum() - 1
    return Combinations(targets, values[order[is_new]]), numbers


def count_targets(y: Any) -> int:
    """How many columns `y` has: 1 for a vector, or for anything that is not a table."""
    if isinstance(y, Mapping):
        return max(1, len(y))
    if isinstance(y, list | tuple):
        y = y[:1]  # which spares a long list of labels a copy
    shape = y.shape if isinstance(y, Table) or hasattr(y, "shape") else find_shape(y)[1]
    return int(shape[1]) if len(shape) == 2 and shape[1] > 1 else 1


def read_several(y: Any, n_rows: int, task: str) -> tuple[Combinations, Ints]:
    """The combinations in a table of targets, and each row's.

    >>> found, numbers = read_several({"a": ["no", "yes", "no"], "b": [7, 7, 7]}, 3, "")
    >>> found.targets.outputs, numbers.tolist()
    (('a=no', 'a=yes', 'b=7'), [0, 1, 0])
    """
    table = _unpack_targets(y)
    if task == "regression":
        values = _read_each(read_targets, table, n_rows)
        return combine(Targets(tuple(table.names)), np.column_stack(values))
    classes, numbers = zip(*_read_each(read_labels, table, n_rows), strict=True)
    return combine(Targets(tuple(table.names), classes), np.column_stack(numbers))


def read_like(y: Any, n_rows: int, targets: Targets) -> Array:
    """`[row, target]`: other rows' numbers, or class numbers; -1 for a label that is no class."""
    table = match_targets(y, targets)
    if targets.classes is None:
        return np.column_stack(_read_each(read_targets, table, n_rows))
    columns = []
    for name, classes, (labels, numbers) in zip(
        targets.names, targets.classes, _read_each(read_labels, table, n_rows), strict=True
    ):
        known = Column(name, "category", tuple(classes.tolist()))
        places = np.array(known.codes_of(labels.tolist()))
        if (places < 0).all() and labels.dtype.kind != classes.dtype.kind:
            raise DataError(
                f"No label of the target {quote(name)}, such as {labels.tolist()[0]!r}, is a "
                f"training label, such as {known.categories[0]!r}. Write them the same way."
            )
        columns.append(np.maximum(places, -1)[numbers])
    return np.column_stack(columns)


def match_targets(y: Any, targets: Targets) -> Unpacked:
    """The columns of `y` in the model's order: by name, if both have names."""
    if count_targets(y) != len(targets):
        raise DataError(
            f"y has {plural(count_targets(y), 'column')}, but the model's targets are "
            f"{listing(targets.names)}."
        )
    table = _unpack_targets(y)
    if not table.named or targets.names == _name_by_place(len(targets)):
        return table._replace(names=targets.names)
    if set(table.names) != set(targets.names):
        raise DataError(
            f"y has the columns {listing(table.names)}, but the model's targets are "
            f"{listing(targets.names)}."
        )
    by_name = dict(zip(table.names, table.columns, strict=True))
    return table._replace(names=targets.names, columns=[by_name[name] for name in targets.names])


def _name_by_place(n_targets: int) -> tuple[str, ...]:
    return tuple(f"y{place}" for place in range(n_targets))


def _unpack_targets(y: Any) -> Unpacked:
    if isinstance(y, np.ndarray):  # `unpack` would turn True and False into numbers
        columns: Sequence[Any] = list(np.asanyarray(y.A if isinstance(y, np.matrix) else y).T)
        return Unpacked(_name_by_place(len(columns)), columns, len(y), False)
    if isinstance(y, Table):
        return Unpacked(y.names, list(map(y.read_target, y.names)), len(y), y.named)
    try:
        table = unpack(y)
    except DataError as error:
        raise DataError(f"y is not a table of targets. {error}".replace(" X ", " y ")) from None
    return table if table.named else table._replace(names=_name_by_place(len(table.names)))


def _read_each(read: Any, table: Unpacked, n_rows: int) -> list[Any]:
    found = []
    for name, column in zip(table.names, table.columns, strict=True):
        try:
            found.append(read(column, n_rows))
        except DataError as error:
            raise DataError(f"In the target {quote(name)}: {error}") from None
    return found
