"""Growing a tree greedily, a whole level at a time."""

from treehood.registry import ask_backends
from treehood.threads import Threads
from treehood.trees.builder import TreeBuilder
from treehood.trees.observer import Observer
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.search import SplitSearch
from treehood.trees.tree import Tree
from treehood.trees.when_to_stop import Stops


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
    while True:
        level = level[~stops.before_search(level)]
        if len(level) == 0:
            break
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
