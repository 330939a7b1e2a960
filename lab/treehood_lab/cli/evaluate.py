"""`treehood evaluate`."""

from typing import Annotated

from treehood_lab.cli.flags import Option
from treehood_lab.cli.options import File, Learning, Reading
from treehood_lab.cli.studying import Jobs, Studying, learner_of
from treehood_lab.studies.evaluation import evaluate


def command(
    file: File,
    importance: Annotated[
        bool,
        Option("--importance", help="Also say how much shuffling each column harms the score."),
    ] = False,
    n_jobs: Jobs = None,
    *,
    studying: Studying,
    reading: Reading,
    learning: Learning,
) -> None:
    """Measure a learner on rows that it has not seen: by default, on ten stratified folds.

    For example: treehood evaluate penguins --learner knn
    """
    studying.check([file], learning)
    keywords = studying.keywords(reading, learning, n_jobs)
    studying.deliver(evaluate(file, learner_of(learning), importance=importance, **keywords))
