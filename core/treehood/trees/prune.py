"""Running pruners in turn, and making the edits that they return."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array, Bools, Ints
from treehood.components.leaf import check_values
from treehood.components.pruner import Edits, Pruner
from treehood.errors import PluginError, SettingError
from treehood.events import wanted
from treehood.trees.answers import Answers, check_outputs
from treehood.trees.pruner_view import GrownTree, TakesOneTarget, rewrite_values
from treehood.trees.pruning_steps import report_steps
from treehood.trees.refill import fill_trees
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.side_by_side import group_samples, start_side_by_side
from treehood.trees.tree import Tree


@attrs.define(eq=False)
class _Cut:
    """What one pruner has asked of one tree, and the tree that this leaves."""

    grown: GrownTree
    sample: Sample
    edits: Edits
    collapse: Ints
    tree: Tree
    old: Ints
    """Each node's number in the tree that the pruner was shown."""


@attrs.frozen(eq=False)
class Pruning:
    """The pruners of one fit. `regrow` grows a group of trees as the first was grown."""

    pruners: Sequence[Pruner]
    rules: Rules
    validation: Sample | None
    regrow: Callable[[Sequence[Sample]], list[Tree]]
    grows_side_by_side: bool = False

    def __call__(
        self, tree: Tree, sample: Sample, reports: bool = False
    ) -> tuple[Tree, dict[str, Any]]:
        """The pruned tree, and the notes of each pruner that left some."""
        notes = {}
        is_watched = reports and wanted("PruningStep")
        for number, pruner in enumerate(self.pruners):
            [cut] = self._run(number, [tree], [sample], is_watched)
            if cut.edits.notes:
                notes[pruner.name] = _plain_notes(pruner, cut.edits)
            if is_watched:
                after = self._view(cut.tree, sample, number, True)
                is_held = self.validation is not None
                report_steps(pruner, tree, cut.grown, cut.collapse, cut.edits, after, is_held)
            tree = cut.tree
        return tree, notes

    def _run(
        self, number: int, trees: list[Tree], samples: Sequence[Sample], is_watched: bool = False
    ) -> list[_Cut]:
        """Show each tree to one pruner, and make the edits that it returns."""
        pruner = self.pruners[number]
        validates = is_watched or pruner.declared("needs_validation")
        cuts = []
        for tree, sample in zip(trees, samples, strict=True):
            grown = self._view(tree, sample, number, validates)
            edits = _edits(pruner, grown, self.rules.offer(pruner, sample))
            self._check(pruner, edits)
            collapse = _collapsed(pruner, edits.collapse, len(grown))
            is_leaf = tree.is_leaf.copy()
            is_leaf[collapse[collapse < len(tree)]] = True
            left, old = tree._rearrange(is_leaf, _sources(pruner, grown, edits, is_leaf))
            cuts.append(_Cut(grown, sample, edits, collapse, left, old))
        for new_branches in False, True:
            raised = [c for c in cuts if c.edits.raised and c.edits.new_branches == new_branches]
            if raised:
                rows = start_side_by_side([cut.sample for cut in raised])
                splits = [cut.tree.splits for cut in raised]
                filled = fill_trees(rows, self.rules, splits, new_branches)
                for cut, tree in zip(raised, filled, strict=True):
                    cut.tree = tree
        for cut in cuts:
            if cut.edits.values is not None:
                cut.tree = self._revalued(pruner, cut)
        return cuts

    def _view(self, tree: Tree, sample: Sample, n_pruners: int, validates: bool) -> GrownTree:
        def regrow(parts: Sequence[Sample]) -> Iterator[Tree]:
            """Grow a tree on each part, and let the earlier pruners cut it back."""
            groups: Sequence[Sequence[Sample]] = [[part] for part in parts]
            if self.grows_side_by_side:
                groups = group_samples(parts, self.rules)
            for group in groups:
                trees = self.regrow(group)
                for number in range(n_pruners):
                    trees = [cut.tree for cut in self._run(number, trees, group)]
                yield from trees

        return GrownTree(tree, sample, self.validation if validates else None, regrow, self.rules)

    def _check(self, pruner: Pruner, edits: Edits) -> None:
        """Refuse edits that this kind of tree cannot take."""
        bounded_by = self.rules.bounded_by
        if bounded_by and (edits.raised or edits.values is not None):
            raise SettingError(
                f"{pruner.title} raises subtrees or changes answers, which could break the "
                f"constraint {bounded_by.name!r}. Choose a pruner that only collapses nodes, or "
                "turn its raising off."
            )

    def _revalued(self, pruner: Pruner, cut: _Cut) -> Tree:
        """The tree with the pruner's values, and the labels and mistakes that follow from them."""
        tree = cut.tree
        grown = cut.grown
        sample = cut.sample
        if len(tree) > len(cut.old):
            raise PluginError(f"{pruner.title} returned values, but none for its new branches.")
        values = np.asarray(cut.edits.values, np.float64)
        if values.shape != grown.value.shape:
            raise PluginError(
                f"{pruner.title} returned values of shape {values.shape}; expected "
                f"{grown.value.shape}, that of tree.value."
            )
        if grown.fill is not None and values[:, 1:][:, sample.schema.is_category].any():
            raise PluginError(f"{pruner.title} returned a formula that weighs a category.")
        values = check_values(values[cut.old], pruner.title, sample.n_classes > 0)
        values = rewrite_values(tree, np.arange(len(tree)), values)
        counts = tree.counts
        if sample.targets is not None:
            check_outputs(values, pruner.title, sample.targets)
            counts = tree.value * tree.weight[:, None]
        answers = Answers(sample, self.rules, counts[0])
        label, _ = answers.label(values, tree.rows, counts, tree.parent)
        tree = attrs.evolve(tree, estimates=values, label=label)
        on_training = GrownTree(tree, sample, sample, grown._regrow, self.rules)
        return attrs.evolve(tree, mistakes=on_training.validation_mistakes[: len(tree)].copy())


