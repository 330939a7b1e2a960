"""Dividing rows into those that a learner sees and those that judge it."""

import heapq
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import attrs
import numpy as np

from treehood import Array, DataError, SettingError, stratified_folds, stratified_order

LEAVE_ONE_OUT = "loo"
MOST_REPEATS = 10_000


@attrs.frozen(eq=False)
class Fold:
    """Row numbers. Without `trained`, the training rows are all that are not held out."""

    test: Array
    n_rows: int
    trained: Array | None = None
    repeat: int = 0
    number: int = 0

    @property
    def train(self) -> Array:
        return (
            np.delete(np.arange(self.n_rows), self.test) if self.trained is None else self.trained
        )

    @property
    def n_train(self) -> int:
        return self.n_rows - len(self.test) if self.trained is None else len(self.trained)


@attrs.frozen(eq=False, kw_only=True)
class Splits:
    """A way to divide rows.

    `folds` is a number of folds, "loo", or each row's fold. `holdout` and `train` are a share of
    the rows or a number of them; `train` alone holds out the rest.

    >>> [f.test.tolist() for f in Splits(folds=2, consecutive=True).of(list("aabb"))]
    [[0, 1], [2, 3]]
    """

    folds: Any = None
    holdout: float | None = None
    train: float | None = None
    repeats: int = 1
    consecutive: bool = False
    seed: int = 0

    def __attrs_post_init__(self) -> None:
        require_count("repeats", self.repeats, 1, MOST_REPEATS)
        require_count("seed", self.seed, 0)
        if self.folds is not None and self.is_holdout:
            raise SettingError("Give either folds or a hold-out (holdout, train), not both.")
        if not (self.folds is None or self.is_given or self.is_leave_one_out):
            if isinstance(self.folds, str):
                raise SettingError(f'folds is {self.folds!r}; give a number of folds, or "loo".')
            require_count("folds", self.folds, 2)

    @property
    def is_holdout(self) -> bool:
        return self.holdout is not None or self.train is not None

    @property
    def is_leave_one_out(self) -> bool:
        return isinstance(self.folds, str) and self.folds == LEAVE_ONE_OUT

    @property
    def is_given(self) -> bool:
        return np.ndim(self.folds) > 0

    def of(self, y: Any, *, groups: Any = None, times: Any = None) -> list[Fold]:
        """The folds of rows with those targets. Each gets its share of every label or range.

        The rows of a group stay together. With `times`, training rows come before held-out ones.
        """
        y = np.asarray(y)
        if len(y) < 2:
            raise DataError("Holding rows out takes at least 2 rows; there is 1.")
        self._refuse_mixtures(groups is not None, times is not None)
        folds = []
        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.seed, repeat])
            for number, (test, train) in enumerate(self._divide(y, groups, times, rng)):
                folds.append(Fold(test, len(y), train, repeat, number))
        return folds

    def describe(self, folds: list[Fold], group: str | None = None, time: str | None = None) -> str:
        """Those folds, in words. `group` and `time` name the columns that made them."""
        count = len(folds) // self.repeats
        if self.is_holdout:
            words = f"{folds[0].n_train:,} rows to train and {len(folds[0].test):,} held out"
        elif self.is_leave_one_out:
            words = "leave-one-out"
        else:
            kind = "given" if self.is_given else "consecutive" if self.consecutive else "stratified"
            words = f"{count} folds" if group or time else f"{count} {kind} folds"
        if group:
            words += f" by {group} (which is not learned from)"
        if time:
            words += f" in order of {time}"
        if self.repeats > 1:
            words += f", {self.repeats} times"
        return words

    def _refuse_mixtures(self, grouped: bool, timed: bool) -> None:
        asked = {
            "group": grouped,
            "time": timed,
            "consecutive": self.consecutive,
            "given folds": self.is_given,
        }
        ways = [way for way, on in asked.items() if on]
        if len(ways) > 1:
            raise SettingError(f"Rows cannot be split by {' and '.join(ways)} at once. Choose one.")
        if self.repeats > 1 and (self.is_leave_one_out or (ways and not grouped)):
            way = "leave-one-out" if self.is_leave_one_out else ways[0]
            raise SettingError(f"With {way} every repeat would be the same. Leave repeats out.")

    def _divide(
        self, y: Array, groups: Any, times: Any, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array | None]]:
        """Held-out rows, and the training rows unless they are all the others."""
        unit = _codes(groups if groups is not None else times) if self._by(groups, times) else None
        if self.is_holdout:
            yield self._hold_out(y, unit, times is not None, rng)
            return
        if times is not None:
            assert unit is not None
            block = unit if self.is_leave_one_out else self._periods(unit)
            for number in np.unique(block)[1:]:
                yield np.flatnonzero(block == number), np.flatnonzero(block < number)
            return
        fold = self._fold_of_each(y, unit, rng)
        order = fold.argsort(kind="stable")
        for test in np.split(order, np.bincount(fold).cumsum()[:-1]):
            yield test, None

    def _by(self, groups: Any, times: Any) -> bool:
        for name, values in ("group", groups), ("time", times):
            if values is not None and len(np.unique(values)) < 2:
                raise DataError(f"Every row has the same {name}, so none can be held out by it.")
        return groups is not None or times is not None

    def _fold_of_each(self, y: Array, group: Array | None, rng: np.random.Generator) -> Array:
        n = len(y)
        if self.is_given:
            if np.shape(self.folds) != (n,):
                raise DataError(f"There are {len(self.folds):,} fold numbers for {n:,} rows.")
            fold = _codes(self.folds)
            if not fold.any():
                raise DataError("Every row is in the same fold, which leaves none to train on.")
            return fold
        if self.is_leave_one_out:
            return np.arange(n) if group is None else group
        if group is not None:
            return _pack(group, self._n_folds(group.max() + 1, "groups"), rng)
        k = self._n_folds(n, "rows")
        if self.consecutive:
            return np.repeat(np.arange(k), n // k + (np.arange(k) < n % k))
        fold = np.empty(n, np.int64)
        if y.dtype.kind == "f":  # each run of k targets is dealt afresh, or fold 0 gets the lows
            fold[stratified_order(y, rng)] = rng.random((-(-n // k), k)).argsort().ravel()[:n]
        else:
            for number, rows in enumerate(stratified_folds(y, k, rng)):
                fold[rows] = number
        return fold

    def _n_folds(self, most: int, what: str) -> int:
        if self.folds is None:
            return int(min(10, most))
        if self.folds > most:
            raise SettingError(
                f"{self.folds:,} folds are too many: the {what} allow {most:,}. Give fewer, or "
                '"loo" to leave one out at a time.'
            )
        return int(self.folds)

    def _periods(self, time: Array) -> Array:
        """One more period than folds, of about equal size. Rows of one time share a period."""
        sizes = np.bincount(time)
        k = self._n_folds(len(sizes) - 1, "distinct times")
        before = sizes.cumsum() - sizes
        starts = before.searchsorted(np.arange(k + 1) * len(time) // (k + 1))
        # A crowded time may span several periods' worth of rows; none is left empty for that.
        spare = np.minimum(np.maximum.accumulate(starts - np.arange(k + 1)), len(sizes) - 1 - k)
        periods: Array = (spare + np.arange(k + 1)).searchsorted(time, side="right") - 1
        return periods

    def _hold_out(
        self, y: Array, unit: Array | None, timed: bool, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        n = len(y)
        n_train = None if self.train is None else rows_of("train", self.train, n)
        n_test = n - (n_train or 0) if self.holdout is None else rows_of("holdout", self.holdout, n)
        if n_test < 1 or n_test + (n_train or 1) > n:
            raise SettingError(
                f"There are {n:,} rows: too few to hold out {max(n_test, 1):,} and train on "
                f"{n_train or 1:,}. Give smaller numbers, or a share such as 0.25."
            )
        if unit is not None:
            place = unit if timed else rng.permutation(unit.max() + 1)[unit]
            before = np.bincount(place).cumsum()[:-1]
            held = place > np.abs(before - (n - n_test)).argmin()
            test = np.flatnonzero(held)
            train = np.flatnonzero(~held)
            if n_train is not None and self.holdout is not None:
                train = np.sort(train[place[train].argsort(kind="stable")][-n_train:])
            return test, train
        if self.consecutive:
            return np.arange(n - n_test, n), np.arange(n_train or n - n_test)
        test = sample(y, n_test, rng)
        rest = np.delete(np.arange(n), test)
        return test, rest if n_train is None else rest[sample(y[rest], n_train, rng)]


def sample(y: Array, size: int, rng: np.random.Generator) -> Array:
    """That many row numbers, with a fair share of every label or range of the target."""
    order = stratified_order(y, rng)
    return np.sort(order[(np.arange(size) * len(y) + rng.integers(len(y))) // size])


def rows_of(name: str, amount: Any, n_rows: int) -> int:
    """A number of rows, given as itself or as a share of `n_rows`."""
    if isinstance(amount, Real) and not isinstance(amount, bool):
        if 0 < float(amount) < 1:
            return max(1, min(round(float(amount) * n_rows), n_rows - 1))
        if isinstance(amount, Integral) and int(amount) >= 1:
            return int(amount)
    raise SettingError(
        f"{name} is {amount!r}; give a share between 0 and 1, or a whole number of rows."
    )


def require_count(name: str, value: Any, least: int, most: float = np.inf) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = "or more" if most == np.inf else f"to {most:,}"
        raise SettingError(f"{name} is {value!r}; give a whole number of {least} {limit}.")


def _codes(values: Any) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _pack(group: Array, k: int, rng: np.random.Generator) -> Array:
    """Each row's fold: groups go, roughly from the largest down, to the emptiest fold."""
    sizes = np.bincount(group)
    folds = [(0, number) for number in range(k)]
    fold = np.empty(len(sizes), np.int64)
    for one in (-sizes * rng.uniform(0.5, 1, len(sizes))).argsort():
        size, fold[one] = folds[0]
        heapq.heapreplace(folds, (size + sizes[one], folds[0][1]))
    return fold[group]
