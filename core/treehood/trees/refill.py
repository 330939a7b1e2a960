"""Sending rows down splits that are already chosen, as after a pruner has raised a subtree."""

from collections.abc import Sequence

import numpy as np

from treehood.arrays import Floats, offsets, ranges
from treehood.forms import MULTIWAY, STOP, SplitForms
from treehood.trees.builder import TreeBuilder
from treehood.trees.call_criterion import Scorer
from treehood.trees.gaps import route_gaps
from treehood.trees.level import Level
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree


def fill_tree(sample: Sample, rules: Rules, splits: SplitForms) -> Tree:
    """The tree that has those splits (listed level by level), counted and scored on the sample.

    Every branch must get a row.
    """
    return fill_trees(start_rows(sample), rules, [splits])[0]


def fill_trees(
    rows: Rows, rules: Rules, of_trees: Sequence[SplitForms], new_branches: bool = False
) -> list[Tree]:
    """The same for each root of `rows`, side by side. `new_branches` is as in `Edits`."""
    splits = SplitForms.joined(of_trees)
    sizes = np.array([len(one) for one in of_trees])
    # A node's children follow those of the nodes before it, and the roots of the trees so far.
    first_child = offsets(splits.n_branches)[:-1] + np.arange(1, len(sizes) + 1).repeat(sizes)
    builder = TreeBuilder(rows, rules, None)
    level = builder.roots
    source = offsets(sizes)[:-1]  # each node's place among the splits
    while splits.n_branches[source].any():
        level = level[splits.n_branches[source] > 0]
        rows = rows.keep(level.place)
        source = source[level.place]
        given = renew_splits(rules, rows, splits.take(source), new_branches)
        figures = np.array([_score_filled(rules, rows, level, given), np.ones(len(level))])
        rows = rows.partition(given)
        children = builder.count_children(level, given, rows)
        level = builder.add_children(level, given, figures, children)

        child = ranges(first_child[source], given.n_branches)
        is_old = child < (first_child + splits.n_branches)[source].repeat(given.n_branches)
        source = np.where(is_old, child, len(splits) - 1)  # the last node is always a leaf
    return builder.finish()


def renew_splits(rules: Rules, rows: Rows, splits: SplitForms, new_branches: bool) -> SplitForms:
    """Splits that were grown on some of these rows, made to suit them all."""
    if new_branches and (splits.shape == MULTIWAY).any():
        x = rows.sample.X[rows.row, splits.column[rows.node]]
        items = ((splits.shape[rows.node] == MULTIWAY) & ~np.isnan(x)).nonzero()[0]
        new = items[rows.route(splits, rows.row[items], rows.node[items]) == STOP]
        for node, code in sorted(set(zip(rows.node[new].tolist(), x[new].tolist(), strict=True))):
            splits.add_branch(node, int(code))
    if rules.guesses_gaps and splits.gaps is None:
        met_gaps = np.isnan(rows.sample.X[rows.row, splits.column[rows.node]])
        splits.is_gap_guessed[rows.node[met_gaps]] = False  # those rows must keep their branch
    elif rules.gaps.declared("searched") or splits.divides_rows:
        return route_gaps(rules, rows, splits)
    return splits


def _score_filled(rules: Rules, rows: Rows, level: Level, splits: SplitForms) -> Floats:
    if rules.gaps.declared("searched"):
        return score_given(Scorer(rules.criterion, rules.rng, rows, level), splits)
    items = (~np.isnan(rows.sample.X[rows.row, splits.column[rows.node]])).nonzero()[0]
    known = rows.select(items, rows.node[items], len(level))
    totals = level.recount(known.count())
    share = 1 if rules.criterion.declared("is_total") else totals.weight / level.weight
    return score_given(Scorer(rules.criterion, rules.rng, known, totals), splits) * share


def score_given(scorer: Scorer, splits: SplitForms) -> Floats:
    """The score of a split for each of the scorer's nodes. What is only rounding is 0."""
    score = scorer.score_splits(np.arange(len(splits)), splits)
    return np.where(np.abs(score) <= scorer.tolerance, 0, score)
