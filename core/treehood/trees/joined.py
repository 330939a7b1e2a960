"""A forest's trees end to end, so that a few rows go down all of them in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treehood.arrays import Floats, cached, offsets
from treehood.forms import SplitForms
from treehood.leaf_fitting import find_answers
from treehood.trees.routing import Router
from treehood.trees.tree import Tree, mix_pieces


class JoinedTrees:
    """Node `n` of tree `t` is node `start[t] + n`."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees = list(trees)
        self.start = offsets(np.array([len(tree) for tree in trees]))
        first_child = [tree.first_child + self.start[t] for t, tree in enumerate(trees)]
        splits = SplitForms.joined([tree.splits for tree in trees])
        self.router = Router(splits, np.concatenate(first_child))
        self.kept: dict[str, Any] = {}
        """What others have worked out from these trees, and will need again."""

    def answer(self, X: Floats) -> Floats:
        """`[tree, row, ...]`: what each tree answers for each encoded row."""
        X = np.ascontiguousarray(X)
        rows = np.tile(np.arange(len(X)), len(self.trees))
        place, node, share = self.router.spread(X, rows, self.start[:-1].repeat(len(X)))
        first = self.trees[0]
        is_linear = first.fill is not None
        answers = find_answers(self._stored, node, X, rows[place], is_linear, first.row_leaf)
        if len(place) > len(rows):
            answers = mix_pieces(answers, place, share)
        return answers.reshape(len(self.trees), len(X), *answers.shape[1:])

    @cached
    def _stored(self) -> Floats:
        return np.concatenate([tree._stored_at(np.arange(len(tree))) for tree in self.trees])


def join_trees(trees: Sequence[Tree]) -> JoinedTrees:
    """The trees, joined. The first of them keeps the result for the next call."""
    joined: JoinedTrees | None = vars(trees[0]).get("_joined")
    if joined is None or joined.trees != list(trees):
        joined = JoinedTrees(trees)
        vars(trees[0])["_joined"] = joined
    return joined
