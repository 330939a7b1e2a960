"""`fit`: from a table to a model, its description and its error."""

import math
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import treehood
from treehood_lab.inputs.examples import Examples
from treehood_lab.modelling import describing, measuring
from treehood_lab.modelling.advice import advice
from treehood_lab.modelling.measuring import Score
from treehood_lab.modelling.setup import Setup, set_up, settings_and_reading
from treehood_lab.outputs.files import PathLike, check_output
from treehood_lab.outputs.progress import working
from treehood_lab.outputs.text import facts, wrapped

MAX_LINES = 40


class Fit:
    """A model fitted on all the rows, and its scores. It prints as the command does."""

    def __init__(
        self,
        setup: Setup,
        *,
        test: Any = None,
        estimate: bool = True,
        output: PathLike | None = None,
        max_lines: int | None = MAX_LINES,
    ) -> None:
        self._setup, self._output, self._max_lines = setup, output, max_lines or None
        self.test = None if test is None else setup.data.alike(test)
        self._estimates = estimate and test is None
        self._no_estimate: str | None = None
        self._unfitted = setup.build()
        if output is not None and not hasattr(self._unfitted, "save"):
            raise treehood.SettingError(
                f"{type(self._unfitted).__name__} has no method save, so {output} cannot be "
                "written. Leave the output out, or pickle the model in Python."
            )
        if self.test is not None:
            _check_labels(setup.data, self.test)

    @property
    def data(self) -> Examples:
        """The training rows, as they were read."""
        return self._setup.data

    @cached_property
    def model(self) -> Any:
        """The fitted estimator."""
        with working("Fitting"):
            model = self._setup.fit(self.data, self._unfitted)
        if self._output is not None:
            model.save(self._output)
        return model

    @cached_property
    def training(self) -> Score:
        """The score on the training rows."""
        model = self.model
        with working("Answering the training rows"):
            return measuring.measure(model, self.data)

    @cached_property
    def held_out(self) -> Score | None:
        """The score on the test rows, or else the estimate from separate fits, if there is one."""
        if self.test is not None:
            return measuring.measure(self.model, self.test, f" in {self.test.name}")
        if not self._estimates:
            return None
        try:
            return measuring.estimate(self._setup)
        except (treehood.DataError, treehood.SettingError) as error:
            self._no_estimate = f"none, since a separate fit on fewer rows failed: {error}"
            return None

    @cached_property
    def baseline(self) -> Score | None:
        """The score of the commonest label, or of the mean. A density has none."""
        return measuring.baseline(self.data, self.test or self.data)

    @cached_property
    def advice(self) -> list[str]:
        """What to try next, if the model plainly overfits or one column swamps its distance."""
        return advice(self._setup, self.model, self.training, self.held_out, self.baseline)

    def sections(self) -> Iterator[str]:
        """The report's paragraphs. Each comes as soon as the work for it is done."""
        yield facts(self.reading_facts())
        yield self.model_text()
        if hasattr(self.model, "is_optimal_"):
            yield describing.beside_greedy(self._setup, self.model)
        if hasattr(self.model, "oob_error_"):
            yield describing.importances(self.model)
        yield facts(self.model_facts())
        yield facts(self.scores())
        yield from map(wrapped, self.advice)

    def reading_facts(self) -> describing.Facts:
        """The tables, the target, the task and the columns' kinds."""
        tested = [] if self.test is None else describing.other_rows("Test", self.test)
        return describing.reading_facts(self._setup) + tested

    def model_text(self) -> str:
        """The model as it prints, cut short if it is long."""
        return describing.model_text(self.model, self._max_lines)

    def model_facts(self) -> describing.Facts:
        """The learner, the model's size, and where it was saved."""
        saved = [] if self._output is None else [("Saved", str(self._output))]
        return describing.model_facts(self._setup, self.model) + saved

    def scores(self) -> describing.Facts:
        """Each score's name, and its figure with what it was measured on."""
        scores = {
            "Training": self.training,
            "Out-of-bag": self._out_of_bag(),
            "Estimated" if self.test is None else "Test": self.held_out,
            "Baseline": self.baseline,
        }
        found = {title: score for title, score in scores.items() if score is not None}
        width = max(len(score.figure) for score in found.values())
        lines = [(f"{t} {s.name}", f"{s.figure:>{width}}  ({s.basis})") for t, s in found.items()]
        return lines + ([("Estimate", self._no_estimate)] if self._no_estimate else [])

    def _out_of_bag(self) -> Score | None:
        error, task = getattr(self.model, "oob_error_", None), self.data.task
        if error is None:
            return None
        value = math.sqrt(error) if task == "regression" else error
        return Score(task, value, len(self.data), "each row, by the trees that never saw it")

    def __repr__(self) -> str:
        return "\n\n".join(self.sections())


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

    `target`, `task`, `weights` and the keywords of `treehood.read_table` say how to read the table.
    Any other keyword is one of the learner's settings. `output` is where to save the model.

    >>> result = fit("iris", max_depth=2)
    >>> result.model.n_leaves_, result.training.value
    (3, 0.04)
    """
    check_output(output, data, test, validation)
    settings, reading = settings_and_reading(keywords)
    setup = set_up(
        data, learner, settings, reading, validation=validation, seed=seed, n_jobs=n_jobs
    )
    result = Fit(setup, test=test, estimate=estimate, output=output, max_lines=max_lines)
    _ = result.advice  # does all the work now, so that no error or warning comes later
    return result


def _check_labels(train: Examples, test: Examples) -> None:
    if train.task != "classification":
        return
    known = measuring.class_totals(train)
    if unknown := [label for label in measuring.class_totals(test) if label not in known]:
        warnings.warn(
            f"{test.name} has labels that no training row has, such as {unknown[0]!r}. Those rows "
            f"count as mistakes. If it means one such as {next(iter(known))!r}, spell it that way.",
            treehood.TreehoodWarning,
            stacklevel=4,
        )
