"""Every cut of a column at a node. The engine keeps only the best, so the rest are scored again.

They are scored by the tree's own plugins, and shown only if the best agrees with the engine's.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import (
    Along,
    Array,
    Branches,
    Candidate,
    Column,
    Condition,
    NodeDecision,
    Thresholds,
    Within,
)
from treehood_lab.lessons.node_rows import RowsAtNode, plugins_of, satisfies

_MOST_CELLS = 5_000_000
"""The largest table of sums that is built for one column at one node."""
_ROUNDING = 1e-11
_ROWS, _WEIGHT, _ANSWERS = 0, 1, 2
"""A row's sums are its share, its weight, its class or target, and what the criterion adds up."""


class Unlisted(Exception):
    """Why a column's cuts cannot be shown."""


class CutRules:
    """The settings of a fitted tree that decide which cuts there are, and how they score."""

    def __init__(self, model: Any, root: NodeDecision) -> None:
        [self.criterion] = plugins_of(model, "criterion", "criterion")
        [self.gaps] = plugins_of(model, "gaps", "gap_rule")
        [self._for_numbers] = plugins_of(model, "numeric_split", "split_shape")
        [self._for_categories] = plugins_of(model, "categorical_split", "split_shape")
        self.constraints = plugins_of(model, "constraints", "constraint")
        self.on_candidates = [one for one in self.constraints if "split" in one.inputs]
        self.schema, classes = model.tree_.schema, model.tree_.classes
        self.n_classes = 0 if classes is None else len(classes)
        *self._training, self.side = root.training
        self.bins = model.bins
        self._learned: dict[Any, Any] = {}
        self._in_two, self._in_every = model.min_samples_leaf, 1
        for rule in plugins_of(model, "stopping", "stopping_rule"):
            self._in_two = max(self._in_two, least := rule.declared("min_branch_rows"))
            self._in_every = max(self._in_every, least * rule.declared("every_branch"))

    def shape_for(self, column: Column) -> Any:
        if not column.is_category:
            return self._for_numbers
        n_rows = len(self._training[0])
        return self._for_categories.choose_for_column(len(column.categories), n_rows, False)

    def find_learned(self, shape: Any) -> Any:
        """What a shape learns from the training rows, if it declares `learn`."""
        if shape.learn is not None and shape not in self._learned:
            given: dict[str, Any] = dict(zip(("X", "y", "weights"), self._training, strict=True))
            given |= {"n_classes": self.n_classes, "columns": self.schema.columns}
            self._learned[shape] = shape.run(shape.learn, **given)
        return self._learned.get(shape)

    def is_large_enough(self, rows: Array) -> Array:
        """For `rows[cut, branch]`, where a branch that a cut lacks has 0."""
        fits = (rows >= self._in_two - 1e-9).sum(axis=1) >= 2
        is_short = (rows > 0) & (rows < self._in_every - 1e-9)
        return np.asarray(fits & ~(is_short.any(axis=1) & (self._in_every > 1)))


