"""Running pruners in turn, and making the edits that they return."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.leaf import check_values
from treehood.components.pruner import Edits, Pruner
from treehood.errors import PluginError, SettingError
from treehood.events import wanted
from treehood.trees.answers import Answers
from treehood.trees.grow import fill_tree
from treehood.trees.pruner_view import GrownTree, Regrow, rewrite_values
from treehood.trees.pruning_steps import report_steps
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree


@attrs.frozen(eq=False)
class Pruning:
    """The pruners of one fit. `regrow` grows trees as the first was grown, on other rows."""

    pruners: Sequence[Pruner]
    rules: Rules
    validation: Sample | None
    regrow: Regrow

    def __call__(
        self, tree: Tree, sample: Sample, reports: bool = False
    ) -> tuple[Tree, dict[str, Any]]:
        """The pruned tree, and the notes of each pruner that left some."""
        notes = {}
        for number, pruner in enumerate(self.pruners):
            is_watched = reports and wanted("PruningStep")
            validates = is_watched or pruner.declared("needs_validation")
            grown = self._view(tree, sample, number, validates)
            edits = _edits(pruner, grown, self.rules.offer(pruner, sample))
            collapse = _collapsed(pruner, edits.collapse, len(grown))
            tree = self._edited(pruner, grown, sample, collapse[collapse < len(tree)], edits)
            if edits.notes:
                notes[pruner.name] = _plain_notes(pruner, edits)
            if is_watched:
                after = self._view(tree, sample, number, True)
                is_held = self.validation is not None
                report_steps(pruner, grown._tree, grown, collapse, edits, after, is_held)
        return tree, notes

    def _view(self, tree: Tree, sample: Sample, n_pruners: int, validates: bool) -> GrownTree:
        earlier = attrs.evolve(self, pruners=self.pruners[:n_pruners])

        def regrow(parts: Sequence[Sample]) -> Iterator[Tree]:
            for part, grown in zip(parts, self.regrow(parts), strict=True):
                yield earlier(grown, part)[0]

        return GrownTree(tree, sample, self.validation if validates else None, regrow, self.rules)

    def _edited(
        self, pruner: Pruner, grown: GrownTree, sample: Sample, collapse: Ints, edits: Edits
    ) -> Tree:
        bounded_by = self.rules.bounded_by
        if bounded_by and (edits.raised or edits.values is not None):
            raise SettingError(
                f"{pruner.title} raises subtrees or changes answers, which could break the "
                f"constraint {bounded_by.name!r}. Choose a pruner that only collapses nodes, or "
                "turn its raising off."
            )
        is_leaf = grown._tree.is_leaf.copy()
        is_leaf[collapse] = True
        tree, old = grown._tree._rearrange(is_leaf, _sources(pruner, grown, edits, is_leaf))
        if edits.raised:
            tree = fill_tree(sample, self.rules, tree.splits, edits.new_branches)
        if edits.values is None:
            return tree
        if len(tree) > len(old):
            raise PluginError(f"{pruner.title} returned values, but none for its new branches.")
        values = np.asarray(edits.values, np.float64)
        if values.shape != grown.value.shape:
            raise PluginError(
                f"{pruner.title} returned values of shape {values.shape}; expected "
                f"{grown.value.shape}, that of tree.value."
            )
        if grown.fill is not None and values[:, 1:][:, sample.schema.is_category].any():
            raise PluginError(f"{pruner.title} returned a formula that weighs a category.")
        values = check_values(values[old], pruner.title, sample.n_classes > 0)
        return self._answering(tree, sample, rewrite_values(tree, np.arange(len(tree)), values))

    def _answering(self, tree: Tree, sample: Sample, values: Floats) -> Tree:
        """The tree with new values, and the labels and mistakes that follow from them."""
        answers = Answers(sample, self.rules, tree.counts[0])
        label, _ = answers.label(values, tree.rows, tree.counts, tree.parent)
        tree = attrs.evolve(tree, estimates=values, label=label)
        on_training = GrownTree(tree, sample, sample, self.regrow, self.rules)
        return attrs.evolve(tree, mistakes=on_training.validation_mistakes[: len(tree)].copy())


def _edits(pruner: Pruner, grown: GrownTree, inputs: dict[str, Any]) -> Edits:
    with pruner.guard():
        result = pruner.apply(tree=grown, **inputs)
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
