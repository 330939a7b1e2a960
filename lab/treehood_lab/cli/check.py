"""`treehood check`."""

from typing import Annotated, Literal

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.outputs import files
from treehood_lab.outputs.document import format_of
from treehood_lab.testing import check, gradescope


def command(
    targets: Annotated[
        list[str] | None,
        Argument(
            metavar="NAME|FILE...",
            help="NAME, KIND:NAME, a package, a .py file or a notebook. Default: all installed.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="FILE|NAME",
            help="A solution, frozen cases or a built-in, to be matched. Repeatable.",
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="batch", help="Fail work that matches the solution but is slow."),
    ] = None,
    freeze: Annotated[
        str | None,
        Option(metavar="FILE", help="Write the solution's inputs and answers, with no code."),
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Add other cases to those that a solution answers."),
    ] = None,
    format: Annotated[
        Literal["text", "gradescope"], Option(help="gradescope writes that service's results.json.")
    ] = "text",
    points: Annotated[
        str | None, Option(metavar="FILE", help="Each part's points for Gradescope, in TOML.")
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="S", help="Seconds for each component. Default: 60."),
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
    of its own, which gets no answers. That is not a sandbox: a file can open whatever you can.
    """
    targets = targets or []
    against = against or []
    if format == "gradescope" and len(targets) != 1:
        raise treehood.SettingError("Gradescope's results are for one submission: name one file.")
    if points is not None and format != "gradescope":
        raise treehood.SettingError("--points goes with --format gradescope.")
    scheme = None if points is None else gradescope.read_scheme(points)
    if output is not None:
        format_of(output)
        files.check_output(output, *targets, *against, points, freeze)
    report = check(
        *targets,
        against=against,
        timeout=timeout,
        n_jobs=n_jobs,
        require=require or (),
        freeze=freeze,
        seed=seed,
    )
    if format == "gradescope":
        files.write_json(output, gradescope.results_file(report, scheme))
        return 0  # the marks are in the file
    if output is not None:
        report.write(output)
    console.say(report)
    if freeze is not None:
        console.note(f"Wrote {freeze}. Check work with: treehood check FILE --against {freeze}")
    return 0 if report.passed else 1
