"""Calling a criterion on tables of sums, kept `[statistic, branch, candidate]` in memory.

With the candidates innermost, a plugin's sums over classes and branches run along whole vectors.
The plugin gets a transposed view, and so sees `[candidate, branch, statistic]`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from treehood.arrays import Floats
from treehood.components.caller import Caller, Inputs, Shape
from treehood.components.criterion import Criterion


class Scorer:
    """A criterion's function, probed once for each size of table."""

    def __init__(self, criterion: Criterion, rng: Callable[[], np.random.Generator]) -> None:
        self.criterion = criterion
        self.rng = rng
        self.is_random = "rng" in criterion.inputs
        self.is_summed = criterion.statistics is not None
        self.is_symmetric = criterion.needs_rows or (
            not self.is_summed and bool(criterion.declared("symmetric"))
        )
        self.skips_runs = not (self.is_summed or criterion.needs_rows) and bool(
            criterion.declared("strictly_concave")
        )
        self._callers: dict[tuple[int, int], Caller] = {}

    def splits(self, tables: Floats, examples: Floats, **rows: Floats) -> Floats:
        """Each candidate's score. `examples` are rows' statistics, for the probe."""
        width, n_branches, n = tables.shape
        return self._caller(width, min(n_branches, 3), examples, rows)(
            (n,), counts=tables.T, **rows
        )

    def impurities(self, means: Floats, examples: Floats, **rows: Floats) -> Floats:
        """An impurity's value `[branch, candidate]`, for tables divided by their weights."""
        width, n_branches, n = means.shape
        if rows:
            rows = {name: np.concatenate([values] * n_branches) for name, values in rows.items()}
        caller = self._caller(width + self.is_summed, 1, examples, rows)
        impurities = caller((n_branches * n,), counts=means.reshape(width, -1).T, **rows)
        return impurities.reshape(n_branches, n)

    def means(self, tables: Floats) -> tuple[Floats, Floats]:
        """Proportions, or means where the last statistic is the weight; and the weights."""
        if self.is_summed:
            return tables[:-1] / tables[-1], tables[-1]
        weights = np.add.reduce(tables)
        return tables / weights, weights

    def _caller(self, width: int, n_branches: int, examples: Floats, rows: Inputs) -> Caller:
        if (caller := self._callers.get((width, n_branches))) is not None:
            return caller

        def probe(n: int, rng: np.random.Generator) -> tuple[Inputs, Shape]:
            if self.is_summed:
                picked = examples[rng.integers(len(examples), size=(3, n, n_branches))]
                picked[1:, ::3] = picked[0, ::3]
                tables = picked.sum(axis=0).T
            else:
                tables = _made_up_counts(width, n_branches, n, rng)
            inputs: dict[str, Any] = {
                name: np.sort(rng.integers(1, 9, (n, *values.shape[1:])), axis=1).astype(float)
                for name, values in rows.items()
            }
            counts = self.means(tables)[0][:, 0].T if self.criterion.is_impurity else tables.T
            return {"counts": counts, **inputs}, (n,)

        constants: dict[str, Any] = {"rng": self.rng()} if self.is_random else {}
        key = (width, n_branches)
        self._callers[key] = Caller(self.criterion, probe, key, **constants)
        return self._callers[key]


def _made_up_counts(width: int, n_branches: int, n: int, rng: np.random.Generator) -> Floats:
    """Ordinary splits, among ones with absent classes, pure branches and identical branches."""
    counts = rng.integers(1, 20, (width, n_branches, n)).astype(np.float64)
    counts[:, :, 1::4] *= rng.random(counts[:, :, 1::4].shape) < 0.5
    counts[:, 0, 2::4] = 0
    counts[:, :, 3::8] = counts[:, :1, 3::8]
    branch, case = (counts.sum(axis=0) == 0).nonzero()
    counts[rng.integers(width, size=len(case)), branch, case] = 3
    return counts
