"""Scoring a tree's splits afresh, once they have other rows than they were chosen on."""

import numpy as np

from treehood.arrays import Floats, offsets
from treehood.trees.nodes import summarise
from treehood.trees.routing import branches
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoring import Scorer
from treehood.trees.tally import Tally
from treehood.trees.tree import Tree


def scores(tree: Tree, sample: Sample, rules: Rules) -> Floats:
    """The criterion's score for each node's split. Rows that stop there count as a branch."""
    scorer, score = Scorer(rules.criterion, rules.rng), np.zeros(len(tree))
    rows, node = sample.rows, np.zeros(len(sample.rows), np.int64)
    while (goes_on := ~tree.is_leaf[node]).any():
        rows = rows[goes_on]
        split, owner = np.unique(node[goes_on], return_inverse=True)
        splits = tree._splits.take(split)
        branch = branches(splits, sample.X, rows, owner)
        stops = branch < 0
        branch = np.where(
            stops, splits.n_branches[owner], branch - offsets(splits.n_branches)[owner]
        )
        sizes = splits.n_branches + (np.bincount(owner, stops) > 0)
        first = offsets(sizes)

        tally = Tally(scorer, sample, rows, owner, summarise(sample, rows, owner, len(split)))
        sums = tally.sums(np.arange(len(rows)), first[owner] + branch, int(first[-1]))
        for size in np.unique(sizes).tolist():
            alike = (sizes == size).nonzero()[0]
            tables = sums.take(first[alike] + np.arange(size)[:, None], axis=1)
            score[split[alike]] = tally.score(tables, alike)
        score[split[np.abs(score[split]) <= tally.tolerance]] = 0
        rows, node = rows[~stops], (tree.first_child[split][owner] + branch)[~stops]
    return score
