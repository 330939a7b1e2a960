"""The user's own data frame, for learners from other libraries, which may pick columns by name."""

from typing import Any, Self

import attrs
import narwhals as nw
import numpy as np

import treehood
from treehood import Array
from treehood_lab.inputs.examples import Examples


@attrs.frozen(eq=False, kw_only=True)
class FrameExamples(Examples):
    """Examples that remember the `frame` that they came from, and their `places` in it."""

    frame: Any
    places: Array

    def take(self, rows: Any) -> Self:
        return attrs.evolve(super().take(rows), places=self.places[rows])


def with_frame(rows: Examples, source: Any) -> Examples:
    """The rows, tied to their `source` if that is a data frame."""
    frame = nw.from_native(source, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return rows
    places = np.arange(len(frame))
    if len(rows) < len(frame):  # those without a target were dropped
        target = treehood.as_table(source).select(list(rows.several) or str(rows.target))
        places = places[~np.isnan(target.encode()[1]).any(axis=1)]
    return FrameExamples(**_fields(rows), frame=source, places=places)


def without_frame(rows: Examples) -> Examples:
    return Examples(**_fields(rows))


def is_outsider(model: Any) -> bool:
    return not isinstance(model, treehood.Estimator)


def columns_for(model: Any, rows: Examples) -> Any:
    """The X that the model is given: a `Table` or, for an outsider, those rows of the frame."""
    if not (is_outsider(model) and isinstance(rows, FrameExamples)):
        return rows.X
    frame = nw.from_native(rows.frame, eager_only=True)
    names = treehood.as_table(frame[rows.places[:1]].to_native()).names
    return frame[rows.places, [names.index(name) for name in rows.X.names]].to_native()


def with_column_from(rows: Examples, name: str, donors: Examples) -> Examples:
    """The rows, but for one column, which holds the donors' values. Both are of one table."""
    schema, matrix = rows.X.encode()
    place = rows.X.names.index(name)
    matrix = matrix.copy()
    matrix[:, place] = schema.select([place]).encode(donors.X.select(name))[:, 0]
    rows = attrs.evolve(rows, X=schema.decode(matrix), answered=None)
    if not (isinstance(rows, FrameExamples) and isinstance(donors, FrameExamples)):
        return rows
    frame = nw.from_native(rows.frame, eager_only=True)
    own, theirs = (nw.maybe_reset_index(frame[some.places]) for some in (rows, donors))
    column = theirs[:, treehood.as_table(own[:1].to_native()).names.index(name)]
    return attrs.evolve(
        rows, frame=own.with_columns(column).to_native(), places=np.arange(len(rows))
    )


def _fields(rows: Examples) -> dict[str, Any]:
    return {name: getattr(rows, name) for name in attrs.fields_dict(Examples)}
