"""`treehood check`."""

from typing import Annotated

from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.outputs import files
from treehood_lab.testing import check
from treehood_lab.testing.results import format_of


def command(
    targets: Annotated[
        list[str] | None,
        Argument(
            metavar="NAME|FILE...",
            help="NAME, KIND:NAME, a plugin package or a .py file. Default: all that is installed.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="FILE|NAME",
            help="A solution file, or a built-in, whose results must be matched. Repeatable.",
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="S", help="Seconds for each file. Default: 60."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write a row for each file and component, as .csv or .json.",
        ),
    ] = None,
    n_jobs: Annotated[
        int,
        Option(metavar="N", help="Files at once. Default: every core."),
    ] = -1,
) -> int:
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
    return 0 if report.passed else 1
