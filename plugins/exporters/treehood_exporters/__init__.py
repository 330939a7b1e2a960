"""Models written out for people and for other programs.

Each exporter imports its writer when it first runs. `tree` picks one of a forest's, from 1.
`gap_routes` says where gaps go even at the splits where training had none.
"""

from importlib.util import find_spec

import treehood
from treehood import Model
from treehood_exporters.voters import find_voters


@treehood.exporter(suffixes=[".rules"])
def rules(model: Model, *, tree: int | None = None, gap_routes: bool = False) -> str:
    """A rule for each leaf, with the tests of one column merged."""
    from treehood_exporters.rule_list import write_rules

    return write_rules(_pick(model, tree, gap_routes, "rules"))


@treehood.exporter(suffixes=[".dot", ".gv"])
def dot(model: Model, *, tree: int | None = None, gap_routes: bool = False) -> str:
    """The whole tree in Graphviz's language."""
    from treehood_exporters.graphviz import write_dot

    return write_dot(_pick(model, tree, gap_routes, "dot export"))


@treehood.exporter(suffixes=[".svg"])
def svg(
    model: Model,
    *,
    tree: int | None = None,
    max_leaves: int | None = 16,
    root: int = 0,
    highlight: int | list[int] | None = None,
    gap_routes: bool = False,
) -> str:
    """A drawing of the part under the node `root`, folded to `max_leaves` ends."""
    from treehood_exporters.drawing.svg import render

    return render(_pick(model, tree, gap_routes, "drawing"), max_leaves, root, highlight)


@treehood.exporter(suffixes=[".py", ".python"])
def python(
    model: Model, *, tree: int | None = None, probabilities: bool = False, leaf: bool = False
) -> str:
    """A tree or forest as a function `predict(row)`, which needs only the standard library."""
    from treehood_exporters.code.answers import ExportedAnswers
    from treehood_exporters.code.python import write_python

    voters = find_voters(model, tree, "python export")
    return write_python(ExportedAnswers(voters, probabilities, leaf))


@treehood.exporter(suffixes=[".sql"])
def sql(
    model: Model,
    *,
    tree: int | None = None,
    table: str = "data",
    probabilities: bool = False,
    leaf: bool = False,
) -> str:
    """A tree or forest as a query of `table`, for SQLite, DuckDB and PostgreSQL."""
    from treehood_exporters.code.answers import ExportedAnswers
    from treehood_exporters.code.sql_forest import write_forest_query
    from treehood_exporters.code.sql_tree import write_tree_query

    voters = find_voters(model, tree, "SQL")
    write_query = write_forest_query if voters.is_forest else write_tree_query
    return write_query(ExportedAnswers(voters, probabilities, leaf), table)


@treehood.exporter(suffixes=[".onnx"])
def onnx(model: Model, *, tree: int | None = None) -> bytes:
    """A tree or forest as an ONNX model, with an input for each column. It needs `onnx`."""
    voters = find_voters(model, tree, "ONNX export")
    if find_spec("onnx") is None:
        raise treehood.SettingError('ONNX needs its library. Run: pip install "treehood[onnx]"')
    from treehood_exporters.ensemble.model import write_onnx

    return write_onnx(voters)


def _pick(model: Model, number: int | None, gap_routes: bool, wanted: str) -> "treehood.Tree":
    tree = treehood.pick_tree(model, number, wanted)
    return tree.with_gap_routes() if gap_routes else tree


@treehood.hookimpl
def treehood_exporters() -> list[treehood.Exporter]:
    return [rules, dot, svg, python, sql, onnx]
