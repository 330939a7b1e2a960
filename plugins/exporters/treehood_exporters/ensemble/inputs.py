"""From a model's inputs to the doubles that its trees test. A gap is NaN there."""

import numpy as np

from treehood import Column, DataError
from treehood_exporters.ensemble.checks import Sum
from treehood_exporters.ensemble.graph import Graph
from treehood_exporters.spellings import (
    holds_truths,
    list_numeric_markers,
    list_spellings,
)

_UNSEEN = -1
_GAP = -2


def read_column(graph: Graph, column: Column) -> str:
    """Add the column's input. Returns its numbers, or its categories' codes, as `[row, 1]`."""
    if not column.name:
        raise DataError("ONNX has no input without a name. Name that column, and fit again.")
    if column.kind in ("category", "ordered"):
        values = _encode_categories(graph, column)
    else:
        values = graph.add_input(column.name, float)
        for marker in list_numeric_markers(column) if column.kind == "number" else ():
            values = _make_gaps(graph, values, marker)
    return graph.apply("Unsqueeze", values, [1])


def weigh_columns(graph: Graph, matrix: str, names: list[str], sums: list[Sum]) -> str:
    """`[row, sum]`. The terms are added from the left, as the model adds them."""
    total = None
    for turn in range(max(map(len, sums))):
        # A short sum is filled up with 0 times its own first column.
        terms = [one[turn] if turn < len(one) else (0.0, one[0][1]) for one in sums]
        places = [names.index(column.name) for _, column in terms]
        cells = graph.apply("Gather", matrix, places, axis=1)
        products = graph.apply("Mul", cells, [weight for weight, _ in terms])
        total = products if total is None else graph.apply("Add", total, products)
    assert total is not None
    return total


def _encode_categories(graph: Graph, column: Column) -> str:
    categories = column.categories
    # A value with no place in an order is a gap.
    unseen = _GAP if column.kind == "ordered" else _UNSEEN
    if all(not isinstance(one, str) and abs(one) <= 2**53 for one in categories):
        cells = graph.add_input(column.name, float)
        gaps = [np.nan, *list_numeric_markers(column)]
        keys = {"keys_tensor": np.array([*categories, *gaps], float)}
        codes = [*range(len(categories)), *[_GAP] * len(gaps)]
    else:
        cells = graph.add_input(column.name, object)
        spellings = dict.fromkeys(column.gap_texts, _GAP) | list_spellings(column)
        for code, truth in enumerate(map(str, categories) if holds_truths(column) else ()):
            spellings |= dict.fromkeys([truth.lower(), truth.upper(), truth.title()], code)
        keys = {"keys_tensor": np.array(list(spellings), object)}
        codes = list(spellings.values())
    found = graph.apply("LabelEncoder", cells, **keys, values_int64s=codes, default_int64=unseen)
    return _make_gaps(graph, graph.cast(found, float), float(_GAP))


def _make_gaps(graph: Graph, values: str, marker: float) -> str:
    return graph.apply("Where", graph.apply("Equal", values, marker), np.nan, values)
