"""Models written out for people and for other programs.

Each exporter imports its writer when it first runs. `tree` picks one of a forest's, from 1.
"""

import treehood
from treehood import Model


@treehood.exporter(suffixes=[".rules"])
def rules(model: Model, *, tree: int | None = None) -> str:
    """A rule for each leaf, with the tests of one column merged."""
    from treehood_exporters.rule_list import write_rules

    return write_rules(treehood.pick_tree(model, tree, "rules"))


@treehood.exporter(suffixes=[".dot", ".gv"])
def dot(model: Model, *, tree: int | None = None) -> str:
    """The whole tree in Graphviz's language."""
    from treehood_exporters.graphviz import write_dot

    return write_dot(treehood.pick_tree(model, tree, "dot export"))


@treehood.exporter(suffixes=[".svg"])
def svg(
    model: Model,
    *,
    tree: int | None = None,
    max_leaves: int | None = 16,
    root: int = 0,
    highlight: int | list[int] | None = None,
) -> str:
    """A drawing of the part under the node `root`, folded to `max_leaves` ends."""
    from treehood_exporters.drawing.svg import render

    return render(treehood.pick_tree(model, tree, "drawing"), max_leaves, root, highlight)


@treehood.exporter(suffixes=[".py", ".python"])
def python(
    model: Model, *, tree: int | None = None, probabilities: bool = False, leaf: bool = False
) -> str:
    """A function `predict(row)` that needs only the standard library."""
    from treehood_exporters.code.answers import ExportedAnswers
    from treehood_exporters.code.python import python

    chosen = treehood.pick_tree(model, tree, "python export")
    return python(ExportedAnswers(chosen, probabilities, leaf))


@treehood.exporter(suffixes=[".sql"])
def sql(
    model: Model,
    *,
    tree: int | None = None,
    table: str = "data",
    probabilities: bool = False,
    leaf: bool = False,
) -> str:
    """A query of `table` for SQLite, DuckDB and PostgreSQL."""
    from treehood_exporters.code.answers import ExportedAnswers
    from treehood_exporters.code.sql import sql

    chosen = treehood.pick_tree(model, tree, "SQL")
    return sql(ExportedAnswers(chosen, probabilities, leaf), table)


@treehood.hookimpl
def treehood_exporters() -> list[treehood.Exporter]:
    return [rules, dot, svg, python, sql]
