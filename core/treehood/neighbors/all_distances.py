"""The whole table of distances, from every query to every training row.

Most distances that declare a Minkowski order are that norm of the transformed rows, or a multiple
of a power of it. A large table of those is filled by SciPy or by a matrix product. The distance's
own function is then asked about a sample of the pairs, and has the last word.
"""

from collections.abc import Iterator

import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.errors import TreehoodError
from treehood.neighbors.find import EveryPair, slices
from treehood.neighbors.measure import CELLS, Measure, pairs_per_call
from treehood.neighbors.neighborhood import Neighborhood, Queries
from treehood.neighbors.space import Space

FEW_CELLS = 1 << 20
"""Up to so many pairs times columns, the function measures them all."""
_PRODUCT_COLUMNS = 8
"""From this many columns, a matrix product is faster than SciPy's loop."""
_CANCELLED = 1e-4
"""A square under this share of the two points' own has lost too many digits in a product."""
_TRIAL_PAIRS = 256


def measure_all(rows: Neighborhood, asked: Queries | None) -> Floats:
    """`[query, training row]`; with no queries, among the training rows. Use it in `restarting`."""
    queries = rows.points if asked is None else asked.rows
    measure = rows.make_measure(asked)
    space = rows.finders.space
    table = None
    if space is not None and len(queries) * rows.points.size > FEW_CELLS:
        table = _measure_by_norm(space, measure, queries, rows.points)
    if table is None:
        table = _measure_by_function(measure, queries, rows.points)
    if len(rows.points) == len(rows.present):
        return table
    if asked is None:
        return table[np.ix_(rows.point_of_row, rows.point_of_row)]
    return table.take(rows.point_of_row, axis=1)


def measure_from_training_rows(rows: Neighborhood, asked: Queries) -> Floats:
    """`[training row, query]`. It is no transpose, since a distance need not be symmetric."""
    table = _measure_by_function(rows.make_measure(asked), rows.points, asked.rows)
    return table[rows.point_of_row]


def _measure_by_function(measure: Measure, queries: Floats, rows: Floats) -> Floats:
    table = np.empty((len(queries), len(rows)))
    if table.size:
        every_pair = EveryPair(rows, measure.pairs_per_call)
        for part in slices(len(queries), every_pair.batch_size):
            table[part] = every_pair.distances(measure, queries[part])
    return table


def _measure_by_norm(
    space: Space, measure: Measure, queries: Floats, rows: Floats
) -> Floats | None:
    """The table, or None if the distance is not a power of the norm that it declares."""
    if space.inputs["mismatch"].any():
        return None
    v, v_is_placed = space.place(rows, measure, with_gaps=False)
    u, u_is_placed = (
        (v, v_is_placed) if queries is rows else space.place(queries, measure, with_gaps=False)
    )
    if not (len(u) and len(v)):
        return None
    placed_queries = queries if u_is_placed.all() else queries[u_is_placed]
    placed_rows = rows if v_is_placed.all() else rows[v_is_placed]

    norms, distances = _measure_trial_pairs(space, measure, placed_queries, placed_rows)
    law = _fit_power_law(norms, distances, space.order)
    if law is None:
        return None
    factor, power = law
    table = np.empty((len(u), len(v)))
    if space.order == 2 and u.shape[1] >= _PRODUCT_COLUMNS and _product_is_precise(v):
        blocks = _fill_by_product(table, u, v, factor, power)
    else:
        blocks = _fill_by_scipy(table, u, v, space.order, factor, power)
    highest = np.concatenate([block.max(axis=1) for block in blocks])

    # A function may leave the law only beyond the pairs that were tried.
    line = np.array([highest.argmax()])
    farthest = measure.pairs(placed_queries, line, placed_rows, table[line].argmax(axis=1))
    if not np.allclose(highest[line], farthest, rtol=1e-10, atol=0):
        return None

    if u_is_placed.all() and v_is_placed.all():
        return table
    whole = np.empty((len(queries), len(rows)))
    whole[np.ix_(u_is_placed, v_is_placed)] = table
    whole[~u_is_placed] = _measure_by_function(measure, queries[~u_is_placed], rows)
    others = _measure_by_function(measure, placed_queries, rows[~v_is_placed])
    whole[np.ix_(u_is_placed, ~v_is_placed)] = others
    return whole


