"""`fit`: from a table to a model, its description and its error."""

import math
import warnings
from typing import Any

import treehood
from treehood.errors import IdentifierWarning
from treehood_lab.inputs.examples import Examples, check_labels
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling import describing, measuring
from treehood_lab.modelling.advice import advice
from treehood_lab.modelling.measuring import Score
from treehood_lab.modelling.setup import Setup, set_up, settings_and_reading
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock
from treehood_lab.outputs.files import PathLike, check_output
from treehood_lab.outputs.progress import working

MAX_LINES = 40


class Fit(Document):
    """A model fitted on all the rows, and its scores. It prints as the command does.

    `train` and then `measure` do the work. The other methods only put the results into words.
    """

    model: Any
    """The fitted estimator."""
    training: Score
    """The score on the training rows."""
    held_out: Score | None = None
    """The score on the test rows, or else the estimate from separate fits, if there is one."""
    baseline: Score | None
    """The score of the commonest label, or of the mean. A density has none."""
    advice: list[str]
    """What to try next, if the model plainly overfits, misses a rare class or needs scaling."""

    def __init__(
        self,
        setup: Setup,
        *,
        test: Any = None,
        estimate: bool = True,
        output: PathLike | None = None,
        max_lines: int | None = MAX_LINES,
    ) -> None:
        self._setup = setup
        self._output = output
        self._max_lines = max_lines or None
        self.test = None if test is None else setup.data.alike(test)
        self._estimates = estimate and test is None
        self._no_estimate: str | None = None
        self._beside_greedy: list[str] = []
        self.model = setup.build()
        if output is not None and not facts_of(self.model).can_save:
            raise treehood.SettingError(
                f"{type(self.model).__name__} has no way to be saved, so {output} cannot be "
                "written. Leave the output out, or pickle the model in Python."
            )
        if self.test is not None:
            check_labels(setup.data, self.test)

    @property
    def data(self) -> Examples:
        """The training rows, as they were read."""
        return self._setup.data

    def train(self) -> None:
        """Fit the model, and save it if there is an output."""
        # The summary names the identifiers.
        with (
            working("Fitting"),
            warnings.catch_warnings(action="ignore", category=IdentifierWarning),
        ):
            self._fit_model()
        if self._output is not None:
            self.model.save(self._output)

    def _fit_model(self) -> None:
        self._setup.fit(self.data, self.model)

    def measure(self) -> None:
        """Score the trained model, and see whether there is cause for advice."""
        setup = self._setup
        model = self.model
        with working("Answering the training rows"):
            self.training = measuring.measure(model, self.data)
        if facts_of(model).is_optimal is not None:
            self._beside_greedy = [describing.beside_greedy(setup, model)]
        if self.test is not None:
            self.held_out = measuring.measure(model, self.test, f" in {self.test.name}")
        elif self._estimates:
            try:
                self.held_out = measuring.estimate(setup, model)
            except (treehood.DataError, treehood.SettingError) as error:
                self._no_estimate = f"none, since a separate fit on fewer rows failed: {error}"
        self.baseline = measuring.measure_baseline(model, self.data, self.test or self.data)
        self.advice = advice(setup, model, self.training, self.held_out, self.baseline, self.test)

    def blocks(self) -> list[TextBlock]:
        model = document.verbatim(self.model_text())
        return [document.facts(self.reading_facts()), model, *self.findings()]

    def rows(self) -> list[Row]:
        """A row for each score."""
        return [
            {"score": title, "metric": score.name, "value": score.value, "basis": score.basis}
            for title, score in self._scores()
        ]

    def sections(self) -> list[str]:
        """The report's paragraphs."""
        return [block.text for block in self.blocks()]

    def findings(self) -> list[TextBlock]:
        """The paragraphs after the model: its facts, its scores and any advice."""
        known = facts_of(self.model)
        tables = [*self._beside_greedy]
        if known.answers_by == "forest" and known.schema and known.importances is not None:
            tables.append(describing.importances(known.schema.names, known.importances))
        return [
            *map(document.verbatim, tables),
            document.facts(self.model_facts()),
            document.facts(self.scores()),
            *self._tabulate_targets(),
            *map(document.sentences, self.advice),
        ]

    def reading_facts(self) -> describing.Facts:
        """The tables, the target, the task and the columns' kinds."""
        tested = [] if self.test is None else describing.other_rows("Test", self.test)
        return describing.reading_facts(self._setup) + tested

    def model_text(self) -> str:
        """The model as it prints, cut short if it is long."""
        return describing.model_text(self.model, self._max_lines)

    def model_facts(self) -> describing.Facts:
        """The learner, the model's size, and where it was saved."""
        facts = describing.model_facts(self._setup, self.model)
        if self._output is not None:
            facts.append(("Saved", describing.describe_saved(self.model, self._output)))
        return facts

    def scores(self) -> describing.Facts:
        """Each score's name, and its figure with what it was measured on."""
        found = self._scores()
        width = max(len(score.figure) for _, score in found)
        lines = []
        for title, score in found:
            lines.append((f"{title} {score.name}", f"{score.figure:>{width}}  ({score.basis})"))
        return lines + ([("Estimate", self._no_estimate)] if self._no_estimate else [])

    def _tabulate_targets(self) -> list[TextBlock]:
        """Each of several targets' own scores."""
        scores = [(title, score) for title, score in self._scores() if score.by_target]
        if not scores:
            return []
        header = ["Target", *(f"{title} {score.name}" for title, score in scores)]
        rows = [
            [name, *(score.by_target[name].figure for _, score in scores)]
            for name in self.data.several
        ]
        return [document.table(header, rows)]

    def _scores(self) -> list[tuple[str, Score]]:
        scores = {
            "Training": self.training,
            "Out-of-bag": self._out_of_bag(),
            "Estimated" if self.test is None else "Test": self.held_out,
            "Baseline": self.baseline,
        }
        found = [(title, score) for title, score in scores.items() if score is not None]
        beside = [(title, score.by_metric) for title, score in found]
        beside += [(title, score.coverage) for title, score in found]
        beside += [(title, score.cost) for title, score in found]
        found += [(title, score) for title, score in beside if score is not None]
        return sorted(found, key=lambda pair: pair[1].name == "cost")

    def _out_of_bag(self) -> Score | None:
        error = facts_of(self.model).out_of_bag_error
        # Trees that never saw a row did see its group, or later rows, so it would flatter.
        if error is None or self.data.group_column or self.data.time_column:
            return None
        name = self.training.name if self.training.cost is None else "cost"
        value = math.sqrt(error) if name == "RMSE" else error
        return Score(name, value, len(self.data), "each row, by the trees that never saw it")


