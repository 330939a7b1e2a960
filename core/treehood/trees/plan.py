"""From a sample to a finished tree: hold rows out, grow, and prune."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from treehood.components.base import Component
from treehood.components.pruner import Pruner
from treehood.events import wanted
from treehood.threads import Threads
from treehood.trees.gaps import add_stand_ins
from treehood.trees.grow import grow
from treehood.trees.prune import Pruning
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.side_by_side import can_share_levels, grow_side_by_side
from treehood.trees.tree import Tree


@attrs.frozen(eq=False)
class GrowthPlan:
    """How to get a finished tree from a sample."""

    rules: Rules
    pruners: tuple[Pruner, ...]
    validation_fraction: float
    grow: Callable[..., Tree] = grow
    pruning: type[Pruning] = Pruning

    @property
    def needs_validation(self) -> bool:
        return any(c.declared("needs_validation") for c in (*self.rules.stopping, *self.pruners))

    @property
    def row_counters(self) -> list[Component]:
        """The plugins that count weights as rows."""
        rules = self.rules
        plugins = (rules.criterion, *rules.stopping, *rules.constraints, *self.pruners)
        return [plugin for plugin in plugins if plugin.declared("weights_as_rows")]

    def can_grow_beside_others(self, sample: Sample) -> bool:
        """Whether the sample's tree may be grown elsewhere, and given to `tree` as `grown`."""
        is_watched = wanted("NodeDecision") or wanted("PruningStep")
        # A tree that grows alone is spared work that its pruners would discard.
        saves_more_alone = bool(self.pruners) and (
            self.rules.gaps.stand_ins is not None or bool(self.pruners[0].declared("split_cost"))
        )
        is_plain = self.grow is grow and sample.store is None and sample.leaf is None
        is_needed_here = is_watched or saves_more_alone or self.needs_validation
        return is_plain and not is_needed_here and can_share_levels(self.rules)

    def tree(
        self,
        sample: Sample,
        validation: Sample | None,
        threads: Threads,
        *,
        rows: Rows | None = None,
        grown: Tree | None = None,
        reports: bool = False,
    ) -> tuple[Tree, dict[str, Any]]:
        """The grown and pruned tree, and its pruners' notes."""
        if validation is None and self.needs_validation:
            sample, validation = sample.hold_out(self.validation_fraction, self.rules.rng())
            rows = None

        def grow_by(rules: Rules) -> Tree:
            if grown is not None:
                return grown
            return self.grow(sample, rules, threads, validation, rows=rows, reports=reports)

        if not self.pruners:
            return grow_by(self.rules), {}

        # Work on what will be pruned away is spared, unless someone wants to see it.
        is_watched = reports and (wanted("NodeDecision") or wanted("PruningStep"))
        may_spare = self.grow is grow and sample.store is None and not is_watched
        rules = self.rules
        if may_spare and validation is None and self._can_defer_stand_ins(sample):
            rules = attrs.evolve(rules, defers_stand_ins=True)
        tree = grow_by(self._stop_early(rules, sample) if may_spare else rules)

        def regrow(group: Sequence[Sample]) -> list[Tree]:
            if len(group) > 1:
                return grow_side_by_side(group, rules, threads)
            return [self.grow(part, rules, threads, validation) for part in group]

        prune = self.pruning(self.pruners, rules, validation, regrow, self.grow is grow)
        tree, notes = prune(tree, sample, reports)
        if rules.defers_stand_ins:
            tree = attrs.evolve(tree, splits=add_stand_ins(self.rules, sample, tree))
        return tree, notes

    def _can_defer_stand_ins(self, sample: Sample) -> bool:
        """Whether pruning will send no row by a stand-in that growth had no use for."""
        rule = self.rules.gaps
        if rule.stand_ins is None:
            return False
        if all(pruner.declared("split_cost") is not None for pruner in self.pruners):
            return True
        return not (rule.declared("unseen") or np.isnan(sample.X).any())

    def _stop_early(self, rules: Rules, sample: Sample) -> Rules:
        """The rules, set to stop where the first pruner is sure to collapse."""
        share = self.pruners[0].declared("split_cost")
        # A growing node knows its mistakes only if they are those of its mean or commonest label.
        is_plain = sample.costs is None and sample.several is None
        is_plain = is_plain and not (
            sample.leaf or sample.loss_function or rules.criterion.leaf_value or rules.bounded_by
        )
        return attrs.evolve(rules, split_cost=share) if share and is_plain else rules