def _measure_trial_pairs(
    space: Space, measure: Measure, queries: Floats, rows: Floats
) -> tuple[Floats, Floats]:
    """The norms and the distances of some pairs, among them made-up ones that are very near."""
    rng = np.random.default_rng(0)
    some = queries[rng.integers(len(queries), size=_TRIAL_PAIRS)]
    others = rows[rng.integers(len(rows), size=_TRIAL_PAIRS)]
    steps = np.geomspace(1e-12, 1, _TRIAL_PAIRS // 4)[:, None]
    near = slice(len(steps))
    others[near] = some[near] * (1 - steps) + others[near] * steps
    try:
        u, _ = space.place(some, measure, with_gaps=False)
        v, is_placed = space.place(others, measure, with_gaps=False)
        distances = measure.between(some[is_placed], others[is_placed])
    except TreehoodError:  # it refuses a made-up row, so it gets only real ones
        return np.zeros(1), np.zeros(1)
    return np.linalg.norm(u[is_placed] - v, space.order, axis=1), distances


def _fit_power_law(norms: Floats, distances: Floats, order: float) -> tuple[float, float] | None:
    """The factor and the power, 1 or the order, such that distances = factor * norms ** power."""
    farthest = norms.argmax()
    for power in (1.0,) if order == np.inf else (1.0, order):
        powers = norms**power
        if not 1e-100 < powers[farthest] < 1e100:
            return None
        factor = distances[farthest] / powers[farthest]
        factor = float(f"{factor:.13g}")  # without the rounding of one pair, so that 1 is 1
        if factor > 0 and np.allclose(factor * powers, distances, 1e-10, 1e-13 * distances.max()):
            return factor, power
    return None


def _fill_by_scipy(
    table: Floats, u: Floats, v: Floats, order: float, factor: float, power: float
) -> Iterator[Floats]:
    """Write `factor * norm(u - v) ** power`, and yield each block while it is in the cache."""
    from scipy.spatial.distance import cdist

    for part in slices(len(u), max(8, 2 * CELLS // len(v))):
        block = table[part]
        cdist(u[part], v, "minkowski", p=order, out=block)
        if power != 1:
            block **= power
        if factor != 1:
            block *= factor
        yield block


def _find_centre(points: Floats) -> Floats:
    """Small numbers are rounded less. A centre taken from the data keeps whole numbers whole."""
    sample = np.sort(points[:: len(points) // 64 + 1], axis=0)
    centre: Floats = sample[len(sample) // 2]
    return centre


def _product_is_precise(points: Floats) -> bool:
    """Not among tight clusters that lie far apart, where many squares would cancel."""
    sample = points[:: len(points) // 128 + 1] - _find_centre(points)
    others = sample[np.random.default_rng(0).permutation(len(sample))]
    squares = ((sample - others) ** 2).sum(axis=1)
    return bool(np.mean(squares < 2 * _CANCELLED * (sample**2).sum(axis=1)) < 0.05)


def _fill_by_product(
    table: Floats, u: Floats, v: Floats, factor: float, power: float
) -> Iterator[Floats]:
    """As `_fill_by_scipy` at order 2, by |u - v|^2 / 2 = |u|^2 / 2 + |v|^2 / 2 - u.v."""
    centre = _find_centre(v)
    centred_v = v - centre
    centred_u = centred_v if u is v else u - centre
    u_halves = np.einsum("ij,ij->i", centred_u, centred_u) / 2
    v_halves = np.einsum("ij,ij->i", centred_v, centred_v) / 2
    np.matmul(centred_u, centred_v.T, out=table)
    for part in slices(len(u), CELLS // len(v)):
        block = table[part]
        halves = u_halves[part, None] + v_halves
        np.subtract(halves, block, out=block)
        halves *= _CANCELLED
        which, chosen = np.divmod(np.flatnonzero(block <= halves), len(v))
        block[which, chosen] = _square_differences(u[part], which, v, chosen) / 2
        if power == 1:
            block *= 2 * factor**2
            np.sqrt(block, out=block)
        elif factor != 0.5:
            block *= 2 * factor
        yield block


def _square_differences(u: Floats, which: Ints, v: Floats, chosen: Ints) -> Array:
    squares = np.empty(len(which))
    for part in slices(len(which), pairs_per_call(u.shape[1])):
        apart = u[which[part]] - v[chosen[part]]
        squares[part] = np.einsum("ij,ij->i", apart, apart)
    return squares
