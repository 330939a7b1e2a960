"""`treehood compare`."""

from typing import Annotated

from treehood_lab import views
from treehood_lab.cli import console
from treehood_lab.cli.flags import Argument, Option
from treehood_lab.cli.options import Learning, Reading, Text, Texts
from treehood_lab.cli.studying import Jobs, Plot, Studying, Vary, learner_of
from treehood_lab.inputs.learners import split_commas
from treehood_lab.studies.comparing import compare, files_of


def command(
    files: Annotated[
        list[str],
        Argument(metavar="FILES...", help="Tables, bundled ones, or one TOML study file."),
    ],
    vary: Vary = None,
    learner: Annotated[
        Texts, Option(metavar="A,B", help="Whole learners, as id3,c45,knn(k=3).")
    ] = None,
    submissions: Annotated[
        Texts, Option(metavar="PATH", help="Plugin files, or their folder: a learner each.")
    ] = None,
    baseline: Annotated[
        Text, Option(metavar="NAME", help="Test the others against this learner alone.")
    ] = None,
    log: Annotated[
        Text,
        Option(metavar="FILE", help="Add each fold to this CSV file, and resume from it."),
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Count a slower fold as failed.")
    ] = None,
    plot: Plot = None,
    n_jobs: Jobs = None,
    *,
    studying: Studying,
    reading: Reading,
    learning: Learning,
) -> int:
    """Compare learners or plugins on shared splits, with ranks and corrected paired tests.

    For example: treehood compare iris penguins --vary criterion=gini,error,random
    """
    studying.check([*files_of(files), log], learning, plot)
    result = compare(
        files,
        [name for text in learner or () for name in split_commas(text)] or learner_of(learning),
        vary=vary,
        submissions=submissions,
        baseline=baseline,
        log=log,
        timeout=timeout,
        **studying.keywords(reading, learning, n_jobs),
    )
    if result.resumed:
        console.note(f"{result.resumed:,} of {len(result.records):,} folds were read from the log.")
    studying.deliver(result, plot if result.mean_ranks else None, lambda: views.plot_ranks(result))
    return 0 if result.mean_ranks else 1
