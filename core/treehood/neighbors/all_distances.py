"""The whole table of distances, from every query to every training row."""

import numpy as np

from treehood.arrays import Floats
from treehood.neighbors.find import slices
from treehood.neighbors.neighborhood import Neighborhood


def measure_all(rows: Neighborhood, X: Floats) -> Floats:
    """`[query, training row]`. Use it inside `restarting`."""
    queries = rows.prepare_queries(rows.unseen_as_gaps(X))
    measure = rows.make_measure(queries)
    every_pair = rows.finders.every_pair
    table = np.empty((len(X), len(rows.present)))
    for part in slices(len(X), every_pair.batch_size):
        table[part] = every_pair.distances(measure, queries[part])[:, rows.point_of_row]
    return table
