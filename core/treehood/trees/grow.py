"""Growing a tree greedily, a whole level at a time."""

import numpy as np

from treehood.arrays import Floats, offsets, ranges
from treehood.forms import MULTIWAY, STOP, SplitForms
from treehood.registry import ask_backends
from treehood.threads import Threads
from treehood.trees.builder import TreeBuilder
from treehood.trees.gaps import route_gaps
from treehood.trees.level import Level
from treehood.trees.observer import Observer
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scorer import Scorer
from treehood.trees.search import SplitSearch
from treehood.trees.stops import Stops
from treehood.trees.tree import Tree


def grow_trees(
    rows: Rows,
    rules: Rules,
    threads: Threads,
    validation: Sample | None = None,
    reports: bool = False,
) -> list[Tree]:
    """A tree from each node of `rows`. With `reports`, listeners hear of every decision."""
    tree = TreeBuilder(rows, rules, validation)
    stops = Stops(rules, rows.sample)
    observer = Observer(tree, stops, reports)
    search = SplitSearch(rows.sample, rules, threads, observer.wants_cuts)

    level = tree.roots
    while len(level := level[~stops.before_search(level)]):
        rows = rows.keep(level.place)
        best = search.find_best_splits(rows, level)  # each column's best, then the best column
        observer.note(level, best)
        rows = rows.partition(best.splits)
        children = tree.count_children(level, best.splits, rows)
        is_refused = stops.after_search(level, best, children)
        level = tree.add_children(level, best.splits, best.figures, children, is_refused)

    trees = tree.finish()
    observer.report(trees[0])
    return trees


def grow(
    sample: Sample,
    rules: Rules,
    threads: Threads,
    validation: Sample | None = None,
    *,
    rows: Rows | None = None,
    reports: bool = False,
) -> Tree:
    """The greedy tree of a sample. `rows` are the sample's, if those are already stored."""
    rows = rows or store_rows(sample, rules, threads)
    [tree] = grow_trees(rows, rules, threads, validation, reports)
    ask_backends("note_tree", tree)
    return tree


def store_rows(sample: Sample, rules: Rules, threads: Threads, n_trees: int = 1) -> Rows:
    """One root with all the sample's rows, in the store that is fastest for so many trees."""
    if sample.store is not None:
        stored: Rows = sample.store(sample, threads)
        return stored
    return ask_backends("store_rows", sample, rules, n_trees, None, threads) or start_rows(sample)


def fill_tree(sample: Sample, rules: Rules, splits: SplitForms, new_branches: bool = False) -> Tree:
    """The tree that has those splits (listed level by level), counted and scored on the sample.

    Every branch must get a row. `new_branches` is as in `Edits`.
    """
    rows = start_rows(sample)
    tree = TreeBuilder(rows, rules, None)
    level, first_child = tree.roots, offsets(splits.n_branches) + 1
    source = np.zeros(1, np.int64)  # each node's place among the splits
    while len(level := level[splits.n_branches[source] > 0]):
        rows, source = rows.keep(level.place), source[level.place]
        given = renew_splits(rules, rows, splits.take(source), new_branches)
        child = ranges(first_child[source], given.n_branches)
        is_old = child < first_child[source + 1].repeat(given.n_branches)
        source = np.where(is_old, child, len(splits) - 1)  # the last node is always a leaf
        figures = np.array([_score_filled(rules, rows, level, given), np.ones(len(level))])
        rows = rows.partition(given)
        level = tree.add_children(level, given, figures, tree.count_children(level, given, rows))
    return tree.finish()[0]


def renew_splits(rules: Rules, rows: Rows, splits: SplitForms, new_branches: bool) -> SplitForms:
    """Splits that were grown on some of these rows, made to suit them all."""
    if new_branches:
        x = rows.sample.X[rows.row, splits.column[rows.node]]
        is_new = (splits.shape[rows.node] == MULTIWAY) & ~np.isnan(x)
        is_new &= rows.route(splits, rows.row, rows.node) == STOP
        for node, code in sorted(set(zip(rows.node[is_new], x[is_new], strict=True))):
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
