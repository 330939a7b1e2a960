"""`treehood report`."""

from typing import Annotated

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.cli.options import Learning, Reading, Text, names
from treehood_lab.cli.pictures import Axes
from treehood_lab.outputs.files import check_output
from treehood_lab.views.reporting import find_subject, report_on


def command(
    file: Annotated[
        str,
        Argument(
            metavar="MODEL|FILE",
            help="A file that fit -o wrote (.json or .json.gz), or a table to fit a model on.",
        ),
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="FILE", help="The page; - prints it.")
    ] = "report.html",
    holdout: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="A share or number of rows to hold out. Default: 0.25; 0 for none.",
        ),
    ] = None,
    test: Annotated[Text, Option(metavar="FILE", help="The held-out rows.")] = None,
    train: Annotated[
        Text,
        Option(metavar="FILE", help="A saved model's own rows, to show the splits that lost."),
    ] = None,
    positive: Annotated[
        Text,
        Option(
            metavar="LABEL", help="What ROC, lift and calibration are about. Default: the rarest."
        ),
    ] = None,
    validation: Annotated[
        Text,
        Option(metavar="FILE", help="Rows for a pruner or stopping rule that needs some."),
    ] = None,
    axes: Axes = None,
    *,
    reading: Reading,
    learning: Learning,
) -> None:
    """Write one page about a saved model, or one fitted on a table, to explore offline.

    For example: treehood report model.json --test new.csv, or treehood report penguins
    """
    inputs = [file, test, train, validation, learning.config]
    if inputs.count("-") > 1:
        raise treehood.SettingError("Standard input (-) can be only one of the tables.")
    check_output(output, *inputs)
    size = int(holdout) if holdout is not None and holdout.is_integer() else holdout
    subject = find_subject(
        file,
        learning.name,
        learning.settings(),
        reading.keywords(),
        test,
        train,
        {"holdout": size, "validation": validation, "seed": learning.seed},
        learning.n_jobs,
    )
    made = report_on(subject, positive, names(axes) or None)
    made.write(output)
    if output != "-":
        console.note(f"Wrote {output}. Open it in a browser.")
    if made.caution:
        console.note(made.caution)
