"""CART's surrogate splits: tests of other columns that send the rows the same way."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import treehood
from treehood import Array, Column, Split, StandIn

_CELLS_AT_ONCE = 1 << 20
_FEWEST_ROWS = 2
_FEW_CATEGORIES = 12

Offer = tuple[float, int, Callable[[], StandIn]]
"""A column's best stand-in: its agreement, the column, and how to write it down."""


def find_stand_ins(
    branch: Array,
    X: Array,
    y: Array,
    weights: Array,
    column: int,
    columns: Sequence[Column],
    *,
    count: int,
    rows: int,
    like_rpart: bool,
) -> list[StandIn]:
    """One node's surrogates, best first. Of equally good ones, the leftmost column comes first."""
    for name, value in ("count", count), ("rows", rows):
        if type(value) is not int or value < 0:
            raise treehood.SettingError(
                f"surrogates was given {name}={value!r}; give a whole number from 0."
            )
    if not count or len(X) < rows:
        return []
    is_category = np.array([one.is_category for one in columns])
    by_column = np.ascontiguousarray(X.T)
    varies = np.fmin.reduce(by_column, axis=1) < np.fmax.reduce(by_column, axis=1)
    varies[column] &= column < 0  # -1 is a split of several columns
    weights = weights * (branch >= 0)  # only the rows that the split places are counted
    branch = branch.clip(0)
    totals = np.bincount(branch, weights)
    means = np.bincount(branch, weights * y) / np.maximum(totals, 1e-300)
    means = (means / (np.abs(means).max() or 1)).round(10)
    step = max(1, _CELLS_AT_ONCE // (len(X) * len(totals)))

    offers: list[Offer] = []
    by_threshold = partial(_match_thresholds, is_strict=like_rpart)
    is_many = np.array([len(one.categories) > _FEW_CATEGORIES for one in columns])
    may_memorise = is_many & (not like_rpart)
    by_category = partial(
        _match_categories, means=means, must_err=like_rpart, may_memorise=may_memorise
    )
    for match, suits in (by_threshold, ~is_category), (by_category, is_category):
        places = (varies & suits).nonzero()[0]
        for some in (places[start : start + step] for start in range(0, len(places), step)):
            offers += match(by_column[some], some.tolist(), branch, weights)
    majority = _share(totals.max(), weights)
    useful = [offer for offer in offers if offer[0] > majority]
    useful.sort(key=lambda offer: (-offer[0], offer[1]))
    return [write() for _, _, write in useful[:count]]


def _share(weight: Array, weights: Array) -> Array:
    """A weight as a share of them all, so coarse that sums which differ by rounding tie."""
    return (weight / weights.sum()).round(10)


def _match_thresholds(
    x: Array, places: list[int], branch: Array, weights: Array, is_strict: bool
) -> Iterator[Offer]:
    """The lowest best cut of each `x[column, row]`. Each side follows its heaviest branch."""
    order = np.fmin(x, np.inf).argsort(axis=1)  # NaN would switch off NumPy's fastest sort
    x = np.take_along_axis(x, order, axis=1)
    counted = np.where(np.isnan(x), 0, weights.take(order))
    is_in = branch.take(order) == np.arange(branch.max() + 1)[:, None, None]
    below = (is_in * counted).cumsum(axis=-1)  # [branch, column, row]
    above = below[..., -1:] - below
    n_below = (counted > 0).cumsum(axis=-1)
    fits = np.minimum(n_below, n_below[:, -1:] - n_below) >= _FEWEST_ROWS
    agreement = _share(below.max(axis=0) + above.max(axis=0), weights)[:, :-1]
    agreement *= fits[:, :-1] & (x[:, :-1] < x[:, 1:])

    def write(at: int, cut: int) -> StandIn:
        sides = [int(_share(side[:, at, cut], weights).argmax()) for side in (below, above)]
        return StandIn(places[at], sides, _halve(x[at, cut], x[at, cut + 1], is_strict))

    for at, cut in enumerate(agreement.argmax(axis=1).tolist()):
        yield agreement[at, cut], places[at], partial(write, at, cut)


def _halve(low: float, high: float, is_strict: bool) -> float:
    """The midpoint, without stray last digits. For `x < midpoint`, the number just below it."""
    middle = low / 2 + high / 2
    short = float(f"{middle:.15g}")
    wanted = np.nextafter(max(middle, short), low) if is_strict else short
    return float(next(t for t in (wanted, middle, low) if low <= t < high))


def _match_categories(
    x: Array,
    places: list[int],
    branch: Array,
    weights: Array,
    means: Array,
    must_err: bool,
    may_memorise: Array,
) -> Iterator[Offer]:
    """For each `x[column, row]`, every category follows the branch that most of its weight took."""
    n_branches = len(means)
    codes = np.fmax(x, -1).astype(np.int64) + 1  # gaps are 0
    listed = None
    if codes.max() > x.shape[1]:  # a small node has few of a column's many categories
        listed, numbers = np.unique(np.r_[0, codes.ravel()], return_inverse=True)
        codes = numbers[1:].reshape(x.shape)
    shape = len(x), codes.max() + 1, n_branches
    cells = ((np.arange(len(x))[:, None] * shape[1] + codes) * n_branches + branch).ravel()

    def add_up(by_row: Array) -> Array:
        """`[column, category, branch]`, without the gaps."""
        return np.bincount(cells, np.tile(by_row, len(x)), np.prod(shape)).reshape(shape)[:, 1:]

    # An even category follows its column's heaviest branch, and then that of the highest target.
    table = add_up(weights)
    by_column = _share(table.sum(axis=1, keepdims=True), weights)
    side = np.lexsort(np.broadcast_arrays(means, by_column, _share(table, weights)))[..., -1]
    rows = add_up(weights > 0)
    agreeing = table.max(axis=2)
    is_doubted = may_memorise[places]
    if is_doubted.any():
        agreeing[is_doubted] = _agree_unseen(table[is_doubted], rows[is_doubted])
    agreement = _share(agreeing.sum(axis=1), weights)
    n_right = np.take_along_axis(rows, side[..., None], -1).sum(axis=(1, 2))
    agreement *= n_right >= _FEWEST_ROWS
    if must_err:
        agreement *= rows.sum(axis=(1, 2)) - n_right >= _FEWEST_ROWS

    def write(at: int) -> StandIn:
        present = (agreeing[at] > 0 if is_doubted[at] else rows[at].any(axis=1)).nonzero()[0]
        own_codes = present if listed is None else listed[present + 1] - 1
        sides = side[at, present]
        return StandIn(places[at], dict(zip(own_codes.tolist(), sides.tolist(), strict=True)))

    for one, place in enumerate(places):
        yield agreement[one], place, partial(write, one)


def _agree_unseen(table: Array, rows: Array) -> Array:
    """The weight in each category that its other rows would send the right way: leave one out.

    A category of one row always agrees with itself, which says nothing about a new row.
    """
    without_one = table * (rows - 1) / np.maximum(rows, 1)
    runner_up = np.sort(table, axis=-1)[..., -2:-1]
    return (table * (without_one > runner_up * (1 + 1e-10))).sum(axis=-1)


@treehood.gap_rule(
    stand_ins=find_stand_ins,
    searched=lambda searched: searched,
    unseen=lambda searched: not searched,
)
def surrogates(
    split: Split,
    *,
    count: int = 5,
    rows: int = 0,
    searched: bool = False,
    divide: bool = False,
    like_rpart: bool = False,
) -> Array:
    """CART's rule: a gap follows the first of `count` tests of other columns that can place it.

    A test's agreement is the weight of the rows that it sends the same way as the split. It must
    beat sending them all down the heaviest branch. That is where a row goes that no test places;
    it stops if several branches are as heavy. A category that the split never saw counts as a gap.

    A column of over 12 categories could agree by memorising the rows. So there a row agrees only if
    the other rows of its category send it the right way, and the test lists only such categories.

    - `rows`: a node with fewer gets no surrogates, which saves most of the time of a large tree.
    - `searched`: gaps in training go to the side that scores best, as under `best_side`. Only the
      nodes that had none get surrogates, and a new category stops.
    - `divide`: a row that no test places goes down every branch, as under `fractional`.
    - `like_rpart`: trust any number of categories, drop a test of them that misplaces fewer than
      two rows, and send a number that is exactly at a cut with the higher ones.

    >>> X = {"height": [1, 2, 3, 4, 5], "shoe": [36, 37, 42, 43, 44]}
    >>> model = treehood.TreeClassifier(gaps="surrogates").fit(X, list("aabbb"))
    >>> model.predict({"height": [None, None], "shoe": [38, None]}).tolist()
    ['a', 'b']
    """
    if divide:
        return split.weights
    is_heaviest = split.weights >= split.weights.max(axis=-1, keepdims=True) * (1 - 1e-10)
    return is_heaviest & (is_heaviest.sum(axis=-1, keepdims=True) == 1)
