"""`treehood report`."""

from typing import Annotated

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Learning, Reading, Text, names
from treehood_lab.cli.pictures import Axes
from treehood_lab.modelling.setup import set_up
from treehood_lab.outputs.files import check_output
from treehood_lab.views.reporting import check_source, report_on


def command(
    file: File,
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
    validation: Annotated[
        Text,
        Option(metavar="FILE", help="Rows for a pruner or stopping rule that needs some."),
    ] = None,
    axes: Axes = None,
    *,
    reading: Reading,
    learning: Learning,
) -> None:
    """Fit a model, and write one page to explore it in a browser, offline.

    For example: treehood report penguins -o report.html
    """
    inputs = [file, test, validation, learning.config]
    if inputs.count("-") > 1:
        raise treehood.SettingError("Standard input (-) can be only one of the tables.")
    check_output(output, *inputs)
    check_source(file, learning.name)
    setup = set_up(
        file,
        learning.name,
        learning.settings(),
        reading.keywords(),
        validation=validation,
        seed=learning.seed,
        n_jobs=learning.n_jobs,
    )
    size = int(holdout) if holdout is not None and holdout.is_integer() else holdout
    report_on(setup, size, test, names(axes) or None).write(output)
    if output != "-":
        console.note(f"Wrote {output}. Open it in a browser.")
