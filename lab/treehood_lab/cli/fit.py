"""`treehood fit`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import treehood
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Group, Learning, Reading, Text
from treehood_lab.cli.pictures import Plotting
from treehood_lab.modelling.fitting import MAX_LINES, Fit
from treehood_lab.modelling.setup import Setup, set_up
from treehood_lab.outputs.files import check_output
from treehood_lab.outputs.text import facts


@dataclass
class Fitting(Group):
    """The flags of `fit` that `trace` takes too."""

    output: Annotated[
        Text, Option("-o", "--output", metavar="MODEL", help="Save the model, as JSON.")
    ] = None
    test: Annotated[Text, Option(metavar="FILE", help="Rows to measure the error on.")] = None
    validation: Annotated[
        Text,
        Option(metavar="FILE", help="Rows for a pruner or stopping rule that needs some."),
    ] = None
    estimate: Annotated[
        bool | None,
        Option(help="Without --test, estimate the error on new rows from separate fits."),
    ] = None
    metric: Annotated[
        Text,
        Option(
            metavar="NAME", help="What tuned_tree and tuned_knn choose by: error, auc, log_loss."
        ),
    ] = None
    group: Annotated[
        Text, Option(metavar="COLUMN", help="Estimate on whole groups. It is not learned from.")
    ] = None
    time: Annotated[
        Text, Option(metavar="COLUMN", help="Estimate on later rows, from fits on earlier ones.")
    ] = None
    max_lines: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Cut a longer tree short. 0 prints it all."),
    ] = None

    def set_up(
        self,
        file: str,
        reading: Reading,
        learning: Learning,
        plotting: Plotting,
        read: Callable[..., Setup] = set_up,
    ) -> Setup:
        """Check the outputs, and then `read` the rows."""
        inputs = [file, self.test, self.validation, learning.config]
        if inputs.count("-") > 1:
            raise treehood.SettingError("Standard input (-) can be only one of the tables.")
        if self.output == "-":
            raise treehood.SettingError("A model is saved in a file: write -o model.json.")
        check_output(self.output, *inputs)
        plotting.check(self.output, *inputs)
        order = {"group": self.group, "time": self.time}
        return read(
            file,
            learning.name,
            learning.settings() | ({} if self.metric is None else {"metric": self.metric}),
            reading.keywords() | {role: name for role, name in order.items() if name is not None},
            validation=self.validation,
            seed=learning.seed,
            n_jobs=learning.n_jobs,
        )


def command(
    file: File,
    scheduler: Annotated[
        Text, Option(metavar="ADDRESS", help="With --bins: keep the rows on a Dask cluster.")
    ] = None,
    *,
    fitting: Fitting,
    reading: Reading,
    learning: Learning,
    plotting: Plotting,
) -> None:
    """Learn a model from a table, print it and measure its error.

    For example: treehood fit penguins --max-depth 2 -o model.json
    """
    read: Callable[..., Setup] = partial(set_up, takes_several=plotting.plot is None)
    make: Callable[..., Fit] = Fit
    has_bins = learning.settings().get("bins") is not None
    if has_bins or scheduler is not None:
        from treehood_lab.modelling import large

        if large.is_read_in_parts(file, learning.settings(), scheduler, plotting.plot):
            read = partial(large.set_up_parts, scheduler=scheduler)
            make = large.LargeFit
    setup = fitting.set_up(file, reading, learning, plotting, read)
    result = make(
        setup,
        test=fitting.test,
        estimate=fitting.estimate is not False,
        output=fitting.output,
        max_lines=MAX_LINES if fitting.max_lines is None else fitting.max_lines,
    )
    # Each part is printed as soon as it is known, since the next step may take minutes.
    console.say(facts(result.reading_facts()))
    result.train()
    console.say(f"\n{result.model_text()}")
    result.measure()
    for paragraph in result.findings():
        console.say(f"\n{paragraph.text}")
    plotting.draw(result.model, setup.data, setup.validation)
