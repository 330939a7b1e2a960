"""`treehood tune`."""

from typing import Annotated

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Learning, Reading, Text, Texts
from treehood_lab.cli.studying import Jobs, Studying, Vary, learner_of
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.describing import describe_saved
from treehood_lab.outputs.files import check_output
from treehood_lab.studies.tuning import tune


def command(
    file: File,
    vary: Vary = None,
    tries: Annotated[
        int | None, Option(metavar="N", help="Try only so many combinations, at random.")
    ] = None,
    inner_folds: Annotated[
        int | None, Option(metavar="N", help="The folds that rank them. Default: 5.")
    ] = None,
    model: Annotated[
        Text,
        Option("-o", "--output", metavar="FILE", help="Save the best, fitted on all rows."),
    ] = None,
    output: Annotated[
        Texts,
        Option("--results", metavar="FILE", help="Write them as .csv, .json, .md or .txt."),
    ] = None,
    n_jobs: Jobs = None,
    *,
    studying: Studying,
    reading: Reading,
    learning: Learning,
) -> None:
    """Search for the best settings, and measure the search on rows that it never saw.

    For example: treehood tune penguins --vary k=1..15:2 --vary scale=none,standard -o model.json
    """
    studying.output = output
    if model is not None and model in (output or ()):
        raise treehood.SettingError(f"{model} cannot hold both the model and the results.")
    studying.check([file], learning)
    check_output(model, file, studying.test, studying.folds, learning.config)
    keywords = studying.keywords(reading, learning, n_jobs)
    result = tune(
        file, learner_of(learning), vary=vary, tries=tries, inner_folds=inner_folds, **keywords
    )
    try:
        if model is not None:
            if not facts_of(result.model).can_save:
                raise treehood.ModelFileError(f"A {type(result.model).__name__} cannot be saved.")
            result.model.save(model)
    finally:
        studying.deliver(result)
    if model is None:
        console.note("\nTo save the best model, add -o FILE.")
    else:
        console.note(f"\nSaved {describe_saved(result.model, model)}.")