class ColumnCuts:
    """The cuts of the column whose `best` the engine found. It raises `Unlisted` if it cannot."""

    def __init__(
        self, rules: CutRules, decision: NodeDecision, best: Candidate, rows: RowsAtNode
    ) -> None:
        self._rules, self._decision, self._best = rules, decision, best
        self._place = rules.schema.names.index(best.column)
        self._column = rules.schema.columns[self._place]
        self.shape = rules.shape_for(self._column)
        self.is_scan = self.shape.every_threshold or self.shape.columns == "several"
        for plugin in rules.criterion, *rules.on_candidates, *[self.shape] * (not self.is_scan):
            if "rng" in plugin.inputs:
                raise Unlisted(f"the {plugin.noun} {plugin.name} draws at random")
        if rules.bins is not None and not self._column.is_category:
            raise Unlisted(f"bins={rules.bins} lets the engine try only some")
        if not rules.gaps.declared("searched"):
            rows = rows.take(~np.isnan(rows.X[:, self._place]))
        self._rows = rows = rows.take(rows.y.argsort(kind="stable"))
        self._x, value = np.unique(rows.X[:, self._place], return_inverse=True)  # a gap is last
        own = self._add_up_rows()
        self._sums = np.zeros((len(self._x), own.shape[1]))
        np.add.at(self._sums, value, own)
        self._first_statistic = _ANSWERS + (rules.n_classes or 1)

        if self.is_scan:
            self._tables, self._branches = self._list_thresholds()
            is_ordered = is_offered = np.ones(len(self._tables), bool)
        else:
            tried, is_offered = self._list_tried()
            self._tables, self._branches = self._tabulate(tried), tried.__getitem__
            is_ordered = self._rises(tried)
        self._scores, self._verdicts = self._judge(self._tables, is_ordered)
        self._mark_the_best(is_offered)

    def __len__(self) -> int:
        return len(self._tables)

    def list_cuts(self) -> list[tuple[Candidate, str]]:
        """Each cut, with "best", "tied", "too small", "ruled out", "passed over" or no remark."""
        return [(self._describe(cut), str(verdict)) for cut, verdict in enumerate(self._verdicts)]

    @property
    def n_tied(self) -> int:
        """How many other cuts are as good as the best."""
        return int((self._verdicts == "tied").sum())

    def list_tied(self, most: int) -> list[Candidate]:
        return [self._describe(cut) for cut in (self._verdicts == "tied").nonzero()[0][:most]]

    def _add_up_rows(self) -> Array:
        """`[row, position]`: what each row adds to its branch's sums."""
        rules, rows, criterion = self._rules, self._rows, self._rules.criterion
        _check_size(len(rows.y) * (len(rows.y) if criterion.needs_rows else rules.n_classes))
        answers = rows.y[:, None]
        if rules.n_classes:
            answers = answers == np.arange(rules.n_classes)
        statistics = np.eye(len(rows.y)) if criterion.needs_rows else answers
        if criterion.statistics is not None:
            y = rows.y - rows.mean if criterion.centred else rows.y
            statistics = criterion.run(criterion.statistics, y, side=rows.X[:, rules.side])
        weighted = np.column_stack([answers, statistics]) * rows.weights[:, None]
        return np.column_stack([rows.shares, rows.weights, weighted])

    def _list_thresholds(self) -> tuple[Array, Callable[[int], Array]]:
        """The sums `[cut, branch, position]`, and a function that gives a cut's branches.

        Running sums spare a table of every cut by every value.
        """
        n_values, has_gaps = len(self._x), bool(np.isnan(self._x[-1]))
        # Each cut comes with the gaps on its left, and then on its right. The last has them alone.
        last = np.arange(n_values - 1).repeat(1 + has_gaps)[: -1 if has_gaps else None]
        gaps_go_left = has_gaps & (np.arange(len(last)) % 2 == 0) & (last < n_values - 2)
        left = self._sums.cumsum(axis=0)[last] + gaps_go_left[:, None] * self._sums[-1]
        right = self._sums[::-1].cumsum(axis=0)[::-1][last + 1]
        right[gaps_go_left] -= self._sums[-1]

        def find_branches(cut: int) -> Array:
            branch: Array = (np.arange(n_values) > last[cut]).astype(int)
            branch[-1] = not gaps_go_left[cut]
            return branch

        return np.stack([left, right], axis=1), find_branches

    def _list_tried(self) -> tuple[Array, Array]:
        """`branch[cut, value]` for all that the shape scores or returns, and which it returns."""
        shape, sums, scored = self.shape, self._sums, []
        hides_gaps = bool(np.isnan(self._x[-1])) and shape.columns == "number" and not shape.gaps
        x, sums = (self._x[:-1], sums[:-1]) if hides_gaps else (self._x, sums)

        def expand(proposed: Any) -> Iterator[Array]:
            """Each family of candidates, as `branch[candidate, place for the gaps, value]`."""
            for family in proposed if isinstance(proposed, list) else [proposed]:
                branch = _spell_out(family, x)[:, None]
                if hides_gaps and branch.size:
                    sides = np.arange(branch.max() + 1)
                    if getattr(family, "gaps", None) is not None:
                        sides = np.array([not family.gaps], int)
                    gaps = np.broadcast_to(sides[:, None], (len(branch), len(sides), 1))
                    branch = np.concatenate([branch.repeat(len(sides), axis=1), gaps], axis=2)
                if branch.size:
                    yield branch

        def score(proposed: Any) -> Array:
            best = [np.zeros(0)]
            for branch in expand(proposed):
                scored.append(flat := branch.reshape(-1, len(self._x)))
                scores = self._judge(self._tabulate(flat), self._rises(flat))[0]
                best.append(scores.reshape(len(branch), -1).max(axis=1))
            return np.concatenate(best)[None]

        found = []
        if len(x) > 1:
            with shape.guard():
                proposed = shape.apply(
                    values=self._show_values(x, sums, hides_gaps),
                    score=score,
                    learned=self._rules.find_learned(shape),
                    tolerance=np.array([self._margin]),
                    columns=self._rules.schema.columns,
                    in_forest=False,
                )
            found = [branch.reshape(-1, len(self._x)) for branch in expand(proposed)]
        if hides_gaps:
            found.append(np.isnan(self._x)[None].astype(int))
        tried, offered = np.concatenate(scored + found), set(_identify(np.concatenate(found)))
        _check_size(tried.size)
        places: dict[bytes, int] = {}
        for place, key in enumerate(_identify(tried)):
            places.setdefault(key, place)
        places = {key: place for key, place in places.items() if any(key)}  # one branch is no cut
        return tried[list(places.values())], np.array([key in offered for key in places])

    def _rises(self, branch: Array) -> Array:
        """Whether each cut's branches take ever higher values."""
        steps = np.diff(branch[:, ~np.isnan(self._x)])
        return np.asarray((steps >= 0).all(axis=1) & (not self._column.is_category))

    def _show_values(self, x: Array, sums: Array, has_gaps: bool) -> treehood.Values:
        weights, answers = sums[None, :, _WEIGHT], sums[None, :, _ANSWERS : self._first_statistic]
        by_task = {"counts": answers} if self._rules.n_classes else {}
        own = sums[None, :, self._first_statistic :]
        if self._rules.criterion.needs_rows:
            own = own @ self._rows.y[:, None]
        return treehood.Values(
            x=x[None],
            rows=sums[None, :, _ROWS],
            weights=weights,
            effective_rows=np.minimum(sums[None, :, _ROWS], weights),
            variance=np.array([np.var(self._rows.y)]),
            sums=own,
            column=np.array([self._place]),
            has_gaps=has_gaps,
            **(by_task or {"means": answers[..., 0] / weights}),
        )

    def _tabulate(self, branch: Array) -> Array:
        n_branches = branch.max() + 1
        _check_size(len(branch) * n_branches * max(self._sums.shape))
        tables: Array = (branch[:, None] == np.arange(n_branches)[:, None]) @ self._sums
        return tables

    def _judge(self, tables: Array, is_ordered: Array) -> tuple[Array, Array]:
        """Each cut's score, as `Candidate.score` has it, or -inf and why."""
        rules, is_taken = self._rules, tables[..., _WEIGHT] > 0
        scores, verdicts = np.full(len(tables), -np.inf), np.full(len(tables), "too small", "U11")
        sizes = is_taken.sum(axis=1) * rules.is_large_enough(tables[..., _ROWS])
        for size in set(sizes.tolist()) - {0}:
            alike = (sizes == size).nonzero()[0]
            some = tables[alike][is_taken[alike]].reshape(len(alike), size, -1)
            is_allowed = self._ask_constraints(some, is_ordered[alike])
            scores[alike] = np.where(is_allowed, self._score(some), -np.inf)
            verdicts[alike] = np.where(scores[alike] > -np.inf, "", "ruled out")
        return scores * (1 if rules.criterion.declared("is_total") else self._best.known), verdicts

    def _score(self, tables: Array) -> Array:
        if not self._rules.criterion.is_impurity:
            return self._ask_criterion(tables[..., self._first_statistic :])
        after = np.average(self._measure(tables), axis=1, weights=tables[..., _WEIGHT])
        gains: Array = self._measure(self._sums.sum(axis=0)[None]) - after
        return gains

    def _measure(self, sums: Array) -> Array:
        """The impurity of each of `sums[..., position]`."""
        means = sums[..., self._first_statistic :] / sums[..., _WEIGHT, None]
        return self._ask_criterion(means.reshape(-1, means.shape[-1])).reshape(means.shape[:-1])

    def _ask_criterion(self, counts: Array) -> Array:
        n, rows = len(counts), self._rows
        side = rows.X[:, self._rules.side]
        return self._ask(
            self._rules.criterion,
            counts=counts,
            column=np.full(n, self._place),
            y=np.broadcast_to(rows.y.astype(float), (n, len(rows.y))),
            side=np.broadcast_to(side, (n, *side.shape)),
        )

    def _ask_constraints(self, tables: Array, is_ordered: Array) -> Array:
        is_allowed = np.ones(len(tables), bool)
        for constraint in self._rules.on_candidates:
            values = tables[..., _ANSWERS : self._first_statistic] / tables[..., _WEIGHT, None]
            split = treehood.Proposal(
                column=np.full(len(tables), self._place),
                is_ordered=is_ordered,
                rows=tables[..., _ROWS],
                weights=tables[..., _WEIGHT],
                values=values if self._rules.n_classes else values[..., 0],
            )
            is_allowed &= self._ask(constraint, column=split.column, split=split) != 0
        return is_allowed

    def _ask(self, plugin: Any, **cases: Any) -> Array:
        """A plugin's answer for each case. One that cannot take a batch gets them one by one."""
        n, columns = len(cases["column"]), self._rules.schema.columns
        assert self._decision.shown is not None
        cases["node"] = self._decision.shown[np.zeros(n, int)]

        def call(which: Any) -> Array:
            inputs = {name: cases[name][which] for name in cases.keys() & set(plugin.inputs)}
            return np.asarray(plugin.apply(**inputs, columns=columns), float)

        def call_one(case: int) -> float:
            with suppress(Exception):
                return float(call(case).item())
            return float(call([case]).item())  # it counts on a batch, as with axis=1

        with plugin.guard(), np.errstate(all="ignore"):
            with suppress(Exception):
                together = call(slice(None)).reshape(n)
                if np.allclose(together[[0, -1]], [call_one(0), call_one(n - 1)], 1e-9, 1e-12):
                    return together
            return np.array([call_one(case) for case in range(n)])

    @property
    def _margin(self) -> float:
        """Scores that are this close differ only by rounding."""
        rows = self._rows
        spread = np.average((rows.y - rows.mean) ** 2, weights=rows.weights)
        return _ROUNDING * max(abs(self._best.score), 1e-2 if self._rules.n_classes else spread)

    def _mark_the_best(self, is_offered: Array) -> None:
        conditions, top = self._best.conditions, self._scores[is_offered].max(initial=-np.inf)
        chosen = _identify(np.argmax([satisfies(c, self._x) for c in conditions], axis=0)[None])
        is_better = self._scores > top + self._margin
        tied = ((self._scores >= top - self._margin) & ~is_better).nonzero()[0]
        best = next((cut for cut in tied if _identify(self._branches(cut)[None]) == chosen), None)
        if best is None or abs(top - self._best.score) > 1e4 * self._margin:
            raise Unlisted("a second search does not find the same best cut")
        self._verdicts[tied], self._verdicts[best] = "tied", "best"
        self._verdicts[is_better] = "passed over"  # by a rule of the shape's own

    def _describe(self, cut: int) -> Candidate:
        if self._verdicts[cut] == "best":
            return attrs.evolve(self._best, preference=None)
        branch, table = self._branches(cut), self._tables[cut]
        table, taken = table[np.unique(branch)], np.unique(branch)
        weights, impurities, after = table[:, _WEIGHT], None, None
        if self._rules.criterion.is_impurity:
            impurities = tuple(self._measure(table).tolist())
            after = float(np.average(impurities, weights=weights))
        return attrs.evolve(
            self._best,
            conditions=tuple(_write_condition(self._column, self._x, branch == b) for b in taken),
            sums=tuple(map(tuple, table[:, self._first_statistic :].tolist())),
            weights=tuple(weights.tolist()),
            impurities=impurities,
            after=after,
            score=0 if abs(self._scores[cut]) <= self._margin else float(self._scores[cut]),
            preference=None,
        )


