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
from treehood_lab.inputs.facts import ModelFacts, facts_of
from treehood_lab.modelling.setup import set_up, settings_and_reading
from treehood_lab.outputs.files import PathLike, check_output, writing
from treehood_lab.outputs.progress import working
from treehood_lab.outputs.text import setting
from treehood_lab.views import models
from treehood_lab.views.page.baseline import baseline_figures
from treehood_lab.views.page.document import document
from treehood_lab.views.page.names import is_bare, shorten
from treehood_lab.views.page.ranking_figures import find_positive, ranking_figures
from treehood_lab.views.page.region_figures import region_figures
from treehood_lab.views.page.scoring import MOST_DOTS, ScoredRows, labels_of
from treehood_lab.views.page.subject import (
    PageSubject,
    check_task,
    fit_subject,
    is_model,
    load_subject,
)
from treehood_lab.views.page.tree_figures import tree_figures
from treehood_lab.views.plane import some

MOST_QUERIES = 10_000
"""A kNN's errors are measured on a sample of this many rows."""
MOST_IMPORTANCES = 12


@attrs.frozen(repr=False)
class Report:
    """A page, and the model that it is about. A notebook shows it.

    Attributes
    ----------
    html : str
        The whole page.
    model : estimator
        The one that was given, loaded or fitted.
    caution : str
        What the page holds of single rows, in a sentence. Empty if it draws none as a point.
    """

    html: str
    model: Any
    caution: str = ""

    def write(self, path: PathLike) -> None:
        """Write the page.

        Parameters
        ----------
        path : str or path
            A file, or "-" to print it.
        """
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
    train: Any = None,
    validation: Any = None,
    positive: Any = None,
    axes: Sequence[str] | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> Report:
    """A page about a fitted model or a model file; or about a learner, fitted on a table.

    Parameters
    ----------
    data : estimator, path or table
        A fitted model, or a file that ends in `.json` or `.json.gz`. Anything else is a table.
    learner : str or estimator, default "tree"
        What to fit on a table.
    output : str or path, optional
        Where to write the page.
    holdout : float or int, optional
        The share or number of a table's rows to hold out, or 0 for none. By default a quarter,
        but none of a table of up to 20 rows.
    test : path or table, optional
        The held-out rows. A fitted model needs them.
    train : path or table, optional
        A fitted model's own rows. They add the training error and the splits that lost.
    validation : path or table, optional
        Rows for a pruner or stopping rule that needs some.
    positive : label, optional
        The class that ROC, lift and calibration start on. By default the rarest.
    axes : two str, optional
        The columns of the decision regions, for a model that is not one tree.
    seed : int, optional
        For the choice of held-out rows, and for the learner.
    n_jobs : int, optional
        The threads for the fit.
    **keywords
        The learner's settings, and how to read the table, as in `fit`.

    Returns
    -------
    Report

    Examples
    --------
    >>> made = report("iris", max_depth=2)
    >>> made, report(made.model, test="iris").model is made.model
    (<Report on TreeClassifier(max_depth=2)>, True)
    """
    check_output(output, data, test, train, validation)
    settings, reading = settings_and_reading(keywords)
    fitting = {"holdout": holdout, "validation": validation, "seed": seed}
    subject = find_subject(data, learner, settings, reading, test, train, fitting, n_jobs)
    made = report_on(subject, positive, axes)
    if output is not None:
        made.write(output)
    return made


def find_subject(
    source: Any,
    learner: Any,
    settings: dict[str, Any],
    reading: dict[str, Any],
    test: Any,
    train: Any,
    fitting: dict[str, Any],
    n_jobs: int | None,
) -> PageSubject:
    """Load a model, or fit one. `fitting` holds `holdout`, `validation` and `seed`."""
    if not is_model(source):
        if train is not None:
            raise treehood.SettingError(
                "--train is for a saved model. Here the first table holds the training rows."
            )
        check_task(learner)
        others = {"validation": fitting["validation"], "seed": fitting["seed"], "n_jobs": n_jobs}
        setup = set_up(source, learner, settings, reading, **others)
        return fit_subject(setup, fitting["holdout"], test)
    unused = [name for name, value in fitting.items() if value is not None]
    unused += [name for name in ("task", "categorical", "numeric") if name in reading]
    unused = [*settings, *unused]
    if learner != "tree":
        unused.insert(0, "learner")
    if unused:
        raise treehood.SettingError(
            f"The page describes the model as it is, and fits nothing, so it has no use for "
            f"{unused[0]}. Leave that out, or give the training table in place of the model."
        )
    return load_subject(source, test, train, reading)


