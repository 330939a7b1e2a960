"""Collects a growing tree's levels, and makes a `Tree` of them at the end."""

import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, add_up, argsort_small
from treehood.forms import SplitForms
from treehood.trees.answers import Answers
from treehood.trees.ask_constraints import inherit_bounds
from treehood.trees.gaps import guess_gaps
from treehood.trees.level import Level
from treehood.trees.purity import find_pure_nodes
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree, check_size


class TreeBuilder:
    """Nodes are numbered as they are added, level by level, across all the roots."""

    label_rule: Ints
    """Once finished, the tie-breaker that settled each node's label."""

    def __init__(self, rows: Rows, rules: Rules, validation: Sample | None) -> None:
        self.sample = rows.sample
        self.rules = rules
        roots = self._count(rows)
        self.roots = roots
        self.answers = Answers(self.sample, rules, roots.counts)
        roots.place = roots.number = roots.root = np.arange(len(roots))
        roots.parent = np.full(len(roots), -1)
        if rules.shows_nodes:
            roots.used = np.zeros((len(roots), len(self.sample.schema)), bool)
        if rules.bounded_by is not None:
            roots.low = np.full(len(roots), -np.inf)
            roots.high = np.full(len(roots), np.inf)
        self.answers.answer(rows, roots)
        self._levels = [roots]
        self._n_nodes = len(roots)
        self._splits: list[tuple[Ints, SplitForms, Floats]] = []
        """For each level: the nodes that were split, their splits, and `[2, split]` their scores
        and numbers of candidates."""
        self._tree_mistakes = roots.mistakes.copy() if rules.shows_nodes else None
        self._held: Rows | None = None
        if rules.stops_on_validation and validation is not None:
            self._held = start_rows(validation)
            self._validate(roots, roots, roots.parent)
        self._relate_to_tree(roots)

    def count_children(self, level: Level, splits: SplitForms, rows: Rows) -> Level:
        """The children that the splits would make, given the rows that they partitioned."""
        check_size(self._n_nodes + rows.n_nodes, self.sample.n_classes or len(self.sample.outputs))
        children = self._count(rows)
        parent = np.arange(len(level)).repeat(splits.n_branches)
        children.depth = level.depth + 1
        children.place = np.arange(len(parent))
        children.parent = level.number[parent]
        children.root = level.root[parent]
        if len(parent):
            if level.used is not None:
                used = level.used.copy()
                used[splits.list_columns()] = True
                children.used = used[parent]
            if level.low is not None:
                bounds = inherit_bounds(self.rules, self.sample, level, splits, children)
                children.low, children.high = bounds
            if level.estimates is not None:
                children.estimates = level.estimates[parent]
            self.answers.answer(rows, children)
            if self._held is not None:
                if self.rules.guesses_gaps:  # validation rows cannot wait for the end
                    guess_gaps(self.rules, self.sample, splits, children.rows, children.weight)
                self._held = self._held.keep(level.place).partition(splits)
                self._validate(children, level, parent)
        return children

    def add_children(
        self,
        level: Level,
        splits: SplitForms,
        figures: Floats,
        children: Level,
        is_refused: Bools | None = None,
    ) -> Level:
        """Make those splits that were not refused, and return their children.

        `figures` are the splits' scores, and how many candidates each was chosen from.
        """
        is_made = splits.n_branches > 0
        if is_refused is not None:
            is_made &= ~is_refused
        if np.count_nonzero(is_made) < len(is_made):
            children = children[is_made.repeat(splits.n_branches)]
            level = level[is_made]
            splits = splits.take(is_made.nonzero()[0])
            figures = figures[:, is_made]
        if len(children):
            children.number = np.arange(self._n_nodes, self._n_nodes + len(children))
            self._n_nodes += len(children)
            self._levels.append(children)
            self._splits.append((level.number, splits, figures))
            if self._tree_mistakes is not None:
                np.add.at(self._tree_mistakes, children.root, children.mistakes)
                np.subtract.at(self._tree_mistakes, level.root, level.mistakes)
            self._relate_to_tree(children)
        return children

    def finish(self) -> list[Tree]:
        """A tree for each root."""
        rows = self._join("rows")
        weight = self._join("weight")
        counts = self._join("counts")
        estimates = None if self.roots.estimates is None else self._join("estimates")
        if self._held is None:
            values = counts if estimates is None else estimates
            above = self.answers.count_classes(counts, values, weight)
            label, self.label_rule = self.answers.label(
                values, rows, above, self._join("parent"), self._join("root")
            )
        else:
            label = self._join("label")
            self.label_rule = self._join("label_rule")
        if self.answers.counts_rows:
            mistakes = self._join("mistakes")
        elif self.sample.costs is not None:
            mistakes = (counts * self.sample.costs.T[label]).sum(axis=1)
        elif self.sample.n_classes:
            mistakes = weight - counts[np.arange(len(rows)), label]
        else:
            mistakes = self._join("mistakes") + weight * (estimates - self._join("mean")) ** 2

        inner = np.concatenate([self.roots.number[:0], *(nodes for nodes, _, _ in self._splits)])
        figures = np.zeros((2, len(rows)))
        figures[:, inner] = np.hstack([figures[:, :0], *(found for _, _, found in self._splits)])
        score, n_candidates = figures
        splits = SplitForms.placed([splits for _, splits, _ in self._splits], inner, len(rows))
        if self.rules.guesses_gaps and self._held is None and splits.gaps is None:
            branches = slice(len(self.roots), None)
            guess_gaps(self.rules, self.sample, splits, rows[branches], weight[branches])
        joined = Tree(
            schema=self.sample.schema,
            classes=self.sample.classes,
            targets=self.sample.targets,
            splits=splits,
            score=score,
            rows=rows,
            weight=weight,
            counts=counts,
            label=label,
            mistakes=mistakes,
            costs=self.sample.costs,
            estimates=estimates,
            outputs=self.sample.outputs,
            fill=self.sample.fill,
            row_leaf=self.sample.row_leaf,
            n_candidates=n_candidates,
            score_is_total=bool(self.rules.criterion.declared("is_total")),
            weighting=self.sample.weighting,
        )
        if len(self.roots) == 1:
            return [joined]
        root = self._join("root")
        by_root = np.split(argsort_small(root), np.bincount(root).cumsum()[:-1])
        return [joined._take(nodes, joined.splits.take(nodes), score[nodes]) for nodes in by_root]

    def _count(self, rows: Rows) -> Level:
        level = rows.count()
        level.is_pure = find_pure_nodes(self.rules.criterion, rows, level.is_pure)
        return level

    def _join(self, field: str) -> Array:
        return np.concatenate([getattr(level, field) for level in self._levels])

    def _relate_to_tree(self, level: Level) -> None:
        """Tell the newest level what only the whole tree knows, if any plugin will see it."""
        if self._tree_mistakes is None:
            return
        level.fraction = level.rows / self.roots.rows[level.root]
        level.tree_error = (np.maximum(self._tree_mistakes, 0) / self.roots.weight)[level.root]

    def _validate(self, level: Level, above: Level, parent: Ints) -> None:
        """Count what each node gets wrong of its validation rows, and what its parent did."""
        assert self._held is not None
        held = self._held
        validation = self._held.sample
        values = level.counts if level.estimates is None else level.estimates
        counts = self.answers.count_classes(above.counts, above.values, above.weight)
        level.label, level.label_rule = self.answers.label(values, level.rows, counts, parent)

        def find_losses(nodes: Level, at: Ints) -> Floats:
            by_node = nodes.label if self.sample.has_node_labels else nodes.values
            assert by_node is not None
            weights = validation.weights_of(held.row) * (1 if held.shares is None else held.shares)
            return validation.find_losses(held.row, at, by_node) * weights

        losses = find_losses(level, held.node)
        change = losses - find_losses(above, parent[held.node])
        level.validation_mistakes = add_up(held.node, losses, len(level))
        level.validation_change = add_up(held.node, change, len(level))
