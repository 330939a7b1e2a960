"""`treehood curve`."""

from treehood_lab import views
from treehood_lab.cli.options import File, Learning, Reading
from treehood_lab.cli.studying import Jobs, Plot, Studying, Vary, learner_of
from treehood_lab.studies.curves import curve


def command(
    file: File,
    vary: Vary = None,
    plot: Plot = None,
    n_jobs: Jobs = None,
    *,
    studying: Studying,
    reading: Reading,
    learning: Learning,
) -> None:
    """Training against held-out error, as one setting varies. "rows" is the training rows' number.

    For example: treehood curve iris --vary max_depth=0..6
    """
    studying.check([file], learning, plot)
    keywords = studying.keywords(reading, learning, n_jobs)
    result = curve(file, learner_of(learning), vary=vary, **keywords)
    studying.deliver(result, plot, lambda: views.plot_curve(result))