def _check_size(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise Unlisted("there are too many to work out again")


def _spell_out(family: Any, x: Array) -> Array:
    """What a shape returned, as `branch[candidate, value]`."""
    places = np.arange(len(x))
    if isinstance(family, Along):
        ranks = np.reshape(family.key, (-1, len(x))).argsort(kind="stable").argsort()
        _check_size(ranks.size * len(x))
        branch = (ranks[:, None] > places[:-1, None]).reshape(-1, len(x))
    elif isinstance(family, Thresholds):
        _check_size(np.size(family.t) * len(x))
        branch = x > np.reshape(family.t, (-1, 1))
    elif isinstance(family, Within):
        first, last = (end.reshape(-1, 1) for end in np.broadcast_arrays(family.first, family.last))
        _check_size(len(first) * len(x))
        branch = (places < first) | (places > last)
    else:
        branch = np.reshape(family.branch if isinstance(family, Branches) else family, (-1, len(x)))
    return branch.astype(int)


def _identify(branch: Array) -> list[bytes]:
    """A key for each cut, which its mirror image shares: a branch goes by its first value."""
    first = np.column_stack([(branch == one).argmax(axis=1) for one in range(branch.max() + 1)])
    return [keys.tobytes() for keys in np.take_along_axis(first, branch, axis=1)]


def _write_condition(column: Column, x: Array, is_member: Array) -> Condition:
    """The condition of the branch that takes those of the ascending values `x`."""
    gaps = bool((is_member & np.isnan(x)).any())
    x, is_member = x[~np.isnan(x)], is_member[~np.isnan(x)]
    if not is_member.any():
        return Condition(column, "missing", gaps=True)
    if column.is_category:
        values = tuple(column.categories[int(code)] for code in x[is_member])
        return Condition(column, "in", categories=values, gaps=gaps)
    ends = [float(f"{x[at] / 2 + x[at + 1] / 2:.15g}") for at in np.diff(is_member).nonzero()[0]]
    if not ends:
        return Condition(column, "present")
    if len(ends) > 1:
        low, high = ends[:2]
        return Condition(column, "outside" if is_member[0] else "between", low, high, gaps=gaps)
    if is_member[0]:
        return Condition(column, "<=", high=ends[0], gaps=gaps)
    return Condition(column, ">", low=ends[0], gaps=gaps)