def report_on(subject: PageSubject, positive: Any, axes: Sequence[str] | None) -> Report:
    """Measure the subject's model on its rows, and make the page. The rest is as in `report`."""
    model = facts_of(subject.fitted).answerer
    facts = facts_of(model)
    summary = subject.summary
    if facts.tree is not None and axes:
        raise treehood.SettingError(
            "A tree's page has no decision regions, so it takes no axes. Draw them with fit --plot."
        )
    labels = labels_of(model, list(subject.rows.values()))
    parts = [ScoredRows.of(name, rows, labels, model) for name, rows in subject.rows.items()]
    chosen = find_positive(facts, parts[0], positive)
    if "training" not in subject.rows:  # no fit has warned of these rows, so one prediction does
        model.predict(parts[-1].rows.take(slice(MOST_QUERIES)).X)
    quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
    with working("Making the page"), quietly, treehood.inner_fits(parts[0].rows.y):
        measured = parts
        if facts.is_knn and max(len(part.rows) for part in parts) > MOST_QUERIES:
            measured = [part.take(some(np.arange(len(part.rows)), MOST_QUERIES)) for part in parts]
            summary += f" Errors are measured on at most {MOST_QUERIES:,} rows of each."
        if facts.tree is not None:
            figures = tree_figures(model, subject.setup, parts)
        else:
            figures = region_figures(model, parts[0], measured, axes)
        figures["baseline"] = baseline_figures(model, parts)
        if facts.gives_probabilities and chosen is not None:
            figures["ranking"] = ranking_figures(model, measured, chosen)
    classes = [] if labels is None else [printable(label) for label in labels.categories]
    target = printable(parts[-1].rows.target)
    truth = parts[0].truth
    caution = _describe_points(figures, parts, target)
    figures |= {
        "title": printable(subject.title),
        "summary": printable(f"It predicts {target}. {summary}"),
        "caution": caution,
        "target": target,
        "sets": list(subject.rows),
        "weighted": any(part.rows.weights is not None for part in parts),
        "classes": None if labels is None else classes,
        "shortClasses": shorten(classes),
        "areBare": is_bare(classes),
        "positive": chosen,
        "isPositiveNamed": positive is not None,
        "colors": treehood.class_colors(len(classes)),
        "range": [float(truth.min()), float(truth.max())],
        "measure": _name_measure(facts, parts[0]),
        "settings": _settings(subject.fitted, model),
        "facts": [[title, printable(fact)] for title, fact in subject.facts],
        "importances": _importances(facts),
    }
    return Report(document(figures), subject.fitted, caution)


def _describe_points(figures: dict[str, Any], parts: list[ScoredRows], target: str) -> str:
    """Whoever hands the page on should know that single rows can be read off it."""
    if figures.get("maps"):
        drawn = max(figures["maps"], key=lambda one: len(one["points"]))
        rows = plural(len(drawn["points"]), f"{drawn['set']} row")
        names = ", ".join(axis["name"] for axis in drawn["axes"])
        held = f"the {names} and {target} of {rows}"
    elif parts[0].labels is None:
        counts = [plural(min(len(part.rows), MOST_DOTS), f"{part.name} row") for part in parts]
        held = f"the {target} of {' and '.join(counts)}"
    else:
        return ""
    return f"The page holds {held} as points, so share it only as you would the table."


def _name_measure(facts: ModelFacts, part: ScoredRows) -> str:
    name = part.scorer.metric.name
    if name == "RMSE" and facts.outputs:
        return printable(f"RMSE of {facts.outputs[facts.main_output]}")
    return "cost per row" if name == "cost" else name


def _settings(fitted: Any, model: Any) -> list[tuple[str, str, bool]]:
    """Each setting, and whether it differs from its default. A tuned learner's choices count."""
    found = {}
    for one in fitted, model:
        defaults = learners.defaults_of(one)
        for key, value in learners.settings_of(one).items():
            found[key] = key, setting(value), setting(value) != setting(defaults.get(key))
    return [entry for key, entry in found.items() if key != "n_jobs"]


def _importances(facts: ModelFacts) -> list[tuple[str, float]]:
    if facts.schema is None or facts.importances is None:
        return []
    shares = zip(facts.schema.names, map(float, facts.importances), strict=True)
    ranked = sorted(shares, key=lambda pair: -pair[1])[:MOST_IMPORTANCES]
    return [(printable(name), share) for name, share in ranked if share > 0]
