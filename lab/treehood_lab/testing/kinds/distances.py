"""Distances. A seed is three rows, u, v and w, of places in a list of values."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise, permutations
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import treehood
from treehood import Array, PluginError
from treehood.components.distance import Learned, holds_models
from treehood_lab.testing import mistakes
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import FINE, STEPS, Seed, every, flips, number, seed
from treehood_lab.testing.subject import Check, Example, Subject, read_only, same, show

_VALUES = (0, 1, 2, 3, 4, 5, -1, 0.5, -2.5, 1 / 7, 12)
_CODES = np.array([0, 1, 2, -1])
_ODD, _BOTH = "numbers, after odd training rows", "categories and gaps"
"""Settings that only a comparison with a reference uses."""
_WIDTHS = (1, 2, 3, 4, 7)
_WORDS = ("a", "ab", "b", "ba", "Ann Lee", "Anne Lee", "Lee, Ann", "Åsa", "abc", "An Lee", "7")
_N_KNOWN_WORDS = 8
"""To a distance on text, every column holds these. Only a query has the later ones."""


@cache
def _training(width: int, has_category: bool, is_odd: bool, is_text: bool) -> dict[str, Any]:
    """What `learn` sees. Where there is a category column, it is the first.

    Odd rows have weights, and a last column that never varies.
    """
    rng = np.random.default_rng(width)
    X = rng.integers(0, 6, (18, width)) * rng.choice([0.5, 1, 2], width)
    columns = [treehood.Column(f"x{place}", "number") for place in range(width)]
    if has_category:
        X[:, 0] = rng.permutation(18) % 3
        columns[0] = treehood.Column("x0", "category", ("a", "b", "c"))
    if is_odd:
        X[:, -1] = 2
    if is_text:
        X = 1.0 * np.column_stack([rng.permutation(18) % _N_KNOWN_WORDS for _ in columns])
        columns = [treehood.Column(c.name, "category", _WORDS[:_N_KNOWN_WORDS]) for c in columns]
    arrays = {"X": X, "y": np.arange(18) % 3, "weights": 1.0 + np.arange(18) % 4 * is_odd}
    return {name: read_only(array) for name, array in arrays.items()} | {
        "columns": tuple(columns),
        "table_columns": tuple(columns),
    }


def _list_strings(width: int, n_words: int) -> dict[str, Any]:
    return {"strings": (read_only(np.array(_WORDS[:n_words], object)),) * width}


def _reload(learned: Any) -> Any:
    if isinstance(learned, list | tuple):
        return [_reload(model) for model in learned]
    with TemporaryDirectory() as folder:
        learned.save(Path(folder, "model.json"))
        return treehood.load(Path(folder, "model.json"))


class Distances(Subject):
    kind = "distance"

    def __init__(self, component: Any, companions: Any = ()) -> None:
        super().__init__(component, companions)
        self.edges = tuple(name for name in ("categories", "gaps") if component.declared(name))
        if component.text:
            self.edges = ("text", *(edge for edge in self.edges if edge != "categories"))
        self._learned: dict[tuple[int, bool, bool], Mapping[str, Any]] = {}

    def all_seeds(self) -> Iterator[Seed]:
        yield from every("numbers", (3, 1), 3)
        yield from every("numbers", (3, 2), 2)
        for setting in "numbers", *self.edges:
            yield from self.drawn(setting, 8, [(3, width) for width in _WIDTHS], len(_VALUES))

    def is_valid(self, seed: Seed) -> bool:
        """Gaps reach a distance that says nothing about them."""
        takes = {
            "categories": "categories" in self.edges,
            "gaps": self.component.declared("gaps") is not False,
        }
        return len(seed.table) == 3 and all(takes[sort] for sort in takes if sort in seed.setting)

    def is_promised(self, seed: Seed) -> bool:
        return seed.setting in ("numbers", *self.edges)

    def exam_seeds(self) -> Iterator[Seed]:
        yield from self.seeds
        for setting in "numbers", "gaps", "categories":
            yield from self.drawn(setting, 12, [(3, width) for width in _WIDTHS], len(_VALUES))
            yield from self.drawn(setting, 12, [(3, 1), (3, 2)], 3)
        yield from self.drawn(_BOTH, 12, [(3, 2), (3, 3)], len(_VALUES))
        if self.component.learn:  # a reference that divides by no spread has not thought of it
            odd = self.drawn(_ODD, 6, [(3, 2), (3, 3)], len(_VALUES))
            yield from (made for made in odd if self.value(made) not in (None, np.inf))
        for others in [], [0], [3, 5]:
            start = seed("numbers", [[0] * (1 + len(others)), [0, *others], [0, *others]])
            yield from flips(self.value, start, (1, 0), FINE, FINE + 2000 * STEPS)
        for most in 20, STEPS, 2000 * STEPS:  # very near rows, and very far ones
            for made in self.drawn("numbers", 4, [(3, 1), (3, 3)], most):
                yield made.holding(made.array + FINE)

    def hint(self, seed: Seed) -> str:
        if not np.isnan(self._rows(seed)[:2]).any():
            return ""
        return "A gap is NaN. Find gaps with np.isnan, and do with their columns what was asked."

    def edge(self, seed: Seed) -> str | None:
        return None if seed.setting == "numbers" else seed.setting

    def allows(self, value: Array) -> Array:
        return value > -np.inf

    def example(self, seed: Seed) -> Example:
        u, v, _ = self._rows(seed)
        return Example({"u": u, "v": v}, (), self._list_constants(seed))

    def about(self, seed: Seed) -> str:
        if self.component.text:
            return f"the strings of every column are {list(_WORDS)}"
        if seed.setting == _ODD:
            return "the training rows had weights, and their last column was always 2"
        return "the first column is a category" if "categories" in seed.setting else ""

    def stacked(self, examples: Sequence[Example]) -> Example:
        """Every u against every v, by broadcasting."""
        batch = super().stacked(examples)
        n = len(examples)
        crossed = {"u": batch.inputs["u"][:, None], "v": batch.inputs["v"][None]}
        return Example(crossed, (n, n), batch.constants)

    def unstacked(self, value: Array) -> Array:
        return value.diagonal()

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "sign", self._sign
        if self.component.declared("metric"):
            yield "metric", lambda: self.first(self._metric)
        if self.component.declared("minkowski") is not None:
            yield "minkowski", self._minkowski
        if self.component.lower_bound is not None:
            yield "lower_bound", lambda: self.first(self._lower_bound)
        if self.component.learn is not None:
            yield "learned", self._learned_models_load

    def _rows(self, seed: Seed) -> Array:
        table = seed.array
        rows = np.array([[number(cell, _VALUES) for cell in row] for row in seed.table])
        if self.component.text:
            n_words = len(_WORDS) if seed.setting == "text" else _N_KNOWN_WORDS
            rows = 1.0 * (table % [[n_words], [_N_KNOWN_WORDS], [_N_KNOWN_WORDS]])
        elif "categories" in seed.setting:
            rows[:, 0] = _CODES[table[:, 0] % [4, 3, 3]]  # only a query has unseen categories
        if "gaps" in seed.setting:
            rows[table % 4 == 1] = np.nan
        return rows

    def _learn(self, seed: Seed) -> Mapping[str, Any]:
        distance = self.component
        key = (len(seed.table[0]), "categories" in seed.setting, seed.setting == _ODD)
        if key not in self._learned:
            given = _training(*key, distance.text) | {"rng": np.random.default_rng(0)}
            if distance.text:
                given |= _list_strings(len(seed.table[0]), _N_KNOWN_WORDS)
            found = distance.run(distance.learn, **given) if distance.learn else {}
            if not isinstance(found, Mapping):
                raise PluginError(f"Its learn returns {found!r}; expected a dict of arrays.")
            self._learned[key] = Learned(distance, found)
        return self._learned[key]

    def _list_constants(self, seed: Seed) -> dict[str, Any]:
        constants = {"learned": self._learn(seed)}
        if self.component.text:
            constants |= _list_strings(len(seed.table[0]), len(_WORDS))
        return constants

    def _lower_bound(self, seed: Seed) -> Fault | None:
        distance = self.component
        apart = self._between(seed, 0, 1)
        if apart is None:
            return None
        advice = "Lower the bound, or remove it: a search trusts it, and would miss neighbours."
        u, v, _ = read_only(self._rows(seed))
        try:  # as a batch of one, which suits a function that takes batches and most that do not
            found = distance.run(
                distance.lower_bound, u[None], v[None], **self._list_constants(seed)
            )
        except PluginError:
            found = distance.run(distance.lower_bound, u, v, **self._list_constants(seed))
        bound = np.ravel(np.asarray(found, float))
        if bound.size == 1 and (bound[0] <= apart or same(bound[0], apart)):
            return None
        return Fault(
            f"Its lower_bound gives {show(found)} for two rows that are {show(apart)} apart; "
            "expected one number that is no larger.",
            self._named(seed, 0, 1),
            advice,
        )

    def _learned_models_load(self) -> Fault | None:
        """A model that it has learned must give the same distances after a save and a load."""
        seeds = [seed for seed in self.seeds if self.value(seed) is not None]
        example = self.example(seeds[-1])
        learned = dict(example.constants["learned"])
        names = [name for name in learned if holds_models(learned[name])]
        advice = "Learn only models that can be saved, and read nothing else from the fit."
        try:
            learned |= {name: _reload(learned[name]) for name in names}
        except treehood.ModelFileError as error:
            return Fault(f"It learns a model that cannot be saved. {error}", "", advice)
        constants = {**example.constants, "learned": learned}
        loaded = self.single(Example(example.inputs, (), constants)).value
        if not names or same(loaded, self.value(seeds[-1])):
            return None
        return Fault(
            f"It gives {show(self.value(seeds[-1]))}, but {show(loaded)} once the models that it "
            "learned have been saved and loaded.",
            self._named(seeds[-1], 0, 1),
            advice,
        )

    def _between(self, seed: Seed, one: int, other: int) -> float | None:
        value = self.value(Seed(seed.setting, (seed.table[one], *[seed.table[other]] * 2)))
        return None if value is None else float(value)

    def _named(self, seed: Seed, *which: int) -> str:
        rows = ", ".join(f"{'uvw'[row]} = {show(self._rows(seed)[row])}" for row in which)
        return "; ".join(filter(None, [rows, self.about(seed)]))

    def _sign(self) -> Fault | None:
        def excess(seed: Seed) -> float:
            apart = self._between(seed, 0, 1)
            itself = self._between(seed, 0, 0)
            return 0 if apart is None or itself is None or same(apart, itself) else apart - itself

        def reversal(seed: Seed, advice: str) -> Fault | None:
            if excess(seed) >= 0:
                return None
            return Fault(
                f"v is {show(self._between(seed, 0, 1))} from u, which is nearer than u is to "
                f"itself ({show(self._between(seed, 0, 0))}).",
                self._named(seed, 0, 1),
                advice,
            )

        def cancels(seed: Seed) -> Fault | None:
            there = self._between(seed, 0, 1)
            back = self._between(seed, 1, 0)
            if there is None or back is None or not same(there, -back):
                return None
            return reversal(seed, "Differences keep their sign. Take np.abs of them, or squares.")

        plain = [seed for seed in self.seeds if seed.setting == "numbers"]
        if any(excess(seed) > 0 for seed in plain):
            return self.first(cancels, plain)
        advice = "The sign is reversed: this is a similarity. Nearer rows must get smaller numbers."
        return self.first(lambda seed: reversal(seed, advice), plain) or Fault(
            "No row is farther from another than from itself.",
            self._named(next(s for s in plain if s.table[0] != s.table[1]), 0, 1),
            "The result must depend on how u and v differ.",
        )

    def _metric(self, seed: Seed) -> Fault | None:
        def broken(found: str, *which: int) -> Fault:
            return Fault(
                f"It declares metric=True, but {found}.",
                self._named(seed, *which),
                "Remove metric=True, or mend the formula: is a root or an np.abs missing?",
            )

        if seed.setting in ("gaps", "text") or (
            seed.setting == "categories" and self._rows(seed)[0, 0] < 0
        ):
            return None
        if seed.setting == "categories":  # so that a row is the same in every role
            seed = seed.holding(np.c_[self._rows(seed)[:, 0], seed.array[:, 1:]])
        itself = self._between(seed, 0, 0)
        if itself is not None and abs(itself) > 1e-6:
            return broken(f"u is {show(itself)} from itself, not 0", 0)
        pairs = {pair: self._between(seed, *pair) for pair in permutations(range(3), 2)}
        d = {pair: value for pair, value in pairs.items() if value is not None}
        if len(d) < len(pairs):
            return None
        if not same(d[0, 1], d[1, 0]):
            found = f"d(u, v) = {show(d[0, 1])} and d(v, u) = {show(d[1, 0])}"
            return broken(f"it is not symmetric: {found}", 0, 1)
        for a, b, c in permutations(range(3)):
            if d[a, c] > (d[a, b] + d[b, c]) * (1 + 1e-7) + 1e-7:
                x, y, z = ("uvw"[row] for row in (a, b, c))
                return broken(
                    f"it breaks the triangle inequality: d({x}, {z}) = {show(d[a, c])} is more "
                    f"than d({x}, {y}) + d({y}, {z}) = {show(d[a, b])} + {show(d[b, c])}",
                    *range(3),
                )
        return None

    def _minkowski(self) -> Fault | None:
        order = self.component.declared("minkowski")
        advice = (
            "Correct the order, the transform or the column_weights, or remove minkowski=: the "
            "fast searches trust it, and would miss true neighbours."
        )
        if isinstance(order, bool) or not (isinstance(order, Real) and float(order) > 0):
            return Fault(f"It declares minkowski={order!r}; expected an order above 0.", "", advice)

        def test(seed: Seed) -> Fault | None:
            v = self._between(seed, 0, 1)
            w = self._between(seed, 0, 2)
            if v is None or w is None:
                return None
            try:
                by_v, by_w = self._declared(seed, float(order))
            except (PluginError, ValueError, IndexError) as error:
                found = mistakes.raised(self.component, error)
                return Fault(found, self._named(seed, 0, 1, 2), advice)
            if np.isnan(by_v + by_w) or (same(v, w) and same(by_v, by_w)):
                return None
            if v != w and by_v != by_w and (v < w) == (by_v < by_w):
                return None
            return Fault(
                f"It declares minkowski={show(order)}, which puts v and w at {show(by_v)} and "
                f"{show(by_w)} from u, but it puts them at {show(v)} and {show(w)}.",
                self._named(seed, 0, 1, 2),
                advice,
            )

        return self.first(test) or self.first(test, self._close_calls())

    def _close_calls(self) -> Iterator[Seed]:
        """Rows that are next to each other in distance from u, where two orders part first."""
        for setting in "numbers", *self.edges:
            for cloud in self.drawn(setting, 1, [(40, 2), (40, 3)], len(_VALUES)):
                u, *others = cloud.table
                apart = [(self.value(Seed(setting, (u, v, v))), v) for v in others]
                rows = [v for _, v in sorted((float(d), v) for d, v in apart if d is not None)]
                yield from (Seed(setting, (u, v, w)) for v, w in pairwise(rows))

    def _declared(self, seed: Seed, order: float) -> Array:
        """From u to v and w, by the declarations alone. NaN for a row that they cannot place."""
        distance = self.component
        constants = self._list_constants(seed)
        points = self._rows(seed)

        def given(function: Any, default: Any, *leading: Any) -> Array:
            made = distance.run(function, *leading, **constants) if function else default
            return np.asarray(made, np.float64)

        alone = given(distance.transform, points[:1], read_only(points[:1]))
        points = given(distance.transform, points, read_only(points))
        if points.ndim != 2 or len(points) != 3 or not same(alone, points[:1]):
            raise PluginError(
                f"Its transform gives {show(points)} for three rows, and {show(alone)} for the "
                "first alone; expected [row, column], with each row treated alone."
            )
        is_first = np.arange(points.shape[1]) == 0
        is_category = (is_first & (seed.setting == "categories")) | distance.text
        is_category &= distance.transform is None
        is_category = given(distance.category_columns, is_category) != 0
        weights = given(distance.column_weights, np.ones(points.shape[1]))
        if np.isinf(points).any():
            return np.full(2, np.nan)
        apart = np.abs(points[1:] - points[0])
        apart = np.where(is_category, np.sign(apart), apart)
        apart = np.where(np.isnan(apart), given(distance.gap_costs, None), apart)
        counted = ~np.isnan(apart) & (weights > 0)
        apart = np.where(counted, apart, 0)
        left = counted @ weights / weights.sum()
        if order == np.inf:
            return np.where(left > 0, apart.max(axis=1), np.inf)
        return np.where(left > 0, (apart**order @ weights / left) ** (1 / order), np.inf)