def _edits(pruner: Pruner, grown: GrownTree, inputs: dict[str, Any]) -> Edits:
    try:
        with pruner.guard():
            result = pruner.apply(tree=grown, **inputs)
    except TakesOneTarget as error:
        advice = "Choose a pruner that counts mistakes, such as cost_complexity or reduced_error."
        raise error.targets.refuse(pruner.title, advice) from None
    return result if isinstance(result, Edits) else Edits(collapse=result)


def _collapsed(pruner: Pruner, given: ArrayLike, n_nodes: int) -> Ints:
    """Node numbers in order: as given or, for a mask, from the bottom up."""
    nodes: Array = np.asarray(given)
    if nodes.dtype == bool and nodes.shape == (n_nodes,):
        return nodes.nonzero()[0][::-1]
    if nodes.shape == (0,):
        return np.zeros(0, np.int64)
    if nodes.dtype.kind in "iu" and nodes.ndim == 1 and 0 <= nodes.min() <= nodes.max() < n_nodes:
        is_mask_in_digits = len(nodes) == n_nodes > 1 >= nodes.max()
        if not is_mask_in_digits:
            return nodes.astype(np.int64)
    found = "None" if given is None else f"{nodes.dtype} values of shape {nodes.shape}"
    raise PluginError(
        f"{pruner.title} returned {found}; expected True or False for each of the {n_nodes} "
        "nodes, a list of node numbers, or treehood.Edits."
    )


def _sources(pruner: Pruner, grown: GrownTree, edits: Edits, is_leaf: Bools) -> Ints:
    """The node whose split each node ends up with. A collapsed node raises nothing."""
    source = np.arange(len(is_leaf))
    for node, raised in sorted(edits.raised.items(), reverse=True):
        above = raised if 0 <= node < raised < len(source) else -1
        while above > node >= 0:
            above = grown.parent[above]
        if above != node or node < 0:
            raise PluginError(
                f"{pruner.title} raised node {raised} to node {node}, which is not above it."
            )
        if not is_leaf[node]:
            source[node] = source[raised]
    return source


def _plain_notes(pruner: Pruner, edits: Edits) -> object:
    try:
        return json.loads(
            json.dumps(dict(edits.notes), allow_nan=False, default=lambda x: x.tolist())
        )
    except (AttributeError, TypeError, ValueError):
        raise PluginError(
            f"{pruner.title} left notes that are not finite numbers, text or lists."
        ) from None
