"""Choosing a split for every node of a level: each column's best, then the best column."""

from typing import Any

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Bools, Floats, Ints
from treehood.components.caller import Caller
from treehood.components.criterion import Criterion, Cuts
from treehood.components.ties import TieBreak
from treehood.errors import PluginError
from treehood.threads import Threads
from treehood.trees import shapes
from treehood.trees.level import Level
from treehood.trees.nodes import Nodes
from treehood.trees.order import WORTH_THREADS, Order, shares
from treehood.trees.routing import branches
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoring import Scorer
from treehood.trees.shapes import oblique, threshold
from treehood.trees.splits import Splits
from treehood.trees.stops import Stops
from treehood.trees.tally import Tally


@attrs.define(eq=False)
class Choice:
    """For each node of a level, its split (a leaf where it has none) and how that was chosen."""

    level: Level
    splits: Splits
    score: Floats
    preference: Floats
    """`[node, column]`: what columns were compared by."""
    tied: Bools
    """`[node, column]`: the best columns."""
    decided_by: Ints


def column_ties(sample: Sample, rules: Rules) -> TieBreak:
    """Chooses among equally good columns."""
    return TieBreak(
        rules.split_ties,
        lambda: sample.schema.names,
        len(sample.schema),
        "to a tie between columns (split_ties)",
        lambda n, rng: {},
        rules.rng,
    )


class Search:
    """The search of one fit."""

    def __init__(self, sample: Sample, rules: Rules, stops: Stops, threads: Threads) -> None:
        self._sample, self._rules, self._stops = sample, rules, stops
        self.scorer = Scorer(rules.criterion, rules.rng)
        self._threads = (
            Threads() if self.scorer.is_random else threads
        )  # draws must keep their order
        self._numeric = shapes.NUMERIC[rules.numeric_split]
        self._categorical = shapes.CATEGORICAL[rules.categorical_split]
        schema = sample.schema
        self._usable = np.ones((1, len(schema)), bool)
        self._usable[:, list(sample.side)] = False
        self._numbers = (self._usable[0] & ~schema.is_category).nonzero()[0]
        self._categories = (self._usable[0] & schema.is_category).nonzero()[0]
        self.ties = column_ties(sample, rules)

    def __call__(self, order: Order, nodes: Nodes) -> Choice:
        level = self._searched(order, nodes)
        score, tolerance = level.score, level.tolerance[:, None]
        score[np.abs(score) <= tolerance] = 0
        preference = score
        if self._rules.criterion.choose is not None:
            preference, tolerance = self._preferences(level), np.zeros(1)
        top = preference.max(axis=1, keepdims=True)
        if top.max() == np.inf:
            raise PluginError(
                f"{self._rules.criterion.title} gave a split an infinite score. Is it dividing by "
                "zero? Scores must be finite, or -inf to rule a split out."
            )
        tied = preference >= top - np.maximum(tolerance, ROUNDING * np.abs(top))
        tied &= preference > -np.inf
        column, decided_by = self.ties(tied)
        able = (top[:, 0] > -np.inf).nonzero()[0]
        splits = self.describe(level, able, column[able])
        if len(able) < len(top):
            splits = Splits.placed([splits], able, len(top))
        best = np.where(top[:, 0] > -np.inf, score[np.arange(len(top)), column], -np.inf)
        if self._rules.numeric_split == "oblique":
            won, slanted, best_slanted = oblique.search(level, self._numbers, best)
            splits = Splits.placed([splits, slanted], np.r_[: len(top), won], len(top))
            best[won], decided_by[won] = best_slanted, -1
        return Choice(level, splits, best, preference, tied, decided_by)

    def children(self, choice: Choice) -> Ints:
        """The branch of each of the level's rows, numbered across its splits; or below 0."""
        order = choice.level.order
        if self._rules.numeric_split == "threshold" and not len(self._categories):
            return threshold.sides(choice.level, choice.splits)
        return branches(choice.splits, self._sample.X, order.rows, order.node)

    def describe(self, level: Level, nodes: Ints, columns: Ints) -> Splits:
        """The best splits of those nodes in those columns."""
        if not len(nodes):
            return Splits.blank(0)
        if not len(self._categories):
            return self._numeric.describe(level, nodes, columns)
        is_category = self._sample.schema.is_category[columns]
        kinds = (
            (self._numeric, (~is_category).nonzero()[0]),
            (self._categorical, is_category.nonzero()[0]),
        )
        parts = [shape.describe(level, nodes[at], columns[at]) for shape, at in kinds if len(at)]
        if len(parts) == 1:
            return parts[0]
        return Splits.placed(parts, np.concatenate([at for _, at in kinds]), len(nodes))

    def _searched(self, order: Order, nodes: Nodes) -> Level:
        allowed = self._usable.repeat(len(nodes.rows), axis=0)
        if self._rules.pick_columns is not None:
            allowed = np.ascontiguousarray(self._rules.pick_columns(allowed & order.varies()))
        tally = Tally(self.scorer, self._sample, order.rows, order.node, nodes)
        tally.narrow(allowed.shape[1])
        level = Level(self._sample, order, nodes, tally, allowed, self._stops)
        tasks = [
            (shape, share)
            for shape, columns in (
                (self._numeric, self._numbers),
                (self._categorical, self._categories),
            )
            if len(columns)
            for share in shares(columns, len(order.rows), self._threads)
        ]
        threads = (
            self._threads if allowed.shape[1] * len(order.rows) >= WORTH_THREADS else Threads()
        )
        threads.map(lambda task: task[0].search(level, task[1]), tasks)
        return level

    def _preferences(self, level: Level) -> Floats:
        criterion, offered = self._rules.criterion, level.score > -np.inf
        rescored: dict[Criterion, Floats] = {}

        def rescore(other: Criterion) -> Floats:
            if other not in rescored:
                rescored[other] = self._rescored(level, other)
                rescored[other].setflags(write=False)
            return rescored[other]

        cuts = Cuts(
            score=level.score,
            n_candidates=level.n_candidates,
            numeric=lambda: np.broadcast_to(~self._sample.schema.is_category, offered.shape),
            variety=lambda: np.broadcast_to(self._variety(), offered.shape),
            weight=level.nodes.weight,
            rows=level.nodes.rows,
        )
        cuts._rescore = rescore
        able = np.nonzero(offered.any(axis=1))[0]
        call = criterion.bind(criterion.choose, ("cuts",), ("rng",))
        is_random = criterion.asks(criterion.choose, "rng")
        constants: dict[str, Any] = {"rng": self._rules.rng()} if is_random else {}
        preference = np.full(offered.shape, -np.inf)
        if len(able):
            caller = Caller(criterion, key="choose", call=call, **constants)
            preference[able] = caller(offered[able].shape, cuts=cuts[able])
        return np.where(offered, preference, -np.inf)

    def _variety(self) -> Floats:
        schema = self._sample.schema
        sizes = np.array([len(column.categories) for column in schema.columns]) * schema.is_category
        variety: Floats = sizes / len(self._sample.rows)
        return variety

    def _rescored(self, level: Level, criterion: Criterion) -> Floats:
        order, scorer = level.order, Scorer(criterion, self._rules.rng)
        tally = Tally(scorer, self._sample, order.rows, order.node, level.nodes)
        nodes, columns = (np.ascontiguousarray(at) for at in (level.score > -np.inf).nonzero())
        scores = np.full(level.score.shape, -np.inf)
        for some, tables, _ in level.tables(tally, nodes, self.describe(level, nodes, columns)):
            scores[nodes[some], columns[some]] = tally.score(tables, nodes[some])
        return scores
