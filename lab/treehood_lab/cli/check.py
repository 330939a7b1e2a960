"""`treehood check`."""

from typing import Annotated

import typer

from treehood_lab.cli import console
from treehood_lab.outputs import files
from treehood_lab.testing import check
from treehood_lab.testing.results import format_of


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME|FILE...",
            help="NAME, KIND:NAME, a plugin package or a .py file. Default: all that is installed.",
            show_default=False,
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|NAME",
            help="A solution file, or a built-in, whose results must be matched. Repeatable.",
            show_default=False,
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="Seconds for each file. Default: 60.", show_default=False),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write a row for each file and component, as .csv or .json.",
            show_default=False,
        ),
    ] = None,
    n_jobs: Annotated[
        int,
        typer.Option(metavar="N", help="Files at once. Default: every core.", show_default=False),
    ] = -1,
) -> None:
    """Test plugins against their contracts, or against a solution.

    A failure shows the smallest input that fails, and what to change. Each file runs in a process
    of its own. That is not a sandbox: a file can do whatever you can.
    """
    if output is not None:
        format_of(output)
        files.check_output(output, *(targets or ()), *(against or ()))
    report = check(*(targets or ()), against=against, timeout=timeout, n_jobs=n_jobs)
    if output is not None:
        report.save(output)
    console.say(report)
    if not report.passed:
        raise typer.Exit(1)
