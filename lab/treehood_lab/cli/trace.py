"""`treehood trace`."""

from typing import Annotated

from treehood_lab.cli import console
from treehood_lab.cli.fit import Fitting
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Learning, Markup, Reading, Texts
from treehood_lab.cli.pictures import Plotting
from treehood_lab.lessons.tracing import Trace, typed_queries
from treehood_lab.modelling.fitting import Fit


def command(
    file: File,
    query: Annotated[
        Texts,
        Option(metavar="A,B", help="A row to answer, in the columns' order. Repeatable."),
    ] = None,
    all_cuts: Annotated[
        bool, Option("--all-cuts", help="List every cut of each column, not only its best.")
    ] = False,
    all_rows: Annotated[
        bool, Option("--all-rows", help="For a kNN, list the rows that lost too.")
    ] = False,
    format: Markup = "text",
    *,
    fitting: Fitting,
    reading: Reading,
    learning: Learning,
    plotting: Plotting,
) -> None:
    """Show every step of a fit: a tree's scores, ties, stops and pruning, or a kNN's votes.

    For example: treehood trace playtennis --format markdown
    """
    setup = fitting.set_up(file, reading, learning, plotting)
    result = Fit(
        setup,
        test=fitting.test,
        estimate=bool(fitting.estimate),
        output=fitting.output,
        max_lines=fitting.max_lines,
    )
    queries = typed_queries(setup, query) if query else None
    steps = Trace(setup, result, queries, all_cuts=all_cuts, all_rows=all_rows)
    console.say(steps.to_markdown() if format == "markdown" else steps)
    plotting.draw(result.model, setup.data, setup.validation)