def fit(
    data: Any,
    learner: Any = "tree",
    *,
    test: Any = None,
    validation: Any = None,
    estimate: bool = True,
    output: PathLike | None = None,
    max_lines: int | None = MAX_LINES,
    seed: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> Fit:
    """Fit a learner (a name or an estimator) to a file, a bundled table or a frame.

    Parameters
    ----------
    data : path, str or table
        A file, a folder, a bundled table's name, or a frame.
    learner : str or estimator, default "tree"
        What to fit.
    test : path or table, optional
        Rows to measure the error on.
    validation : path or table, optional
        Rows for a pruner or stopping rule that needs some.
    estimate : bool, default True
        Without `test`, estimate the error on new rows from separate fits.
    output : path, optional
        Where to save the model.
    max_lines : int or None, default 40
        A longer tree is cut short when the result is printed.
    seed : int, optional
        For all that is random.
    n_jobs : int, optional
        The threads for the fit.
    **keywords
        Those below. Any other is an option of `treehood.read_table`, or a setting of the learner.

    Other Parameters
    ----------------
    target : str or list of str, optional
        What to predict. By default, the last column that could be a target.
    task : {"classification", "regression"}, optional
        By default it follows from the target.
    weights : str, optional
        The column of the rows' weights.
    group, time : str, optional
        A column by which the estimate holds rows out, as in `evaluate`.

    Returns
    -------
    Fit
        It prints as the command does, and its `model` is the fitted estimator.

    Examples
    --------
    >>> result = fit("iris", max_depth=2)
    >>> result.model.n_leaves_, result.training.value
    (3, 0.04)
    """
    check_output(output, data, test, validation)
    settings, reading = settings_and_reading(keywords)
    setup = set_up(
        data,
        learner,
        settings,
        reading,
        validation=validation,
        seed=seed,
        n_jobs=n_jobs,
        takes_several=True,
    )
    result = Fit(setup, test=test, estimate=estimate, output=output, max_lines=max_lines)
    result.train()
    result.measure()
    return result
