"""Local answers: a `leaf` fitted to each query's voters, with their votes as weights."""

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.components.leaf import Leaf
from treehood.leaf_fitting import LeafFitter
from treehood.neighbors.duplicates import fingerprints
from treehood.neighbors.find import BUDGET
from treehood.neighbors.neighborhood import Neighborhood
from treehood.neighbors.voters import Voters
from treehood.tables import Schema


class LocalLeaf:
    """The leaf gets the training rows as they were given: unscaled and unmerged."""

    def __init__(
        self, leaf: Leaf, rows: Neighborhood, schema: Schema, n_classes: int, local_formulas: bool
    ) -> None:
        self._rows = rows
        present = rows.present
        training = rows.X[present], rows.y[present], rows.weights[present]
        rng = np.random.default_rng(rows.seed)
        self._fitter = LeafFitter(
            leaf, schema, *training, n_classes, lambda: rng, local_formulas=local_formulas
        )
        self.outputs = self._fitter.outputs
        self._overall = self._fit(present[None], training[2][None], rows.seed)[0]

    def answer(self, queries: Floats, voters: Voters, votes: Floats) -> Floats:
        """For each unscaled query. Where no vote was cast, all the training rows answer."""
        values = np.tile(self._overall, (len(queries), *[1] * self._overall.ndim))
        cases = np.asarray(votes.any(axis=1)).nonzero()[0]
        rows = voters.padded(voters.queue.rows)
        step = max(1, BUDGET // ((voters.width + queries.shape[1]) * queries.shape[1]))
        step = 1 if "rng" in self._fitter.leaf.inputs else step  # chance is seeded by the query
        for some in (cases[at : at + step] for at in range(0, len(cases), step)):
            seed = fingerprints(queries[some[:1]], self._rows.seed)[0]
            values[some] = self._fit(rows[some], votes[some], seed)
        return self._fitter.answer(values, queries, np.arange(len(queries)))

    def _fit(self, rows: Ints, weights: Floats, seed: int) -> Floats:
        X = self._rows.X
        y = self._rows.y
        return self._fitter.fit(X, y, rows, weights, lambda: np.random.default_rng(seed))
