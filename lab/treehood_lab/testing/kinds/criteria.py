"""Criteria. A seed is `counts[branch, class]`, or rows of branch, target and side columns."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from treehood import Array, Node, PluginError, TreehoodError
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed, every, flips, seed
from treehood_lab.testing.subject import (
    COLUMNS,
    Check,
    Example,
    Record,
    Subject,
    read_only,
    same,
    show,
)

_UNITS = {"counts": 1.0, "weighted counts": 0.25}
_TARGETS = np.array([0, 1, 2, 5, 0.5, 30, -3])
_COPIES = 100
MOST_SIDE_COLUMNS = 3


def _is_split(seed: Seed, may_be_pure: bool) -> bool:
    """No branch is empty. Only an impurity is asked about a pure node, though a branch may be."""
    if seed.setting in _UNITS:
        columns = list(zip(*seed.table, strict=True))
        classes = sum(map(any, columns))
        fits = len(seed.table) > 1 and len(columns) > 1 and all(map(any, seed.table))
    else:
        branches = {row[0] for row in seed.table}
        classes = len({row[1:2] for row in seed.table})
        fits = len(seed.table[0]) == 2 + MOST_SIDE_COLUMNS and len(branches) > 1
    return fits and (classes > 1 or may_be_pure)


class Criteria(Subject):
    kind = "criterion"

    def __init__(self, component: Any, companions: Any = ()) -> None:
        super().__init__(component, companions)
        self.takes_counts = component.statistics is None and not component.needs_rows
        self.edges = ("absent_classes",) if self.takes_counts else ()
        declared = component.leaf_value, component.choose, component.scan, component.loss
        self.needs_model = any(declared) or not set(component.offered).isdisjoint(component.inputs)
        self.tasks = [t for t in ("classification", "regression") if component.task in (t, "any")]

    def all_seeds(self) -> Iterator[Seed]:
        if not self.takes_counts:
            yield from self.row_seeds()
            return
        yield from every("counts", (2, 2), 3)
        yield from every("counts", (2, 3), 2)
        yield from self.drawn("counts", 8, [(2, 2), (2, 3), (3, 2), (3, 3), (2, 5), (6, 4)], 6)
        yield from self.drawn("counts", 4, [(2, 2), (2, 3), (3, 4)], 2000)
        yield from self.drawn("weighted counts", 4, [(2, 2), (2, 3)], 7)

    def row_seeds(self) -> Iterator[Seed]:
        for task in self.tasks:
            for branches, targets in (2, 2), (2, 6), (3, len(_TARGETS)):
                targets = min(targets, 3) if task == "classification" else targets
                below = [branches, targets] + [2] * MOST_SIDE_COLUMNS
                yield from self.drawn(task, 5, [(n, len(below)) for n in (3, 5, 9, 24)], below)

    def exam_seeds(self) -> Iterator[Seed]:
        """Rows too, in case a submission takes those where the reference takes counts."""
        yield from self.seeds
        yield from filter(self.is_valid, self.row_seeds())
        if self.takes_counts:
            for table in [[0, 1], [1, 0]], [[0, 0], [40, 60]], [[0, 30, 0], [20, 0, 40]]:
                yield from flips(self.score, seed("counts", table), (0, 0), 1, 2000)
            yield from filter(self.is_valid, self.drawn("counts", 2, [(2, 24)], 6))  # many classes
            if self.component.is_impurity:  # and very rare ones
                yield from (seed("counts", [[10**power, 0], [0, 1]]) for power in (4, 7))

    def answers(self, seed: Seed, asked: Collection[str] = ()) -> dict[str, Any]:
        """Two impurities are compared on a node, and any other pair by their score of a split."""
        if self.value(seed) is None:
            return {}
        found: dict[str, Any] = {}
        if self.component.is_impurity and self.takes_counts and (not asked or "gives" in asked):
            found["gives"] = self.value(seed)
        if not (asked and found) and (score := self.score(seed)) is not None:
            found["scores"] = score
        return found

    def form(self) -> dict[str, Any]:
        return {
            "is_impurity": self.component.is_impurity,
            "takes_counts": self.takes_counts,
            "tasks": self.tasks,
        }

    @classmethod
    def compared(cls, form: Mapping[str, Any], seed: Seed, offered: list[str]) -> list[str]:
        is_split = _is_split(seed, form["is_impurity"])
        if seed.setting in _UNITS:
            applies = is_split and form["takes_counts"]
        else:  # a task that it does not declare is a fault, and no excuse
            applies = is_split or seed.setting not in form["tasks"]
        if not applies:
            return []
        is_on_node = form["is_impurity"] and form["takes_counts"] and "gives" in offered
        return ["gives" if is_on_node else "scores"]

    def describe(self, seed: Seed) -> str:
        return self.split_shown(seed)

    def shown_for(self, verb: str, seed: Seed) -> str:
        return self.split_shown(seed) if verb == "scores" else self.shown(seed)

    def is_valid(self, seed: Seed) -> bool:
        has_task = seed.setting in _UNITS or seed.setting in self.tasks
        return has_task and _is_split(seed, self.component.is_impurity)

    def edge(self, seed: Seed) -> str | None:
        if not self.takes_counts:
            return None
        counts = self._split(seed)[0]
        seen = counts.sum(axis=0) if self.component.is_impurity else counts
        return None if seen.all() else "absent_classes"

    def allows(self, value: Array) -> Array:
        return np.isfinite(value) if self.component.is_impurity else np.less(value, np.inf)

    def example(self, seed: Seed) -> Example:
        sums, weights, rows = self._split(seed)
        if self.component.is_impurity:
            sums = sums.sum(axis=0) / weights.sum()
        return Example({"counts": sums, **rows})

    def arguments(self, outcome: Any) -> str:
        name = "p" if self.component.is_impurity else "counts"
        if not self.takes_counts:
            name = "weights" if self.component.needs_rows else "sums"
            name = "means" if self.component.is_impurity and name == "sums" else name
        return super().arguments(outcome).replace("counts", name, 1)

    def about(self, seed: Seed) -> str:
        return "" if seed.setting in _UNITS else f"from {self.split_shown(seed)}"

    def split_shown(self, seed: Seed) -> str:
        if seed.setting in _UNITS:
            return f"counts = {show(self._split(seed)[0])}"
        branch, y, side = self._rows(seed, self.n_side)
        sides = f" and side = {show(side)}" if self.n_side else ""
        return f"{seed.setting} rows with y = {show(y)}{sides}, in branches {show(branch)}"

    def score(self, seed: Seed) -> float | None:
        """The split's score. An impurity is called on one node at a time, to be safe."""
        whole = self.value(seed)
        if whole is None or not self.component.is_impurity:
            return None if whole is None else float(whole)
        sums, weights, rows = self._split(seed)
        means = sums / weights[:, None]
        parts = [self.proper(self.single(Example({"counts": p, **rows}))) for p in means]
        if any(part is None for part in parts):
            return None
        return float(whole - np.average(parts, weights=weights))

    @cached_property
    def n_side(self) -> int:
        """The fewest side columns that it works with."""
        criterion = self.component
        if not ("side" in criterion.inputs or criterion.asks(criterion.statistics, "side")):
            return 0
        for n_side in range(1, MOST_SIDE_COLUMNS + 1):
            try:
                sums, weights, rows = self._split(self._with_two_targets(self.seeds[-1]), n_side)
            except TreehoodError:
                continue
            sums = sums[0] / weights[0] if criterion.is_impurity else sums
            if not isinstance(self.single(Example({"counts": sums, **rows})).error, IndexError):
                return n_side
        return 1

    def _with_two_targets(self, seed: Seed) -> Seed:
        """Two classes, or targets of 0 and 1, which hardly any criterion refuses."""
        table = seed.array
        table[:, 1] %= 2
        return seed.holding(table)

    def limit(self, seed: Seed) -> str:
        if seed.setting in _UNITS:
            return "two classes" if len(seed.table[0]) > 2 else ""
        if seed.array[:, 1].max() < 2:
            return ""
        return "targets of 0 and 1" if seed.setting == "regression" else "two classes"

    def checks(self) -> Iterator[tuple[str, Check]]:
        # One that reads neither the target nor the rows has nothing to tell splits apart by.
        reads_rows = self.component.needs_target or self.component.reads("X")
        if reads_rows and not self.is_random:
            yield "sign", self._sign
            if not self.component.is_impurity:
                yield "no_gain", self._no_gain
        if self.takes_counts and self.component.declared("symmetric"):
            yield "symmetric", lambda: self.first(self._symmetric)
        if self.takes_counts and self.component.declared("strictly_concave"):
            yield "strictly_concave", lambda: self.first(self._concave) or self.first(self._convex)
        if self.component.declared("squared_error"):
            yield "squared_error", lambda: self.first(self._squared_error)

    def _rows(self, seed: Seed, n_side: int) -> tuple[Array, Array, Array]:
        table = seed.array
        y = _TARGETS[table[:, 1]] if seed.setting == "regression" else table[:, 1]
        return np.unique(table[:, 0], return_inverse=True)[1], y, table[:, 2 : 2 + n_side] * 1.0

    def _split(self, seed: Seed, n_side: int | None = None) -> tuple[Array, Array, dict[str, Any]]:
        """`[branch, statistic]`, the weight of each branch, and the rows if it takes them."""
        if seed.setting in _UNITS:
            counts = seed.array * _UNITS[seed.setting]
            return counts, counts.sum(axis=1), self._context(seed, counts.sum(axis=0))
        criterion = self.component
        rows = {}
        branch, y, side = self._rows(seed, self.n_side if n_side is None else n_side)
        if criterion.needs_rows:
            distinct, place = np.unique(np.column_stack([y, side]), axis=0, return_inverse=True)
            distinct = np.concatenate([distinct, distinct[-1:]])  # padding, which weighs 0
            vectors = np.eye(len(distinct))[place.ravel()]
            rows = {"y": distinct[:, 0], "side": distinct[:, 1:]}
        elif criterion.statistics is None:
            vectors = np.eye(max(2, y.max() + 1))[y]
        else:
            vectors = self._statistics(y - y.mean() if criterion.centred else y, side)
        members = np.eye(branch.max() + 1)[branch].T
        totals = np.bincount(y) if seed.setting == "classification" else np.array([len(y)])
        return members @ vectors, members.sum(axis=1), rows | self._context(seed, totals * 1.0)

    def _context(self, seed: Seed, counts: Array) -> dict[str, Any]:
        """The column and the node, for a criterion that names them."""
        weight = float(counts.sum())
        error = 1 - counts.max() / weight if seed.setting != "regression" else 0.5
        node: dict[str, Any] = {
            "weight": weight,
            "rows": int(weight / _UNITS.get(seed.setting, 1)),
            "depth": 1,
        }
        node |= {
            "fraction": 0.5,
            "error": error,
            "tree_error": error,
            "low": -np.inf,
            "high": np.inf,
        }
        node |= {"used": np.arange(len(COLUMNS)) == 0}
        if seed.setting != "regression":
            node["counts"] = counts
        offered = {"column": int(seed.setting != "counts"), "node": Record(Node, "here", node)}
        return {name: offered[name] for name in offered if name in self.component.inputs}

    def _statistics(self, y: Array, side: Array) -> Array:
        criterion = self.component
        made = criterion.run(criterion.statistics, read_only(y), side=read_only(side))
        vectors = np.asarray(made, np.float64)
        if vectors.ndim != 2 or len(vectors) != len(y) or not np.isfinite(vectors).all():
            raise PluginError(
                f"Its statistics are {show(vectors)} for {len(y)} rows; expected finite numbers "
                "[row, statistic]. np.stack([...], axis=-1) makes that shape."
            )
        return vectors

    def _useless(self, seed: Seed) -> Seed:
        """A split whose two branches both look like the node."""
        table = seed.array
        if seed.setting in _UNITS:
            return seed.holding([table.sum(axis=0)] * 2)
        return seed.holding([[branch, *row[1:]] for branch in (0, 1) for row in table])

    def _splits(self) -> Iterator[Seed]:
        """The usual ones, and then with many copies of each row, for a rule that needs many."""
        yield from self.seeds
        for small in self.seeds:
            if small.setting in _UNITS:
                yield small.holding(small.array * _COPIES)
            else:
                yield small.holding(small.table * _COPIES)

    def _sign(self) -> Fault | None:
        def scores(seed: Seed) -> tuple[float, float]:
            """Its own and a useless split's. One that is refused or ruled out shows nothing."""
            own = self.score(seed)
            useless = self.score(self._useless(seed))
            if own is None or useless is None or own == -np.inf:
                return 0, 0
            return own, useless

        def reversal(seed: Seed) -> Fault | None:
            own, useless = scores(seed)
            if own >= useless or same(own, useless):
                return None
            rule = "A better split must score higher: return the gain, before minus after."
            if self.component.is_impurity:
                rule = "An impurity must be lowest for a pure node: is a minus sign missing?"
            return Fault(
                f"This split scores {show(own)}, less than the {show(useless)} of a split that "
                "tells nothing, and no split scores more.",
                self.split_shown(seed),
                f"The sign is reversed. {rule}",
            )

        for own, useless in map(scores, self._splits()):
            if own > useless and not same(own, useless):
                return None
        example = self.split_shown(next(s for s in self.seeds if s.table[0] != s.table[1]))
        if all(self.score(seed) in (None, -np.inf) for seed in self._splits()):
            advice = 'To check it at a lower limit, write "name(parameter=...)".'
            return Fault("It rules out every split that was tried.", example, advice)
        return self.first(reversal) or Fault(
            "No split scores more than one that tells nothing.",
            example,
            "The result must depend on how the classes or targets differ between the branches.",
        )

    def _no_gain(self) -> Fault | None:
        """A useless split may be charged a penalty, as in XGBoost, if some split still gains."""
        can_gain = any((self.score(seed) or 0) > 1e-9 for seed in self._splits())

        def test(seed: Seed) -> Fault | None:
            useless = self._useless(seed)
            score = self.score(useless)
            scale = self.score(seed)
            if score is None or score == -np.inf or (score < 0 and can_gain):
                return None
            if abs(score) <= 1e-7 * max(1, abs(scale or 0)):
                return None
            found = "expected 0 or less" if score > 0 else "no split scores above 0"
            return Fault(
                f"A split whose branches are alike scores {show(score)}; {found}.",
                self.split_shown(useless),
                "Subtract what the node scores unsplit. Rules such as min_gain take 0 as no gain.",
            )

        return self.first(test)

    def _symmetric(self, seed: Seed) -> Fault | None:
        table = seed.array
        own = self.value(seed)
        for changed, how in (
            (table[:, ::-1], "in another order"),
            (np.roll(table, 1, axis=1), "in another order"),
            (np.pad(table, [(0, 0), (0, 1)]), "and one that is absent"),
        ):
            other = self.value(seed.holding(changed))
            if own is not None and other is not None and not same(own, other):
                return Fault(
                    f"It declares symmetric=True, but gives {show(own)} here and {show(other)} for "
                    f"the same classes {how}, {self.shown(seed.holding(changed))}.",
                    self.shown(seed),
                    "Remove symmetric=True: it lets the engine drop and renumber classes.",
                )
        return None

    def _squared_error(self, seed: Seed) -> Fault | None:
        """Among the two-way splits of one node, a larger fall in squared error must score more."""
        scored = [(self._fall(s), self.score(s), s) for s in self._rivals(seed) if self.is_valid(s)]
        for (fall, score, one), (other_fall, other_score, other) in permutations(scored, 2):
            if score is None or other_score is None or fall <= other_fall or same(fall, other_fall):
                continue
            if score <= other_score:
                return Fault(
                    f"It declares squared_error=True, but scores {show(score)} here, and "
                    f"{show(other_score)} for {self.split_shown(other)}, where the squared error "
                    "falls less.",
                    self.split_shown(one),
                    "Remove squared_error=True: it lets a fast search drop columns that could win.",
                )
        return None

    def _rivals(self, seed: Seed) -> Iterator[Seed]:
        """A few two-way splits of the same node."""
        table = seed.array
        rng = np.random.default_rng(0)
        for _ in range(6):
            if seed.setting in _UNITS:
                left = rng.integers(table.sum(axis=0) + 1)
                yield seed.holding([left, table.sum(axis=0) - left])
            else:
                yield seed.holding(np.c_[rng.integers(2, size=len(table)), table[:, 1:]])

    def _fall(self, seed: Seed) -> float:
        """The fall in squared error, but for a term that all of a node's splits share."""
        if seed.setting in _UNITS:
            sums = seed.array
            sizes = seed.array.sum(axis=1)
        else:
            branch, y, _ = self._rows(seed, 0)
            members = np.eye(2)[branch].T
            targets = y[:, None] if seed.setting == "regression" else np.eye(y.max() + 1)[y]
            sums = members @ targets
            sizes = members.sum(axis=1)
        return float((sums**2 / sizes[:, None]).sum())

    def _concave(self, seed: Seed) -> Fault | None:
        """Under a strictly concave impurity, every split whose branches differ gains."""
        table = seed.array
        shares = table / table.sum(axis=1, keepdims=True)
        if np.ptp(shares, axis=0).max() < 0.05:
            return None
        score = self.score(seed)
        if score is None or score > 1e-13:
            return None
        found = f"these branches differ and the split gains {show(round(score, 12))}"
        return self._not_concave(seed, found)

    def _convex(self, seed: Seed) -> Fault | None:
        """Its gain also bends upward along a run of one class, which is why runs are skipped."""
        table = seed.array
        if len(table) > 2 or table.sum() > 60:
            return None
        for label in np.flatnonzero(table.all(axis=0)):
            step = np.outer([1, -1], np.arange(table.shape[1]) == label)
            before, here, after = (self.score(seed.holding(table + n * step)) for n in (-1, 0, 1))
            if before is None or here is None or after is None:
                continue
            if here > (before + after) / 2 + 1e-10 * max(1, abs(here)):
                found = (
                    f"this split scores {show(here)}, above the mean of the {show(before)} and "
                    f"{show(after)} that it scores with one row of class {label} moved either way"
                )
                return self._not_concave(seed, found)
        return None

    def _not_concave(self, seed: Seed, found: str) -> Fault:
        return Fault(
            f"It declares strictly_concave=True, but {found}.",
            self.split_shown(seed),
            "Remove strictly_concave=True: it lets the engine skip cuts that could be the best.",
        )
