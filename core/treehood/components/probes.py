"""Made-up batches for each kind of plugin, on which to try whether it takes batches.

With its first arguments given, each of these is a `Probe`: a function of `n` and `rng`.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from treehood.arrays import Array
from treehood.components.audit import Inputs, Shape
from treehood.components.criterion import Criterion
from treehood.components.stopping import Node, Split
from treehood.components.vote import Neighbors


def make_up_splits(
    criterion: Criterion,
    size: tuple[int, int],
    statistics: Array | None,
    real: Mapping[str, tuple[Any, int]],
    n: int,
    rng: Generator,
) -> tuple[Inputs, Shape]:
    """Ordinary splits, among ones with absent classes, pure branches and identical branches.

    `size` is that of a table: its positions and its branches. A criterion may refuse made-up
    `statistics`, sides, nodes and columns, so those are drawn from the `real` ones, each given
    with its length.
    """
    width, n_branches = size
    if statistics is not None:
        picked = statistics[rng.integers(len(statistics), size=(3, n, n_branches))]
        picked[1:, ::3] = picked[0, ::3]
        tables = picked.sum(axis=0).T
    else:
        tables = rng.integers(1, 20, (width, n_branches, n)).astype(np.float64)
        tables[:, :, 1::4] *= rng.random(tables[:, :, 1::4].shape) < 0.5
        tables[:, 0, 2::4] = 0
        tables[:, :, 3::8] = tables[:, :1, 3::8]
        branch, case = (tables.sum(axis=0) == 0).nonzero()
        tables[rng.integers(width, size=len(case)), branch, case] = 3
    inputs = {"counts": tables.T}
    if criterion.is_impurity:  # of proportions, or of means where the last statistic is the weight
        sums = tables[:, 0]
        inputs["counts"] = (sums[:-1] / sums[-1] if criterion.statistics else sums / sums.sum(0)).T
    if "y" in criterion.inputs:
        inputs["y"] = np.sort(rng.integers(1, 9, (n, width)), axis=1) * 1.0
    for name, (values, length) in real.items():
        if name in criterion.inputs:
            is_by_row = name in ("y", "side", "X")
            inputs[name] = values[rng.integers(length, size=(n, width) if is_by_row else n)]
    return inputs, (n,)


def make_up_nodes(
    context: str,
    lacking: Collection[str],
    n_classes: int,
    n_columns: int,
    with_split: bool,
    n: int,
    rng: Generator,
) -> tuple[Inputs, Shape]:
    """Nodes from tiny to large, nearly pure to even, with splits from useless to perfect."""
    shape = (n, 2, max(2, n_classes))
    counts = rng.poisson(rng.random(shape) ** 4 * 3.0 ** rng.integers(7, size=(n, 1, 1))) * 1.0
    counts[:, 0, 0] += 1
    counts[:, 1, -1] += 1
    counts[::5, :] = counts[::5].sum(axis=1, keepdims=True)
    whole = counts.sum(axis=1)
    weight = whole.sum(axis=1)
    node = {
        "counts": whole,
        "weight": weight,
        "rows": weight.astype(np.int64),
        "depth": rng.permutation(n),
        "fraction": weight / weight.max(),
        "error": 1 - whole.max(axis=1) / weight,
        "tree_error": rng.random(n) ** 3,
        "validation_mistakes": rng.integers(4, size=n) * 1.0,
        "used": np.random.default_rng(n).random((n, n_columns)) < 0.3,
        "low": np.full(n, -np.inf),
        "high": np.full(n, np.inf),
    }
    split = {
        "score": rng.random(n) ** 6 * (np.arange(n) % 5 > 0),
        "column": np.arange(n) % n_columns,
        "weights": counts.sum(axis=2),
        "counts": counts,
        "rows": counts.sum(axis=2).astype(np.int64),
        "n_candidates": rng.integers(1, 30, n) * 1.0,
        "validation_mistakes": rng.integers(4, size=n) * 1.0,
    }
    for name in lacking:
        del node[name], split[name]
    inputs = {"node": Node(context, **node)}
    return inputs | ({"split": Split(context, **split)} if with_split else {}), (n,)


def make_up_ties(
    make_tie: Callable[[Array, dict[str, Any]], Any],
    fields: Collection[str],
    n_options: int,
    n: int,
    rng: Generator,
) -> tuple[Inputs, Shape]:
    """Ties among some or all of the options, with those further `fields` of `Tie`."""
    tied = rng.random((n, n_options)) < 0.6
    tied[::3] = True
    if not fields:
        return {"tie": make_tie(tied, {})}, tied.shape
    neighbors = make_up_neighbors("here", n_options, n, rng)[0]["neighbors"]
    has_label = neighbors.labels[:, :, None] == np.arange(n_options)
    examples = {
        "prior": rng.dirichlet(np.ones(n_options), n),
        "parent": rng.integers(4, size=(n, n_options)) * 1.0,
        "neighbors": neighbors,
        "votes": neighbors.multiplicity * 1.0,
        "nearest": np.where(has_label, neighbors.distances[:, :, None], np.inf).min(axis=1),
    }
    return {"tie": make_tie(tied, {name: examples[name] for name in fields})}, tied.shape


def make_up_neighbors(
    context: str, n_classes: int | None, n: int, rng: Generator
) -> tuple[Inputs, Shape]:
    """Four neighbours for each query, with exact matches, ties and padding."""
    distances = np.sort(rng.integers(1, 7, (n, 4)) * rng.uniform(0.2, 2, (n, 1)), axis=1)
    distances[::4, 0] = distances[::8] = 0
    labels = rng.integers(n_classes or 1, size=(n, 4))
    counts = rng.integers(1, 3, (n, 4))
    distances[::3, 3] = distances[::3, 2]
    labels[::3, 3] = labels[::3, 2]
    counts[::3, 3] = 0
    is_nearer = distances[:, None, :] < distances[:, :, None]
    fields = {
        "distances": distances,
        "multiplicity": counts,
        "rank": 1 + (is_nearer * counts[:, None, :]).sum(axis=2),
    }
    if n_classes is None:
        fields["labels"] = rng.uniform(1, 9, (n, 4))
    else:
        fields |= {"labels": labels, "prior": rng.dirichlet(np.ones(n_classes))[labels]}
    return {"neighbors": Neighbors(context, **fields)}, (n, 4)


def make_up_pairs(rows: Array, n: int, rng: Generator) -> tuple[Inputs, Shape]:
    """Pairs of real rows, among them an exact match and the row with the most gaps."""
    u = rows[rng.integers(len(rows), size=n)]
    v = rows[rng.integers(len(rows), size=3 if rows.shape[1] == 2 else 2)]
    u[0] = v[0]
    u[-1] = rows[np.isnan(rows).sum(axis=1).argmax()]
    return {"u": np.asfortranarray(u)[:, None], "v": np.asfortranarray(v)[None]}, (n, len(v))
