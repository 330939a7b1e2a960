"""Choosing a search, and sharing the queries out among threads."""

from collections.abc import Callable

import numpy as np

from treehood.arrays import Bools, Floats, Ints
from treehood.components.distance import Distance
from treehood.neighbors.blocked import Blocks
from treehood.neighbors.found import Found
from treehood.neighbors.learned import Learned
from treehood.neighbors.measure import Measure

Consume = Callable[[Ints, Found], None]


class Search:
    """Finds the nearest of some distinct points."""

    def __init__(
        self, distance: Distance, learned: Learned, points: Floats, is_category: Bools
    ) -> None:
        self.distance, self.learned, self.points = distance, learned, points

    def try_out(self) -> None:
        self.distance.declared("minkowski")
        self.run(self.points[:2], 1, lambda cases, found: None, None)

    def run(self, queries: Floats, k: int, consume: Consume, n_jobs: int | None) -> None:
        measure = Measure(self.distance, self.learned, self.points, queries, queries.shape[1])
        blocks = Blocks(self.points, np.arange(len(self.points)), measure.pairs_per_call)
        for start in range(0, len(queries), blocks.queries_per_task):
            cases = np.arange(start, min(start + blocks.queries_per_task, len(queries)))
            consume(cases, blocks.search(measure, queries[cases], k).sorted())

    def try_on_every_point(self) -> None:
        self.run(self.points[:1], 1, lambda cases, found: None, None)
