"""The flags that evaluate, curve, compare and tune share, and how they deliver a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import treehood
from treehood_lab import views
from treehood_lab.cli import console
from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import Group, Learning, Reading, Text, Texts, _flag
from treehood_lab.inputs.learners import literal
from treehood_lab.outputs.document import Document, format_of
from treehood_lab.outputs.files import check_output

_SPLITS = "Splits"
_STUDY = "The study"

Jobs = Annotated[
    int | None, _flag(_STUDY, "N", "Processes. Default: every core, once a study proves long.")
]
Plot = Annotated[Text, _flag(_STUDY, "FILE", "Draw the result, as .png, .svg or .pdf.")]
Vary = Annotated[
    Texts,
    Option(
        metavar="KEY=VALUES",
        help="As max_depth=0..12, k=1..31:2, criterion=gini,error or distance.p=1..8:x2.",
    ),
]


@dataclass
class Studying(Group):
    """How rows are held out and scored, where the fits run, and where the result goes."""

    folds: Annotated[
        Text, _flag(_SPLITS, "N|loo|FILE", "10 by default; leave-one-out; or each row's fold.")
    ] = None
    holdout: Annotated[Text, _flag(_SPLITS, "SIZE", "Hold out a share, or that many rows.")] = None
    train: Annotated[Text, _flag(_SPLITS, "SIZE", "Train on a share, or that many rows.")] = None
    test: Annotated[Text, _flag(_SPLITS, "FILE", "Measure on this file's rows.")] = None
    repeats: Annotated[int | None, _flag(_SPLITS, "N", "Split afresh this many times.")] = None
    consecutive: Annotated[
        bool | None, _flag(_SPLITS, None, "Split in the file's order.", "--consecutive")
    ] = None
    group: Annotated[Text, _flag(_SPLITS, "COLUMN", "Keep each group's rows together.")] = None
    time: Annotated[Text, _flag(_SPLITS, "COLUMN", "Train on earlier rows only.")] = None
    metric: Annotated[
        Texts,
        _flag(
            _STUDY,
            "A,B",
            "error, accuracy, balanced_accuracy, f1, auc, log_loss, lift, cost; rmse, mae; loss. "
            "The first one ranks.",
        ),
    ] = None
    positive: Annotated[Text, _flag(_STUDY, "LABEL", "What F1, AUC and lift are about.")] = None
    scheduler: Annotated[Text, _flag(_STUDY, "ADDRESS", "Run the fits on a Dask cluster.")] = None
    output: Annotated[
        Texts,
        _flag(_STUDY, "FILE", "Write it as .csv, .json, .md or .txt.", "-o", "--output"),
    ] = None

    def keywords(self, reading: Reading, learning: Learning, n_jobs: int | None) -> dict[str, Any]:
        """All three groups' flags, as the keywords of a study's function."""
        own = {key: value for key, value in self.given().items() if key != "output"}
        own |= {key: literal(own[key]) for key in own.keys() & {"holdout", "train"}}
        if self.folds is not None and isinstance(literal(self.folds), int | float):
            own["folds"] = literal(self.folds)
        running = {"seed": learning.seed, "n_jobs": learning.n_jobs if n_jobs is None else n_jobs}
        return learning.settings() | reading.keywords() | own | running

    def check(self, inputs: Sequence[Any], learning: Learning, plot: str | None = None) -> None:
        """Refuse, before any work, an output that could not be written."""
        inputs = [*inputs, self.test, self.folds, learning.config]
        for path in self.output or ():
            format_of(path)
            check_output(path, *inputs)
            if path != "-" and path in inputs:  # a log that does not exist yet
                raise treehood.SettingError(f"{path} is given twice. Give the output another name.")
        if plot is not None:
            views.check_plot(plot, *inputs)

    def deliver(
        self, result: Document, plot: str | None = None, draw: Callable[[], Any] | None = None
    ) -> None:
        """Write the files, and print the result: in that order, in case the reader has left."""
        try:
            for path in self.output or ():
                result.write(path)
            if plot is not None and draw is not None:
                views.save_plot(draw(), plot)
        finally:
            console.say(result)


def learner_of(learning: Learning) -> str | None:
    """The learner, if one was asked for by name."""
    is_named = learning.learner or "learner" in learning.from_file or learning.name != "tree"
    # `metric` alone is the study's, so a tuned learner's own goes inside its name.
    is_set = any(text.partition("=")[0].strip() == "metric" for text in learning.set or ())
    if is_set and learning.name in ("tuned_tree", "tuned_knn"):
        return f"{learning.name}(metric={learning.settings()['metric']!r})"
    return learning.name if is_named else None
