"""The compiled stores and router, as a backend. Each is imported when it first takes over."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from treehood import Backend
from treehood.arrays import Floats, Ints
from treehood.forms import SplitForms
from treehood.tables.inputs import is_lazy
from treehood.threads import Threads
from treehood_compiled import accelerator

if TYPE_CHECKING:
    from treehood.estimators.greedy import Greedy
    from treehood.trees.plan import GrowthPlan
    from treehood.trees.rows import Rows
    from treehood.trees.rules import Rules
    from treehood.trees.sample import Sample


def store_rows(
    sample: "Sample", rules: "Rules", n_trees: int, bins: int | None, threads: Threads
) -> "Rows | None":
    """The rows in bins, if that is asked for; else presorted, if there is work enough."""
    if bins is not None:
        from treehood_compiled.binned.from_memory import bin_rows

        return bin_rows(sample, rules, n_trees, bins, threads)
    if not accelerator.is_worth_sorting(sample, rules, n_trees):
        return None
    if rules.in_forest and n_trees > 1:
        from treehood_compiled.binned.from_memory import rank_rows

        ranked = rank_rows(sample, rules, threads)
        if ranked is not None:
            return ranked
    from treehood_compiled.presorted import sorted_rows

    return sorted_rows.store_rows(sample, threads)


def read_parts(
    model: "Greedy", plan: "GrowthPlan", X: Any, y: Any, sample_weight: Any
) -> "tuple[Sample, Floats | None] | None":
    """The binned sample of a function that gives chunks."""
    if is_lazy(X) or not callable(X):
        return None
    from treehood_compiled.binned.from_chunks import bin_chunks

    return bin_chunks(model, plan, X, y, sample_weight)


def router(
    splits: SplitForms, first_child: Ints, n_rows: int
) -> Callable[[Floats, Ints, Ints], Ints] | None:
    """A compiled descent, if there are rows enough."""
    if not accelerator.is_worth_routing(len(splits), n_rows):
        return None
    from treehood_compiled.descent import pack_splits

    return pack_splits(splits, first_child)


backend = Backend(
    name="compiled",
    store_rows=store_rows,
    read_parts=read_parts,
    router=router,
    note_tree=accelerator.count_depth,
)
