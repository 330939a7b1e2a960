"""`report`: one page about a model, to explore in a browser."""

import warnings
from collections.abc import Sequence
from html import escape
from typing import Any

import attrs
import numpy as np

import treehood
from treehood.text import plural, printable
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, is_path
from treehood_lab.inputs.facts import ModelFacts, facts_of
from treehood_lab.modelling.describing import reading_facts
from treehood_lab.modelling.measuring import baseline, check_labels
from treehood_lab.modelling.setup import Setup, set_up, settings_and_reading
from treehood_lab.outputs.files import PathLike, check_output, writing
from treehood_lab.outputs.progress import working
from treehood_lab.outputs.text import setting
from treehood_lab.studies.splits import Splits
from treehood_lab.views import models
from treehood_lab.views.page.document import document
from treehood_lab.views.page.region_figures import region_figures
from treehood_lab.views.page.scoring import ScoredRows, labels_of
from treehood_lab.views.page.tree_figures import tree_figures
from treehood_lab.views.plane import some

HOLDOUT = 0.25
FEW_ROWS = 20
"""A table of no more is an exercise: by default all of it is learned."""
MOST_QUERIES = 10_000
"""A kNN's errors are measured on a sample of this many rows."""
MOST_IMPORTANCES = 12


@attrs.frozen(repr=False)
class Report:
    """A page, and the model that it is about. A notebook shows it."""

    html: str
    model: Any

    def write(self, path: PathLike) -> None:
        """Write the page, or print it if the path is "-"."""
        with writing(path) as stream:
            stream.write(self.html)

    def __repr__(self) -> str:
        return f"<Report on {models.title_of(self.model)}>"

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe title="treehood report" {frame} srcdoc="{escape(self.html)}"></iframe>'


