"""Votes and tie-breakers. A seed has a row for each neighbour, or for each option."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import FINE, STEPS, Seed, flips, number, seed
from treehood_lab.testing.subject import Check, Example, Record, Subject, same, show

_STEPS = (0, 1, 2, 0.5, 0.125, 10, 1000)
_PRIOR = np.array([0.5, 0.3, 0.2])
_NAMES = ("b", "a", "C", "d", "10", "9")
TIES = ("between columns", "between labels in a tree", "between labels in kNN")


def _neighbors(distances: Array, labels: Array, multiplicity: Array, prior: Array | None) -> Record:
    fields = {
        "distances": distances,
        "labels": labels * 1.5 if prior is None else labels,
        "multiplicity": multiplicity,
        "rank": 1 + (distances < distances[:, None]) @ multiplicity,
    }
    if prior is None:
        return Record(treehood.Neighbors, "in regression", fields)
    return Record(treehood.Neighbors, "here", fields | {"prior": prior[labels]})


class Votes(Subject):
    """A row is how much farther the neighbour is than the last, its label, and its copies."""

    kind = "vote"
    verb = "shares the vote as"

    def all_seeds(self) -> Iterator[Seed]:
        for task in "classification", "regression":
            yield from self.drawn(task, 6, [(1, 3), (2, 3), (3, 3)], [3, 2, 1])
            yield from self.drawn(task, 6, [(2, 3), (4, 3), (9, 3)], [len(_STEPS), len(_PRIOR), 3])

    def exam_seeds(self) -> Iterator[Seed]:
        yield from self.seeds
        yield from self.drawn("classification", 4, [(40, 3)], [4, len(_PRIOR), 2])
        for far, near in product((5, 6), (FINE + 1, FINE + 100)):  # close together, and far away
            yield seed("classification", [[far, 0, 0], [near, 1, 0]])
        for nearest in 0, 4:
            start = seed("classification", [[nearest, 0, 0], [0, 1, 0]])
            yield from flips(self.meaning, start, (1, 0), FINE, FINE + 2000 * STEPS)
        start = seed("classification", [[1, 0, 0], [1, 1, 0]])
        yield from flips(self.meaning, start, (0, 2), 0, 2000)  # more copies raise the next rank

    def is_valid(self, seed: Seed) -> bool:
        return len(seed.table[0]) == 3 and self.component.task in (seed.setting, "any")

    def example(self, seed: Seed, padding: int = 0) -> Example:
        steps, labels, copies = seed.array.T
        record = _neighbors(
            np.pad(np.cumsum([number(step, _STEPS) for step in steps]), (0, padding), "edge"),
            np.pad(labels, (0, padding), "edge"),
            np.pad(copies + 1, (0, padding)),
            _PRIOR if seed.setting == "classification" else None,
        )
        return Example({"neighbors": record}, (len(steps) + padding,))

    def meaning(self, seed: Seed) -> Any:
        value = self.value(seed)
        return None if value is None else _shares(value)

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "sign", lambda: self.first(self._sign)
        if not self.is_random:
            yield "padding", lambda: self.first(self._padding)
        if not self.component.uses_labels:
            yield "uses_labels", lambda: self.first(self._uses_labels)

    def _uses_labels(self, seed: Seed) -> Fault | None:
        """Only in regression does the engine rely on the promise."""
        table = seed.array
        table[:, 1] = 0
        own = self.meaning(seed)
        other = self.meaning(seed.holding(table))
        if seed.setting != "regression" or own is None or same(own, other):
            return None
        return Fault(
            f"It declares uses_labels=False, but shares the vote as {show(own)} here, and as "
            f"{show(other)} if the labels are all 0.",
            self.shown(seed),
            "Remove uses_labels=False: it lets the engine merge rows whose targets differ.",
        )

    def _sign(self, seed: Seed) -> Fault | None:
        value = self.value(seed)
        if value is None or value.min() >= 0:
            return None
        return Fault(
            f"It returns the weights {show(value)}; a weight must be 0 or more.",
            self.shown(seed),
            "Is the sign reversed? To favour near neighbours, divide by the distance or take "
            "np.exp(-distance).",
        )

    def _padding(self, seed: Seed) -> Fault | None:
        plain = self.value(seed)
        if plain is None:
            return None
        padded = self.proper(self.single(self.example(seed, padding=2)))
        if padded is not None and same(_shares(plain), _shares(padded[:-2])):
            return None
        found = "no proper result" if padded is None else show(padded[:-2])
        return Fault(
            f"It gives {show(plain)}, but {found} once two entries of padding follow. So a "
            "query's answer would depend on the others in its batch.",
            self.shown(seed),
            "Padding copies the last neighbour and has multiplicity 0. Weigh any sum, mean or "
            "count over the neighbours by neighbors.multiplicity.",
        )


def _shares(weights: Array) -> Array:
    """Only the ratios of weights matter, and infinite ones outvote the rest."""
    weights = (weights == np.inf) * 1.0 if weights.max() == np.inf else weights
    shares: Array = weights / (np.abs(weights).sum() or 1)
    return shares


class TieBreakers(Subject):
    """A row is whether the option is out of the tie, and three numbers that describe it."""

    kind = "tie_breaker"
    verb = "prefers options"

    def all_seeds(self) -> Iterator[Seed]:
        for setting in TIES:
            yield from self.drawn(setting, 8, [(2, 4), (3, 4)], [1, 4, 4, 4])
            yield from self.drawn(setting, 8, [(3, 4), (5, 4)], [2, 6, 6, 6])

    def exam_seeds(self) -> Iterator[Seed]:
        yield from self.seeds
        for setting in TIES:
            yield from self.drawn(setting, 16, [(2, 4), (3, 4), (4, 4), (6, 4)], [2, 3, 3, 3])
            for made in self.drawn(setting, 4, [(2, 4), (3, 4)], [1, 3, 3, 3]):  # close calls
                yield made.holding(made.array + np.array([0, 10**5, 0, 0]))

    def is_valid(self, seed: Seed) -> bool:
        return len(seed.table[0]) == 4 and sum(row[0] == 0 for row in seed.table) > 1

    def example(self, seed: Seed) -> Example:
        out, weight, near, far = seed.array.T
        index = np.arange(len(out))
        tied = out == 0
        names = np.array(_NAMES)[(weight + near).argsort(kind="stable")]
        fields: dict[str, Any] = {"tied": tied, "index": index, "names": names}
        if seed.setting != TIES[0]:
            fields |= {"names": np.sort(names), "prior": (weight + 1) / (weight + 1).sum()}
        if seed.setting == TIES[1]:
            fields["parent"] = near / 4
        if seed.setting == TIES[2]:  # two voters for a tied label, and one or none for another
            voted = tied | (far > 1)
            distances = np.r_[near[voted], (near + far)[tied]] / 4
            order = distances.argsort(kind="stable")
            labels = np.r_[index[voted], index[tied]][order]
            once = np.ones(len(order), np.int64)
            fields["neighbors"] = _neighbors(distances[order], labels, once, fields["prior"])
            fields |= {"nearest": np.where(voted, near / 4, np.inf), "votes": once * 1.0}
        tie = Record(treehood.Tie, f"to a tie {seed.setting}", fields)
        columns = {"columns": [treehood.Column(f"x{place}", "number") for place in index]}
        return Example({"tie": tie}, out.shape, columns if seed.setting == TIES[0] else {})

    def checks(self) -> Iterator[tuple[str, Check]]:
        if self.component.prefers_first:
            yield "prefers_first", lambda: self.first(self._prefers_first)

    def _prefers_first(self, seed: Seed) -> Fault | None:
        left = self.meaning(seed)
        first = seed.array[:, 0].argmin()
        if left is None or same(left, [first]):
            return None
        return Fault(
            f"It declares prefers_first=True, but prefers options {show(left)}.",
            self.shown(seed),
            "Remove prefers_first=True: it lets the engine leave the function uncalled.",
        )

    def about(self, seed: Seed) -> str:
        tied = (seed.array[:, 0] == 0).nonzero()[0]
        return f"a tie {seed.setting}, among options {show(tied)}"

    def meaning(self, seed: Seed) -> Any:
        """The options that are left."""
        value = self.value(seed)
        tied = seed.array[:, 0] == 0
        if value is None:
            return None
        return (tied & np.isclose(value, value[tied].max(), rtol=1e-12, atol=0)).nonzero()[0]
