"""From the greedy tree to the best one, and from the search's keys back to a `Tree`."""

import math
from contextlib import suppress

import attrs
import numpy as np

from treehood import Progress, Tree, report
from treehood.arrays import Bools, Ints
from treehood.components.ties import TieBreak
from treehood.forms import MISSING, THRESHOLD, SplitForms
from treehood.threads import Threads
from treehood.trees.grow import grow
from treehood.trees.refill import fill_tree
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.search import make_column_ties
from treehood_compiled import accelerator
from treehood_compiled.presorted.order import Order
from treehood_optimal.coding import Coding
from treehood_optimal.ruled import RuledSearch
from treehood_optimal.search import NO_KEY, UNLIMITED, OutOfTime, Search, Subtree
from treehood_optimal.sweep import NO_SPLIT, sweep

_WORK = "Searching for the best tree"


@attrs.define(eq=False)
class Finder:
    """Stands in for `grow`. The trees of one fit share its deadline, on `time.monotonic`."""

    max_depth: int | None
    has_rules: bool
    """Whether there is any stopping rule besides the depth."""
    deadline: float
    is_optimal: bool = True

    def __call__(
        self,
        sample: Sample,
        rules: Rules,
        threads: Threads,
        validation: Sample | None = None,
        *,
        rows: Rows | None = None,
        reports: bool = False,
    ) -> Tree:
        # The search counts on majority labels.
        rules = attrs.evolve(rules, criterion=attrs.evolve(rules.criterion, leaf_value=None))
        sample = attrs.evolve(sample, loss_function=None)
        accelerator.expect(len(sample.rows) * len(sample.schema) * math.log2(len(sample.rows)))
        order = Order.of(sample.X, sample.rows, threads)
        coding = Coding(sample, order, rules.categorical_split.empty_branches)
        greedy = grow(sample, rules, threads, rows=rows)
        depth = len(sample.rows) if self.max_depth is None else self.max_depth
        if self.has_rules:
            depth = min(depth, len(sample.rows))
            search: Search = RuledSearch(coding, self.deadline, sample, rules, depth)
        else:
            depth = UNLIMITED if depth >= len(sample.rows) else depth
            search = Search(coding, self.deadline)
        best, is_optimal = _improved(search, greedy, greedy.apply(sample.X[sample.rows]), depth)
        self.is_optimal &= is_optimal
        ties = make_column_ties(sample, rules) if is_optimal else None
        return _written(search, sample, rules, best, depth, ties)


def _below(depth: int, levels: int) -> int:
    return depth if depth == UNLIMITED else depth - levels


def _improved(search: Search, greedy: Tree, reached: Ints, depth: int) -> tuple[Subtree, bool]:
    """Put the best subtree in place of each greedy one, the smallest first and the root last.

    So each search starts from a good bound, and one that is cut short has still gained something.
    """
    coding = search.coding
    splits = greedy.splits
    n = len(greedy)
    by_leaf = np.split(reached.argsort(kind="stable"), np.bincount(reached, minlength=n).cumsum())
    rows_of = dict(enumerate(by_leaf))
    is_optimal = True
    tree_of: dict[int, Subtree] = {}
    report(Progress(_WORK, 0, None))
    for node in greedy.rows.argsort(kind="stable").tolist():
        children = (greedy.first_child[node] + np.arange(greedy.n_children[node])).tolist()
        if splits.shape[node] == MISSING and coding.shapes[splits.column[node]] != THRESHOLD:
            children.reverse()
        if children:
            rows_of[node] = np.concatenate([rows_of.pop(child) for child in children])
        rows = rows_of[node]
        counts = np.zeros(coding.n_classes, np.int64)
        np.add.at(counts, coding.y[rows], coding.weights[rows])
        best = Subtree(int(counts.sum() - counts.max()) + coding.price)
        below = tuple(tree_of.pop(child) for child in children)
        cost = sum(tree.cost for tree in below)
        if below and cost < best.cost:
            best = Subtree(cost, coding.key_of(splits, node), below)

        if is_optimal:
            problem = search.problem(search.sets.of(rows), _below(depth, int(greedy.depth[node])))
            problem.best = min(best, problem.best, key=lambda tree: tree.cost)
            try:
                search.solve(problem)
            except OutOfTime:
                is_optimal = False
            best = problem.best
        tree_of[node] = best
    report(Progress(_WORK, 1, None))
    return tree_of[0], is_optimal


def _written(
    search: Search,
    sample: Sample,
    rules: Rules,
    best: Subtree,
    depth: int,
    ties: TieBreak | None,
) -> Tree:
    """With `ties`, each split is chosen among all that are as good, for as long as time lasts."""
    coding = search.coding
    level: list[tuple[Ints, Subtree]] = [(np.arange(len(sample.rows)), best)]
    splits = []
    places = []
    n_nodes = 0
    while level:
        below = []
        for place, (rows, tree) in enumerate(level, n_nodes):
            tree = _settled(search, rows, tree, depth, ties)
            if tree.key == NO_KEY:
                continue
            parts = coding.parts(tree.key, rows)
            split, swaps = coding.described(tree.key, parts)
            children = tree.children or (Subtree(-1, depth=tree.depth - 1),) * len(parts)
            below += list(zip(parts, children, strict=True))[:: -1 if swaps else 1]
            splits.append(split)
            places.append(place)
        n_nodes += len(level)
        level = below
        depth = _below(depth, 1)
    return fill_tree(sample, rules, SplitForms.placed(splits, np.array(places, np.int64), n_nodes))


def _settled(
    search: Search, rows: Ints, tree: Subtree, depth: int, ties: TieBreak | None
) -> Subtree:
    """The tree with a key, unless it is a leaf. If it has no children, they are of `depth - 1`."""
    coding = search.coding
    if tree.key == NO_KEY and not tree.depth:
        return tree
    if tree.cost < 0:  # only its depth is known
        leaf = search.sets.leaf_cost(search.sets.of(rows))
        tree = tree._replace(cost=int(sweep(coding, rows, tree.depth)[0].min()))
        if leaf <= tree.cost:
            return Subtree(leaf)

    if ties is not None:
        members = search.sets.of(rows)
        unavoidable = search.sets.unavoidable(members)
        depth_needed = min(depth, (tree.cost - unavoidable) // coding.price - 1)
        if search.is_shallow(len(rows), depth_needed):
            tree = Subtree(tree.cost, depth=depth_needed)
        else:
            solved = attrs.evolve(search.problem(members, depth), lower=tree.cost, best=tree)
            left: Bools = sweep(coding, rows, 1)[0] < NO_SPLIT
            with suppress(OutOfTime):
                while left.any():
                    column = int(ties(left[None])[0][0])
                    found = search.first_best(solved, column)
                    if found is not None:
                        return found
                    left[column] = False
    if tree.key != NO_KEY:
        return tree
    costs, keys = sweep(coding, rows, tree.depth, ties=True)
    column = int(costs.argmin() if ties is None else ties(costs[None] == tree.cost)[0][0])
    return tree._replace(key=int(keys[column]))