def report(
    data: Any,
    learner: Any = "tree",
    *,
    output: PathLike | None = None,
    holdout: float | None = None,
    test: Any = None,
    validation: Any = None,
    axes: Sequence[str] | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> Report:
    """Fit a learner on a file, a bundled table or a frame, and make a page about the model.

    The held-out rows are those of `test`, or else a share or number `holdout` of the rows: a
    quarter by default, and 0 for none. `axes` names the two columns of the decision regions. Other
    keywords are the learner's settings, or say how to read the table, as in `fit`.

    >>> report("iris", max_depth=2)
    <Report on TreeClassifier(max_depth=2)>
    """
    check_output(output, data, test, validation)
    check_source(data, learner)
    settings, reading = settings_and_reading(keywords)
    setup = set_up(
        data, learner, settings, reading, validation=validation, seed=seed, n_jobs=n_jobs
    )
    made = report_on(setup, holdout, test, axes)
    if output is not None:
        made.write(output)
    return made


def check_source(data: Any, learner: Any) -> None:
    """Refuse a model in place of a table, and a learner that has no errors to show."""
    if hasattr(data, "fit") or (
        is_path(data) and str(data).lower().endswith((".json", ".json.gz"))
    ):
        raise treehood.SettingError(
            "report takes a table and fits its own model, since it needs rows to hold out. Give "
            "the table, with the settings that you gave to fit. To see a saved model, use show."
        )
    if learners.tasks_of(learner)[0] == "density":
        raise treehood.SettingError(
            "The page is about a model's errors, and a density has none. Fit and save it, and then "
            "see it with treehood show, as text or with --plot."
        )


def report_on(setup: Setup, holdout: float | None, test: Any, axes: Sequence[str] | None) -> Report:
    training, held_out, summary = _divided(setup, holdout, test)
    if test is not None and held_out is not None:
        check_labels(training, held_out)
    with working("Fitting"), treehood.inner_fits(setup.data.y, quiet=False):
        fitted = setup.fit(training)
    model = facts_of(fitted).answerer
    facts = facts_of(model)
    is_tree = facts.tree is not None
    if is_tree and axes:
        raise treehood.SettingError(
            "A tree's page has no decision regions, so it takes no axes. Draw them with fit --plot."
        )
    rows = {"training": training} | ({} if held_out is None else {"held out": held_out})
    labels = labels_of(model, list(rows.values()))
    parts = [ScoredRows.of(name, part, labels) for name, part in rows.items()]
    # The fit has given every warning that concerns the user's model.
    quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
    with working("Making the page"), quietly, treehood.inner_fits(setup.data.y):
        if is_tree:
            figures = tree_figures(model, setup, training, parts)
        else:
            measured = [_sample(part) for part in parts] if facts.is_knn else parts
            figures = region_figures(model, parts[0], measured, axes)
            if len(measured[0].rows) < len(training) or len(measured[-1].rows) < len(
                parts[-1].rows
            ):
                summary += f" Errors are measured on at most {MOST_QUERIES:,} rows of each."
    name = setup.learner if isinstance(setup.learner, str) else type(fitted).__name__
    classes = [] if labels is None else labels.categories
    guess = baseline(training, parts[-1].rows)
    truth = parts[0].truth
    figures |= {
        "title": printable(f"{name} on {setup.data.name}"),
        "summary": printable(summary),
        "target": printable(setup.data.target),
        "sets": list(rows),
        "weighted": training.weights is not None,
        "classes": None if labels is None else [printable(label) for label in classes],
        "colors": treehood.class_colors(len(classes)),
        "range": [float(truth.min()), float(truth.max())],
        "baseline": guess and printable(f"{guess.figure} by answering {guess.basis}"),
        "settings": _settings(fitted, model),
        "facts": [[title, printable(fact)] for title, fact in reading_facts(setup)],
        "importances": _importances(facts),
    }
    return Report(document(figures), fitted)


def _divided(
    setup: Setup, holdout: float | None, test: Any
) -> tuple[Examples, Examples | None, str]:
    """The rows to fit on, those to hold out, and a sentence about them."""
    data = _weighing(setup.data)
    if test is not None and holdout is not None:
        raise treehood.SettingError("Give either test rows or a holdout, not both.")
    if test is not None:
        held = _weighing(data.alike(test))
        return data, held, f"Fitted on {_count(data)}. Held out: {held.name}, {_count(held)}."
    if holdout == 0 or (holdout is None and len(data) <= FEW_ROWS):
        return data, None, f"Fitted on all {_count(data)}. None is held out (--holdout, --test)."
    splits = Splits(holdout=HOLDOUT if holdout is None else holdout, seed=setup.seed or 0)
    [fold] = splits.of(data.y.astype(float) if data.task == "regression" else data.y)
    training, held = data.take(fold.train), data.take(fold.test)
    return training, held, f"Fitted on {_count(training)}, with {len(held):,} more held out."


def _count(rows: Examples) -> str:
    return plural(len(rows), "row")


def _weighing(rows: Examples) -> Examples:
    """A row of weight 0 is absent."""
    rows = rows if rows.weights is None else rows.take(rows.weights > 0)
    if not len(rows):
        raise treehood.DataError(f"{rows.name} has no row with a target and a weight above 0.")
    return rows


def _sample(part: ScoredRows) -> ScoredRows:
    rows = part.rows.take(some(np.arange(len(part.rows)), MOST_QUERIES))
    return ScoredRows.of(part.name, rows, part.labels)


def _settings(fitted: Any, model: Any) -> list[tuple[str, str, bool]]:
    """Each setting, and whether it differs from its default. A tuned learner's choices count."""
    found = {}
    for one in fitted, model:
        defaults = learners.defaults_of(one)
        for key, value in learners.settings_of(one).items():
            found[key] = key, setting(value), repr(value) != repr(defaults.get(key))
    return [entry for key, entry in found.items() if key != "n_jobs"]


def _importances(facts: ModelFacts) -> list[tuple[str, float]]:
    if facts.schema is None or facts.importances is None:
        return []
    shares = zip(facts.schema.names, map(float, facts.importances), strict=True)
    ranked = sorted(shares, key=lambda pair: -pair[1])[:MOST_IMPORTANCES]
    return [(printable(name), share) for name, share in ranked if share > 0]
