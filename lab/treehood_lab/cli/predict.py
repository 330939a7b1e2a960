"""`treehood predict`."""

import sys
from contextlib import nullcontext
from typing import Annotated

from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Format, Model, Output, Texts, names
from treehood_lab.modelling.predicting import answers, write
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.progress import working


def command(
    model: Model,
    file: File,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class's probability.")
    ] = False,
    leaf: Annotated[
        bool,
        Option(
            "--leaf", help="Add the number of the node that answers; for a forest, each tree's."
        ),
    ] = False,
    keep: Annotated[
        Texts, Option(metavar="A,B", help="Columns to copy, such as an ID. '*' is all.")
    ] = None,
    output: Output = None,
    *,
    layout: Format,
) -> None:
    """Answer new rows with a saved model, as CSV. The file may be larger than memory.

    For example: treehood predict model.json new.csv --keep id --probabilities
    """
    check_output(output, model, file)
    parts = answers(model, file, probabilities, names(keep), layout.keywords(), console.note, leaf)
    prints_on_terminal = output in (None, "-") and sys.stdout.isatty()
    with nullcontext() if prints_on_terminal else working("Predicting"):
        write(output, parts)
