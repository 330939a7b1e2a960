"""`treehood inspect`."""

from typing import Annotated

from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import (
    CategoricalSplit,
    File,
    Markup,
    NumericSplit,
    Reading,
    Texts,
)
from treehood_lab.inputs.learners import split_commas
from treehood_lab.lessons.inspecting import inspect


def command(
    file: File,
    criterion: Annotated[
        Texts, Option(metavar="A,B", help="Criteria to score the columns by. Repeatable.")
    ] = None,
    numeric_split: NumericSplit = None,
    categorical_split: CategoricalSplit = None,
    format: Markup = "text",
    *,
    reading: Reading,
) -> None:
    """Describe a table's columns and its target, and score each column's best split.

    For example: treehood inspect penguins --criterion gini,gain_ratio
    """
    shapes = {"numeric_split": numeric_split, "categorical_split": categorical_split}
    found = inspect(
        file,
        [name for text in criterion or () for name in split_commas(text)],
        **{setting: shape for setting, shape in shapes.items() if shape},
        **reading.keywords(),
    )
    console.say(found.to_markdown() if format == "markdown" else found)
