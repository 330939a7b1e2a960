"""`show`: a model as text, rules, a drawing or code."""

from numbers import Integral
from pathlib import Path
from typing import Any

import treehood
from treehood import Tree
from treehood.text import plural
from treehood_lab.inputs.facts import facts_of
from treehood_lab.outputs.files import PathLike, check_output, writing
from treehood_lab.views import models
from treehood_lab.views.exports.answers import ExportedAnswers
from treehood_lab.views.exports.dot import dot
from treehood_lab.views.exports.python import python
from treehood_lab.views.exports.rules import rules
from treehood_lab.views.exports.sql import sql

FORMATS = ("text", "rules", "dot", "svg", "python", "sql")
_BY_SUFFIX = {"txt": "text", "gv": "dot", "py": "python"} | {name: name for name in FORMATS}
_OWN_FORMATS = {"empty": ["text"], "max_leaves": ["svg"], "root": ["svg"], "table": ["sql"]}
_OWN_FORMATS |= {"probabilities": ["python", "sql"], "leaf": ["python", "sql"]}


def show(
    model: Any,
    format: str | None = None,
    *,
    output: PathLike | None = None,
    tree: int | None = None,
    empty: bool = False,
    max_leaves: int | None = None,
    root: int | None = None,
    table: str | None = None,
    probabilities: bool = False,
    leaf: bool = False,
) -> str:
    """A fitted model, or a model file, as "text", "rules", "dot", "svg", "python" or "sql".

    `output` is a file to write as well, whose ending gives the format if none is named. `tree`
    picks one of a forest's, from 1. Text lists the `empty` branches on request. A drawing is folded
    to `max_leaves` (16; 0 is no limit) and starts at the node `root`. SQL reads `table` ("data").
    Python and SQL give each class's `probabilities`, and the number of the `leaf`, on request.

    >>> model = treehood.TreeClassifier().fit({"size": [1, 2, 9]}, ["ant", "cat", "dog"])
    >>> print(show(model, "rules"))
    IF size <= 1.5 THEN ant  [ant: 1]
    IF 1.5 < size <= 5.5 THEN cat  [cat: 1]
    IF size > 5.5 THEN dog  [dog: 1]
    <BLANKLINE>
    A row that takes no branch of a node gets that node's answer:
    IF size is missing THEN ant
    """
    check_output(output, model)
    format = format_of(format, output)
    given = {"empty": empty or None, "max_leaves": max_leaves, "root": root, "table": table}
    given |= {"probabilities": probabilities or None, "leaf": leaf or None}
    for name, value in given.items():
        if value is not None and format not in _OWN_FORMATS[name]:
            raise treehood.SettingError(
                f"{name} (--{name.replace('_', '-')}) is for the format "
                f"{' or '.join(_OWN_FORMATS[name])}, but this is {format}."
            )
    model = models.fitted(model)
    if format == "text" and tree is None and not empty:
        shown = str(model)
    elif format == "text":
        shown = _tree(model, tree, "empty branches" if empty else "trees").text(empty=empty)
    elif format == "svg":
        limit = 16 if max_leaves is None else max_leaves or None
        shown = _tree(model, tree, "drawing").svg(max_leaves=limit, root=root or 0)
    elif format == "sql":
        answers = ExportedAnswers(_tree(model, tree, "SQL"), probabilities, leaf)
        shown = sql(answers, "data" if table is None else table)
    elif format == "python":
        shown = python(ExportedAnswers(_tree(model, tree, "python export"), probabilities, leaf))
    else:
        export = {"rules": rules, "dot": dot}[format]
        shown = export(_tree(model, tree, "rules" if format == "rules" else f"{format} export"))
    if output is not None:
        with writing(output) as stream:
            stream.write(shown + "\n")
    return shown


def format_of(format: str | None, output: PathLike | None) -> str:
    """The format that was named or, failing that, the one that the output's ending stands for."""
    suffix = Path(output or "").suffix.lower()[1:]
    if suffix in ("png", "pdf", "jpg", "jpeg", "html"):
        raise treehood.SettingError(
            f"show does not write {suffix.upper()}. A tree is drawn in a file that ends in .svg; "
            "for other pictures use --plot, and for a page, treehood report."
        )
    if format is None:
        return _BY_SUFFIX.get(suffix, "text")
    if format not in FORMATS:
        raise treehood.SettingError(f"The format is {format!r}; give one of {', '.join(FORMATS)}.")
    return format


def _tree(model: Any, number: int | None, wanted: str) -> Tree:
    facts, name = facts_of(model), type(model).__name__
    trees = facts.trees
    if not trees:
        raise treehood.SettingError(
            f"A {name} is not a tree, so it has no {wanted}. Show it as text, or draw its answers "
            "with --plot (plot_regions)."
        )
    if number is None and facts.tree is None:
        raise treehood.SettingError(
            f"This {name} has {plural(len(trees), 'tree')}, and no one tree answers as it does. "
            f"To see one, pick it with --tree (tree=), from 1 to {len(trees)}."
        )
    number = 1 if number is None else number
    if not (isinstance(number, Integral) and 1 <= number <= len(trees)):
        raise treehood.SettingError(
            f"tree is {number!r}, but this {name} has {plural(len(trees), 'tree')}, counted from 1."
        )
    return trees[number - 1]
